"""Random transform dimensionality reduction (Wang Tuo and Xiao Qingxian 2017)."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from rpcore.ensembles.engine import Recipe
from rpcore.ensembles.estimator import Classifier, ProjectionEnsemble, Regressor, lowered
from rpcore.ensembles.reducers import transform_for
from rpcore.ensembles.stacking import Stacking
from rpcore.errors import require, require_count
from rpcore.learners.registry import learner_for
from rpcore.projections.training import Training


class _RTDR(ProjectionEnsemble):
    def __init__(
        self,
        estimator: Any = "linear",
        n_components: int = 10,
        n_estimators: int = 10,
        final_estimator: Any = "auto",
        cv: Any = "auto",
        reducer: Any = "pca",
        n_jobs: int | None = None,
        random_state: Any = None,
        width: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_components = n_components
        self.n_estimators = n_estimators
        self.final_estimator = final_estimator
        self.cv = cv
        self.reducer = reducer
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.width = width

    def _recipe(self, training: Training) -> Recipe:
        learner = learner_for(self._for_members("estimator"))
        width = None if self.width is None else require_count("width", self.width)
        return Recipe(
            transform_for(self.reducer, width),
            learner,
            Stacking(learner, self._for_members("final_estimator"), self._folds(training)),
            require_count("n_estimators", self.n_estimators),
        )

    def _folds(self, training: Training) -> str | int | np.ndarray | None:
        if self.cv is None or (isinstance(self.cv, str) and self.cv == "auto"):
            return self.cv
        if isinstance(self.cv, Integral | str):
            return require_count("cv", self.cv, least=2)
        folds = np.full(len(training.y), -1)
        splits = check_cv(self.cv).split(training.X, training.y, training.groups)
        for fold, (_, held) in enumerate(splits):
            require((folds[held] < 0).all(), "cv must hold out each row exactly once.")
            folds[held] = fold
        require((folds >= 0).all(), "cv must hold out each row exactly once.")
        return folds

    def _dimension(self, training: Training, limit: int) -> int:
        d = require_count("n_components", self.n_components)
        return lowered(d, limit, f"With a rank (or width) of {limit}, n_components={d}")


class RTDRClassifier(Classifier, _RTDR):
    """Each member transforms at random, reduces and learns; a second level stacks them.

    Parameters
    ----------
    estimator : str or a scikit-learn classifier
        As in `RPEClassifier`.
    n_components : int
        The dimension. One above the training rank or the width is lowered, with a warning.
    n_estimators : int
        The number of members.
    final_estimator : "auto", "ridge", "paper-mlp", a learner's name or a scikit-learn classifier
        The second level. "auto" is ridge, or an MLP over MLP members from 1,000 rows.
        All but "paper-mlp" read the members' outputs standardised.
    cv : "auto", int, splitter or None
        Inner folds that cross-fit the members' outputs. "auto" is five shuffled folds for
        learners that may reproduce their labels (knn, tree, any estimator), and else none.
    reducer : {"pca", "kernel-pca", "isomap"} or a transformer with `n_components`
        "pca" works within the span of the training rows; all others form the random matrix.
    n_jobs : int, optional
        Threads. The result does not depend on it.
    random_state : int, RandomState or None
    width : int, optional
        Columns of the random matrix, from `n_components` (a plain random projection) to the
        default, the number of features.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    n_components_ : int
        The dimension used.
    estimators_ : list
        The fitted members. Member i reads `project(X, i)` and predicts positions in `classes_`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from rpcore import RTDRClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = RTDRClassifier(n_components=5, random_state=0)
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85
    True
    """


class RTDRRegressor(Regressor, _RTDR):
    """`RTDRClassifier` for a numeric target, with the same parameters.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from rpcore import RTDRRegressor
    >>> X, y = make_regression(200, 30, effective_rank=3, tail_strength=0.01, random_state=0)
    >>> model = RTDRRegressor(n_components=5, random_state=0)
    >>> model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9
    True
    """
