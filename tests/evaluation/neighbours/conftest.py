import numpy as np
import pytest

from rpcore.data.dataset import Dataset, Schema
from rpcore.engine.targets import no_target
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.settings import settings_for
from tests.conftest import designed


@pytest.fixture(scope="session")
def embeddings():
    """Off the origin, of uneven lengths, and with less variance in each further direction."""

    def build(rows=300, features=24, seed=0):
        rng = np.random.default_rng(seed)
        rotation = np.linalg.qr(rng.standard_normal((features, features)))[0]
        X = (rng.standard_normal((rows, features)) / np.arange(1, features + 1)) @ rotation
        return (X + 0.2) * rng.uniform(0.5, 2, (rows, 1))

    return build


@pytest.fixture(scope="session")
def unlabelled():
    def build(X, **fields):
        schema = Schema(tuple(f"x{column}" for column in range(X.shape[1])))
        return designed(Dataset("vectors", X, no_target(X.shape[0]), schema, None), **fields)

    return build


@pytest.fixture(scope="session")
def compared():
    def compare(dataset, test=None, *, jobs=1, scheduler=None, watch=None, **choices):
        settings = settings_for(None, **choices)
        return run_comparison(dataset, settings, test, jobs=jobs, scheduler=scheduler, watch=watch)

    return compare
