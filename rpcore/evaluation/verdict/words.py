"""The verdict in plain words."""

from collections.abc import Sequence

import numpy as np

from rpcore.evaluation.methods import BASELINE, METHODS, Role
from rpcore.evaluation.metrics import METRICS, Answers
from rpcore.evaluation.permutations import PermutationTest
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.choice import AgainstPCA
from rpcore.evaluation.verdict.pooling import ALPHA, score_with_interval
from rpcore.evaluation.verdict.verdict import Candidate, Caution, Regrouped, TargetScore
from rpcore.messages import Message, counted, listed, mention, quoted

_GIVEN_UP = 0.1
"""Of R²."""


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


def new_rows(result: SweepResult) -> str:
    """Name the kind of row that the score is for."""
    design = result.about.design
    if len(result.y) > result.about.rows:
        return "rows like the validation table's"
    if result.ordered:
        return "later rows"
    if "batch" in design:
        is_new = result.new_batches or result.batches is None
        return "a new batch" if is_new else "new rows of these batches"
    return "new subjects" if "groups" in design else "new rows"


def advice(result: SweepResult, choice: Candidate) -> str:
    """Say what to keep, and what to expect on which kind of rows."""
    columns, method = result.about.features, METHODS[choice.method]
    score, low, high = in_brief(result.metric, choice.score, *choice.interval)
    if choice.is_reduction:
        noun, verb = ("column", "chosen") if method.keeps_columns else ("number", "made")
        keep = f"{counted(choice.numbers_read, noun)} of {columns:,}, {verb} by {_named(choice)}"
    else:
        keep = f"all {counted(columns, 'column')}"
        keep += "" if method.role is Role.UNREDUCED else f", for {_named(choice)}"
    expect = f"{in_a_sentence(result.metric)} {score} ({low} to {high})"
    if result.about.targets:
        expect = f"a mean {expect} over the {len(result.about.targets)} targets"
    return f"Keep {keep}, and expect {expect} on {new_rows(result)}."


def no_advice(result: SweepResult, has_signal: bool) -> str:
    if result.about.covariates:
        return f"The table adds nothing to {joined(list(map(quoted, result.about.covariates)))}."
    if has_signal:
        return "The table holds a signal, but nothing that was tried beats guessing."
    if result.about.is_confounded:
        what = "class" if result.about.classes else "target"
        return f"This design cannot tell batch from {what}: each batch has only one {what}."
    if result.batches is not None:
        return "Nothing beats guessing, once the batch is allowed for."
    return "Nothing beats guessing."


def on_exclusion(places: Sequence[str]) -> list[str]:
    """Name what was excluded, since samples that were picked off a chart flatter the score."""
    if not places:
        return []
    return [
        f"{counted(len(places), 'sample')} {'was' if len(places) == 1 else 'were'} excluded on "
        f"request ({listed(places, str)}), so the scores hold only for samples like the rest."
    ]


def on_design(result: SweepResult) -> list[str]:
    """Say how rows were kept apart and, of what was taken unasked, how to undo it."""
    design, clauses = result.about.design, []
    if len(result.y) > result.about.rows:
        batch = design.get("batch") if result.batches is not None else None
        return (
            [f"A signal had to show within the batches of {quoted(batch.column)}."] if batch else []
        )
    if groups := design.get("groups"):
        source = f"by {quoted(groups.column)}" if groups.column else "by their likeness"
        clauses.append(
            f"grouped {source} into {counted(groups.count, 'subject')}, each held out whole"
        )
    elif copies := design.get("duplicates"):
        clauses.append(f"kept with their duplicates ({result.about.rows - copies.count:,} in all)")
    if (time := design.get("time")) and time.found:
        along = f"along {quoted(time.column)}" if time.column else "in the order of the file"
        ahead = counted(max(len(split.rows) for split in result.splits), "row")
        clauses.append(f"scored forward in time, up to {ahead} ahead, since they drift {along}")
    if batch := design.get("batch"):
        batches = f"the {batch.count:,} batches of {quoted(batch.column)}"
        is_new = result.new_batches or result.batches is None
        clauses.append(
            f"held out by {batches}" if is_new else f"tested for a signal within {batches}"
        )
    if result.settings.preprocessing.paired:
        clauses.append(
            "taken relative to their own subject, so new rows must come as whole subjects"
        )
    if not clauses:
        return []
    text = f"Rows were {', and '.join(clauses)}."
    if any(factor.found for part, factor in design.items() if part != "duplicates"):
        return [Message("{} If they are unrelated, set {}.", text, mention("independent", True))]
    return [text]


def on_covariates(result: SweepResult, baseline: float, lead: tuple[float, float, float]) -> str:
    """Give the score of the covariates alone, and what the features add to it."""
    names = joined(list(map(quoted, result.about.covariates)))
    score, *gain = in_brief(result.metric, baseline, *lead)
    verb = "adds" if METRICS[result.metric].sign > 0 else "takes off"
    return "Knowing only {} scores {} {}, and the table {} {} ({} to {}).".format(
        names, in_a_sentence(result.metric), score, verb, *gain
    )


def on_targets(targets: Sequence[TargetScore]) -> list[str]:
    """Give each of several targets' scores, and name those that the mean would hide."""
    if not targets:
        return []
    scores = (f"{in_brief('r2', target.pooled)[0]} for {quoted(target.name)}" for target in targets)
    sentences = [f"Held-out R² is {joined(list(scores))}."]
    if hopeless := [quoted(target.name) for target in targets if not target.is_predictable]:
        sentences.append(f"Nothing that was tried predicts {joined(hopeless, 'or')}.")
    given_up = {
        quoted(target.name): in_brief("r2", target.best)[0]
        for target in targets
        if target.is_predictable and target.best - target.pooled > _GIVEN_UP
    }
    if len(given_up) > 1:
        bests = joined([f"{best} for {name}" for name, best in given_up.items()])
        return [*sentences, f"Other choices reach {bests}: compare for such a target alone."]
    return sentences + [
        f"This choice gives up on {name}, which another scores {best} for: compare for that "
        "target alone."
        for name, best in given_up.items()
    ]


def on_relaxed_design(result: SweepResult, relaxed: float) -> str:
    """Give the score that the same choice has without the design's strictest demand."""
    score = in_brief(result.metric, relaxed)[0]
    if new_rows(result) == "a new batch":
        return f"On new rows of these same batches the score is {score}."
    return f"With related rows on both sides of the folds the score would be {score}."


def on_baseline(result: SweepResult, baseline: float) -> str:
    score = f"{in_a_sentence(result.metric)} {in_brief(result.metric, baseline)[0]}"
    return f"Knowing nothing but a row's batch scores {score}."


def on_measuring(result: SweepResult, choice: Candidate) -> list[str]:
    """Say whether fewer numbers also mean fewer columns to measure."""
    if not choice.is_reduction:
        return []
    if METHODS[choice.method].keeps_columns and not result.settings.preprocessing.mixing:
        return ["A panel keeps original columns, so no others need be measured."]
    count = choice.numbers_read
    these = "The one number is" if count == 1 else f"The {count:,} numbers are"
    return [
        f"{these} worked out from all {result.about.features:,} columns, so all must still be "
        "measured; only a panel needs fewer."
    ]


def on_scores(
    result: SweepResult, choice: Candidate, best: Candidate, unreduced: Candidate | None
) -> str:
    """Set the choice's held-out score beside that of all columns, and the best one's."""
    score, highest = (in_brief(result.metric, point.pooled)[0] for point in (choice, best))
    text, others = f"On held-out rows {title_of(choice.method)} scored {score}", []
    if unreduced and unreduced.method != choice.method:
        others.append(f"{in_brief(result.metric, unreduced.pooled)[0]} with all columns")
    is_ahead = METRICS[result.metric].sign * (best.pooled - choice.pooled) > 0 and highest != score
    if is_ahead and METHODS[best.method].role is not Role.UNREDUCED:
        others.append(f"{highest} at best, for {_point(best)}")
    return f"{text}, against {joined(others)}." if others else f"{text}."


def on_smaller_choice(result: SweepResult, choice: Candidate) -> str:
    score = in_brief(result.metric, choice.pooled)[0]
    return f"If size matters most, {_point(choice)} comes close, at {score}."


def on_best_reduction(result: SweepResult, choice: Candidate) -> str:
    score = in_brief(result.metric, choice.pooled)[0]
    return f"The best reduction, {_point(choice)}, scores {score}."


def on_validation(result: SweepResult, choice: Candidate, in_training: Candidate) -> str:
    """Say that the validation rows chose nothing, and give their AUC."""
    scored, score = result.by_method[choice.method], in_brief(result.metric, in_training.pooled)[0]
    text = (
        f"The choice was made on the training rows alone, where it scored {score}, and then tried "
        f"once on the {counted(len(result.held_rows), 'validation row')}"
    )
    if scored.probabilities is not None:
        y, at = result.y[result.held_rows[result.sampled]], scored.place(choice.dimension or 0)
        if np.ptp(y):
            answers = Answers(y[None], scored.probabilities[at][None])
            figures = in_brief("roc_auc", *score_with_interval("roc_auc", answers, y))
            return "{}, with ROC AUC {} ({} to {}).".format(text, *figures)
    return f"{text}."


def like_guessing(
    result: SweepResult, best: Candidate, chance: float, tried: int, test: PermutationTest | None
) -> str:
    pooled, guessing, score = in_brief(result.metric, best.pooled, chance, best.score)
    who = f"The best of {tried:,} candidates, {_point(best)}," if tried > 1 else _point(best)
    rival = "doing without the table" if result.about.covariates else "guessing"
    text = (
        f"{capitalised(who)} scores {in_a_sentence(result.metric)} {pooled} and {rival} {guessing}"
    )
    if METRICS[result.metric].sign * (best.pooled - chance) <= 0:
        return f"{text}."
    luck = "" if test is None or test.p <= ALPHA else f" (permutation p = {test.p:.2f})"
    if result.batches is not None:
        return f"{text}: that gap could be the batch, or luck{luck}."
    return f"{text}: that gap could be luck{luck}, so expect {score} on {new_rows(result)}."


def on_the_papers_question(contests: Sequence[AgainstPCA], learner: str | None) -> str:
    """Say whether RPE or RTDR beats PCA, at equal dimension and at equal budget."""
    leading = [contest for contest in contests if contest.at_dimension.is_clear]
    holding = [contest for contest in leading if contest.at_budget and contest.at_budget.is_clear]
    budget = "at equal budget, where PCA gets as many numbers"
    if not leading:
        first, *others = (METHODS[contest.method].title for contest in contests)
        who = f"Neither {joined([first, *others], 'nor')} clearly beats"
        text = f"{who if others else f'{first} does not clearly beat'} PCA, even at equal dimension"
    elif holding:
        text = f"{_beat(holding)} PCA, at equal dimension and also {budget}"
    elif all(contest.at_budget is None for contest in leading):
        text = f"{_beat(leading)} PCA at equal dimension, by reading more numbers"
    else:
        text = f"{_beat(leading)} PCA at equal dimension, but not {budget}"
    return f"{text} (with the {learner} learner)." if learner else f"{text}."


def extent(result: SweepResult) -> str:
    """Say which folds and methods a partial run has."""
    folds = f"{len(result.splits)} of {counted(result.planned_splits, 'fold')}"
    missing = [METHODS[name].title for name in result.unfinished]
    return f"{folds}, without {joined(missing)}" if missing else folds


def on_the_run(result: SweepResult) -> list[Caution]:
    """What the result itself says about how far it can be trusted."""
    texts: list[str] = [
        Message("{} failed. {}", METHODS[name].title, why) for name, why in result.failures.items()
    ]
    if not result.is_whole:
        texts.append(f"This partial run rests on {extent(result)}.")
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


def _named(choice: Candidate) -> str:
    method = METHODS[choice.method]
    if method.role is Role.YARDSTICK:
        return METHODS[BASELINE].title
    is_ensemble = choice.dimension is not None and choice.numbers_read != choice.dimension
    return f"{method.title} at dimension {choice.dimension}" if is_ensemble else method.title


def _point(choice: Candidate) -> str:
    if choice.dimension is None:
        return title_of(choice.method)
    return f"{_named(choice)} with {counted(choice.numbers_read, 'number')}"


def _beat(some: Sequence[AgainstPCA]) -> str:
    titles = [METHODS[contest.method].title for contest in some]
    return f"{joined(titles)} {'beats' if len(some) == 1 else 'beat'}"
