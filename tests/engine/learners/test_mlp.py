from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier, MLPRegressor

from rpcore.engine.execution.threads import Cancelled, Stop, stop_flag, stop_when
from rpcore.engine.learners.mlp import MLP, Network, Networks
from rpcore.engine.learners.mlp_kernel import train
from rpcore.engine.learners.tree import Forest, Tree
from rpcore.engine.targets import Classes, Numbers, kind_of
from rpcore.engine.training import Projected
from rpcore.errors import InputError

PAPER = {"hidden_layer_sizes": 50, "solver": "sgd", "learning_rate_init": 0.1}


def table(n_classes, n=400, seed=0):
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((n, 5))
    y = (Z[:, 0] + np.abs(Z[:, 1]) - 0.8) / 1.17
    return Projected(Z, np.digitize(y, [-0.5, 0.5]) if n_classes else y, kind_of(n_classes))


def score(networks, Z, y):
    """Accuracy, or R² of a standardised target."""
    outputs = networks.predict(Z, networks.dims)[-1]
    if networks.kind.has_probabilities:
        return np.mean(outputs.argmax(axis=0) == y)
    return 1 - np.mean((outputs[0] - y) ** 2)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_updates_equal_scikit_learns_from_the_same_weights(n_classes):
    rows = table(n_classes, n=60)
    # With one batch an epoch, the reference's shuffling changes nothing.
    reference = (MLPClassifier if n_classes else MLPRegressor)(**PAPER, random_state=0)
    reference.partial_fit(rows.Z, rows.y, **({"classes": range(3)} if n_classes else {}))
    first, second = (
        np.vstack(layer).astype(np.float32)
        for layer in zip(reference.coefs_, reference.intercepts_, strict=True)
    )
    del reference._optimizer  # Forgets the first step's momentum.
    for _ in range(20):
        reference.partial_fit(rows.Z, rows.y)

    X = np.column_stack([rows.Z, np.ones(60)]).astype(np.float32)
    batches = np.tile(np.arange(60, dtype=np.uint32), (20, 1))
    train(X, rows.y.astype(np.float32), bool(n_classes), batches, first, second, 1e9, stop_flag())
    np.testing.assert_allclose(first[:-1], reference.coefs_[0], atol=3e-6)
    np.testing.assert_allclose(second[:-1], reference.coefs_[1], atol=3e-6)
    networks = Networks((5,), (Network(1.0, first, second),), kind_of(n_classes))
    expected = reference.predict_proba(rows.Z).T if n_classes else [reference.predict(rows.Z)]
    np.testing.assert_allclose(networks.predict(rows.Z, [5])[0], expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_as_accurate_as_scikit_learn_on_digits():
    X, y = load_digits(return_X_y=True)
    X = (X - X.mean(axis=0)) / 16
    rows, ours, theirs = Projected(X[:1000], y[:1000], Classes(10)), [], []
    for seed in range(3):
        ours.append(score(MLP(epochs=40).fit(rows, [64], seed), X[1000:], y[1000:]))
        reference = MLPClassifier(**PAPER, max_iter=40, random_state=seed).fit(rows.Z, rows.y)
        theirs.append(reference.score(X[1000:], y[1000:]))
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=0.015)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("factor", [1e-20, 1e-3, 1, 50, 1e20])
def test_learns_a_small_table_at_any_scale(n_classes, factor):
    rows, new = table(n_classes, n=201), table(n_classes, seed=1)
    networks = MLP().fit(Projected(np.float32(rows.Z * factor), rows.y, kind_of(n_classes)), [5], 0)
    assert score(networks, np.float32(new.Z * factor), new.y) > 0.85


def test_a_workable_scale_is_applied_as_given():
    rows = table(3)
    scaled = MLP().fit(Projected(rows.Z, rows.y, Classes(3), scale=lambda d: d - 1.0), [5], 0)
    plain = MLP().fit(Projected(rows.Z * 4, rows.y, Classes(3)), [5], 0)
    assert (scaled.networks[0].gain, plain.networks[0].gain) == (4, 1)
    np.testing.assert_allclose(scaled.predict(rows.Z, [5]), plain.predict(rows.Z * 4, [5]))


@pytest.mark.parametrize("n_classes", [0, 3])
def test_stable_on_many_collinear_inputs(n_classes):
    rows = table(n_classes, n=2000)
    Z = np.tile(rows.Z[:, :2], 200) + np.random.default_rng(1).normal(0, 0.05, (2000, 400))
    networks = MLP().fit(Projected(Z[:1500], rows.y[:1500], kind_of(n_classes)), [400], 0)
    assert score(networks, Z[1500:], rows.y[1500:]) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_regression_survives_outliers(seed):
    Z = np.random.default_rng(seed).standard_cauchy((1000, 20))
    y = (Z[:, 0] - Z[:, 0].mean()) / Z[:, 0].std()
    assert score(MLP().fit(Projected(Z, y, Numbers()), [20], seed), Z, y) > -0.5


def test_constant_inputs_give_the_class_shares():
    rows = Projected(np.zeros((4, 2)), np.array([0, 2, 2, 2]), Classes(4))
    outputs = MLP().fit(rows, [2], 0).predict(rows.Z[:1], [2])
    np.testing.assert_allclose(outputs.ravel(), [0.25, 0, 0.75, 0], atol=0.01)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_dimension_depends_on_the_seed_but_not_on_other_dimensions(n_classes, dtype):
    rows = table(n_classes)
    Z = (rows.Z * 100).astype(dtype)
    curve = MLP().fit(Projected(Z, rows.y, kind_of(n_classes)), [1, 3, 5], 7).predict(Z, [1, 3, 5])
    alone = Projected(np.asfortranarray(Z[:, :3]), rows.y, kind_of(n_classes))
    assert curve.shape == (3, n_classes or 1, 400)
    assert curve.dtype == dtype
    np.testing.assert_array_equal(curve[1], MLP().fit(alone, [3], 7).predict(Z, [3])[0])
    assert not np.allclose(curve[1], MLP().fit(alone, [3], 8).predict(Z, [3])[0])


@pytest.mark.parametrize(
    "damage",
    [
        {"gain": np.nan},
        {"gain": "1"},
        {"first": np.zeros((5, 50), np.float32)},
        {"first": np.zeros((6, 49), np.float32)},
        {"first": np.zeros((6, 50), int)},
        {"second": np.zeros((51, 2), np.float32)},
        {"second": np.full((51, 3), np.inf, np.float32)},
    ],
)
def test_check_refuses_damage(damage):
    networks = MLP().fit(table(3), [5], 0)
    networks.check(5, 3)
    with pytest.raises(InputError, match="damaged"):
        replace(networks, networks=(replace(networks.networks[0], **damage),)).check(5, 3)


def test_refuses_impossible_requests():
    networks = MLP().fit(table(3), [5], 0)
    with pytest.raises(InputError, match="damaged"):
        networks.check(4, 3)
    with pytest.raises(InputError, match="damaged"):
        replace(networks, kind=Numbers()).check(5, 3)
    with pytest.raises(InputError, match="at least 1 unit"):
        MLP(hidden=0)


@pytest.mark.parametrize("learner", [MLP(), Tree(), Forest()], ids=["mlp", "tree", "forest"])
def test_a_cancelled_fit_hands_back_nothing(learner):
    stop = Stop()
    stop.set()
    with ThreadPoolExecutor(1, initializer=stop_when, initargs=(stop,)) as thread:
        assert thread.submit(stop_flag).result()[0]
        with pytest.raises(Cancelled):
            thread.submit(learner.fit, table(3), [5], 0).result()
