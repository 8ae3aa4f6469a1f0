from dataclasses import replace
from functools import cache

import numpy as np
import pytest


@pytest.fixture(scope="session")
def scored(table, run):
    """A real result whose methods are given made-up fold scores, (F, D) each, at 1 … D."""

    @cache
    def real(**choices):
        classes = 0 if choices.get("metric") in ("r2", "mse", "rmse") else 2
        return run(table(choices.pop("rows", 500), 2, classes), methods="none", **choices)

    def build(scores, **choices):
        result, outcomes = real(**choices), {}
        for name, values in scores.items():
            values = np.broadcast_to(values, (len(result.splits), np.shape(values)[-1]))
            dims = np.arange(1, values.shape[1] + 1) * (name != "none")
            members = {"rpe": 100, "rpe-targeted": 100, "rtdr": 10}.get(name, 1)
            outcomes[name] = replace(
                result.outcomes["none"],
                dims=dims,
                reads={"none": dims + 30, "pca-budget": np.minimum(10 * dims, 30)}.get(
                    name, members * dims
                ),
                limit=30,
                scores={result.metric: values},
                units=values,
                growth_members=np.array([members]),
            )
        return replace(result, outcomes=outcomes)

    return build
