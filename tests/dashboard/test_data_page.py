import gc
import weakref

import pytest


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
    assert (user.dataset.target, user.dataset.group_name) == ("state", "donor")
    user.app.button("remove labels").click()
    assert not user.settle().app.error
    assert (user.dataset.target, user.workspace.data.options.drop) == ("outcome", ("g1",))


def test_a_mended_file_keeps_its_choices_and_says_so(user, plain):
    user.load("plain.csv", plain).set("Group by", "site").set("Drop columns", ["g1"])
    user.load("plain.csv", plain.replace("s39,", "s40,"))
    assert user.dataset.sample_names[-1] == "s40"
    assert user.dataset.group_name == "site" and "g1" in user.dataset.ignored
    assert "Group by: site, Drop columns: g1" in user.text
    assert user.press("Start afresh").dataset.group_name is None
    assert user.set("Group by", "site").load("other.csv", plain).dataset.group_name is None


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
