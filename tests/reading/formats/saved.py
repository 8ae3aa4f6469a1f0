"""Small files of every format, as the tests and the fuzzer need them."""

import gzip
import io
import json
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from scipy.io import mmwrite, savemat

COUNTS = np.random.default_rng(0).poisson(0.8, (12, 9)) + np.eye(12, 9, dtype=int)
CELLS = [f"cell{n}" for n in range(12)]
GENES = [f"gene{n}" for n in range(9)]
KINDS = ["ill", "well", "well"] * 4


def written(save, *values, **how):
    buffer = io.BytesIO()
    save(buffer, *values, **how)
    return buffer.getvalue()


def zipped(files):
    def save(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    return written(save)


def parquet(columns, **how):
    return written(lambda buffer: pq.write_table(pa.table(columns), buffer, **how))


def xlsx(rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return written(book.save)


def cell_ranger(prefix=""):
    files = {
        "matrix.mtx": written(mmwrite, sparse.coo_array(COUNTS.T)),
        "barcodes.tsv": "\n".join(CELLS).encode(),
        "features.tsv": "".join(f"E{n}\t{gene}\tRNA\n" for n, gene in enumerate(GENES)).encode(),
    }
    return {f"{prefix}{name}.gz": gzip.compress(content) for name, content in files.items()}


def h5ad(layout="csr", change=lambda file: None):
    def frame(file, key, index, columns):
        group = file.create_group(key)
        group.attrs.update({"_index": "_index", "column-order": columns})
        group["_index"] = index
        return group

    def save(buffer):
        with h5py.File(buffer, "w") as file:
            if layout == "dense":
                file["X"] = COUNTS.astype("f4")
            else:
                matrix, group = sparse.coo_array(COUNTS).asformat(layout), file.create_group("X")
                group.attrs.update({"encoding-type": f"{layout}_matrix", "shape": COUNTS.shape})
                for part in "data", "indices", "indptr":
                    group[part] = getattr(matrix, part)
            frame(file, "var", GENES, [])
            obs = frame(file, "obs", CELLS, ["kind", "donor"])
            obs["kind/categories"], obs["kind/codes"] = ["ill", "well"], [0, 1, 1] * 4
            obs["donor/values"], obs["donor/mask"] = np.arange(12) // 2, np.zeros(12, bool)
            file["obsm/X_pca"] = COUNTS[:, :3] / 2
            change(file)

    return written(save)


def lines(*rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def genes(*annotations, header=CELLS):
    """The counts with genes in rows. Each annotation is a heading and the value below it."""
    top = [annotations[0], *(heading for heading, _ in annotations[1:]), *header]
    about = [value for _, value in annotations[1:]]
    return [top, *([gene, *about, *row] for gene, row in zip(GENES, COUNTS.T, strict=True))]


def _maxquant():
    families = [f"{family} {cell}" for family in ("Intensity", "LFQ intensity") for cell in CELLS]
    rows = [[g, g, 7, *row + 100, *row, "", 1] for g, row in zip(GENES, COUNTS.T, strict=True)]
    header = ["Protein IDs", "Majority protein IDs", "Intensity", *families, "Reverse", "id"]
    return lines(header, *rows, ["decoy", "decoy", *range(25), "+", 2])


def _msdial():
    table = genes("Alignment ID", ("Average Mz", 100.5), ("MS/MS spectrum", "56.5:134"))
    table = [[*row, "ill" if row is table[0] else 3] for row in table]
    return lines(
        ["", "", "Class", *KINDS, "NA"], ["", "", "Batch ID", *[1] * 12, "Average"], *table
    )


def _geo():
    # One sample lists its characteristics in another order, as GEO allows.
    states, ages = [f'"state: {kind}"' for kind in KINDS], [f'"age: {n}"' for n in range(12)]
    states[3], ages[3] = ages[3], states[3]
    return lines(
        ["!Series_title", '"A study, invented"'],
        [],
        ["!Sample_type", *['"RNA"'] * 12],
        ["!Sample_characteristics_ch1", *states],
        ["!Sample_characteristics_ch1", *ages],
        ["!series_matrix_table_begin"],
        *genes('"ID_REF"'),
        ["!series_matrix_table_end"],
    )


def _mwtab(factor_row):
    header, *rows = genes("Samples")
    factors = [f"state:{kind} | site:north" for kind in KINDS]
    return lines(
        ["#METABOLOMICS WORKBENCH"],
        *(["SUBJECT_SAMPLE_FACTORS  ", f"p{n // 2}", CELLS[n], factors[n], ""] for n in range(12)),
        ["MS_METABOLITE_DATA_START"],
        header,
        *[["Factors", *factors]] * factor_row,
        *rows,
        ["MS_METABOLITE_DATA_END"],
        *[["name", "mass"]] * 30,
    )


def _gct13():
    header, *rows = genes("id", ("entrez", 4711))
    return lines(
        ["#1.3"], [9, 12, 1, 2], header, ["state", -666, *KINDS], ["dose", -666, *range(12)], *rows
    )


def cary(wavelengths=lambda sample, band: 600 - 10 * band):
    names = ["Baseline 100%T", *CELLS]
    readings = np.vstack([np.ones(9), COUNTS])
    rows = [[x for s in range(13) for x in (wavelengths(s, b), readings[s, b])] for b in range(9)]
    top = [[x for name in names for x in (name, "")], ["Wavelength (nm)", "Abs"] * 13]
    return lines(
        *([*row, ""] for row in top + rows), [], ["cell0", ""], ["Start", 600], separator=","
    )


COUNTERS = [["__no_feature", *range(900, 912)], ["__ambiguous", *range(50, 62)]]
EXONS = [("Chr", "1;1"), ("Start", "5;90"), ("End", "50;99"), ("Strand", "+;+"), ("Length", 56)]
EXPORTS = {
    "GEO": _geo(),
    "GCT 1.2": lines(["#1.2"], [9, 12], *genes("Name", ("Description", "na"))),
    "GCT 1.3": _gct13(),
    "mwTab": _mwtab(True),
    "mwTab without a row of factors": _mwtab(False),
    "featureCounts": lines(["# Program:featureCounts"], *genes("Geneid", *EXONS)),
    "HTSeq": lines(*genes("gene"), *COUNTERS),
    "STAR": lines(
        genes("id", ("name", ""))[0],
        *([name, "", *range(12)] for name in ("N_unmapped", "N_noFeature")),
        *genes("id", ("name", "Abc"))[1:],
    ),
    "cBioPortal": lines(*genes("Hugo_Symbol", ("Entrez_Gene_Id", 4711))),
    "MaxQuant": _maxquant(),
    "MZmine": lines(
        *genes("row ID", ("row m/z", 150.5), header=[f"{cell} Peak area" for cell in CELLS]),
        separator=",",
    ),
    "MS-DIAL": _msdial(),
}

_ROWS = [[*row, kind] for row, kind in zip(COUNTS, KINDS, strict=True)]
ARFF = (
    "% invented\n@RELATION two words\n"
    + "".join(f"@attribute '{gene}' integer [0,9]\n" for gene in GENES)
    + "@attribute state {ill, well}\n@data\n"
    + lines(*_ROWS, separator=",")
)
ORANGE = lines([*GENES, "state"], [*"c" * 9, "ill well"], [*[""] * 9, "class"], *_ROWS)
CLS = "12 2 1\n# ill well\n" + " ".join(str(int(kind == "well")) for kind in KINDS)
VECTORS = pd.DataFrame({"id": CELLS, "embedding": COUNTS.tolist(), "state": KINDS})


BIOM = json.dumps(
    {
        "format": "Biological Observation Matrix 1.0.0",
        "matrix_type": "sparse",
        "rows": [{"id": gene, "metadata": None} for gene in GENES],
        "columns": [{"id": c, "metadata": {"state": k}} for c, k in zip(CELLS, KINDS, strict=True)],
        "data": [[g, c, int(n)] for (c, g), n in np.ndenumerate(COUNTS) if n],
    }
)
WORDS = ['"', ",", "#", "NA", "1.0", "1", "New York", *CELLS[7:]]
WORD_VECTORS = lines(*([w, *row] for w, row in zip(WORDS, COUNTS / 4, strict=True)), separator=" ")


def jcamp(data, points=10, units="ABSORBANCE", title="a title"):
    return (
        f"##TITLE={title}\n##JCAMP-DX=4.24 $$ a comment\n##XUNITS=1/CM\n##YUNITS={units}\n"
        f"##YFACTOR=0.5\n##FIRSTX=1000\n##LASTX={1002 - 2 * points}\n##NPOINTS={points}\n"
        f"##XYDATA=(X++(Y..Y))\n{data}\n##END=\n"
    )


def every_format():
    texts = EXPORTS | {"Cary": cary(), "ARFF": ARFF, "Orange": ORANGE, "CLS": CLS}
    texts |= {
        "BIOM": BIOM,
        "word2vec": "12 9\n" + WORD_VECTORS,
        "JCAMP-DX": jcamp("1000A0J%TjK\n990A2b0A5T@")
        + jcamp("1000 1 2 3 4 5 6 7 8 9 1", title="b"),
        "vectors": VECTORS.to_csv(index=False),
        "CSV": lines([*GENES, "y"], *_ROWS, separator=","),
    }
    return {name: text.encode() for name, text in texts.items()} | {
        "npy": written(np.save, COUNTS),
        "npz": written(np.savez, X=COUNTS, y=KINDS),
        "sparse npz": written(sparse.save_npz, sparse.csr_array(COUNTS), compressed=False),
        "mtx": written(mmwrite, sparse.coo_array(COUNTS)),
        "Cell Ranger": zipped(cell_ranger()),
        "h5ad": h5ad(),
        "MATLAB": written(savemat, {"X": COUNTS, "Y": np.array(KINDS, object)}),
        "Parquet": VECTORS.to_parquet(compression=None),
    }
