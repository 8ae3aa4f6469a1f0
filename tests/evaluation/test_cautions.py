from dataclasses import replace

import numpy as np
import pytest

from rpcore.messages import as_keyword, worded
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_dataset, read_test

QUICK = {"methods": "pca,pls,none"}


def test_one_wild_cell_is_named_and_hides_nothing(subjects, judged):
    dataset = replace(subjects(40), sample_names=tuple(f"s{row}" for row in range(40)))
    dataset.X[16, 3] = 500
    done = judged(dataset, **QUICK)
    result, verdict = done.result, done.verdict
    (caution,) = verdict.cautions
    assert verdict.recommendation.pooled > 0.85
    assert len(result.held_rows) == 40
    assert (caution.setting, caution.values) == ("exclude", ("s16",))
    text = worded(caution.text, as_keyword)
    assert "'s16' (row 17) has 500 in 'x3'" in text
    assert "Without that row, PCA scores R² 0.8" in text
    assert "`exclude='s16'`" in text


def test_nor_does_one_in_the_only_column_that_matters(as_dataset, judged):
    X = np.random.default_rng(0).standard_normal((80, 6))
    dataset = as_dataset(X, X[:, 0].copy())
    X[np.abs(X[:, 0]).argmin(), 0] = 500
    verdict = judged(dataset, **QUICK).verdict
    assert verdict.recommendation.pooled > 0.8, "the row is taken for the column's highest"
    assert "Without that row, PLS scores R² 0.8" in verdict.text


def test_one_wild_target_is_named_with_the_score_without_it(subjects, judged):
    dataset = subjects(40)
    dataset.y[4] = 500
    verdict = judged(dataset, **QUICK).verdict
    assert verdict.headline.startswith("One wild row hides a signal: without it, PLS scores R² 0.8")
    assert "row 5 has the target 500" in verdict.text
    assert verdict.cautions[0].values == ("5",)


def test_a_clean_table_gets_no_caution(subjects, table, judged):
    assert not judged(subjects(40), **QUICK).verdict.cautions
    assert not judged(table(), **QUICK).verdict.cautions


def test_groups_on_both_sides_of_a_validation_table_leave_it_unused(public_data, judged):
    folder, options = public_data / "faults", ReadOptions(group="subject")
    dataset = read_dataset(InputFile.from_path(folder / "reps.csv"), options)
    test = read_test(InputFile.from_path(folder / "reps_val.csv"), dataset, options)
    done = judged(dataset, test, **QUICK)
    result, verdict = done.result, done.verdict
    assert "stand in both the training and the validation table" in verdict.text
    assert result.validation.endswith("cross-validation, grouped by subject")


def test_a_validation_table_of_one_class_is_scored_and_said_to_be_so(table, judged):
    whole = table(90)
    test = replace(whole, X=whole.X[60:][whole.y[60:] == 1], y=whole.y[60:][whole.y[60:] == 1])
    dataset = replace(whole, X=whole.X[:60], y=whole.y[:60])
    verdict = judged(dataset, test, metric="balanced_accuracy", **QUICK).verdict
    assert (verdict.beats_chance, verdict.chance) == (False, pytest.approx(1))
    assert verdict.best.pooled > 0.7
    assert "all of one class" in verdict.text
