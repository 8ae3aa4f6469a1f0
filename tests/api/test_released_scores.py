"""The same seed gives the scores that release fa027e2 gave, which wrote the figures read here.

PCA's, PLS's and RTDR's were written again when their ridge term became lighter.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from rpcore import compare

RELEASED = json.loads(Path(__file__).with_name("released_scores.json").read_text())


@pytest.mark.parametrize("case", RELEASED)
def test_errors_and_the_accuracy_of_even_classes_stay_as_released(case):
    (target, learner), rng = case.split(), np.random.default_rng(0)
    X = rng.standard_normal((60, 25))
    y, metric = X[:, :3].sum(axis=1) + rng.standard_normal(60), "mse"
    if target == "classes":
        y, metric = np.where(y > np.median(y), "a", "b"), "accuracy"
    choices = {"dims": [2, 9], "rpe_members": 6, "rtdr_members": 3, "folds": 3, "seed": 1}
    scores = compare(X, y, methods=list(RELEASED[case]), learner=learner, **choices).scores
    means = scores[scores["metric"] == metric].groupby("method")["value"].mean()
    assert means.to_dict() == pytest.approx(RELEASED[case], rel=1e-6)
