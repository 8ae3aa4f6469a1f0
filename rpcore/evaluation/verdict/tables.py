"""A result as tidy tables, and as the summary that `summary.json` holds."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.dataset import typed_labels
from rpcore.data.design import described
from rpcore.errors import require
from rpcore.evaluation.methods import METHODS, Role, in_role
from rpcore.evaluation.metrics import metrics_for
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.fewest_bytes import size_summary
from rpcore.evaluation.verdict.pooling import pooled
from rpcore.evaluation.verdict.verdict import Candidate, RunResult
from rpcore.evaluation.verdict.words import capitalised, number
from rpcore.messages import Wording, worded

SCORE_COLUMNS = ["method", "dimension", "repeat", "fold", "metric", "value"]


def score_table(result: SweepResult) -> pd.DataFrame:
    """One row per method, dimension, fold and metric. A method that does not reduce has none."""
    repeats, folds = np.array([(split.repeat, split.fold) for split in result.splits]).T
    parts = []
    for name, scored in result.by_method.items():
        values = np.stack(list(scored.scores.values()), axis=2).transpose(1, 0, 2)
        at, split, metric = np.indices(values.shape).reshape(3, -1)
        metrics = np.array(list(scored.scores))[metric]
        columns = name, scored.dims[at], repeats[split], folds[split], metrics, values.ravel()
        parts.append(pd.DataFrame(dict(zip(SCORE_COLUMNS, columns, strict=True))))
    return _tidy(pd.concat(parts))


def curve_table(result: SweepResult) -> pd.DataFrame:
    """The pooled score of each method, dimension and metric, as the charts draw it."""
    table = pd.concat(
        pd.DataFrame(
            {
                "method": name,
                "dimension": scored.dims,
                "metric": metric,
                "value": pooled(result, scored, metric),
                "numbers_read": scored.reads,
            }
        )
        for name, scored in result.by_method.items()
        for metric in metrics_for(result.task)
        if metric in scored.scores
    )
    return _tidy(table)


def _tidy(table: pd.DataFrame) -> pd.DataFrame:
    table = table.dropna(subset="value").reset_index(drop=True)
    return table.assign(dimension=table["dimension"].astype("Int64").replace(0, pd.NA))


def timing_table(result: SweepResult) -> pd.DataFrame:
    """Seconds of work in each fold, summed over workers; "shared" is what all methods use."""
    seconds = {name: scored.seconds for name, scored in result.by_method.items()}
    seconds["shared"] = np.array([split.seconds for split in result.splits])
    rows = [
        (name, split.repeat, split.fold, value)
        for name, values in seconds.items()
        for split, value in zip(result.splits, values, strict=True)
    ]
    return pd.DataFrame(rows, columns=["method", "repeat", "fold", "seconds"])


def held_out_table(result: SweepResult, method: str, dimension: int | None) -> pd.DataFrame:
    """Return one method's held-out predictions.

    `row` counts the samples of the table as it was given, from 0 and on through a validation
    table's, so it does not shift when some are left out.
    """
    require(method in result.by_method, f"This comparison has {', '.join(result.by_method)}.")
    scored, rows, about = result.by_method[method], result.held_rows, result.about
    at = scored.place(dimension or 0)
    require(at is not None, f"{method} has no score at dimension {dimension}.")
    sizes, classes = (
        [len(split.rows) for split in result.splits],
        typed_labels(about.classes, about.label_type),
    )
    table = {"row": rows}
    if samples := result.samples:
        table["row"] = samples.positions[rows]
        if samples.names:
            table["sample"] = np.array(samples.names, dtype=object)[rows]
    actual = result.kind.labels(result.y[rows], classes) if result.task else np.nan
    answers = {"actual": actual, "prediction": result.kind.labels(scored.predicted[at], classes)}
    if about.targets:
        answers = {
            f"{role}_{name}": values[column]
            for column, name in enumerate(about.targets)
            for role, values in (("actual", result.y[rows].T), ("prediction", scored.predicted[at]))
        }
    return pd.DataFrame(
        {
            **table,
            "method": method,
            "dimension": pd.array([scored.dims[at] or None] * len(rows), "Int64"),
            "repeat": np.repeat([split.repeat for split in result.splits], sizes),
            "fold": np.repeat([split.fold for split in result.splits], sizes),
            **answers,
        }
    )


def summary(run: RunResult, wording: Wording) -> dict[str, Any]:
    result, verdict = run.result, run.verdict
    methods = {
        standing.method: {
            "dimension": standing.dimension,
            "score": standing.score,
            "standard_error": standing.error,
            "score_at_dimension": standing.pooled,
            "numbers_read": standing.numbers_read,
        }
        for standing in verdict.standings
    }
    tests = [
        {"better": p.better, "worse": p.worse, "p": p.p, "adjusted_p": p.adjusted}
        for p in verdict.pairs
    ]
    recommendation = verdict.recommendation and {
        **_candidate(verdict.recommendation),
        **size_summary(result, verdict.recommendation),
        "command": run.fit_command or None,
    }
    cautions = [caution.text for caution in verdict.cautions]
    notes = [*cautions, *result.about.warnings, *run_notes(run), *result.about.notes]
    return {
        "task": result.task,
        "metric": result.metric,
        "recommendation": recommendation,
        "design": described(result.about.design)
        | {
            "covariates": list(result.about.covariates) or None,
            "paired": result.settings.preprocessing.paired or None,
        },
        "baseline": verdict.baseline,
        "best": _candidate(verdict.best) | size_summary(result, verdict.best),
        "targets": {
            target.name: {
                "score": target.pooled,
                "interval": list(target.interval),
                "best": target.best,
                "predictable": target.is_predictable,
            }
            for target in verdict.targets
        },
        "methods": methods,
        "winner": verdict.winner,
        "beats_chance": verdict.beats_chance,
        "permutation_p": verdict.permutations and verdict.permutations.p,
        "verdict": worded(verdict.text, wording),
        "notes": [worded(note, wording) for note in notes],
        "chance": verdict.chance if np.isfinite(verdict.chance) else None,
        "tests": tests,
        "failures": {name: worded(why, wording) for name, why in result.failures.items()},
        "tried": [asdict(trial) for trial in verdict.tried],
        "selections": verdict.selections.shares if verdict.selections else {},
    }


def _candidate(candidate: Candidate) -> dict[str, Any]:
    return {
        "method": candidate.method,
        "dimension": candidate.dimension,
        "learner": candidate.learner,
        "numbers_read": candidate.numbers_read,
        "score": candidate.score,
        "interval": list(candidate.interval),
        "score_at_dimension": candidate.pooled,
        "could_lose": candidate.could_lose,
    }


def run_notes(run: RunResult) -> list[str]:
    """What a reader must know about this run: curves that end early, grouping and the like."""
    result = run.result
    notes = list(result.notes)
    # A search stops where it sees fit, which may be short of any limit.
    ends = (
        text for d, text in curve_ends(result).items() if d in result.dims or not run.verdict.tried
    )
    notes += [f"{capitalised(text)}." for text in ends]
    for name in in_role(Role.YARDSTICK, result.by_method):
        title, scored = METHODS[name].title, result.by_method[name]
        if (capped := scored.dims[scored.reads == scored.limit]).size:
            notes.append(
                f"{title} is capped at the rank, {scored.limit}, from dimension {capped[0]}."
            )
    if result.metric == "balanced_accuracy" and result.settings.metric is None:
        notes.append("The classes differ in size, so methods are judged by balanced accuracy.")
    if result.about.targets:
        notes.append("Scores are means over the targets, each in units of its own variance.")
    if result.settings.preprocessing.mixing:
        notes += [
            f"{METHODS[name].title} keeps a few columns, but the preprocessing reads the others, "
            "so all columns are still needed."
            for name in result.by_method
            if METHODS[name].keeps_columns
        ]
    if again := run.regrouped:
        notes.append(
            f"Grouping by {again.group} takes the score ({METHODS[again.method].title}) "
            f"from {number(again.ungrouped)} to {number(again.grouped)}."
        )
    return notes


def curve_ends(result: SweepResult) -> dict[int, str]:
    """Each dimension at which curves end before the largest one asked for, and why."""
    asked = max(result.settings.dims or [100, *result.dims])
    ending = dict[tuple[int, str], list[str]]()
    axes = (
        "the leading axes" if result.about.stored_entries and result.notes else "the training rank"
    )
    for name, scored in result.by_method.items():
        method = METHODS[name]
        if method.fits_as_asked and scored.limit < asked:
            source = method.recipe(result.settings, result.kind).source
            reason = source.limited_by(scored.limit) or axes
            ending.setdefault((scored.limit, reason), []).append(method.title)
    ends: dict[int, list[str]] = {}
    for (limit, reason), titles in ending.items():
        verb = "ends" if len(titles) == 1 else "end"
        ends.setdefault(limit, []).append(f"{', '.join(titles)} {verb} at {reason}, {limit}")
    return {limit: "; ".join(texts) for limit, texts in ends.items()}
