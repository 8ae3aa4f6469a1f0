"""The rivals of the accuracy benchmark, in plain scikit-learn.

Each takes standardised training rows, their target and the held-out rows, and makes every choice
from the training rows. The choice is the one of least inner squared error (for classes, the Brier
score, since accuracy on a few dozen rows is coarse) unless its function says otherwise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.metrics import euclidean_distances, hinge_loss
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR

REDUCED_TO = (1, 2, 3, 4, 5, 7, 10, 15, 20, 35, 50, 100)
LARGEST = {"linear": 100, "polynomial": 20, "qda": 35, "knn": 35}
"""The largest dimension that each learner is tried at."""
TRIAL_TREES, TREES = 25, 100

Answer = tuple[np.ndarray, str]
"""The held-out predictions, and what was chosen."""


@dataclass(frozen=True)
class Problem:
    X: np.ndarray
    y: np.ndarray
    """Class positions, or standardised numbers."""
    held: np.ndarray
    classify: bool
    seed: int

    @property
    def Y(self) -> np.ndarray:
        return np.eye(self.y.max() + 1)[self.y] if self.classify else self.y

    @property
    def folds(self) -> int:
        return 5 if len(self.y) < 1000 else 3

    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        kind = StratifiedKFold if self.classify else KFold
        return list(kind(self.folds, shuffle=True, random_state=self.seed).split(self.X, self.y))

    def error(self, model: Any, X: np.ndarray, rows: np.ndarray) -> float:
        outputs = model.predict_proba(X) if self.classify else model.predict(X)
        return float(np.sum((outputs - self.Y[rows]) ** 2))


def pca(problem: Problem) -> Answer:
    return _reduced(problem, lambda d: PCA(d, svd_solver="full"))


def pls(problem: Problem) -> Answer:
    # One target column is fitted exactly long before 50 components.
    most = 50 if problem.classify and problem.y.max() > 1 else 25
    return _reduced(problem, lambda d: PLSRegression(min(d, most), scale=False, tol=1e-4))


def linear(problem: Problem) -> Answer:
    if not problem.classify:
        ridge = RidgeCV(np.logspace(-8, 6, 57)).fit(problem.X, problem.y)
        return ridge.predict(problem.held), f"alpha = {ridge.alpha_:.0e}"
    X, held = _in_span(problem)
    errors = dict.fromkeys(10.0 ** np.arange(-4, 4), 0.0)
    for train, test in problem.splits():
        model = LogisticRegression(max_iter=1000, warm_start=True)
        for C in errors:
            model.set_params(C=C).fit(X[train], problem.y[train])
            errors[C] += problem.error(model, X[test], test)
    C = min(errors, key=errors.__getitem__)
    return LogisticRegression(C=C, max_iter=1000).fit(X, problem.y).predict(held), f"C = {C:g}"


def svm(problem: Problem) -> Answer:
    """A classifier gives no probabilities, so it goes by errors, and then by hinge loss."""
    y, p = problem.y, problem.X.shape[1]
    distances = euclidean_distances(problem.X, squared=True) / p
    if problem.classify:
        gammas, models = (0.03, 0.3, 1.0, 3.0), [SVC(C=C) for C in (1, 10, 100)]
    else:
        gammas = (0.003, 0.03, 0.3, 1.0)
        models = [SVR(C=C, epsilon=0.03) for C in (1, 10, 100, 1000, 10_000)]
    errors: dict[tuple[float, Any], np.ndarray] = {}
    for gamma in gammas:
        kernel = np.exp(-gamma * distances)
        for train, test in problem.splits():
            seen, unseen = kernel[np.ix_(train, train)], kernel[np.ix_(test, train)]
            for model in models:
                model.set_params(kernel="precomputed").fit(seen, y[train])
                errors[gamma, model] = errors.get((gamma, model), 0) + _svm_errors(
                    model, unseen, y[test]
                )
    gamma, model = min(errors, key=lambda choice: tuple(errors[choice]))
    model.set_params(kernel="rbf", gamma=gamma / p).fit(problem.X, y)
    return model.predict(problem.held), f"C = {model.C:g}, gamma = {gamma:g} / p"


def forest(problem: Problem) -> Answer:
    """Small forests choose the features tried at a split, by their out-of-bag score."""
    kind = RandomForestClassifier if problem.classify else RandomForestRegressor

    trials = [
        kind(TRIAL_TREES, max_features=tried, oob_score=True, random_state=problem.seed)
        for tried in ("sqrt", 0.3)
    ]
    best = max((trial.fit(problem.X, problem.y) for trial in trials), key=lambda t: t.oob_score_)
    best.set_params(n_estimators=TREES, warm_start=True, oob_score=False).fit(problem.X, problem.y)
    return best.predict(problem.held), f"max_features = {best.max_features}"


RIVALS: dict[str, Callable[[Problem], Answer]] = {
    "PCA": pca,
    "PLS": pls,
    "Ridge or logistic": linear,
    "RBF SVM": svm,
    "Random forest": forest,
}


def _reduced(problem: Problem, reducer: Callable[[int], Any]) -> Answer:
    """A reducer chooses its dimension and a linear, curved or local learner."""
    (X, held), y, splits = _in_span(problem), problem.y, problem.splits()
    most = min(REDUCED_TO[-1], X.shape[1], min(len(train) for train, _ in splits) - 2)
    learners, errors = _learners(problem.classify), dict[tuple[str, int], float]()
    for train, test in splits:
        Z = reducer(most).fit(X[train], problem.Y[train]).transform(X)
        for name, learner in learners.items():
            for d in (
                d for d in sorted({*REDUCED_TO, most}) if d <= min(LARGEST[name], Z.shape[1])
            ):
                model = clone(learner).fit(Z[train, :d], y[train])
                errors[name, d] = errors.get((name, d), 0) + problem.error(model, Z[test, :d], test)
    name, d = min(errors, key=errors.__getitem__)
    fitted = reducer(d).fit(X, problem.Y)
    model = learners[name].fit(fitted.transform(X), y)
    return model.predict(fitted.transform(held)), f"{name}, d = {d}"


def _learners(classify: bool) -> dict[str, Any]:
    if classify:
        return {
            "linear": LinearDiscriminantAnalysis(),
            "qda": QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.05),
            "knn": KNeighborsClassifier(algorithm="brute"),
        }
    products = PolynomialFeatures(include_bias=False)
    return {
        "linear": LinearRegression(),
        "polynomial": make_pipeline(StandardScaler(), products, RidgeCV(np.logspace(-3, 3))),
        "knn": KNeighborsRegressor(algorithm="brute"),
    }


def _in_span(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """The rows on the training rows' principal axes: the same linear fits, in fewer columns."""
    axes = PCA(svd_solver="full").fit(problem.X)
    varies = axes.singular_values_ > 1e-10 * axes.singular_values_[0]
    return axes.transform(problem.X)[:, varies], axes.transform(problem.held)[:, varies]


def _svm_errors(model: Any, kernel: np.ndarray, y: np.ndarray) -> np.ndarray:
    predicted = model.predict(kernel)
    if isinstance(model, SVR):
        return np.array([np.sum((predicted - y) ** 2)])
    hinge = hinge_loss(y, model.decision_function(kernel), labels=model.classes_)
    return np.array([np.sum(predicted != y), hinge])
