"""A saved run leaves out bulky probabilities, and shows what it did with them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rpcore.errors import InputError
from rpcore.evaluation.verdict import digest
from rpcore.evaluation.verdict.diagnostics import curve
from rpcore.evaluation.verdict.tables import curve_table
from rpcore.reading.formats.input_file import InputFile
from rpcore.report.document import report_bytes
from rpcore.storage.files import read_run, run_bytes


def reopened(run):
    return read_run(InputFile("run.rpcore", run_bytes(run)))


@pytest.mark.parametrize(
    ("classes", "choices"),
    [(2, {"metric": "roc_auc"}), (3, {"metric": "brier", "repeats": 2}), (15, {})],
)
def test_it_reports_the_same_without_its_probabilities(
    compared, table, monkeypatch, classes, choices
):
    monkeypatch.setattr(digest, "MOST_PROBABILITIES", 0)
    run = compared(table(90, classes=classes), methods="pca,rpe,none", **choices)
    saved = reopened(reopened(run))
    assert all(scored.probabilities is None for scored in saved.result.by_method.values())
    assert b"ROC curve" in report_bytes(saved)
    assert report_bytes(saved, 7) == report_bytes(run, 7)
    pd.testing.assert_frame_equal(curve_table(saved.result), curve_table(run.result))
    for metric in ("brier", "roc_auc"):
        before, after = (curve(r.result, r.result.by_method["rpe"], metric) for r in (run, saved))
        np.testing.assert_array_equal(before, after)


def test_a_method_with_many_classes_takes_a_small_share_of_its_probabilities(compared, table):
    run = compared(table(300, 40, classes=100), methods="pca", dims="1-40", folds=3)
    assert len(run_bytes(run)) < run.result.by_method["pca"].probabilities.nbytes / 5


def test_a_digest_of_other_dimensions_is_refused(compared, table, monkeypatch):
    monkeypatch.setattr(digest, "MOST_PROBABILITIES", 0)
    run = reopened(compared(table(), methods="pca"))
    scored = run.result.by_method["pca"]
    short = replace(scored, digest=replace(scored.digest, pooled={"brier": np.zeros(2)}))
    with pytest.raises(InputError, match="damaged"):
        reopened(replace(run, result=replace(run.result, by_method={"pca": short})))
