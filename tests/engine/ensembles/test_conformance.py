import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import rpcore


@pytest.mark.filterwarnings("ignore:.*more than these data can give")
@parametrize_with_checks(
    [
        rpcore.RPEClassifier(n_estimators=5),
        rpcore.RPEClassifier("qda", 2, 5, projection="targeted", n_candidates=2),
        rpcore.RPERegressor(n_estimators=5),
        rpcore.RTDRClassifier(n_estimators=3),
        rpcore.RTDRClassifier("knn", n_estimators=3),
        rpcore.RTDRRegressor(n_estimators=3),
        rpcore.RotationClassifier(n_estimators=5),
        rpcore.RotationRegressor(n_estimators=5),
    ]
)
def test_follows_scikit_learn(estimator, check):
    check(estimator)
