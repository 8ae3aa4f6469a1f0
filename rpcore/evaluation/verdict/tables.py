"""A result as tidy tables, and as the summary that `summary.json` holds."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from rpcore.errors import require
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import metrics_for
from rpcore.evaluation.results import SweepResult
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


def prediction_table(result: SweepResult, method: str, dimension: int | None) -> pd.DataFrame:
    """The held-out predictions. `row` counts from 0, on through a validation table's rows."""
    require(method in result.by_method, f"This comparison has {', '.join(result.by_method)}.")
    at = result.by_method[method].place(dimension or 0)
    require(at is not None, f"{method} has no score at dimension {dimension}.")
    rows, sizes = result.held_rows, [len(split.rows) for split in result.splits]
    actual, predicted = result.y[rows], result.by_method[method].predicted[at]
    actual, predicted = (result.kind.labels(y, result.about.classes) for y in (actual, predicted))
    return pd.DataFrame(
        {
            "row": rows,
            "repeat": np.repeat([split.repeat for split in result.splits], sizes),
            "fold": np.repeat([split.fold for split in result.splits], sizes),
            "actual": actual if result.task else np.nan,
            "prediction": predicted,
        }
    )


def summary(run: RunResult, wording: Wording) -> dict[str, Any]:
    result, verdict = run
    methods = {
        standing.method: {
            "dimension": standing.dimension,
            "score": standing.score,
            "standard_error": standing.error,
            "score_at_dimension": standing.at_dimension,
            "numbers_read": standing.reads,
        }
        for standing in verdict.standings
    }
    tests = [
        {"better": p.better, "worse": p.worse, "p": p.p, "adjusted_p": p.adjusted}
        for p in verdict.pairs
    ]
    recommendation = verdict.recommendation and {
        **_candidate(verdict.recommendation),
        "command": result.fit_command or None,
    }
    cautions = [caution.text for caution in verdict.cautions]
    notes = [*cautions, *result.about.warnings, *run_notes(result), *result.about.notes]
    return {
        "task": result.task,
        "metric": result.metric,
        "recommendation": recommendation,
        "best": _candidate(verdict.best),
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
        "selections": result.selections,
    }


def _candidate(own: Candidate) -> dict[str, Any]:
    return {
        "method": own.method,
        "dimension": own.dimension,
        "learner": own.learner,
        "numbers_read": own.numbers_read,
        "score": own.score,
        "interval": list(own.interval),
        "score_at_dimension": own.pooled,
        "could_lose": own.could_lose,
    }


def run_notes(result: SweepResult) -> list[str]:
    """What a reader must know about this run: curves that end early, grouping and the like."""
    notes = list(result.notes)
    notes += [f"{capitalised(text)}." for text in curve_ends(result).values()]
    if (budget := result.by_method.get("pca-budget")) and budget.reads[-1] == budget.limit:
        capped = budget.dims[np.argmax(budget.reads == budget.limit)]
        notes.append(
            f"PCA at equal budget is capped at the rank, {budget.limit}, from dimension {capped}."
        )
    if result.metric == "balanced_accuracy" and result.settings.metric is None:
        notes.append("The classes differ in size, so methods are judged by balanced accuracy.")
    if result.settings.preprocessing.mixes_columns:
        notes += [
            f"{METHODS[name].title} keeps a few columns, but the preprocessing reads the others, "
            "so all columns are still needed."
            for name in result.by_method
            if METHODS[name].keeps_columns
        ]
    if again := result.regrouped:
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
        if method.reduces and not method.at_budget and scored.limit < asked:
            source = method.recipe(result.settings, result.kind).source
            reason = "the number of features" if source.spans_features else axes
            if name == "rtdr" and scored.limit == result.settings.rtdr_width:
                reason = "its transform's width"
            ending.setdefault((scored.limit, reason), []).append(method.title)
    ends: dict[int, list[str]] = {}
    for (limit, reason), titles in ending.items():
        verb = "ends" if len(titles) == 1 else "end"
        ends.setdefault(limit, []).append(f"{', '.join(titles)} {verb} at {reason}, {limit}")
    return {limit: "; ".join(texts) for limit, texts in ends.items()}
