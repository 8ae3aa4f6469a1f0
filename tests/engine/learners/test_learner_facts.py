import numpy as np
import pytest

from rpcore.engine.learners import quadratic
from rpcore.engine.learners.registry import LEARNERS
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Projected


def rows_of(kind):
    Z = np.random.default_rng(0).standard_normal((80, 9))
    y = Z[:, 0] + Z[:, 1] * Z[:, 6]
    return Projected(Z, (y > 0).astype(int) if kind.has_probabilities else y, kind)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (name, kind)
        for name, learner in LEARNERS.items()
        for kind in (Classes(2), Numbers())
        if kind.task in learner.tasks
    ],
)
def test_a_learner_describes_itself_and_fits_each_task_that_it_names(name, kind):
    learner, rows = LEARNERS[name], rows_of(kind)
    fitted = learner.fit(rows, [9], 0)
    fitted.check(9, kind.outputs)
    assert learner.title
    assert learner.describe(kind)
    rising = fitted.gradient(rows.Z, np.eye(kind.outputs)[np.full(80, -1)])
    assert rising.mean(axis=0).argmax() == 0


@pytest.mark.parametrize("curved", [3, 9])
def test_retuning_the_quadratic_learner_changes_no_fitted_one(curved, monkeypatch):
    rows = rows_of(Numbers())
    fitted = LEARNERS["quadratic"].fit(rows, [9], 0)
    before = fitted.predict(rows.Z, [9])
    monkeypatch.setattr(quadratic, "CURVED", curved)
    fitted.check(9, 1)
    np.testing.assert_array_equal(fitted.predict(rows.Z, [9]), before)
