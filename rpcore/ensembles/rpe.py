"""The random projection ensemble (Phạm Xuân Cường 2015), and its selected and targeted forms."""

import warnings
from numbers import Real
from typing import Any

from rpcore.ensembles.combining import Averaging
from rpcore.ensembles.engine import Recipe
from rpcore.ensembles.estimator import Classifier, ProjectionEnsemble, Regressor, lowered
from rpcore.ensembles.voting import Voting
from rpcore.errors import require, require_count
from rpcore.learners.registry import learner_for
from rpcore.projections.bounds import empirical_dimension
from rpcore.projections.gaussian import Gaussian
from rpcore.projections.targeted import Targeted
from rpcore.projections.training import Training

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
    """One classifier on each of many random projections, combined by the sum rule.

    Parameters
    ----------
    estimator : str or a scikit-learn classifier
        "linear", "qda", "quadratic", "kernel", "knn", "tree" or "mlp". Your own estimator sees
        positions in `classes_`; its `class_weight` may name the labels or those positions.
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
    """The mean of one regressor on each of many random projections.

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
