"""What the scikit-learn estimators share: input checks, the seed, and a fitted `Ensemble`."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rpcore.ensembles.engine import Recipe
from rpcore.ensembles.ensemble import fit_ensemble
from rpcore.errors import require
from rpcore.projections.training import Training
from rpcore.targets import Classes, Numbers
from rpcore.threads import one_blas_thread


class ProjectionEnsemble(BaseEstimator):
    n_jobs: int | None
    random_state: Any

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to X (n, p) and y (n,). Rows with one value of `groups` share every inner fold."""
        classify = is_classifier(self)
        X, y = validate_data(
            self, X, y, dtype=np.float64, order="C", ensure_min_samples=2, y_numeric=not classify
        )
        check_consistent_length(X, groups)
        if classify:
            check_classification_targets(y)
            self.classes_, y = np.unique(y, return_inverse=True)
            require(len(self.classes_) > 1, "y has one class only; two or more are needed.")
        with one_blas_thread():
            training = Training(
                X,
                y if classify else y.astype(np.float64),
                Classes(len(self.classes_)) if classify else Numbers(),
                None if groups is None else np.asarray(groups),
                self._seed(),
            )
            recipe = self._recipe(training)
            self.n_components_ = self._dimension(training, recipe.source.limit(training))
            self._ensemble = fit_ensemble(recipe, training, self.n_components_, self._jobs())
        return self

    def _recipe(self, training: Training) -> Recipe:
        raise NotImplementedError

    def _dimension(self, training: Training, limit: int) -> int:
        raise NotImplementedError

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "_ensemble")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return self._ensemble.predict(X, self._jobs())

    def _jobs(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)  # the same members as `compare(seed=...)`
        return int(check_random_state(self.random_state).randint(2**31 - 1))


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


def lowered(dimension: int, limit: int, asked: str) -> int:
    if dimension > limit:
        message = f"{asked} is more than these data can give; using n_components_={limit}."
        warnings.warn(message, stacklevel=4)
    return min(dimension, limit)
