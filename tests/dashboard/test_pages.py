import json

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from rpcore.dashboard import session, showcase
from rpcore.dashboard.launch import ROOT, SHELL
from rpcore.evaluation.settings import Settings
from rpcore.papers import mnist
from rpcore.storage.files import model_bytes, run_bytes


@pytest.fixture(scope="module", autouse=True)
def small_first_screen():
    with pytest.MonkeyPatch.context() as patch:
        small = "sample:mixture,rows=60,features=100", Settings(rpe_members=5, rtdr_members=3)
        patch.setattr(showcase, "_FIRST_SCREEN", small)
        yield
    st.cache_resource.clear()


@pytest.fixture
def app():
    return settled(AppTest.from_file(str(SHELL), default_timeout=60).run())


def workspace(app):
    return session.workspaces().find(app.session_state["workspace"])


def settled(app):
    assert not app.exception
    for job in workspace(app).jobs.values():
        job.wait(120)
    assert not app.run().exception
    return app


def figures(app):
    return [json.loads(own.proto.json)["figure"] for own in app.get("bidi_component")]


def go(app, page):
    return settled(app.switch_page(str(ROOT / "pages" / f"{page}.py")).run())


def press(app, label):
    return settled(next(own for own in app.button if own.label == label).click().run())


def give(app, name, data, uploader=0):
    return settled(app.file_uploader[uploader].set_value((name, data, "text/csv")).run())


def compared(app, table):
    go(give(go(app, "data"), table.name, table.read_bytes()), "compare")
    app.number_input("rpe_members").set_value(4)
    app.number_input("rtdr_members").set_value(3)
    return press(app, "Run")


def test_the_first_screen_is_a_finished_comparison(app):
    assert len(figures(app)) == 4 and app.subheader
    before = figures(app)[2]
    settled(app.select_slider[0].set_value(100).run())
    assert figures(app)[2] != before and not workspace(app).jobs


@pytest.mark.parametrize(
    "panel", ["Scores and errors", "Training and members", "Distances", "2-D maps"]
)
def test_every_panel_opens(app, panel):
    methods = len(figures(app)), app.dataframe[0].value.shape
    app.session_state["panel"] = panel
    assert not app.run().exception
    assert (len(figures(app)), app.dataframe and app.dataframe[0].value.shape) != methods


def test_the_same_run_again_is_not_computed(app, awkward_table):
    first = workspace(compared(app, awkward_table)).shown
    assert first.result.about.rows == 60 and first.result.settings.rpe_members == 4
    assert workspace(press(app, "Run")).shown is first


def test_a_reload_finds_its_workspace_and_a_stranger_does_not(app, awkward_table):
    own = workspace(compared(app, awkward_table))
    for id, is_found in ((own.id, True), ("guess", False)):
        other = AppTest.from_file(str(SHELL), default_timeout=60)
        other.query_params["w"] = id
        assert (workspace(settled(other.run())) is own) == is_found
        assert other.number_input("rpe_members").value == (4 if is_found else 100)
    assert workspace(other).id != "guess" and not workspace(other).uploads


def test_a_bad_file_gets_its_message_and_nothing_is_left_to_run(app):
    give(go(app, "data"), "empty.csv", b"")
    assert "empty.csv is empty" in app.error[0].value
    assert "Run" not in [button.label for button in go(app, "compare").button]


def test_a_guess_can_be_overridden(app, awkward_table):
    give(go(app, "data"), awkward_table.name, awkward_table.read_bytes())
    next(own for own in app.selectbox if own.label == "Target").set_value("x3")
    next(own for own in app.multiselect if own.label == "Drop columns").set_value(["x4"])
    dataset = workspace(settled(app.run())).data.dataset
    assert (dataset.task, list(dataset.ignored)) == ("regression", ["x4"])


def test_unsuitable_settings_are_refused_before_the_run(app):
    settled(app.text_input("dims").set_value("lots").run())
    assert "Write dimensions as" in app.error[0].value
    assert next(own for own in app.button if own.label == "Run").disabled


@pytest.mark.parametrize(("source", "rows"), [("Pick a sample", 215), ("Generate data", 400)])
def test_samples_and_generators_load(app, source, rows):
    go(app, "data").session_state["source"] = source
    assert len(workspace(settled(app.run())).data.dataset.y) == rows


def test_a_saved_run_opens_and_lies_over_another(app):
    first = workspace(app).shown
    go(app, "data").session_state["source"] = "Open a saved run"
    go(give(app.run(), "demo.rpcore", run_bytes(first.result)), "compare")
    assert workspace(app).shown.name == "demo.rpcore"
    next(own for own in app.selectbox if own.label.startswith("Lay")).set_value(first.id)
    assert "other run" in figures(settled(app.run()))[0]


def test_a_model_is_fitted_saved_and_used(app, awkward_table):
    press(go(compared(app, awkward_table), "predict"), "Fit on all rows")
    give(app, "new.csv", awkward_table.read_bytes())
    predictions = app.dataframe[0].value["prediction"]
    assert predictions[:3].tolist() == ["=A1", "</script><b>x</b>", "-1"]
    app.session_state["model origin"] = "Open a saved model"
    give(app.run(), "model.rpcore", model_bytes(workspace(app).jobs["model"].value))
    assert app.dataframe[0].value["prediction"].equals(predictions)


def test_the_explaining_pages_open(app):
    showcase.lesson().wait(120)
    assert len(figures(go(app, "how_it_works"))) == 4
    assert "Measure now" in [button.label for button in go(app, "papers").button]


def test_an_experiment_runs_offline_and_shows_published_beside_measured(app, monkeypatch):
    monkeypatch.setattr(mnist, "QUICK", mnist.Protocol(training_rows=300, dims=(1, 3), members=2))
    settled(go(app, "papers").segmented_control[0].set_value("rtdr-mnist").run())
    headline = press(app, "Measure now").dataframe[0].value
    assert list(headline.columns[1:]) == ["Published (MNIST)", "Measured now (other images)"]
    assert len(figures(app)) == 2
    assert any("This is not the paper's data" in caption.value for caption in app.caption)


def test_labels_and_a_validation_table_come_from_further_files(app):
    genes = "gene," + ",".join(f"s{i}" for i in range(12)) + "\n"
    genes += "".join(
        f"g{g}," + ",".join(str(i * g % 7 + i / 9) for i in range(12)) + "\n" for g in range(30)
    )
    labels = "sample,state\n" + "".join(
        f"s{i},{'ill' if i < 5 else 'well'}\n" for i in range(11, -1, -1)
    )
    give(go(app, "data"), "genes.csv", genes.encode())
    give(give(app, "labels.csv", labels.encode(), 1), "more.csv", genes.encode(), 2)
    data = workspace(app).data
    assert data.dataset.y.tolist() == data.test.y.tolist() == [0] * 5 + [1] * 7
    assert data.files == {"labels": "labels.csv", "test": "more.csv"}
    assert "state" in next(own for own in app.selectbox if own.label == "Target").options
