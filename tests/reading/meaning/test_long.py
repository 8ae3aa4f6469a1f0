"""Long tables are made wide, and ordinary tables with repeats are not."""

import warnings

import numpy as np
import pandas as pd
import pytest

from rpcore import compare, load_model
from rpcore.errors import InputError
from rpcore.messages import anonymous, mentions_in
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_rows, read_test, row_blocks

COLUMNS = ("sample", "gene", "value")


@pytest.fixture
def long(counts, sheet):
    long = counts.T.rename_axis(index="sample", columns="gene").stack().reset_index(name="value")
    return long.merge(sheet, how="left")


def offered(refusal):
    return [value for name, value in mentions_in(refusal.value.message) if name == "long"]


@pytest.mark.parametrize(
    "headings",
    [
        COLUMNS,
        ("SampleID", "Assay", "NPX"),
        ("R.FileName", "PG.ProteinGroups", "PG.Quantity"),
        ("USUBJID", "PARAMCD", "AVAL"),
        ("patient_id", "analyte_name", "ng per ml"),
        ("Probe", "Parameter", "Wert"),
        ("compound", "variable", "value"),
        ("id", "variable", "value"),
        ("Var2", "Var1", "value"),
        ("sample_fk", "feature_fk", "measurement"),
        ("Replicate", "Peptide", "Normalized Area"),
    ],
)
def test_a_long_table_is_found_and_made_wide(read, long, is_right, counts, headings):
    dataset = read(long.rename(columns=dict(zip(COLUMNS, headings, strict=True))))
    assert is_right(dataset)
    assert dataset.schema.features == tuple(counts.index)
    assert dataset.sample_names == tuple(counts.columns)
    assert dataset.schema.long == headings


@pytest.mark.parametrize(
    "headings", [("person_id", "concept_id", "value_as_number"), ("filename", "x", "y")]
)
def test_numbers_that_fill_a_grid_with_the_samples_name_features(read, long, is_right, headings):
    long = long.assign(gene=np.tile(range(3000, 3210, 7), 12))
    assert is_right(read(long.rename(columns=dict(zip(COLUMNS, headings, strict=True)))))


def test_a_heading_in_camel_case_tells_the_value(read, long, is_right):
    long = long.assign(retentionTime=1 / long.value).rename(columns={"value": "peakArea"})
    assert is_right(read(long))


def test_a_long_table_is_never_read_row_by_row_for_want_of_headings(read, long):
    three = long[list(COLUMNS)]
    for content in (
        three.to_csv(header=False, index=False),
        three.set_axis(["Probe", "Substanz", "Gehalt"], axis=1),
        long.assign(error=1 / long.value).rename(columns={"gene": "locus", "value": "ratio"}),
    ):
        with pytest.raises(InputError, match="unclear which columns"):
            read(content)


def test_the_order_of_rows_and_columns_does_not_matter(read, long, counts, sheet):
    shuffled = long.sample(frac=1, random_state=0)[["gene", "condition", "value", "sample"]]
    dataset = read(shuffled.to_csv())
    wanted = counts.loc[list(dataset.schema.features), list(dataset.sample_names)]
    assert np.array_equal(dataset.X, wanted.T)
    labels = sheet.set_index("sample").condition[list(dataset.sample_names)]
    assert [dataset.classes[code] for code in dataset.y] == list(labels)


def test_labels_join_the_samples_of_a_long_table(read, long, sheet, is_right):
    assert is_right(read(long[["gene", "sample", "value"]], sheet))


def test_what_describes_the_samples_is_kept_but_no_feature(read, long):
    number = long["sample"].str[1:].astype(int)
    long = long.assign(age=30 + number**2, plate=number % 2, LOD=long.gene.str.len() + number % 2)
    dataset = read(long, target="age")
    assert dataset.y.tolist() == [30 + n**2 for n in range(1, 13)]
    assert dataset.X.shape == (12, 30)
    assert dataset.design.batch.name == "plate"
    assert {"sample", "condition", "plate"} == set(dataset.ignored)


def test_two_columns_of_values_are_asked_about(read, long, is_right):
    long = long.rename(columns={"value": "area"}).assign(intensity=long.value * 2.5)
    with pytest.raises(InputError, match="unclear which columns") as refusal:
        read(long)
    assert offered(refusal) == [("sample", "gene", "area"), ("sample", "gene", "intensity")]
    assert is_right(read(long, long=offered(refusal)[0]))


def test_unheaded_samples_and_features_are_asked_about(read, long):
    with pytest.raises(InputError, match="unclear which columns") as refusal:
        read(long[list(COLUMNS)].set_axis(["Var1", "Var2", "value"], axis=1))
    assert offered(refusal) == [("Var1", "Var2", "value"), ("Var2", "Var1", "value")]


def test_a_pair_with_two_values_is_asked_about(read, long, counts, is_right):
    assert is_right(read(pd.concat([long, long[:5]])))
    twice = pd.concat([long, long[:1].assign(value=long.value[0] + 10)])
    with pytest.raises(InputError, match="'G0x' of 'S01' at line 2 and line 362") as refusal:
        read(twice)
    dataset = read(twice, long=offered(refusal)[0])
    assert dataset.X[0, 0] == counts.iloc[0, 0] + 5
    assert "mean was taken" in dataset.warnings[0]
    assert "S01" not in anonymous(dataset.warnings[0])


def test_a_name_that_two_assays_share_gives_way_to_their_ids(read, long, is_right):
    long = long.assign(OlinkID="OID" + long.gene, gene=long.gene.replace("G1x", "G0x"))
    dataset = read(long)
    assert is_right(dataset)
    assert dataset.schema.long[1] == "OlinkID"


def test_the_visits_of_a_subject_are_samples_that_stay_together(read, long, is_right):
    number = long.pop("sample").str[1:].astype(int) - 1
    dataset = read(long.assign(patient=[f"P{n // 2}" for n in number], visit=number % 2 + 1))
    assert is_right(dataset)
    assert dataset.sample_names[:3] == ("P0 1", "P0 2", "P1 1")
    assert dataset.groups.tolist() == [n // 2 for n in range(12)]


@pytest.mark.parametrize(("heading", "absent"), [("value", np.nan), ("count", 0)])
def test_a_pair_that_is_not_listed_is_missing_unless_it_is_a_count(read, long, heading, absent):
    dataset = read(long.drop(index=31).rename(columns={"value": heading}))
    np.testing.assert_equal(dataset.X[1, 1], absent)


def test_a_target_among_the_features_can_be_named(read, long):
    labels = long.drop_duplicates("sample").assign(gene="status", value=lambda rows: rows.condition)
    dataset = read(pd.concat([long, labels])[list(COLUMNS)])
    assert (dataset.target, dataset.classes, dataset.X.shape) == ("status", ("a", "b"), (12, 30))


def test_a_sample_with_two_labels_is_refused(read, long):
    long.loc[3, "condition"] = "b"
    for options in {"target": "condition"}, {}:
        with pytest.raises(InputError, match=r"'condition' must have one value.*'S01'"):
            read(long, **options)


def test_a_class_of_the_features_is_no_target(read, long, is_right):
    assert is_right(read(long.assign(**{"class": np.where(long.gene < "G2", "PC", "TG")})))


def test_rows_stay_samples_if_the_user_says_so_or_predicts_the_value(read, long):
    assert len(read(long, plain=True).y) == len(read(long, target="value").y) == 360


def test_repeated_measures_are_no_long_table(read):
    rng = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([range(10), list("abcdefghij")]).to_frame(index=False)
    status = np.where(rows[0] % 2, "ill", "well")
    for condition, measured in [
        ("visit", ["weight"]),
        ("drug", ["weight", "pulse"]),
        ("compound", ["f1", "f2", "f3", "f4", "area"]),
        ("compound", ["weight", "pulse", "height", "girth"]),
    ]:
        frame = rows.set_axis(["subject", condition], axis=1).assign(status=status)
        frame[measured] = rng.normal(size=(100, len(measured)))
        assert len(read(frame, target="status").y) == 100


@pytest.mark.parametrize("long", [("a", "b"), ("a", "b", "c", "d")])
def test_long_takes_three_columns(long):
    with pytest.raises(InputError, match="three columns"):
        ReadOptions(long=long)


def test_a_long_spectrum_has_its_wavelengths_as_features(read):
    rng = np.random.default_rng(0)
    rows = [(n, 900 + 2 * band, rng.random(), n / 7) for n in range(10) for band in range(20)]
    frame = pd.DataFrame(rows, columns=["sample", "wavelength", "absorbance", "fat"])
    dataset = read(frame, target="fat")
    assert dataset.schema.features == tuple(map(str, range(900, 940, 2)))
    assert np.allclose(dataset.X.ravel(), frame.absorbance)


@pytest.mark.parametrize("is_named", [True, False])
def test_a_long_frame_gives_what_the_wide_one_does(long, counts, tmp_path, is_named):
    long = long.assign(raw=long.value, value=1 / long.value)
    y = "condition" if is_named else long.pop("condition").to_numpy()
    settings = {"methods": "pca", "dims": [2], "folds": 2}
    result = compare(long, y, long=("sample", "gene", "raw"), **settings)
    wide = compare(counts.T, ["a", "b", "b"] * 4, **settings)
    pd.testing.assert_frame_equal(result.scores, wide.scores)
    held = long.assign(raw=long.raw + 1), y
    validated = compare(long, y, long=("sample", "gene", "raw"), test=held, methods="pca")
    assert validated.predictions("pca", 2)["fold"].value_counts().tolist() == [12]

    with warnings.catch_warnings(action="ignore"):  # these are training rows, and noise
        result.fit("pca", 2).save(tmp_path / "model.rpcore")
        reduced = load_model(tmp_path / "model.rpcore").transform(long)
        assert list(reduced.index) == list(counts.columns)
        assert np.allclose(reduced, wide.fit("pca", 2).transform(counts.T))


@pytest.mark.parametrize(
    "headings", ["sample,element,ppm", "sample,nm,abs", "Mouse,Cytokine,pg_ml", "sample,band,od"]
)
def test_few_features_are_known_by_the_field_s_own_headings(read, headings):
    values = np.random.default_rng(0).random((12, 5))
    lines = (f"S{s},{400 + 2 * f},{x:.3f},{'ab'[s % 2]}" for (s, f), x in np.ndenumerate(values))
    assert read("\n".join([f"{headings},group", *lines]), target="group").X.shape == (12, 5)


def test_new_rows_may_be_long_or_wide_whatever_the_training_table_was(read, source, long, counts):
    wide = counts.T.rename_axis("sample").reset_index()
    for schema in read(long).schema, read(wide, no_target=True).schema:
        for new in long[::-1], wide[::-1]:
            rows = read_rows(source(new), schema)
            assert rows.sample_names == tuple(counts.columns[::-1])
            assert np.array_equal(rows.X, counts.T[::-1])


def test_new_rows_take_the_values_that_the_model_learned_from(read, source, long, counts):
    long = long.assign(raw=long.value * 3)
    schema = read(long, long=("sample", "gene", "raw")).schema
    rows = read_rows(source(long[1:30]), schema)
    np.testing.assert_array_equal(rows.X, [[np.nan, *(3 * counts.S01[1:])]])
    assert "'G0x'" in rows.warnings[0]
    with pytest.raises(InputError, match="without the column 'raw'"):
        read_rows(source(long.drop(columns="raw")), schema)


def test_one_long_sample_suits_a_model_of_a_wide_table(read, source, long, counts):
    schema = read(counts.T.rename_axis("sample").reset_index(), no_target=True).schema
    assert np.array_equal(read_rows(source(long[:30]), schema).X, [counts.S01])


def test_a_long_validation_file_is_made_wide(read, source, long, is_right):
    assert is_right(read_test(source(long), read(long)))


def test_a_sample_is_never_split_between_blocks(read, source, long, counts, monkeypatch):
    schema = read(long).schema
    monkeypatch.setattr("rpcore.reading.formats.text._PIECE", 1000)
    monkeypatch.setattr("rpcore.reading.formats.table.BLOCK_CELLS", 100)
    blocks = row_blocks(source(long.sort_values("gene", kind="stable")), schema)
    assert np.array_equal(np.vstack([rows.X for rows in blocks]), counts.T)


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_long_spectra_are_not_taken_for_one_spectrum(read, source, long, counts, samples, order):
    long = long.assign(gene=np.tile(range(900, 960, 2), 12), sample=np.repeat(range(12), 30))
    long = long.rename(columns={"gene": "wavelength"})
    new = long.loc[: 30 * samples - 1, ["wavelength", "value", "sample"][order]]
    assert np.array_equal(read_rows(source(new), read(long).schema).X, counts.T[:samples])


@pytest.fixture
def multiplexed():
    keys = [[f"run{n}" for n in range(4)], ["126", "127N", "127C", "128N"], [*"PQRSTUVWXY"]]
    frame = pd.MultiIndex.from_product(keys, names=["Run", "Channel", "ProteinName"]).to_frame()
    values = np.random.default_rng(0).lognormal(8, size=len(frame))
    return frame.assign(Condition=np.resize(np.repeat([*"ABBAB"], 10), 160), Intensity=values)


def test_the_channels_of_a_run_are_samples(read, multiplexed):
    dataset = read(multiplexed)
    assert np.allclose(dataset.X, multiplexed["Intensity"].to_numpy().reshape(16, 10))
    assert dataset.target == "Condition"


def test_a_long_table_whose_classes_fit_no_sample_is_questioned(read, multiplexed):
    with pytest.raises(InputError, match="unclear which columns") as refusal:
        read(multiplexed.rename(columns={"Channel": "Kanal"}).assign(Kanal=1))
    assert offered(refusal) == [("Run", "ProteinName", "Intensity")]
