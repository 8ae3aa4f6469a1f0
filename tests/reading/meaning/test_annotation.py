"""What stands around a block of numbers, and tables that hold no target."""

import numpy as np
import pandas as pd
import pytest

from rpcore.errors import InputError
from rpcore.messages import mention
from rpcore.reading.inspection import describe, inspect
from rpcore.reading.read import read_rows

ROWS = np.arange(30)
TEXT = [f"name {n}" for n in ROWS]
AROUND = {
    "symbol": ({"gene_name": TEXT}, {}),
    "number": ({"Entrez_Gene_Id": 7000 + 13 * ROWS}, {}),
    "position": (
        {"chr": ["1", "2", "X"] * 10, "start": ROWS * 9e5, "end": ROWS * 9e5 + 800, "strand": "+"},
        {},
    ),
    "peaks": ({"m/z": 100.5 + ROWS, "RT [min]": ROWS / 7, "npeaks": 12}, {"adduct": "[M+H]+"}),
    "statistics": ({}, {"baseMean": ROWS * 20.5, "log2FoldChange": ROWS / 9, "padj": ROWS / 99}),
    "taxonomy": ({}, {"taxonomy": ["k__Bacteria; p__A", "k__Bacteria; p__B"] * 15}),
    "unknown, before text": ({"evidence": ROWS * 20, "description": TEXT}, {}),
    "unknown, of another size": ({"offset": ROWS * 1e6}, {}),
    "many": ({f"note {letter}": TEXT for letter in "abcdefghi"}, {}),
}


def annotated(counts, before, after):
    parts = [pd.DataFrame(before, counts.index), counts, pd.DataFrame(after, counts.index)]
    return pd.concat(parts, axis=1).to_csv()


@pytest.fixture
def spectra():
    values = np.random.default_rng(0).random((20, 12)).round(4)
    frame = pd.DataFrame(values, columns=[str(1100 + 25 * band) for band in range(12)])
    frame.insert(0, "Type", ["pure", "blend"] * 10)
    frame.insert(0, "sample", [f"S{n}" for n in range(20)])
    return frame


@pytest.mark.parametrize("kind", AROUND)
def test_annotation_columns_are_no_samples(read, source, counts, sheet, is_right, said, kind):
    table = annotated(counts, *AROUND[kind])
    alone, labelled = read(table), read(table, sheet)
    assert np.array_equal(alone.X, counts.T)
    assert is_right(labelled)
    assert not labelled.warnings
    assert "describing the features" in said(alone)
    assert np.array_equal(read(table, target="G0x").X, counts.T.iloc[:, 1:])
    assert np.array_equal(read_rows(source(table), labelled.schema).X, counts.T)


def test_annotation_can_be_kept(read, counts):
    assert len(read(annotated(counts, {"Length": ROWS}, {}), plain=True).y) == 13


@pytest.mark.parametrize("name", ["Start", "blank", "liver"])
def test_a_sample_with_an_odd_name_stays(read, counts, sheet, is_right, name):
    counts, sheet = counts.rename(columns={"S01": name}), sheet.replace("S01", name)
    classes = pd.DataFrame([["a", "b", "b"] * 4], ["class"], counts.columns)
    assert is_right(read(counts.to_csv(), sheet))
    assert is_right(read(pd.concat([classes, counts]).to_csv()))
    assert len(read(counts.to_csv()).y) == 12 - (name == "Start")


def test_rows_that_describe_the_samples_are_no_features(read, counts, is_right):
    about = {"age": range(30, 66, 3), "class": ["a", "b", "b"] * 4, "sex": list("fm") * 6}
    rows = pd.DataFrame(about | {"Batch": [1, 2, 2, 1] * 3}, counts.columns).T
    table = pd.concat([rows, counts]).to_csv()
    assert is_right(read(table))
    assert read(table).ignored["age"] == "describes the samples"
    assert read(table, keep=["sex"]).schema.features[0] == "sex"
    assert read(table, plain=True, independent=True).X.shape == (12, 33)
    assert read(table, target="age", task="regression").X.shape == (12, 30)


def test_a_row_of_totals_is_no_feature(read, counts, sheet, is_right):
    table = pd.concat([counts, counts.sum().to_frame("Total").T]).to_csv()
    assert is_right(read(table, sheet))
    assert "Total" in read(table, sheet, keep=["Total"]).schema.features


@pytest.mark.parametrize(
    "start", ["Wavenumber (cm-1),Type", "wavenumber,", "sample,Type", ",", "Energy (eV),"]
)
def test_a_second_axis_is_no_sample(read, source, spectra, said, start):
    header, *rows = spectra.to_csv(index=False).splitlines()
    axis = ",".join([start, *(f"{1e7 / int(band):.2f}" for band in spectra.columns[2:])])
    table = "\n".join([header, axis, *rows])
    dataset = read(table, target="Type")
    np.testing.assert_allclose(dataset.X, spectra.iloc[:, 2:])
    assert "(line 2)" in said(dataset)
    assert len(read_rows(source(table), dataset.schema).X) == 20


def test_a_first_spectrum_that_rises_is_a_sample(read, spectra):
    spectra.iloc[0, 2:] = np.linspace(0.1, 0.9, 12)
    assert len(read(spectra).y) == 20


@pytest.mark.parametrize("prefix", ["", "band_"])
def test_other_outcomes_beside_the_measurements(read, spectra, prefix):
    by_method = pd.DataFrame(np.random.default_rng(1).random((20, 2)), columns=["fat", "water"])
    table = pd.concat([spectra.iloc[:, 2:].add_prefix(prefix), by_method], axis=1)
    assert "'water'" in read(table, target="fat").warnings[0]
    assert not read(table, target="fat", drop=["water"]).warnings


@pytest.mark.parametrize("name", ["MyoID", "myosin ID", "ID_4"])
def test_a_gene_named_like_an_id_is_a_feature(read, counts, name):
    table = counts.T.rename(columns={"G3x": name}).assign(condition=list("ab") * 6)
    table = table.assign(CowID=[3, 1, 2, 5, 4, 6] * 2, sample_id=counts.iloc[0].to_numpy() + 1)
    dataset = read(table.to_csv(), target="condition")
    assert name in dataset.schema.features
    assert set(dataset.ignored) == {"col1", "CowID", "sample_id"}


@pytest.mark.parametrize("form", ["{}.{}", "{}_{}", "{} ({})", "{}...{}"])
def test_dates_made_unique_are_dates(read, frame, form):
    days = [f"{13 + row // 12}/01/2018" for row in range(24)]
    days = [form.format(day, row % 4) if row % 4 else day for row, day in enumerate(days)]
    assert read(frame.assign(day=days), target="status").ignored["day"] == "date or time"
    order = read(frame.assign(day=days), target="status", time="day").design.time.values
    assert np.unique(order, return_inverse=True)[1].tolist() == [0] * 12 + [1] * 12


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("gene_id", None),
        ("Gene Symbol", None),
        ("#OTU ID", None),
        ("", [f"ENSG{n:011}" for n in ROWS]),
        ("ID", [f"{200000 + n}_s_at" for n in ROWS]),
        ("", ["ACTB", "Gapdh", "TP53", *TEXT[3:]]),
    ],
)
@pytest.mark.parametrize("genes", [30, 20])
def test_genes_in_rows_hold_no_target(read, counts, said, heading, names, genes):
    table = counts.set_axis(names or counts.index).rename_axis(heading)[:genes]
    dataset = read(table.to_csv())
    assert (dataset.target, dataset.task, dataset.X.shape) == (None, None, (12, genes))
    assert mention("labels") in said(dataset)
    found = inspect(dataset, None)
    assert (found["target"], found["task"], found["rows"]) == (None, None, 12)
    assert "Target     none" in describe(dataset, None)


def test_a_task_needs_a_target(read, counts):
    with pytest.raises(InputError, match="Name it with `target`"):
        read(counts.to_csv(), task="regression")
    with pytest.raises(InputError, match="not both"):
        read(counts.to_csv(), target="G0x", no_target=True)


def test_a_turned_table_may_name_its_target(read, counts):
    assert read(counts.rename(index={"G9x": "response"}).to_csv()).target == "response"


@pytest.mark.parametrize("names", [None, [f"dim_{n}" for n in range(12)], list("abcdefghijkl")])
def test_a_guess_that_looks_like_a_feature(read, names):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 12)), columns=names)
    text = table.to_csv(index=False, header=bool(names))
    with pytest.raises(InputError, match=r"No column .* stands out as the target.*no_target"):
        read(text)
    named = read(text, target=names[-1] if names else "col12")
    assert (named.X.shape, named.warnings) == ((40, 11), ())
    free = read(text, no_target=True)
    assert (free.X.shape, free.target, free.warnings) == ((40, 12), None, ())


@pytest.mark.parametrize("last", [np.arange(40) % 2, 50 + 9 * np.sin(np.arange(40))])
def test_a_guess_that_is_unlike_the_features(read, last):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 12))).assign(last=last)
    assert not read(table.to_csv(index=False, header=False)).warnings


@pytest.mark.parametrize("heading", ["Nr", "", "Unnamed: 0", "id", "rank"])
@pytest.mark.parametrize("position", [0, 1])
def test_a_counter_is_neither_the_genes_names_nor_a_sample(
    read, source, counts, sheet, is_right, heading, position
):
    def counted(counts):
        table = counts.reset_index()
        table.insert(position, heading, range(1, 31))
        return table

    dataset = read(counted(counts), sheet)
    assert is_right(dataset)
    assert dataset.schema.features == tuple(counts.index)
    assert np.array_equal(read(counted(counts)).X, counts.T)
    assert np.array_equal(read_rows(source(counted(counts[::-1])), dataset.schema).X, counts.T)


def test_the_index_of_a_filtered_table_does_not_name_its_genes(read, counts):
    table = counts.reset_index().set_axis(np.arange(30)[::-1] ** 2)
    dataset = read(table.to_csv())
    assert dataset.schema.features == tuple(counts.index)
    assert np.array_equal(dataset.X, counts.T)


@pytest.mark.parametrize("name", ["Pr-{}", "Probe {}", "{}"])
@pytest.mark.parametrize("marks", [{"sep": ";", "decimal": ","}, {}])
def test_probe_is_german_for_sample(read, name, marks):
    values = np.random.default_rng(0).normal(size=(40, 5)).round(2)
    table = pd.DataFrame(values, columns=["Fett", "Wasser", "Asche", "Salz", "pH"])
    table.insert(0, "Sorte", ["Käse", "Öl"] * 20)
    table.insert(0, "Probe", [name.format(100 + n**2) for n in range(40)])
    dataset = read(table.to_csv(index=False, **marks))
    assert dataset.target == "Sorte"
    assert np.array_equal(dataset.X, values)


def test_probe_may_still_head_the_probes_of_an_array(read, counts):
    assert np.array_equal(read(counts.rename_axis("Probe").to_csv()).X, counts.T)


def test_a_second_axis_may_be_rounded(read):
    bands = np.arange(1350, 1380)
    values = np.random.default_rng(0).random((12, 30)).round(3)
    lines = [["nm", *bands], ["cm-1", *(f"{1e7 / band:.2E}" for band in bands)]]
    lines += [["ab"[row % 2], *values[row]] for row in range(12)]
    dataset = read("\n".join(",".join(map(str, line)) for line in lines), target="nm")
    assert dataset.classes == ("a", "b")
    assert np.array_equal(dataset.X, values)


@pytest.mark.parametrize("heading", ["{}", "X{}.5", "band_{}"])
def test_quantities_beside_a_spectrum_are_offered_as_targets(read, heading):
    rng = np.random.default_rng(0)
    curves = rng.normal(size=(30, 2)) @ [np.ones(40), np.linspace(0, 1, 40)]
    bands = [heading.format(900 + 2 * band) for band in range(40)]
    table = pd.DataFrame(curves, columns=bands)
    table[["fat", "water", "protein"]] = rng.random((30, 3))
    dataset = read(table, target="fat")
    assert dataset.schema.features == tuple(bands)
    assert mention("more_targets", "water").parts[0] in dataset.warnings[0].parts
    assert read(table, no_target=True).schema.features == tuple(bands)
    kept = read(table, target="fat", more_targets=["water"], keep=["protein"])
    assert kept.schema.features == (*bands, "protein")
    assert not kept.warnings


def test_a_quantity_beside_numbered_genes_stays_a_feature(read):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 40))).add_prefix("g")
    table = table.assign(age=np.arange(30) ** 2 % 47, status=["ill", "well"] * 15)
    assert "age" in read(table).schema.features
