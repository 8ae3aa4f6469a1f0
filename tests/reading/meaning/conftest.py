import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def counts():
    """30 genes in rows and 12 samples in columns."""
    rng = np.random.default_rng(0)
    values = rng.poisson(rng.uniform(50, 900, (30, 1)), (30, 12))
    genes = pd.Index([f"G{n}x" for n in range(30)], name="gene_id")
    return pd.DataFrame(values, genes, [f"S{n:02}" for n in range(1, 13)])


@pytest.fixture
def sheet(counts):
    """The samples' labels, in another order."""
    labels = pd.DataFrame({"sample": counts.columns, "condition": ["a", "b", "b"] * 4})
    return labels.sample(frac=1, random_state=1).reset_index(drop=True)


@pytest.fixture
def is_right(counts):
    """Whether a dataset holds each sample of `counts` with its own label."""

    def is_right(dataset):
        labels = [dataset.classes[code] for code in dataset.y]
        return np.array_equal(dataset.X, counts.T) and labels == ["a", "b", "b"] * 4

    return is_right
