"""A default comparison says so when a curved learner would do clearly better."""

import numpy as np
import pytest


@pytest.mark.parametrize("is_curved", [True, False])
def test_a_curved_boundary_is_pointed_out_and_a_flat_one_is_not(as_dataset, judged, is_curved):
    X = np.random.default_rng(0).standard_normal((400, 9))
    side = X[:, 0] * X[:, 1] if is_curved else X[:, 0] + X[:, 1]
    y = (side + 0.3 * X[:, 8] > 0).astype(np.int64)
    cautions = judged(as_dataset(X[:, :8], y)).verdict.cautions
    assert any("a quick try with the kernel learner" in c.text for c in cautions) == is_curved
