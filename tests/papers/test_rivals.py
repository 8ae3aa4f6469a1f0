import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import brier_score_loss, mean_squared_error

from rpcore.data.samples import collinear_regression, gaussian_mixture
from rpcore.engine.execution.threads import Cancelled, stop_when
from rpcore.engine.sampling import derive
from rpcore.evaluation.splits import Split
from rpcore.papers.rivals import RIVALS, score_rival

DATA = gaussian_mixture(90, 12)
SPLIT = Split(1, 2, np.arange(60), np.arange(60, 90))


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("forest", RandomForestClassifier(25)),
        ("bagging", BaggingClassifier(n_estimators=25)),
        ("adaboost", AdaBoostClassifier(n_estimators=25)),
        ("subspace", BaggingClassifier(n_estimators=25, max_features=0.5, bootstrap=False)),
    ],
)
def test_cancellable_ensembles_score_as_scikit_learns_own(name, plain):
    plain.set_params(random_state=derive(7, name, 1, 2)).fit(DATA.X[:60], DATA.y[:60])
    scores = score_rival(name, DATA, SPLIT, 7, trees=25).set_index("metric")["value"]
    X, y = DATA.X[60:], DATA.y[60:]
    assert scores["accuracy"] == pytest.approx(plain.score(X, y))
    assert scores["brier"] == pytest.approx(brier_score_loss(y, plain.predict_proba(X)))
    assert scores["train_accuracy"] == pytest.approx(plain.score(DATA.X[:60], DATA.y[:60]))


def test_least_squares_is_unregularised():
    data = collinear_regression(90, 100, 20)
    scores = score_rival("least-squares", data, SPLIT, 0).set_index("metric")["value"]
    predicted = LinearRegression().fit(data.X[:60], data.y[:60]).predict(data.X[60:])
    assert scores["mse"] == pytest.approx(mean_squared_error(data.y[60:], predicted))
    assert scores["train_mse"] < 1e-12


@pytest.mark.parametrize("name", ["forest", "bagging", "adaboost", "subspace", "drbm"])
def test_slow_rivals_stop_when_cancelled(name):
    cancelled = threading.Event()
    cancelled.set()
    with ThreadPoolExecutor(1, initializer=stop_when, initargs=(cancelled,)) as thread:
        fitting = thread.submit(RIVALS[name].build(20, 0).fit, DATA.X, DATA.y)
    assert isinstance(fitting.exception(), Cancelled)
