"""The verdict in plain words."""

from collections.abc import Sequence

import numpy as np

from rpcore.evaluation.methods import BASELINE, METHODS, Role
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.permutations import PermutationTest
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.choice import AgainstPCA, Candidates
from rpcore.evaluation.verdict.pooling import ALPHA
from rpcore.evaluation.verdict.verdict import Candidate, Caution, Regrouped
from rpcore.messages import Message, counted


def how_it_is_judged(result: SweepResult) -> str:
    """For a methods paragraph."""
    by_folds = result.is_older and not (result.independent_rows or result.ordered)
    unit = "the fold" if by_folds else "the row, or the group,"
    choice = (
        "has the best score, or is an average of predictors that is level with that"
        if result.settings.prefer == "accurate"
        else "reads fewest numbers among the candidates that trail the best by at most one "
        "standard error and a tenth of its gain over guessing"
    )
    return (
        "Held-out predictions were pooled within each repeat and then scored. Errors, intervals "
        f"and paired differences take {unit} as the unit of evidence. Whether anything beats "
        f"guessing was decided by {'a t-test' if by_folds else 'permuting the target'}, at the 5% "
        f"level. The recommendation {choice}. The score to expect on new rows allows for that "
        "choice, by making it again on resampled scores."
    )


def number(value: float) -> str:
    """Three decimals for ordinary scores, three or four digits for errors in any unit."""
    if value == 0 or 0.01 <= abs(value) < 10:
        return f"{value:z.3f}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def in_brief(metric: str, *values: float) -> list[str]:
    """For one sentence: two decimals, unless those would round a score up to perfect."""
    if METRICS[metric].scale == "error":
        return list(map(number, values))
    digits = 2 + any(0.99 <= value < 1 for value in values[:1])
    digits += any(0.999 <= value < 1 for value in values[:1])
    return [f"{value:z.{digits}f}" if abs(value) < 100 else number(value) for value in values]


def in_a_sentence(metric: str) -> str:
    title = METRICS[metric].title
    return title if title.startswith(("R²", "ROC", "Brier")) or title.isupper() else title.lower()


def title_of(method: str) -> str:
    return "using all features" if METHODS[method].role is Role.UNREDUCED else METHODS[method].title


def learner_of(result: SweepResult, method: str) -> str | None:
    """None for a method that brings its own."""
    learner = result.settings.learner
    if METHODS[method].has_own_learner:
        return None
    return learner if isinstance(learner, str) else type(learner).__name__


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def joined(names: Sequence[str], word: str = "and") -> str:
    *first, last = names
    return f"{', '.join(first)} {word} {last}" if first else last


def the_action(result: SweepResult, own: Candidate, whole: float | None) -> str:
    """`whole` is the pooled score without reduction, if that was tried."""
    metric, columns = result.metric, result.about.features
    pooled, score, low, high, unreduced = in_brief(
        metric, own.pooled, own.score, *own.interval, whole or 0
    )
    scores, method = f"{in_a_sentence(metric)} {pooled}", METHODS[own.method].title
    expect = f"expect {score} ({low} to {high}) on new rows."
    if own.is_reduction:
        what = counted(
            own.numbers_read, "column" if METHODS[own.method].keeps_columns else "number"
        )
        against = "" if whole is None else f", against {unreduced} with all of them"
        return f"Keep {what} of {columns:,}: {_named(own)}, {scores}{against}; {expect}"
    keep = f"Keep all {counted(columns, 'column')}:"
    if METHODS[own.method].role is Role.UNREDUCED:
        return f"{keep} {scores}; {expect}"
    if own.numbers_read > columns:
        method = f"{_named(own)} reads {counted(own.numbers_read, 'number')} and so reduces nothing"
        return f"{keep} {method}, but has {scores}; {expect}"
    return f"{keep} {_named(own)}, {scores}; {expect}"


def the_price(result: SweepResult, own: Candidate, best: Candidate) -> str:
    if own.could_lose == 0:
        return "It is also the best score of all."
    if own.pooled == best.pooled:
        return f"Nothing scores better, though another could be up to {_loss(result, own)} ahead."
    return (
        f"The best score, {in_brief(result.metric, best.pooled)[0]}, is that of {_point(best)}; "
        f"at most {_loss(result, own)} is lost against it."
    )


def the_bargain(result: SweepResult, own: Candidate) -> str:
    score = in_brief(result.metric, own.pooled)[0]
    return f"If size matters most, {_point(own)} comes close, at {score}."


def the_best_reduction(result: SweepResult, own: Candidate) -> str:
    return f"The best reduction, {_point(own)}, scores {in_brief(result.metric, own.pooled)[0]}."


def like_guessing(
    result: SweepResult, best: Candidate, chance: float, tried: int, test: PermutationTest | None
) -> str:
    pooled, guessing, score = in_brief(result.metric, best.pooled, chance, best.score)
    who = f"The best of {tried:,} candidates, {_point(best)}," if tried > 1 else _point(best)
    text = (
        f"{capitalised(who)} scores {in_a_sentence(result.metric)} {pooled} and guessing {guessing}"
    )
    if METRICS[result.metric].sign * (best.pooled - chance) <= 0:
        return f"{text}."
    luck = "" if test is None or test.p <= ALPHA else f" (permutation p = {test.p:.2f})"
    return f"{text}: that gap could be luck{luck}, so expect {score} on new rows."


def the_papers_question(candidates: Candidates, contests: Sequence[AgainstPCA]) -> str:
    """Does RPE or RTDR beat PCA, at equal dimension and at equal budget?"""
    leading = [own for own in contests if own.at_dimension.is_clear]
    holding = [own for own in leading if own.at_budget and own.at_budget.is_clear]
    if not leading:
        names = [METHODS[own.method].title for own in contests]
        who = f"Neither {joined(names, 'nor')} clearly beats" if len(names) > 1 else ""
        who = who or f"{names[0]} does not clearly beat"
        return f"{who} PCA, at equal dimension or at equal budget."
    merits, metric = candidates.merits, candidates.results[0].metric
    shown = max(
        leading, key=lambda own: merits[own.at_dimension.own] - merits[own.at_dimension.pca]
    )

    def scores(*places: int) -> list[str]:
        return in_brief(metric, *(candidates.metric.sign * merits[at] for at in places))

    point = candidates.points[shown.at_dimension.own]
    text = "{} PCA at equal dimension (at {}, {} scores {} and PCA {})".format(
        _beat(leading),
        point.dimension,
        METHODS[point.method].title,
        *scores(*shown.at_dimension[:2]),
    )
    if holding:
        duel = holding[0].at_budget
        assert duel is not None
        who = "also" if len(holding) == len(leading) else f"{_beat(holding)} it"
        reads = counted(candidates.points[duel.own].reads, "number")
        return "{}, and {} at equal budget (with {}, {} against {}).".format(
            text, who, reads, *scores(duel.own, duel.pca)
        )
    if shown.same_budget is None:
        return f"{text}, but that reads more numbers, and equal budget was not tried."
    most = candidates.results[point.sweep].by_method[BASELINE].limit
    is_ahead = merits[shown.at_dimension.own] > merits[shown.same_budget]
    return (
        f"{text}, but not {'clearly ' * bool(is_ahead)}at equal budget (given up to "
        f"{counted(min(point.reads, most), 'number')}, PCA scores {scores(shown.same_budget)[0]})."
    )


def on_the_run(result: SweepResult) -> list[Caution]:
    """What the result itself says about how far it can be trusted."""
    texts: list[str] = [
        Message("{} failed. {}", METHODS[name].title, why) for name, why in result.failures.items()
    ]
    if not result.is_whole:
        texts.append(
            f"This partial run rests on {len(result.splits)} of {result.planned_splits} folds."
        )
    if result.kind.has_probabilities and not np.ptp(result.y[result.held_rows]):
        texts.append(
            "The held-out rows are all of one class, so always answering that class is perfect. "
            "The scores are the share of it that was recognised."
        )
    if result.is_older:
        texts.append(
            "This run was saved by an older rpcore without a verdict, probabilities or features, "
            "so it is judged now from the scores and predictions that it holds."
        )
    return list(map(Caution, texts))


def on_replicates(again: Regrouped | None) -> list[Caution]:
    """Say what the score would be if rows that look like replicates were kept together."""
    if again is None or again.was_grouped:
        return []
    text = (
        f"Rows look like replicates: grouped by {again.group}, {title_of(again.method)} "
        f"scores {number(again.grouped)} instead of {number(again.ungrouped)}."
    )
    return [Caution(text, "group", (again.group,))]


def _loss(result: SweepResult, own: Candidate) -> str:
    is_error = METRICS[result.metric].scale == "error"
    return number(own.could_lose) if is_error else f"{max(own.could_lose, 0.001):.3f}"


def _named(own: Candidate) -> str:
    method = METHODS[own.method]
    if method.role is Role.YARDSTICK:
        return METHODS[BASELINE].title
    is_ensemble = own.dimension is not None and own.numbers_read != own.dimension
    return f"{method.title} at dimension {own.dimension}" if is_ensemble else method.title


def _point(own: Candidate) -> str:
    if own.dimension is None:
        return title_of(own.method)
    return f"{_named(own)} with {counted(own.numbers_read, 'number')}"


def _beat(some: Sequence[AgainstPCA]) -> str:
    return f"{joined([METHODS[own.method].title for own in some])} beat{'s' * (len(some) == 1)}"
