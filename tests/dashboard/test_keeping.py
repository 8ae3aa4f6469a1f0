"""Runs and models on disk."""

import json

from rpcore.dashboard import session


def after_a_restart(visit, user):
    session.workspaces.clear()
    return visit(user.cookie)


def test_a_run_is_saved_even_if_no_page_is_open_when_it_ends(visit, user, busy_server):
    with busy_server():
        (job,) = user.set("Seed", 7).press("Run", wait=False).workspace.jobs
    job.wait(120)
    again = after_a_restart(visit, user)
    assert again.run.inputs["seed"] == again.control("Seed").value == 7
    assert "does not match" not in again.text and "Get the reduced table" in again.labels


def test_a_table_reconnects_once_its_labels_are_there_too(visit, user, genes):
    user.load("genes.csv", genes[0]).give("Labels", "labels.csv", genes[1])
    inputs = user.set("Target", "state").set("Exclude samples", ["s1"]).compare().run.inputs
    again = after_a_restart(visit, user).load("genes.csv", genes[0])
    assert not again.app.error
    assert again.give("Labels", "labels.csv", genes[1]).go("compare").run.inputs == inputs
    assert "does not match" not in again.text


def test_other_content_under_the_same_name_is_not_reconnected(visit, user, plain):
    user.load("plain.csv", plain).compare()
    again = after_a_restart(visit, user).load("plain.csv", plain.replace("s39,", "s40,"))
    assert "plain.csv has changed" in again.go("compare").text
    assert "Get the reduced table" not in again.labels


def test_a_removed_run_leaves_the_disk(user):
    user.set("Seed", 1).press("Run").set("Seed", 2).press("Run").app.button("remove run 2").click()
    assert {path.name[:5] for path in user.settle().workspace.folder.path.iterdir()} == {"run-3"}


def test_a_damaged_file_costs_no_other_and_a_new_setting_gets_its_default(visit, user):
    folder = user.set("Seed", 1).press("Run").set("Seed", 2).press("Run").workspace.folder.path
    next(folder.glob("run-3*.rpcore")).write_bytes(b"damaged")
    about = json.loads((path := next(folder.glob("run-2*.json"))).read_text())
    del about["inputs"]["folds"], about["inputs"]["drop"]
    path.write_text(json.dumps(about))
    again = after_a_restart(visit, user)
    assert again.run.inputs["seed"] == 1 and "does not match" not in again.text
    assert "An earlier run cannot be opened" in again.text


def test_a_disk_that_cannot_be_written_costs_no_run(user, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "file"))
    assert user.set("Seed", 1).press("Run").run.inputs["seed"] == 1
    assert "could not save the latest run" in user.text


def test_work_that_is_forgotten_midway_does_not_come_back(user, busy_server):
    folder = user.set("Seed", 1).press("Run").workspace.folder.path
    with busy_server():
        (job,) = user.set("Seed", 2).press("Run", wait=False).workspace.jobs
        user.press("Delete all of it")
    job.wait(120)
    assert not folder.exists() and [run.inputs["seed"] for run in user.workspace.runs.whole()] == [
        0
    ]
