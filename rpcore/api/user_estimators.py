"""Prepares a user's scikit-learn estimators to serve as members' learners or reducers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.decomposition import KernelPCA
from sklearn.manifold import Isomap

from rpcore.engine.learners.adapter import seeded
from rpcore.engine.projections.base import Projection
from rpcore.engine.projections.random_transform import RandomTransform, Reduced, explicit_matrix
from rpcore.engine.training import Training
from rpcore.errors import require
from rpcore.messages import listed


def for_members(parameter: str, estimator: Any, classes: Sequence[Any]) -> Any:
    """Check that an estimator suits the target, and key its class weights by the labels' codes.

    `classes` are the labels in the order of their codes; there are none for a numeric target.
    A learner's name passes unchanged, and the user's object is never altered.
    """
    if not isinstance(estimator, BaseEstimator):
        return estimator
    given = f"{parameter}={type(estimator).__name__}()"
    if not len(classes):
        require(
            not is_classifier(estimator),
            f"{given} is a classifier, but the target is a number. Pass a regressor, such as "
            "Ridge().",
        )
        return estimator
    require(
        not is_regressor(estimator),
        f"{given} is a regressor, but the target holds classes. Pass a classifier, such as "
        "LogisticRegression().",
    )
    coded = {
        name: _by_code(weights, list(classes))
        for name, weights in estimator.get_params().items()
        if name.split("__")[-1] == "class_weight" and isinstance(weights, dict)
    }
    return clone(estimator).set_params(**coded) if coded else estimator


def _by_code(weights: dict[Any, float], classes: list[Any]) -> dict[int | None, float]:
    unknown = [label for label in weights if _code_of(label, classes) is None]
    require(
        not unknown,
        f"class_weight names {listed(unknown)}, but the classes are {listed(classes)}. Use "
        "their labels.",
    )
    return {_code_of(label, classes): weight for label, weight in weights.items()}


def _code_of(key: Hashable, classes: list[Any]) -> int | None:
    """Find a label's code. `compare` holds labels as text, so 2 and 2.0 name the class "2"."""
    spellings = [key, str(key), f"{key:g}"] if isinstance(key, Real) else [key]
    return next((classes.index(spelled) for spelled in spellings if spelled in classes), None)


_NAMED = {"kernel-pca": KernelPCA(kernel="rbf"), "isomap": Isomap(eigen_solver="dense")}


@dataclass(frozen=True)
class ReducerTransform(RandomTransform):
    reducer: Any = None

    def draw(self, training: Training, dimension: int, seed: int) -> Projection:
        width = self.width_for(training)
        reducer = seeded(self.reducer, seed)
        sizes = [name for name in reducer.get_params() if name.split("__")[-1] == "n_components"]
        require(sizes, f"The reducer {reducer!r} has no n_components to set.")
        reducer.set_params(**{sizes[-1]: dimension})
        G = explicit_matrix(seed, training.n_features, width, training.X.dtype)
        return Reduced(seed, width, reducer.fit(training.X @ G, training.y))

    def penalty(self, training: Training) -> float:
        """Return next to no ridge term, since the reducer sets its coordinates' scale."""
        return 1e-10


def transform_for(reducer: object, width: int | None) -> RandomTransform:
    if isinstance(reducer, str):
        require(
            reducer == "pca" or reducer in _NAMED,
            f"There is no reducer {reducer!r}. Choose pca, {', '.join(_NAMED)} or a transformer.",
        )
        if reducer == "pca":
            return RandomTransform(width)
        reducer = _NAMED[reducer]
    return ReducerTransform(width, reducer)
