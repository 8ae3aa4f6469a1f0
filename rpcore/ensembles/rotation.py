"""The random rotation ensemble (Blaser and Fryzlewicz 2016), which does not reduce."""

from typing import Any

from rpcore.ensembles.engine import Recipe
from rpcore.ensembles.estimator import Classifier, ProjectionEnsemble, Regressor
from rpcore.errors import require_count
from rpcore.learners.registry import learner_for
from rpcore.projections.rotation import Rotation
from rpcore.projections.training import Training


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
    """The mean of trees, each grown on a random rotation of the standardised features.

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
    """`RotationClassifier` for a numeric target, with the same parameters.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from rpcore import RotationRegressor
    >>> X, y = make_regression(200, 3, random_state=0)
    >>> model = RotationRegressor(n_estimators=20, random_state=0)
    >>> model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9
    True
    """
