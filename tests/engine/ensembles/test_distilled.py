import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.sparse import csr_array
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rpcore import Reducer
from rpcore.engine.ensembles.distilled import Distilled, rotation
from rpcore.engine.projections.columns import Panel
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Training


def matrix(X, y, dimension):
    kind = Classes(y.max() + 1) if y.dtype.kind == "i" else Numbers()
    return Distilled().draw(Training(X, y, kind), dimension, 0).matrix


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def degrees_between(first, second):
    return np.degrees(subspace_angles(first, second).max())


def test_one_number_holds_a_signal_that_a_large_baseline_hides():
    slopes = normal(20, 1, seed=1)
    X = normal(300, 20) + 30 * normal(300, 1, seed=2)
    y = X @ (slopes - slopes.mean())[:, 0]
    assert np.corrcoef(X @ matrix(X, y, 1)[:, 0], y)[0, 1] ** 2 > 0.99


def test_gaussian_classes_give_the_plane_of_discriminant_analysis():
    y = np.arange(900) % 3
    X = (normal(900, 8) + normal(3, 8, seed=1)[y]) @ (np.eye(8) + 0.2 * normal(8, 8, seed=2))
    X -= X.mean(axis=0)
    plain = LinearDiscriminantAnalysis().fit_transform(X, y)
    assert degrees_between(X @ matrix(X, y, 2), plain) < 10


def test_of_many_classes_in_few_rows_the_clearest_contrast_comes_first():
    y, gaps = np.arange(160) % 20, np.array([4.0, 1, 1, 1, 1, 1])
    factors = normal(20, 6)[y] * gaps + 0.5 * normal(160, 6, seed=1)
    X = factors / factors.std(axis=0) @ normal(6, 400, seed=2) + 0.3 * normal(160, 400, seed=3)
    assert np.corrcoef(X @ matrix(X, y, 1)[:, 0], factors[:, 0])[0, 1] ** 2 > 0.8


@pytest.mark.parametrize(
    "target",
    [
        lambda a, b: (a**2 + b**2 > 1.4).astype(int),
        lambda a, b: (a * b > 0).astype(int),
        lambda a, b: a * b,
    ],
    ids=["ring", "exclusive-or", "product"],
)
def test_it_finds_a_plane_that_no_linear_fit_can_see(target):
    X = normal(1000, 12)
    assert degrees_between(matrix(X, target(X[:, 3], X[:, 8]), 2), np.eye(12)[:, [3, 8]]) < 20


def test_a_few_planted_columns_among_thousands_get_the_weight():
    X = normal(100, 3000)
    weights = matrix(X, X[:, :3].sum(axis=1) + 0.3 * normal(100, seed=1), 1)[:, 0]
    assert np.sum(weights[:3] ** 2) > 0.95 * np.sum(weights**2)


@pytest.mark.parametrize("classes", [0, 4])
@pytest.mark.parametrize("shape", [(130, 400), (300, 120)])
def test_columns_are_nested_and_independent_up_to_the_rank(shape, classes):
    X, rank = normal(*shape), min(shape[0] - 1, shape[1])
    y = X[:, :classes].argmax(axis=1) if classes else X[:, 0] + X[:, 1] ** 2
    whole = matrix(X, y, rank)
    assert np.linalg.matrix_rank((X - X.mean(axis=0)) @ whole) == rank
    for d in (1, 2, 5, 110):
        np.testing.assert_allclose(matrix(X, y, d), whole[:, :d], atol=1e-10)


def test_the_score_does_not_fall_with_d_for_a_learner_that_standardises():
    X = normal(400, 40)
    y = X[:, :3].sum(axis=1) + 0.3 * normal(400, seed=1)
    Z = Reducer(n_components=10, random_state=0).fit(X[:200], y[:200]).transform(X)
    plain = make_pipeline(StandardScaler(), KNeighborsRegressor())
    first, tenth = (
        r2_score(y[200:], plain.fit(Z[:200, :d], y[:200]).predict(Z[200:, :d])) for d in (1, 10)
    )
    assert first > 0.93
    assert tenth > first - 0.1


def test_the_first_coordinate_is_turned_to_where_it_predicts_alone():
    Z = normal(1000, 2) * [1, 0.95]
    training = Training(Z, (Z[:, 0] * Z[:, 1] > 0).astype(int), Classes(2))
    turn = rotation(training, Z)
    np.testing.assert_allclose(turn.T @ turn, np.eye(2), atol=1e-12)
    np.testing.assert_allclose(np.abs(turn[:, 0]), 0.5**0.5, atol=0.15)


def test_common_units_do_not_change_the_coordinates():
    X = normal(80, 30)
    y = X[:, 0] + X[:, 1] ** 2
    expected = X @ matrix(X, y, 4)
    for unit in (2.0**-40, 2.0**40):
        np.testing.assert_allclose(X * unit @ matrix(X * unit, y * unit, 4), expected, atol=1e-6)


def test_a_sparse_table_is_distilled_from_more_than_its_leading_axes(monkeypatch):
    monkeypatch.setattr("rpcore.engine.axes.LEADING_AXES", 10)
    monkeypatch.setattr("rpcore.engine.sparse.DENSE_CELLS", 0)
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X = rng.poisson(0.05 + 0.1 * y[:, None] * (np.arange(800) < 200)).astype(float)
    X[:, -20:] = rng.poisson(3, (600, 20))
    training = Training(csr_array(X[:400]), y[:400], Classes(2))
    Z = X @ Distilled().draw(training, 1, 0).matrix
    assert training.axes.truncated
    assert LinearDiscriminantAnalysis().fit(Z[:400], y[:400]).score(Z[400:], y[400:]) > 0.93


@pytest.mark.parametrize("source", [Distilled(), Panel()], ids=["distilled", "panel"])
@pytest.mark.parametrize("seed", range(40))
def test_tiny_and_degenerate_tables_give_sound_coordinates(source, seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([2, 3, 5, 12, 60]), rng.choice([1, 2, 7, 150])
    X = rng.integers(-1, 2, (n, p)) * 10.0 ** rng.integers(-3, 4, p)
    X[:, rng.random(p) < 0.3] = 1
    X[:, 0] = np.arange(n) % 2
    kind = [Numbers(), Classes(2), Classes(5)][rng.integers(3)]
    y = rng.integers(rng.integers(1, max(kind.outputs, 2) + 1), size=n)
    groups = np.minimum(np.arange(n), rng.integers(1, 6)) if rng.random() < 0.4 else None
    training = Training(X, y if kind.has_probabilities else y * 1.0, kind, groups)
    d = source.limit(training)
    Z = source.draw(training, d, 0).apply(training)
    assert Z.shape == (n, d)
    assert np.isfinite(Z).all()
    assert Z.std(axis=0).all()
    assert source.penalty(training) > 0


def test_it_keeps_tecators_fat_in_one_number(public_data):
    table = np.loadtxt(public_data / "clean" / "tecator_fat.csv.gz", delimiter=",", skiprows=1)
    X, y = StandardScaler().fit_transform(table[:, :-1]), table[:, -1]

    def score(method):
        steps = make_pipeline(Reducer(method, 1, random_state=0), KNeighborsRegressor())
        return steps.fit(X[::2], y[::2]).score(X[1::2], y[1::2])

    assert score("distilled") > 0.9
    assert score("pls") < 0.3
