from dataclasses import replace

import numpy as np
import pytest

from rpcore.data.generators import off_axis
from rpcore.evaluation.result import Regrouped
from rpcore.verdict.judging import judge, number
from rpcore.wording import counted


def folds(*means, turn=0, spread=0.02):
    """(5, D) scores. Those with different `turn` have their good and bad luck in other folds."""
    return np.roll([[-1], [1], [0], [0.5], [-0.5]], turn) * spread + np.array(means)


def test_a_method_plainly_ahead_wins(scored):
    verdict = judge(scored({"pca": folds(0.6, 0.7, 0.7), "pls": folds(0.8, 0.9, 0.9, turn=1)}))
    assert (verdict.winner, verdict.beats_chance, verdict.focus.method) == ("pls", True, "pls")
    assert verdict.text == (
        "PLS wins. PLS reaches accuracy 0.900; dimension 2 is enough (2 numbers read per sample). "
        "The next best, PCA, scores 0.700."
    )


def test_the_lowest_error_wins(scored):
    verdict = judge(scored({"pca": folds(0.5), "none": folds(0.1, turn=1)}, metric="mse"))
    assert (verdict.winner, verdict.headline) == ("none", "Using all features wins.")


def test_a_curve_that_still_rises_is_not_called_enough(scored):
    assert "at dimension 2, the highest tried" in judge(scored({"pca": folds(0.7, 0.9)})).text


def test_pca_within_a_standard_error_is_as_good_and_simpler(scored):
    scores = {"rpe": folds(0.9, 0.9), "pca": folds(0.895, 0.895, turn=1), "none": folds(0.9)}
    verdict = judge(scored(scores))
    assert verdict.headline == "PCA is as good and simpler."
    assert (verdict.winner, verdict.focus.method) == (None, "pca")


def test_a_tie_without_errors_goes_to_pca(scored):
    verdict = judge(scored({"rtdr": [1.0, 1.0], "pca": [1.0, 1.0]}))
    assert verdict.headline == "PCA is as good and simpler."


def test_a_leaner_equal_of_pca_is_named(scored):
    verdict = judge(scored({"pca": folds(0.6, 0.7, 0.9, 0.9), "pls": folds(*[0.9] * 4, turn=1)}))
    assert verdict.sentences[1].endswith("though PLS needs only 1 number.")


@pytest.mark.parametrize(
    "scores",
    [
        {"pls": folds(0.9), "pca": folds(0.88, turn=1)},
        {"pls": folds(0.8, spread=0.2), "pca": folds(0.75, turn=1, spread=0.2)},
        {
            name: folds(0.885 + 0.015 * (name == "pls"), spread=0.09)
            for name in ("pls", "pca", "rpe")
        },
    ],
    ids=["over a standard error behind", "too noisy to call equal", "behind in every fold"],
)
def test_pca_is_not_as_good_merely_for_not_being_proven_worse(scored, scores):
    verdict = judge(scored(scores))
    assert verdict.headline == "The data cannot tell them apart."
    assert (verdict.winner, verdict.beats_chance) == (None, True)
    assert verdict.sentences[1].startswith("Luck could explain its lead over")


def test_of_a_tie_at_the_top_the_leanest_is_put_forward(scored):
    scores = {"none": folds(0.902), "pls": folds(0.9, turn=1), "pca": folds(0.6)}
    verdict = judge(scored(scores))
    assert verdict.headline == "The data cannot tell them apart."
    assert (verdict.winner, verdict.focus.method) == (None, "pls")
    assert verdict.sentences[1] == "Using all features does as well; PCA is clearly behind."


def test_no_method_wins_unless_one_beats_guessing(scored):
    verdict = judge(scored({"pls": folds(0.52), "pca": folds(0.3)}))
    assert (verdict.winner, verdict.beats_chance) == (None, False)
    assert verdict.text.startswith("Nothing beats guessing. The best method, PLS, scores")
    assert verdict.text.endswith("guessing 0.500: on these rows, that gap could be luck.")


def test_pca_gets_no_credit_for_its_yardstick(scored):
    verdict = judge(scored({"pca": [0.5], "rpe": [0.5], "pca-budget": folds(0.9)}))
    assert verdict.headline == "Only PCA at equal budget beats guessing."
    assert (verdict.winner, verdict.beats_chance) == (None, True)


def test_a_method_without_rivals_is_no_winner(scored):
    verdict = judge(scored({"pca": folds(0.9), "pca-budget": folds(0.7)}))
    assert (verdict.winner, verdict.headline) == (
        None,
        "PCA beats guessing; no rival was compared.",
    )


def test_ensembles_that_lead_only_at_equal_dimension_share_one_sentence(scored):
    scores = {
        "pca": folds(0.55, 0.6),
        "rtdr": folds(0.9, 0.9, turn=1),
        "rpe": folds(0.7, 0.7, turn=2),
        "rpe-targeted": folds(0.75, 0.75, turn=3),
        "pca-budget": folds(0.92, 0.92),
    }
    verdict = judge(scored(scores))
    assert (verdict.winner, verdict.headline) == ("rtdr", "RTDR wins at equal dimension.")
    assert verdict.sentences[2:] == (
        "RTDR, Targeted RPE and RPE lead PCA at equal dimension but not at equal budget (at "
        "dimension 1, RTDR scores 0.900 and PCA 0.550; given up to 10 numbers, PCA scores 0.920).",
    )


@pytest.mark.parametrize(
    ("yardstick", "headline", "words"),
    [
        ({"pca-budget": folds(0.7)}, "RTDR wins.", "and at equal budget"),
        ({"pca-budget": folds(0.89)}, "RTDR wins at equal dimension.", "not clearly at equal"),
        ({}, "RTDR wins at equal dimension.", "but equal budget was not tried"),
    ],
)
def test_a_lead_at_equal_budget_must_be_shown(scored, yardstick, headline, words):
    verdict = judge(scored({"pca": folds(0.6), "rtdr": folds(0.9, turn=1), **yardstick}))
    assert verdict.headline == headline
    assert words in verdict.sentences[-1]


def test_equal_methods_seldom_get_a_winner_or_a_lead(scored):
    curves = np.random.default_rng(0).normal(0.8, 0.04, (60, 3, 5, 30))
    names = "pca", "rpe", "pls"
    verdicts = [judge(scored(dict(zip(names, own, strict=True)))) for own in curves]
    assert sum(verdict.winner is not None for verdict in verdicts) <= 3
    assert sum("at equal dimension" in verdict.text for verdict in verdicts) <= 3


def test_cautions_come_first(scored):
    regrouped = Regrouped("mouse", "pca", 1, 0.55, 0.9, was_grouped=False)
    result = replace(scored({"pca": folds(0.9)}), regrouped=regrouped, planned_splits=10)
    assert judge(result).sentences[:2] == (
        "Rows look like replicates: grouped by mouse, PCA scores 0.550 instead of 0.900.",
        "This rests on 5 of 10 folds.",
    )


def test_one_fold_of_several_is_not_judged(scored):
    whole = scored({"pca": [0.6], "pls": [1.0]})
    outcomes = {name: replace(own, units=own.units[:1]) for name, own in whole.outcomes.items()}
    verdict = judge(replace(whole, splits=whole.splits[:1], outcomes=outcomes))
    assert (verdict.winner, verdict.headline) == (None, "Too few held-out folds to judge.")


@pytest.mark.parametrize("choices", [{}, {"folds": 3}, {"repeats": 2}, {"holdout": 0.3}])
def test_pls_wins_where_the_signal_is_off_the_main_axes(run, choices):
    verdict = judge(run(off_axis(), methods="pca,pls", dims="1-3", **choices))
    assert verdict.winner == "pls"
    assert verdict.chance_p["pca"] > 0.05


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.96841, "0.968"), (-0.0, "0.000"), (12.34, "12.3"), (999.7, "1,000"), (2.5e-7, "2.5e-07")],
)
def test_numbers_keep_three_digits_in_any_unit(value, text):
    assert number(value) == text


def test_counts_agree_with_their_noun():
    assert (counted(1, "row"), counted(3000, "row")) == ("1 row", "3,000 rows")
