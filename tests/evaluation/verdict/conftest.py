from dataclasses import replace
from functools import cache

import numpy as np
import pytest

ROWS = 200


@pytest.fixture(scope="session")
def scored(table, run):
    """A result on two even classes whose methods have the given accuracies, at 1 … D.

    Methods err on the same rows as far as they can, unless they are listed in `apart`.
    """

    @cache
    def real(**choices):
        return run(table(ROWS, 30), methods="none", **choices)

    def build(accuracies, apart=(), seed=0, **choices):
        result, by_method, rng = real(**choices), {}, np.random.default_rng(seed)
        y = result.y[result.held_rows]
        shared = rng.permutation(len(y))
        for name, values in accuracies.items():
            dims = np.arange(1, len(values) + 1) * (name not in ("none", "average"))
            members = {"rpe": 100, "rtdr": 10}.get(name, 1)
            reads = {
                "none": dims + 30,
                "average": dims + 30,
                "pca-budget": np.minimum(10 * dims, 30),
            }
            luck = rng.permutation(len(y)) if name in apart else shared
            is_right = luck < np.round(np.array(values)[:, None] * len(y))
            by_method[name] = replace(
                result.by_method["none"],
                dims=dims,
                reads=reads.get(name, members * dims),
                limit=30,
                predicted=np.where(is_right, y, 1 - y),
                probabilities=result.by_method["none"].probabilities.repeat(len(dims), axis=0),
                growth_members=np.array([members]),
            )
        return replace(result, by_method=by_method, refitted=None)

    return build
