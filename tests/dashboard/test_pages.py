import json
from pathlib import Path

from rpcore.dashboard import runs
from rpcore.papers import mnist
from rpcore.storage.files import run_bytes


def test_the_first_screen_is_a_finished_comparison_that_matches_its_controls(user):
    assert user.components and user.run.is_whole and not user.workspace.jobs
    assert user.control("RPE members").value == 5
    assert "does not match" not in user.text


def test_the_same_run_again_is_not_computed(user, awkward_table):
    first = user.load(awkward_table.name, awkward_table.read_bytes()).compare().run
    assert first.value.result.about.rows == 60 and first.value.result.settings.rpe_members == 4
    assert user.press("Run").run is first


def test_a_reload_finds_its_workspace_and_a_stranger_does_not(visit, user, plain):
    own = user.load("plain.csv", plain).compare().workspace
    again, stranger = visit(user.cookie), visit(own.id)
    assert again.workspace is own and again.control("RPE members").value == 4
    assert stranger.workspace is not own and not stranger.workspace.uploads


def test_unsuitable_settings_are_refused_before_the_run(user):
    user.set("Dimensions", "lots")
    assert "Write dimensions as" in user.app.error[0].value and user.control("Run").disabled


def test_a_saved_run_opens_and_lies_over_another(user):
    first = user.run
    user.go("data", "Open a saved run").give("A run", "demo.rpcore", run_bytes(first.value))
    assert user.go("compare").run.file == "demo.rpcore" and "saved as demo.rpcore" in user.text
    before = user.components
    user.set("Lay another", user.control("Lay another").options[0])
    assert user.components != before
    assert user.press("Back to").run is first


def test_the_explaining_pages_open(user):
    runs.lesson().wait(120)
    assert len(user.go("how_it_works").components) == 6


def test_an_experiment_runs_offline_and_outlasts_a_cancelled_rerun(user, monkeypatch):
    monkeypatch.setattr(
        mnist, "QUICK", mnist.MnistProtocol(training_rows=300, dims=(1, 3), members=2)
    )
    user.go("papers").set("Experiment", "rtdr-regression")
    assert not any("full protocol" in label for label in user.labels)
    headline = user.set("Experiment", "rtdr-mnist").press("Measure now").components[0]["json"]
    assert json.loads(headline)["cards"][0]["columns"][1:] == [
        "Published (MNIST)",
        "Measured now (other images)",
    ]
    assert "This is not the paper's data" in user.text

    user.set("The paper's full", True).press("Measure now", wait=False).press("Cancel")
    assert user.components[0]["json"] == headline
    assert "Cancelled" not in user.text and "full protocol was off, now on" in user.text


def test_a_run_of_the_first_format_opens(user):
    saved = Path(__file__).parents[1] / "models/fixtures/v1-high/classification.rpcore"
    user.go("data", "Open a saved run").give("A run", "old.rpcore", saved.read_bytes())
    assert user.go("compare").run.file == "old.rpcore" and user.components
    assert "Get the reduced table" not in user.labels
