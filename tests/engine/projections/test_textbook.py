"""A comparison's PCA and PLS against scikit-learn's, on the same folds of spectra and genes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score, r2_score

from rpcore.evaluation.comparison import sweep_as_published
from rpcore.evaluation.settings import settings_for
from rpcore.evaluation.splits import make_splits

DIMS = [1, 2, 3, 5, 8, 12, 16, 20, 25, 32, 40]


def faint_spectra(rows=80, bands=300):
    """A baseline dwarfs twenty overlapping peaks, and the target is the height of a faint one."""
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, bands)
    peaks = np.exp(-(((axis - np.linspace(0, 1, 20)[:, None]) / 0.08) ** 2))
    heights = rng.standard_normal((rows, 20))
    X = 30 * rng.standard_normal((rows, 1)) + (heights * np.logspace(0, -2, 20)) @ peaks
    return X + 1e-4 * rng.standard_normal(X.shape), heights[:, 17] + rng.normal(0, 0.2, rows)


@pytest.fixture
def rows(request):
    """The features and target that a test names. A name ending in "thirds" makes three classes."""
    name, _, cut = request.param.partition(" in ")
    if name == "faint spectra":
        X, y = faint_spectra()
    elif name == "corn":
        table = pd.read_csv(request.getfixturevalue("public_data") / "study/corn.csv.gz")
        table = table[table["instrument"] == "m5"]
        X, y = table.iloc[:, :700].to_numpy(), table["target_oil"].to_numpy()
    else:
        table = pd.read_csv(request.getfixturevalue("public_data") / f"clean/{name}.csv.gz")
        y, X = table.pop("target").to_numpy(), table.to_numpy(float)
    if cut:
        return X, np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    return X, y if y.dtype.kind == "f" else np.unique(y, return_inverse=True)[1]


def textbook_curve(method, X, y, splits):
    """Return the mean score over the splits of PCR, PLS regression, PCA + LDA or PLS + LDA."""
    is_classes, scores = y.dtype.kind == "i", []
    learner = LinearDiscriminantAnalysis() if is_classes else LinearRegression()
    score, Y = (accuracy_score, np.eye(y.max() + 1)[y]) if is_classes else (r2_score, y)
    for split in splits:
        train, test = split.train, split.test
        reducer = PCA(DIMS[-1], svd_solver="full")
        if method == "pls":
            reducer = PLSRegression(DIMS[-1], scale=False, tol=1e-12, max_iter=5000)
        Z = reducer.fit(X[train], Y[train]).transform(X)
        predicted = (learner.fit(Z[train, :d], y[train]).predict(Z[test, :d]) for d in DIMS)
        scores.append([score(y[test], values) for values in predicted])
    return np.mean(scores, axis=0)


@pytest.mark.filterwarnings("ignore:y residual is constant", "ignore:Variables are collinear")
@pytest.mark.parametrize(
    "rows",
    [
        *("faint spectra", "corn", "tecator_fat", "gasoline_octane", "riboflavin"),
        *("faint spectra in thirds", "tecator_fat in thirds", "golub_leukemia", "alon_colon"),
    ],
    indirect=True,
)
def test_pca_and_pls_are_no_worse_than_the_textbook_methods(rows, as_dataset):
    dataset = as_dataset(*rows)
    metric, slack = ("accuracy", 0.02) if dataset.classes else ("r2", 0.005)
    choices = {"methods": "pca,pls", "dims": DIMS, "folds": 5, "repeats": 1, "scale": "none"}
    settings = settings_for(dataset.task, **choices)
    result, splits = sweep_as_published(dataset, settings), make_splits(dataset, settings)
    for method, scored in result.by_method.items():
        curve = scored.scores[metric].mean(axis=0)
        np.testing.assert_array_less(textbook_curve(method, *rows, splits) - slack, curve, method)


@pytest.mark.parametrize("rows", ["faint spectra", "corn"], indirect=True)
def test_rtdr_reaches_the_faint_axes_of_spectra_as_pca_does(rows, as_dataset):
    dataset = as_dataset(*rows)
    choices = {"methods": "pca,rtdr", "dims": DIMS, "folds": 5, "repeats": 1, "scale": "none"}
    result = sweep_as_published(dataset, settings_for(dataset.task, **choices))
    pca, rtdr = (scored.scores["r2"].mean(axis=0).max() for scored in result.by_method.values())
    assert rtdr > pca - 0.015
