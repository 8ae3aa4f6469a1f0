"""Offers RPE, RTDR and the random rotation ensemble as scikit-learn estimators."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rpcore.api.user_estimators import for_members, transform_for
from rpcore.engine.ensembles.combining import Averaging, Voting
from rpcore.engine.ensembles.ensemble import Member, fit_ensemble
from rpcore.engine.ensembles.recipe import Recipe
from rpcore.engine.ensembles.stacking import Stacking
from rpcore.engine.execution.threads import one_blas_thread
from rpcore.engine.learners.adapter import Estimators
from rpcore.engine.learners.registry import learner_for
from rpcore.engine.projections.gaussian import Gaussian, Targeted, empirical_dimension
from rpcore.engine.projections.rotation import Rotation
from rpcore.engine.sparse import settled
from rpcore.engine.targets import Classes, Numbers
from rpcore.engine.training import Rows, Training
from rpcore.errors import require, require_count

ROWS = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
"""How `validate_data` hands rows to the engine."""


class MemberLearner:
    """Holds one member's built-in learner, which reads the ensemble's `project(X, member)`."""

    def __init__(self, member: Member, training: Training) -> None:
        self._member = member
        self._kind, self._units, self._dtype = training.kind, training.units, training.mean.dtype

    def predict(self, Z: np.ndarray) -> np.ndarray:
        """Predict with this member alone.

        Parameters
        ----------
        Z : ndarray of shape (n_samples, n_components_)
            The ensemble's `project(X, member)`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Positions in the ensemble's `classes_`, or values in the target's units.
        """
        outputs = self._kind.restored(self._outputs(Z), self._units)
        return self._kind.predictions(outputs.T[None])[0]

    @available_if(lambda self: self._kind.has_probabilities)
    def predict_proba(self, Z: np.ndarray) -> np.ndarray:
        """Predict each class's probability with this member alone.

        Parameters
        ----------
        Z : ndarray of shape (n_samples, n_components_)
            The ensemble's `project(X, member)`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of the ensemble's `classes_`.
        """
        return self._outputs(Z)

    def _outputs(self, Z: np.ndarray) -> np.ndarray:
        scale = self._member.projection.drawn(self._dtype).scale(np.shape(Z)[1])
        return self._member.fitted.outputs(np.divide(Z, scale, dtype=self._dtype))

    def __repr__(self) -> str:
        return f"MemberLearner({type(self._member.fitted).__name__})"


class ProjectionEnsemble(BaseEstimator):
    n_jobs: int | None
    random_state: Any

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Draw the projections, and fit a learner on each.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to train on.
        y : array-like of shape (n_samples,)
            Each row's class for a classifier, or its number for a regressor.
        groups : array-like of shape (n_samples,), optional
            Rows with the same value, such as one patient's, share every inner fold.

        Returns
        -------
        self
            The fitted estimator.
        """
        classify = is_classifier(self)
        X, y = validate_data(self, X, y, ensure_min_samples=2, y_numeric=not classify, **ROWS)
        check_consistent_length(X, groups)
        if classify:
            check_classification_targets(y)
            self.classes_, y = np.unique(y, return_inverse=True)
            require(len(self.classes_) > 1, "y has one class only; two or more are needed.")
        with one_blas_thread():
            training = Training(
                as_rows(X),
                y if classify else y.astype(np.float64),
                Classes(len(self.classes_)) if classify else Numbers(),
                None if groups is None else np.asarray(groups),
                seed_of(self.random_state),
            )
            recipe = self._recipe(training)
            self.n_components_ = self._dimension(training, recipe.source.limit(training))
            self._ensemble = fit_ensemble(recipe, training, self.n_components_, self._jobs())
        self.estimators_ = [self._exposed(member, training) for member in self._ensemble.members]
        return self

    def project(self, X: Any, member: int) -> np.ndarray:
        """Project rows as one member sees them.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, with the training rows' columns.
        member : int
            The member's position in `estimators_`.

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
            The coordinates that `estimators_[member]` reads.
        """
        X = self._rows(X)
        mean = self._ensemble.mean
        projection = self._ensemble.members[member].projection.drawn(mean.dtype)
        return projection.apply(Rows(X, mean)) * projection.scale(self.n_components_)

    def _exposed(self, member: Member, training: Training) -> Any:
        if isinstance(member.fitted, Estimators):
            return member.fitted.models[self.n_components_]
        return MemberLearner(member, training)

    def _for_members(self, parameter: str) -> Any:
        classes = self.classes_.tolist() if is_classifier(self) else []
        return for_members(parameter, getattr(self, parameter), classes)

    def _recipe(self, training: Training) -> Recipe:
        raise NotImplementedError

    def _dimension(self, training: Training, limit: int) -> int:
        raise NotImplementedError

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self, "_ensemble")
        return as_rows(validate_data(self, X, reset=False, **ROWS))

    def _outputs(self, X: Any) -> np.ndarray:
        X = self._rows(X)
        return self._ensemble.predict(X, self._jobs())

    def _jobs(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, ProjectionEnsemble):
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict each class's probability.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, with the training rows' columns.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`. They are not calibrated.
        """
        return self._outputs(X)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most likely class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, with the training rows' columns.

        Returns
        -------
        ndarray of shape (n_samples,)
            A label of `classes_` for each row.
        """
        likeliest = self._outputs(X).argmax(axis=1)
        return self.classes_[likeliest]


class Regressor(RegressorMixin, ProjectionEnsemble):
    def predict(self, X: Any) -> np.ndarray:
        """Predict the target.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, with the training rows' columns.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted values, in the target's units.
        """
        return self._outputs(X)[:, 0]


def as_rows(X: Any) -> Any:
    """Make a sparse matrix dense, or else a sparse array, whose operators mean what NumPy's do."""
    return settled(sparse.csr_array(X)) if sparse.issparse(X) else X


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)  # the same members as `compare(seed=...)`
    return int(check_random_state(random_state).randint(2**31 - 1))


def lowered(dimension: int, limit: int, asked: str) -> int:
    if dimension > limit:
        message = f"{asked} is more than these data can give; using n_components_={limit}."
        warnings.warn(message, stacklevel=4)
    return min(dimension, limit)


_SOURCES = {"gaussian": Gaussian(), "targeted": Targeted()}


class _RPE(ProjectionEnsemble):
    def __init__(
        self,
        estimator: Any = "linear",
        n_components: int | str = "jl",
        n_estimators: int = 200,
        eps: float = 0.25,
        projection: str = "gaussian",
        n_candidates: int = 1,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_components = n_components
        self.n_estimators = n_estimators
        self.eps = eps
        self.projection = projection
        self.n_candidates = n_candidates
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _recipe(self, training: Training) -> Recipe:
        require(
            self.projection in tuple(_SOURCES),
            f"projection is 'gaussian' or 'targeted', not {self.projection!r}.",
        )
        return Recipe(
            _SOURCES[self.projection],
            learner_for(self._for_members("estimator")),
            Voting() if self._votes(training) else Averaging(),
            require_count("n_estimators", self.n_estimators),
            require_count("n_candidates", self.n_candidates),
        )

    def _votes(self, training: Training) -> bool:
        return False

    def _dimension(self, training: Training, limit: int) -> int:
        require(
            isinstance(self.eps, Real) and 0 < self.eps < 1,
            f"eps lies between 0 and 1, not {self.eps!r}.",
        )
        if self.n_components == "jl":
            d = empirical_dimension(len(training.y), self.eps)
            return lowered(d, limit, f"With {limit} features, the JL dimension {d}")
        d = require_count("n_components", self.n_components)
        return lowered(d, limit, f"With {limit} features, n_components={d}")


class RPEClassifier(Classifier, _RPE):
    """Fits a classifier on each of many random projections, and combines them by the sum rule.

    Parameters
    ----------
    estimator : str or a scikit-learn classifier
        "linear", "qda", "quadratic", "kernel", "knn", "tree" or "mlp". Your own estimator sees
        positions in `classes_`; its `class_weight` names the labels.
    n_components : int or "jl"
        The dimension. "jl" is ⌈2 ln n / eps²⌉. One above the number of features is lowered to
        that number, with a warning.
    n_estimators : int
        The number of members.
    eps : float
        The distortion of squared distances that "jl" allows.
    projection : {"gaussian", "targeted"}
        "targeted" favours the features that are associated with the target beyond chance.
    n_candidates : int
        Each member is the best of this many projections, by error estimated on the training rows.
    voting : {"soft", "threshold"}
        "soft" averages probabilities. "threshold" counts votes and, for two classes, fits the
        share of them that wins.
    n_jobs : int, optional
        Threads. The result does not depend on it.
    random_state : int, RandomState or None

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
    >>> from rpcore import RPEClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = RPEClassifier(n_components=20, n_estimators=10, random_state=0)
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    >>> len(model.estimators_), model.project(X, 0).shape
    (10, (1797, 20))
    """

    def __init__(
        self,
        estimator: Any = "linear",
        n_components: int | str = "jl",
        n_estimators: int = 200,
        eps: float = 0.25,
        projection: str = "gaussian",
        n_candidates: int = 1,
        voting: str = "soft",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            estimator,
            n_components,
            n_estimators,
            eps,
            projection,
            n_candidates,
            n_jobs,
            random_state,
        )
        self.voting = voting

    def _votes(self, training: Training) -> bool:
        require(
            self.voting in ("soft", "threshold"),
            f"voting is 'soft' or 'threshold', not {self.voting!r}.",
        )
        if self.voting == "threshold" and training.kind.outputs > 2:
            warnings.warn(
                "A threshold needs two classes; the most votes win instead.", stacklevel=4
            )
        return self.voting == "threshold"


class RPERegressor(Regressor, _RPE):
    """Fits a regressor on each of many random projections, and takes their mean.

    The parameters are those of `RPEClassifier`, without `voting` and the "qda" learner.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from rpcore import RPERegressor
    >>> X, y = make_regression(200, 30, effective_rank=3, tail_strength=0.01, random_state=0)
    >>> model = RPERegressor(n_components=10, n_estimators=10, random_state=0)
    >>> model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9
    True
    """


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
    """Does what `RTDRClassifier` does for a numeric target, with the same parameters.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from rpcore import RTDRRegressor
    >>> X, y = make_regression(200, 30, effective_rank=3, tail_strength=0.01, random_state=0)
    >>> model = RTDRRegressor(n_components=5, random_state=0)
    >>> model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9
    True
    """


class _Rotation(ProjectionEnsemble):
    def __init__(
        self,
        estimator: Any = "tree",
        n_estimators: int = 100,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _recipe(self, training: Training) -> Recipe:
        members = require_count("n_estimators", self.n_estimators)
        return Recipe(Rotation(), learner_for(self._for_members("estimator")), members=members)

    def _dimension(self, training: Training, limit: int) -> int:
        return limit


class RotationClassifier(Classifier, _Rotation):
    """Averages trees, each grown on a random rotation of the standardised features.

    With more than 1,000 features, each member takes the first 300 axes of its rotation. The
    parameters and attributes mean what they do in `RPEClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rpcore import RotationClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = RotationClassifier(n_estimators=20, random_state=0)
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """


class RotationRegressor(Regressor, _Rotation):
    """Does what `RotationClassifier` does for a numeric target, with the same parameters.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from rpcore import RotationRegressor
    >>> X, y = make_regression(200, 3, random_state=0)
    >>> model = RotationRegressor(n_estimators=20, random_state=0)
    >>> model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9
    True
    """
