"""A user's own scikit-learn estimators, made ready to serve as members' learners or reducers."""

import warnings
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
    """`classes` are the labels in the order of their codes; none for a numeric target.

    A learner's name passes unchanged, and the user's own object is never altered.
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


def _by_code(weights: dict[Any, float], classes: list[Any]) -> dict[int, float]:
    """Keys are labels if all of them can be, and otherwise codes."""
    codes = [_code_of(key, classes) for key in weights]
    are_codes = all(key in range(len(classes)) for key in weights)
    if None not in codes:
        if are_codes and codes != list(weights):
            warnings.warn(
                f"The keys of class_weight={weights} could be labels or class codes, and were "
                "taken as labels. Give every label a weight to make that plain.",
                stacklevel=2,
            )
        return dict(zip(codes, weights.values(), strict=True))  # type: ignore[arg-type]
    unknown = [key for key, code in zip(weights, codes, strict=True) if code is None]
    require(
        are_codes,
        f"class_weight names {listed(unknown)}, but the classes are {listed(classes)}. Use "
        "their labels, or else their positions from 0.",
    )
    return weights


def _code_of(key: Hashable, classes: list[Any]) -> int | None:
    """`compare` holds its labels as text, so 2 and 2.0 also name the class "2"."""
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
        """Next to none: the reducer's coordinates have a scale of their own."""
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
