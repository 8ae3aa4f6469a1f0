"""Further tools' tables need no labels file to be read the right way round."""

import json

import numpy as np
import pytest

from rpcore.errors import InputError
from rpcore.reading.formats import text
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_dataset, read_rows, row_blocks
from tests.reading.formats import saved
from tests.reading.formats.saved import CELLS, COUNTS, GENES, lines


def features_in_rows(before, family, rival=None):
    """`before` has headings and cells, with None for the feature's name."""
    header = [*before, *map(family.format, CELLS), *(map(rival.format, CELLS) if rival else ())]
    rows = [
        [
            *(gene if cell is None else cell for cell in before.values()),
            *row,
            *(row + 9 if rival else ()),
        ]
        for gene, row in zip(GENES, COUNTS.T, strict=True)
    ]
    return lines(header, *rows)


def samples_in_rows(before, after=()):
    return [[*before(n), *COUNTS[n], *after] for n in range(12)]


DIA_NN = {
    "Protein.Group": None,
    "Protein.Names": "n",
    "Genes": "",
    "First.Protein.Description": "d",
}
EXPORTS = {
    "FragPipe": features_in_rows(
        {"Protein": None, "Protein ID": "P", "Protein Length": 7},
        "{} Intensity",
        "{} Unique Intensity",
    ),
    "MaxQuant": features_in_rows(
        {"Sequence": None, "Amino acid before": "K", "Intensity": 7},
        "Intensity {}",
        "Intensity {}___1",
    ),
    "DIA-NN": features_in_rows(DIA_NN, "D:/{}.raw"),
    "Spectronaut": features_in_rows(
        {"PG.ProteinGroups": None}, "{}.raw.PG.Quantity", "{}.raw.PG.Qvalue"
    ),
    "Compound Discoverer": features_in_rows(
        {"Checked": False, "Name": None, "Formula": "C", "Area (Max.)": 9},
        "Area: {}",
        "Group Area: {}",
    ),
    "Proteome Discoverer": features_in_rows(
        {"Master": "yes", "Accession": None, "MW": 9},
        "Abundances (Normalized): {}",
        "Abundance: {}",
    ),
    "Bracken": features_in_rows(
        {"name": None, "taxonomy_id": 9, "taxonomy_lvl": "S", "a_num": 3}, "{}_frac", "{}_num"
    ),
    "mzTab": "MTD\tmzTab-version\t1.0.0\n\n"
    + features_in_rows({"PRH": "PRT", "accession": None, "taxid": 9}, "protein_abundance_assay[{}]")
    + "\nPSH\tsequence\n"
    + "PSM\tAAK\n" * 99,
    "mothur": lines(
        ["label", "Group", "numOtus", *GENES],
        *samples_in_rows(lambda n: ["0.03", CELLS[n], 9]),
        *(["0.05", cell, 2, 7, 7] for cell in CELLS),
    ),
    "Olink": lines(
        ["NPX data"],
        ["Panel", *["Olink A"] * 10],
        ["Assay", *GENES, "QC Warning"],
        ["OlinkID", *(f"OID{n}" for n in range(9)), ""],
        [],
        *samples_in_rows(lambda n: [CELLS[n]], ["Pass"]),
        [],
        ["LOD", *range(9), ""],
    ),
    "SomaScan": lines(
        ["^HEADER"],
        ["^TABLE_BEGIN"],
        ["", "", "SeqId", *GENES],
        ["", "", "Dilution", *range(9)],
        ["SampleId", "NormScale", *[""] * 10],
        *samples_in_rows(lambda n: [CELLS[n], 1 + n / 7, ""]),
    ),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_exports(read, said, tool):
    dataset = read(EXPORTS[tool])
    assert (dataset.target, dataset.schema.features) == (None, tuple(GENES))
    assert all(cell in name for cell, name in zip(CELLS, dataset.sample_names, strict=True))
    assert tool in said(dataset)
    np.testing.assert_array_equal(dataset.X, COUNTS)


def test_rows_that_are_wider_than_their_names_are_refused(read):
    content = EXPORTS["SomaScan"].replace("\ncell", "\nextra\tcell")
    with pytest.raises(InputError, match="more fields"):
        read(content)


def test_a_row_of_dia_nn_may_end_early(read):
    dataset = read(EXPORTS["DIA-NN"] + "rare\tn\t\td\t1\t2\n" * 2)
    assert np.isnan(dataset.X[:, -1]).tolist() == [False] * 2 + [True] * 10


@pytest.mark.parametrize("corner", ["#mpa_v30\nclade_name", "ID", None])
def test_ranks_are_not_mixed(read, corner):
    genera = [f"k__B|p__F|g__G{n}" for n in range(3)]
    species = [f"{genera[n // 3]}|s__S{n}" for n in range(9)]
    sums = COUNTS.reshape(12, 3, 3).sum(axis=2)
    values = np.column_stack([COUNTS.sum(axis=1), COUNTS.sum(axis=1), sums, COUNTS])
    names = ["k__B", "k__B|p__F", *genera, *species]
    rows = [
        [corner or "sample", *CELLS],
        *([n, *row] for n, row in zip(names, values.T, strict=True)),
    ]
    content = lines(*(rows if corner else zip(*rows, strict=True)))
    np.testing.assert_array_equal(read(content, no_target=True).X, COUNTS)
    np.testing.assert_array_equal(read(content, no_target=True, matrix="genus").X, sums)


def test_unknown_phenotypes_of_plink_are_no_class(read):
    phenotypes = [1, 2, -9, 1, 2, 0] * 2
    rows = samples_in_rows(lambda n: [f"f{n}", CELLS[n], 0, 0, 1 + n % 2, phenotypes[n]])
    header = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE", *GENES]
    fam = InputFile("study.fam", lines(*(row[:6] for row in rows), separator=" ").encode())
    genotypes = InputFile(
        "t", lines(["id", *GENES], *samples_in_rows(lambda n: [CELLS[n]])).encode()
    )
    for dataset in read(lines(header, *rows, separator=" ")), read_dataset(genotypes, labels=fam):
        assert (dataset.classes, dataset.y.tolist()) == (("1", "2"), [0, 1] * 4)
        assert dataset.schema.features == tuple(GENES)


@pytest.mark.parametrize("counts", ["12 9\n", ""], ids=["word2vec", "GloVe"])
def test_word_vectors(read, source, monkeypatch, counts):
    content = counts + saved.WORD_VECTORS
    dataset = read(content)
    assert (dataset.target, dataset.sample_names) == (None, tuple(saved.WORDS))
    np.testing.assert_array_equal(dataset.X, COUNTS / 4)
    monkeypatch.setattr(text, "_PIECE", 100)
    blocks = [rows.X for rows in row_blocks(source(content), dataset.schema)]
    assert len(blocks) > 2
    np.testing.assert_array_equal(np.vstack(blocks), COUNTS / 4)
    with pytest.raises(InputError, match="is not a word and 9 numbers"):
        read(content + "short 1 2\n")


def test_further_files_of_the_field(public_data, subtests):
    folder = public_data / "field-more"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        with subtests.test(name):
            given = dict(zip(expected["args"][::2], expected["args"][1::2], strict=False))
            source, labels = (
                file and InputFile.from_path(folder / file)
                for file in (name, given.get("--labels"))
            )
            dataset = read_dataset(source, ReadOptions(target=given.get("--target")), labels)
            assert dataset.X.shape[0] == expected["rows"]
            assert dataset.X.shape[1] in np.ravel(expected["features"])
            assert (dataset.target, dataset.task) == (expected["target"], expected["task"])
            assert len(dataset.classes) == (expected["classes"] or 0)
            assert (expected["must_warn"] or "") in " ".join(dataset.warnings)
            assert read_rows(source, dataset.schema).X.shape[1] == dataset.X.shape[1]
