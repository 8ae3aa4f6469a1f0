from dataclasses import replace

from rpcore.engine.learners.registry import LEARNERS
from rpcore.report.readouts import run_names


def test_runs_are_named_by_their_table_and_by_what_differs(numbers, classes):
    result = numbers.result
    table, steps = result.about.name, replace(result.settings.preprocessing, scale="none")
    other = replace(result, settings=replace(result.settings, learner="knn", preprocessing=steps))
    first, second, third = run_names([result, other, classes.result])
    assert first.startswith(f"{table}: learner Linear") and "Standard" in first
    assert second.startswith(f"{table}: learner {LEARNERS['knn'].title}") and "None" in second
    assert "members" not in first + second and third.startswith(classes.result.about.name)


def test_no_two_names_are_alike_and_a_fragment_is_marked(cancelled):
    names = run_names([cancelled.result] * 2)
    assert names == ["planted: only 2 of 500 folds", "planted: only 2 of 500 folds (2)"]
