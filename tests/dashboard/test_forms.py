from dataclasses import replace

import pytest

from rpcore.dashboard import settings_form
from rpcore.dashboard.wording import COMPARING, READING
from rpcore.declarations import Setting

_CONDITIONAL = {"prefer", "window", "wavelengths"}


@pytest.mark.parametrize(
    ("task", "label", "value"),
    [
        ("classification", "Target", "outcome"),
        ("regression", "Target", "g0"),
        (None, "No target", True),
    ],
)
def test_each_setting_has_a_control_for_just_the_tasks_that_it_suits(
    user, plain, task, label, value
):
    labels = set(user.load("plain.csv", plain).set(label, value).go("compare").labels)
    shown = {name for name, own in COMPARING.items() if own.label in labels}
    suited = {name for name, own in COMPARING.items() if own.tasks is None or task in own.tasks}
    assert shown == suited - _CONDITIONAL
    assert ("Truncation" in user.control("Methods").options) == (task is None)
    if task:
        assert ("Learner: QDA" in user.control("Learner").options) == (task == "classification")


def test_a_new_setting_appears_by_itself(user, monkeypatch):
    new = Setting(3, "Depth", "How deep.", "Trees", least=1, name="depth", type=int)
    more = {"depth": new, "other": replace(new, label="Other", name="other", tasks=(None,))}
    monkeypatch.setattr(settings_form, "COMPARING", COMPARING | more)
    taken = {}
    real = settings_form.settings_for

    def settings_for(task, depth, **choices):
        taken["depth"] = depth
        return real(task, **choices)

    monkeypatch.setattr(settings_form, "settings_for", settings_for)
    user.settle().set("Depth", 7)
    assert taken == {"depth": 7} and "Other" not in user.labels


def test_controls_come_and_go_with_what_they_depend_on(user):
    user.set("Derivative", 1).set("Window", 7).set("Leave one out", True)
    assert "Repeats" not in user.labels and user.control("Folds").disabled
    assert "Folds was 5, now Leave one out" in user.text and "Window was 11, now 7" in user.text
    assert "Window" not in user.set("Derivative", 0).text
    assert "Folds" not in user.set("Hold-out share", 0.3).labels
    assert "Prefer" in user.set("Choose for me", True).labels
    user.go("data", "Pick a sample").set("Sample", "tecator").go("compare")
    assert user.control("Wavelengths").value == (850, 1050)


def test_every_reading_option_of_a_text_file_has_a_control(user, genes):
    user.load("genes.csv", genes[0]).give("Labels", "labels.csv", genes[1])
    user.give("Validation table", "v.csv", genes[0]).give("Labels of the", "l.csv", genes[1])
    drawn = {label.split(":")[0] for label in user.labels}
    absent = {name for name, setting in READING.items() if setting.label not in drawn}
    assert absent == {"sheet", "matrix", "labels_sheet"}


def test_a_panel_is_told_when_it_needs_all_columns(user):
    assert "needs all columns" not in user.set("Methods", ["pca", "panel"]).text
    assert "needs all columns" in user.set("SNV", True).text


def test_a_choice_outlasts_its_page_even_if_a_button_set_the_control_before(user, plain):
    user.load("plain.csv", plain).compare().set("Seed", 1).press("Restore its settings")
    user.go("data").set("Drop columns", ["g1"]).go("compare").go("papers").go("data")
    assert user.control("Drop columns").value == ["g1"]
