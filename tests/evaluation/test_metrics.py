import numpy as np
import pytest
from sklearn import metrics

from rpcore.engine.targets import Classes, Numbers
from rpcore.errors import InputError
from rpcore.evaluation.metrics import METRICS, Answers, headline_metric, metrics_for


def auc(y, p):
    if p.shape[1] == 2:
        return metrics.roc_auc_score(y, p[:, 1])
    return metrics.roc_auc_score(y, p, multi_class="ovr")


FOR_CLASSES = {
    "accuracy": lambda y, p: metrics.accuracy_score(y, p.argmax(axis=1)),
    "balanced_accuracy": lambda y, p: metrics.balanced_accuracy_score(y, p.argmax(axis=1)),
    "roc_auc": auc,
    "brier": metrics.brier_score_loss,
}
FOR_NUMBERS = {
    "r2": metrics.r2_score,
    "mse": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
}


def test_every_metric_has_a_reference():
    assert set(METRICS) == {*FOR_CLASSES, *FOR_NUMBERS, *metrics_for(None)}


@pytest.mark.parametrize("name", FOR_CLASSES)
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_class_metrics_equal_scikit_learn_with_and_without_ties(name, classes, dtype):
    rng = np.random.default_rng(0)
    y = np.minimum(rng.geometric(0.4, 90) - 1, classes - 1)
    smooth = rng.dirichlet(np.ones(classes), 90)
    votes = rng.multinomial(4, np.ones(classes) / classes, 90) / 4
    outputs = np.array([smooth.T, votes.T, np.eye(classes)[y].T], dtype)
    expected = [FOR_CLASSES[name](y, probabilities.T) for probabilities in outputs]
    np.testing.assert_allclose(
        METRICS[name].score(outputs, y, Classes(outputs.shape[1])), expected, rtol=1e-6
    )


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_a_class_without_held_out_rows_is_left_out_of_the_means():
    rng = np.random.default_rng(0)
    y, p = rng.choice([0, 2, 3], 50), rng.dirichlet(np.ones(4), 50)
    balanced, area = (
        METRICS[m].score(p.T[None], y, Classes(p.shape[1]))[0]
        for m in ("balanced_accuracy", "roc_auc")
    )
    assert balanced == pytest.approx(FOR_CLASSES["balanced_accuracy"](y, p))
    assert area == pytest.approx(np.mean([metrics.roc_auc_score(y == k, p[:, k]) for k in set(y)]))
    assert np.isnan(METRICS["roc_auc"].score(p.T[None], y * 0, Classes(p.shape[1]))).all()


@pytest.mark.parametrize("name", FOR_NUMBERS)
def test_numeric_metrics_equal_scikit_learn(name):
    rng = np.random.default_rng(0)
    y = 1000 + 3 * rng.standard_normal(40)
    outputs = y + rng.standard_normal((3, 1, 40)) * np.array([0, 1, 9])[:, None, None]
    expected = [FOR_NUMBERS[name](y, values[0]) for values in outputs]
    np.testing.assert_allclose(METRICS[name].score(outputs, y, Numbers()), expected)


def test_unbalanced_classes_are_judged_by_balanced_accuracy():
    def default(*counts):
        return headline_metric(None, Classes(2), np.repeat([0, 1], counts))

    assert (default(30, 20), default(45, 5)) == ("accuracy", "balanced_accuracy")
    with pytest.raises(InputError, match="accuracy does not score regression"):
        headline_metric("accuracy", Numbers(), np.arange(5.0))


def test_a_metric_that_the_rows_do_not_define_is_nan():
    assert np.isnan(METRICS["r2"].score(np.ones((1, 1, 1)), np.array([2.0]), Numbers())).all()
    assert np.isnan(
        METRICS["balanced_accuracy"].score(np.ones((1, 2, 1)), np.zeros(1, int), Classes(2))
    ).all()
    assert METRICS["mse"].score(np.ones((1, 1, 1)), np.array([3.0]), Numbers()) == 4


@pytest.mark.parametrize("name", [*FOR_CLASSES, *FOR_NUMBERS])
def test_the_rows_deviations_give_the_bootstraps_standard_error(name):
    rng, metric = np.random.default_rng(0), METRICS[name]
    if name in FOR_CLASSES:
        y = rng.choice(3, 400, p=[0.6, 0.25, 0.15])
        p = rng.dirichlet(np.ones(3), 400).T + 0.3 * (y == np.arange(3)[:, None])
        answers = Answers(p.argmax(axis=0)[None], (p / p.sum(axis=0))[None])
    else:
        y = rng.standard_normal(400)
        answers = Answers(0.8 * y[None] + 0.5 * rng.standard_normal(400))
    values = metric.values(answers, y)
    assert metric.from_mean(values @ metric.weights(y), y) == pytest.approx(metric.of(answers, y))
    samples = rng.integers(400, size=(600, 400))
    expected = np.std([metric.of(answers.of(rows), y[rows]) for rows in samples])
    found = np.linalg.norm(metric.deviations(values, y) * metric.weights(y))
    assert found == pytest.approx(expected, rel=0.1)
