import re
from dataclasses import replace

import numpy as np
import pytest

from rpcore.data.samples import off_axis
from rpcore.evaluation.verdict.judging import judge
from rpcore.evaluation.verdict.words import in_brief, number
from rpcore.messages import counted


def picked(verdict):
    return verdict.recommendation.method, verdict.recommendation.dimension


def test_the_headline_is_one_action_with_the_scores_of_the_thing_recommended(scored):
    verdict = judge(scored({"pca": [0.6, 0.7, 0.7], "pls": [0.8, 0.9, 0.9], "none": [0.91]}))
    own = verdict.recommendation
    assert (own.method, own.dimension, own.numbers_read) == ("pls", 2, 2)
    assert own.interval[0] < own.score <= own.pooled == pytest.approx(0.9)
    assert re.fullmatch(
        r"Keep 2 numbers of 30, made by PLS, and "
        r"expect accuracy 0\.(89|90) \(0\.8\d to 0\.9\d\) on new rows\.",
        verdict.headline,
    )
    assert 0.01 < own.could_lose < 0.04


def test_the_leanest_within_a_standard_error_is_recommended_whatever_its_method(scored):
    scores = {"pca": [0.6, 0.7, 0.9], "pls": [0.86, 0.885, 0.89]}
    assert picked(judge(scored(scores))) == ("pls", 2)
    assert picked(judge(scored(scores, prefer="accurate"))) == ("pca", 3)


@pytest.mark.parametrize(("average", "method"), [(0.89, "average"), (0.85, "pca")])
def test_for_accuracy_an_average_is_put_forward_if_it_is_level(scored, average, method):
    verdict = judge(scored({"pca": [0.9], "average": [average]}, prefer="accurate"))
    assert verdict.recommendation.method == method


def test_a_far_leaner_candidate_that_just_misses_is_named(scored):
    verdict = judge(scored({"pca": [0.6, 0.7, 0.9], "pls": [0.87]}))
    assert picked(verdict) == ("pca", 3)
    assert "If size matters most, PLS with 1 number comes close, at 0.87." in verdict.sentences


def test_the_recommended_method_stands_where_it_is_recommended(scored):
    verdict = judge(scored({"pca": [0.6, 0.6, 0.6, 0.91], "pls": [0.6, 0.88, 0.895]}))
    assert picked(verdict) == ("pls", 3)
    assert (verdict.standings[1].dimension, verdict.standings[1].pooled) == (
        3,
        pytest.approx(0.895),
    )


def test_level_also_means_within_a_tenth_of_the_gain(scored):
    """The standard error is 0.033, and a tenth of the gain 0.017."""
    assert picked(judge(scored({"pca": [0.645, 0.66, 0.67]}))) == ("pca", 2)


def test_pca_is_preferred_at_the_same_size_unless_the_table_shows_it_behind(scored):
    assert picked(judge(scored({"pls": [0.9], "pca": [0.9]}))) == ("pca", 1)
    assert picked(judge(scored({"pls": [0.9], "pca": [0.895]}))) == ("pls", 1)


def test_an_ensemble_that_reads_more_than_the_table_is_no_reduction(scored):
    verdict = judge(scored({"pca": [0.6, 0.7], "rpe": [0.9, 0.9], "none": [0.75]}))
    assert not verdict.recommendation.is_reduction
    assert verdict.headline.startswith("Keep all 30 columns, for RPE at dimension 1")
    assert "The best reduction, PCA with 2 numbers, scores 0.70." in verdict.sentences


def test_all_columns_are_recommended_if_no_reduction_is_level(scored):
    verdict = judge(scored({"pca": [0.6, 0.7], "none": [0.9]}))
    assert (picked(verdict), verdict.winner) == (("none", None), "none")


def test_a_winner_is_clearly_ahead_of_every_other_method(scored):
    assert judge(scored({"pca": [0.7], "pls": [0.9]}, apart=["pca"])).winner == "pls"
    assert judge(scored({"pca": [0.7], "pls": [0.9], "rpe": [0.88]}, apart=["rpe"])).winner is None
    assert judge(scored({"pca": [0.9], "pca-budget": [0.7]})).winner is None


def test_the_best_method_has_the_highest_curve(scored):
    verdict = judge(scored({"pca": [0.8, 0.8], "pls": [0.6, 0.9], "pca-budget": [0.95, 0.95]}))
    assert [own.method for own in verdict.standings] == ["pls", "pca", "pca-budget"]
    assert all(own.score <= own.pooled for own in verdict.standings)


def test_nothing_is_recommended_if_nothing_beats_guessing(scored):
    verdict = judge(scored({"pls": [0.52, 0.54], "pca": [0.4]}))
    assert (verdict.recommendation, verdict.winner, verdict.beats_chance) == (None, None, False)
    assert verdict.text.startswith("Nothing beats guessing. The best of 3 candidates, PLS with 2")
    assert verdict.best.pooled == pytest.approx(0.54)


@pytest.mark.parametrize(
    ("yardstick", "words"),
    [
        ({"pca-budget": [0.7]}, "RTDR beats PCA, at equal dimension and also at equal budget"),
        ({"pca-budget": [0.89]}, "RTDR beats PCA at equal dimension, but not at equal budget"),
        ({"pca-budget": [0.92]}, "RTDR beats PCA at equal dimension, but not at equal budget"),
        ({}, "RTDR beats PCA at equal dimension, by reading more numbers."),
        ({"pca": [0.9]}, "Neither RPE nor RTDR clearly beats PCA, even at equal dimension."),
    ],
)
def test_one_sentence_answers_the_papers_question(scored, yardstick, words):
    verdict = judge(scored({"pca": [0.6], "rtdr": [0.9], "rpe": [0.6], **yardstick}))
    assert sum(sentence.startswith(words) for sentence in verdict.sentences) == 1


def test_equal_methods_seldom_get_a_winner_or_a_lead(scored):
    rng, names = np.random.default_rng(0), ("pca", "rpe", "pls")
    curves = rng.binomial(200, 0.8, (40, 3, 1)) / 200
    verdicts = [
        judge(scored(dict(zip(names, own, strict=True)), apart=names, seed=seed))
        for seed, own in enumerate(curves)
    ]
    assert sum(verdict.winner is not None for verdict in verdicts) <= 2
    assert sum("RPE beats PCA" in verdict.text for verdict in verdicts) <= 3


def test_failures_and_missing_folds_are_named_in_the_verdict(scored):
    result = replace(scored({"pca": [0.9]}), planned_splits=10, failures={"pls": "It broke."})
    assert judge(result).text.endswith(
        "PLS failed. It broke. This partial run rests on 5 of 10 folds."
    )


@pytest.mark.parametrize("metric", ["r2", "mse", "rmse"])
def test_an_error_is_judged_as_its_r2_is(subjects, judged, metric):
    own = judged(subjects(40), methods="pca,none", metric=metric).verdict.recommendation
    assert (own.method, own.dimension) == ("pca", 1)
    assert own.interval[0] < min(own.score, own.pooled) <= max(own.score, own.pooled)
    assert max(own.score, own.pooled) < own.interval[1]
    assert own.score <= own.pooled if metric == "r2" else own.score >= own.pooled


@pytest.mark.parametrize("choices", [{}, {"folds": 3}, {"repeats": 2}, {"holdout": 0.3}])
def test_pls_wins_where_the_signal_is_off_the_main_axes(judged, choices):
    assert judged(off_axis(), methods="pca,pls", dims="1-3", **choices).verdict.winner == "pls"


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.96841, "0.968"), (-0.0, "0.000"), (12.34, "12.3"), (999.7, "1,000"), (2.5e-7, "2.5e-07")],
)
def test_numbers_keep_three_digits_in_any_unit(value, text):
    assert number(value) == text


def test_a_score_is_never_rounded_up_to_perfect():
    assert in_brief("r2", 0.9981, 0.97) == ["0.998", "0.970"]
    assert in_brief("accuracy", 0.961, 1.0) == ["0.96", "1.00"]


def test_counts_agree_with_their_noun():
    assert (counted(1, "row"), counted(3000, "row")) == ("1 row", "3,000 rows")
