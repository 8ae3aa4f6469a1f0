import gc
import io
import weakref

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite


def test_a_guess_can_be_overridden(user, plain):
    user.load("plain.csv", plain)
    assert user.control("Target").proto.placeholder == "outcome (guessed)"
    user.set("Target", "g3").set("Drop columns", ["g4"])
    assert user.dataset.task == "regression" and "g4" in user.dataset.ignored


def test_a_refused_upload_leaves_the_good_table_and_its_files(user, genes):
    good = user.load("genes.csv", genes[0]).give("Labels", "labels.csv", genes[1]).workspace.data
    user.load("empty.csv", b"")
    assert "empty.csv is empty" in user.app.error[0].value and user.workspace.data is good
    assert "genes.csv" in user.go("compare").text and not user.control("Run").disabled
    user.go("data").press("Go back to it")
    assert not user.app.error and user.workspace.data is good
    assert set(user.workspace.uploads) == {"data", "labels"}


@pytest.mark.parametrize("is_removed", [False, True])
def test_further_files_never_outlive_their_table(user, genes, plain, is_removed):
    user.load("genes.csv", genes[0]).give("Labels", "labels.csv", genes[1])
    data = user.set("Target", "state").give("Validation table", "v.csv", genes[0]).workspace.data
    assert data.dataset.y.tolist() == data.test.y.tolist() == [0] * 15 + [1] * 25
    if is_removed:
        user.app.button("remove data").click()
        assert not user.settle().workspace.uploads and user.workspace.data is None
    data = user.load("plain.csv", plain).workspace.data
    assert (data.dataset.target, data.test, set(data.uploads)) == ("outcome", None, {"data"})


def test_choices_about_a_labels_file_go_with_it(user, genes, plain):
    user.load("plain.csv", plain).give("Labels", "labels.csv", genes[1])
    user.set("Target", "state").set("Group by", "donor").set("Drop columns", ["g1"])
    assert (user.dataset.target, user.dataset.design.subjects.name) == ("state", "donor")
    user.app.button("remove labels").click()
    assert not user.settle().app.error
    assert (user.dataset.target, user.workspace.data.options.drop) == ("outcome", ("g1",))


def test_a_mended_file_keeps_its_choices_and_says_so(user, plain):
    user.load("plain.csv", plain).set("Group by", "origin").set("Drop columns", ["g1"])
    user.load("plain.csv", plain.replace("s39,", "s40,"))
    assert user.dataset.sample_names[-1] == "s40"
    assert user.dataset.design.subjects.name == "origin" and "g1" in user.dataset.ignored
    assert "Group by: origin, Drop columns: g1" in user.text
    assert user.press("Start afresh").dataset.design.subjects is None
    assert user.set("Group by", "origin").load("other.csv", plain).dataset.design.subjects is None


def test_a_file_of_the_same_name_gets_the_old_labels_only_on_request(user, genes):
    user.load("genes.csv", genes[0]).give("Labels", "labels.csv", genes[1])
    assert user.load("genes.csv", genes[0]).dataset.target
    assert user.load("genes.csv", genes[0].replace("g7,", "G7,")).dataset.target is None
    assert user.press("Use with this file").dataset.target and "G7" in user.dataset.schema.features
    user.load("genes.csv", genes[0]).load("other.csv", genes[0])
    assert not user.workspace.set_aside


def test_looking_at_a_source_changes_nothing(user, plain):
    own = user.load("plain.csv", plain).workspace.data
    for source in ("Pick a sample", "Generate data", "Open a saved run"):
        assert user.go("data", source).workspace.data is own
    assert user.go("data", "Pick a sample").set("Sample", "tecator").dataset.X.shape == (215, 100)
    assert user.go("data", "Upload a table").dataset.target == "fat"
    assert user.press("Use plain.csv again").dataset.target == "outcome"


def test_a_narrow_collinear_table_is_generated(user):
    user.go("data", "Generate data").set("Kind of table", "collinear").set("Features", 20)
    assert not user.app.error and user.dataset.X.shape == (1000, 20)


def test_a_replaced_upload_is_freed(user, plain):
    workspace = user.load("plain.csv", plain).compare().workspace
    held = [weakref.ref(own) for own in (workspace.uploads["data"].source, user.dataset)]
    user.load("other.csv", plain).go("compare")
    gc.collect()
    assert [own() for own in held] == [None, None]


def test_the_preview_shows_each_samples_label(user, genes):
    user.load("genes.csv", genes[0])
    assert user.dataset.target is None and user.control("Labels in a second file, if")
    user.give("Labels", "labels.csv", genes[1]).set("Target", "state")
    preview = user.app.dataframe[0].value.set_index("sample")
    assert preview["state"].to_dict() == {f"s{i}": "ill" if i < 15 else "well" for i in range(40)}


def test_two_links_that_disagree_are_a_question(user):
    rows = range(20)
    table = "well,sample,a,b\n" + "".join(f"w{i},s{i},{i * 7 % 5}.5,{i * 3 % 7}.1\n" for i in rows)
    labels = "well,sample,state\n" + "".join(f"w{19 - i},s{i},{'xy'[i < 8]}\n" for i in rows)
    user.load("table.csv", table).give("Labels", "labels.csv", labels)
    assert user.app.error and any(own.endswith(": well”") for own in user.labels)
    user.press(next(own for own in user.labels if own.endswith(": sample”")))
    assert not user.app.error and user.dataset.y.tolist() == [1] * 8 + [0] * 12


def test_an_unknown_encoding_is_a_question(user, plain):
    user.load("czech.csv", plain.replace("yes", "šťastný").encode("cp1250"))
    assert "“Encoding" in user.app.error[0].value
    assert "šťastný" in user.press("Set “Encoding: cp1250”").dataset.classes


def test_a_further_file_has_its_own_layout(user, genes):
    labels = "Cohort of 2020\n" + genes[1].replace("ill", "šťastný").replace(",", ";")
    user.load("genes.csv", genes[0]).give("Labels", "labels.csv", labels.encode("cp1250"))
    user.set("Encoding (labels", "cp1250").set("Title lines (labels", 1).set("Target", "state")
    assert user.dataset.classes == ("well", "šťastný")
    assert user.workspace.data.options.encoding is None
    assert not user.give("Labels", "other.csv", genes[1]).app.error
    assert user.workspace.data.options.labels_skip_lines is None


def test_a_table_with_no_plain_target_can_do_without_one(user):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 30))).add_prefix("dim")
    assert user.load("vectors.csv", table.to_csv(index=False)).app.error
    assert user.press("Set “No target”").dataset.X.shape == (40, 30)
    assert "Target" not in user.labels and "Minimum recall" in user.go("compare").labels


def test_a_matrix_market_set_is_uploaded_together(user):
    counts, matrix = sparse.random_array((50, 30), density=0.2, random_state=0), io.BytesIO()
    mmwrite(matrix, counts)
    parts = {
        "matrix.mtx": matrix.getvalue(),
        "barcodes.tsv": "".join(f"cell{i}\n" for i in range(30)).encode(),
        "features.tsv": "".join(f"id{i}\tgene{i}\tGene Expression\n" for i in range(50)).encode(),
    }
    user.go("data").set("Your table", [(name, data, "text/plain") for name, data in parts.items()])
    assert (user.dataset.stored_entries, user.dataset.X.shape) == (300, (30, 50))
    assert user.app.dataframe[0].value["sample"][2] == "cell2"
    user.set("Your table", [(f"{name}.csv", b"a,b\n1,2\n", "text/csv") for name in "ab"])
    assert user.app.error and user.dataset.stored_entries == 300


def spectrum_uploads(names, seed=0):
    rng, axis = np.random.default_rng(seed), np.arange(400, 460)
    readings = np.sin(axis / 9) * rng.random((len(names), 1)) + rng.normal(
        0, 0.01, (len(names), 60)
    )
    texts = ("".join(map("{},{:.5f}\n".format, axis, values)) for values in readings)
    files = zip(names, texts, strict=True)
    return readings, [(f"{name}.csv", text.encode(), "text/csv") for name, text in files]


def test_spectra_are_uploaded_one_a_file_with_their_labels(user):
    names = [f"metal {letter}" for letter in "abcdefghijklmnopqrst"]
    readings, files = spectrum_uploads(names)
    purity = np.random.default_rng(1).random(len(names))
    known = pd.DataFrame({"sample": names, "purity": purity})[::-1].to_csv(index=False)
    user.go("data").set("Your table", [*files, ("reference.csv", known.encode(), "text/csv")])
    assert (user.dataset.name, user.dataset.sample_names) == ("spectra", tuple(names))
    np.testing.assert_allclose(user.dataset.X, readings, atol=1e-5)
    np.testing.assert_allclose(user.dataset.y, purity)


def test_a_command_tells_uploaded_spectra_from_those_to_validate_on(user):
    for label, start, seed in (("Your table", "a", 0), ("Validation table", "b", 1)):
        names = [start + letter for letter in "abcdefghijklmnopqrst"]
        readings, files = spectrum_uploads(names, seed)
        known = pd.DataFrame({"sample": names, "purity": readings[:, 10]}).to_csv(index=False)
        user.go("data").set(label, [*files, (f"{start}.csv", known.encode(), "text/csv")])
    command = user.compare().run.value.command
    assert "compare spectra --labels a.csv --test validation-spectra --test-labels b.csv" in command
    assert "a folder of their own" in user.text


def test_renamed_spectra_are_another_table(user):
    for start in "ab":
        names = [start + letter for letter in "abcdefghijkl"]
        user.go("data").set("Your table", spectrum_uploads(names)[1])
        assert user.dataset.sample_names == tuple(names) and user.dataset.target is None


def test_a_long_table_is_settled_by_a_button_or_by_its_three_columns(user):
    rng = np.random.default_rng(0)
    rows = [(f"s{n}", f"g{k}", "ab"[n % 2], *rng.random(2)) for n in range(12) for k in range(5)]
    long = pd.DataFrame(rows, columns=["sample", "gene", "status", "area", "intensity"])
    user.load("long.csv", long.to_csv(index=False))
    assert "unclear which columns" in user.app.error[0].value
    user.press("Set “Long table: sample, gene, area")
    assert np.allclose(user.dataset.X.ravel(), long.area)
    assert "intensity" in user.control("Long table: value").options
    user.set("Long table: value", "intensity")
    assert np.allclose(user.dataset.X.ravel(), long.intensity)


def test_a_choice_counts_even_if_the_page_is_left_before_it_is_drawn(user, plain):
    user.load("plain.csv", plain).control("Group by").set_value("origin")
    assert user.go("compare").dataset.design.subjects.name == "origin"
