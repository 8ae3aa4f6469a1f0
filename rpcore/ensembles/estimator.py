"""What the scikit-learn estimators share: input checks, the seed, and a fitted `Ensemble`."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rpcore.ensembles.engine import Recipe
from rpcore.ensembles.ensemble import Member, fit_ensemble
from rpcore.ensembles.user_estimators import for_members
from rpcore.errors import require
from rpcore.learners.adapter import Estimators
from rpcore.projections.training import Rows, Training
from rpcore.targets import Classes, Numbers
from rpcore.threads import one_blas_thread

ROWS = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
"""How `validate_data` hands rows to the engine."""


class MemberLearner:
    """One member's built-in learner. It reads the ensemble's `project(X, member)`."""

    def __init__(self, member: Member, training: Training) -> None:
        self._member = member
        self._kind, self._units, self._dtype = training.kind, training.units, training.mean.dtype

    def predict(self, Z: np.ndarray) -> np.ndarray:
        """(m,) positions in the ensemble's `classes_`, or values."""
        outputs = self._kind.restored(self._outputs(Z), self._units)
        return self._kind.predictions(outputs.T[None])[0]

    @available_if(lambda self: self._kind.is_categorical)
    def predict_proba(self, Z: np.ndarray) -> np.ndarray:
        """(m, classes)"""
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
        """Fit to X (n, p) and y (n,). Rows with one value of `groups` share every inner fold."""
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
        """(m, n_components_) the coordinates that `estimators_[member]` reads."""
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
        """(m, classes) probabilities, in the order of `classes_`."""
        return self._outputs(X)

    def predict(self, X: Any) -> np.ndarray:
        """(m,) the most likely class of each row."""
        likeliest = self._outputs(X).argmax(axis=1)
        return self.classes_[likeliest]


class Regressor(RegressorMixin, ProjectionEnsemble):
    def predict(self, X: Any) -> np.ndarray:
        """(m,) predicted values."""
        return self._outputs(X)[:, 0]


def as_rows(X: Any) -> Any:
    """A sparse matrix as a sparse array, whose operators mean what NumPy's do."""
    return sparse.csr_array(X) if sparse.issparse(X) else X


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)  # the same members as `compare(seed=...)`
    return int(check_random_state(random_state).randint(2**31 - 1))


def lowered(dimension: int, limit: int, asked: str) -> int:
    if dimension > limit:
        message = f"{asked} is more than these data can give; using n_components_={limit}."
        warnings.warn(message, stacklevel=4)
    return min(dimension, limit)
