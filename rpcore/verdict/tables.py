"""A result as tidy tables, and as the summary that `summary.json` holds."""

from typing import Any

import numpy as np
import pandas as pd

from rpcore.errors import require
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.result import Result
from rpcore.projections.gaussian import Gaussian
from rpcore.verdict.judging import Verdict, number
from rpcore.verdict.statistics import chance

SCORE_COLUMNS = ["method", "dimension", "repeat", "fold", "metric", "value"]


def score_table(result: Result) -> pd.DataFrame:
    """One row per method, dimension, fold and metric. A method that does not reduce has none."""
    repeats, folds = np.array([(split.repeat, split.fold) for split in result.splits]).T
    parts = []
    for name, outcome in result.outcomes.items():
        values = np.stack(list(outcome.scores.values()), axis=2).transpose(1, 0, 2)
        at, split, metric = np.indices(values.shape).reshape(3, -1)
        metrics = np.array(list(outcome.scores))[metric]
        columns = name, outcome.dims[at], repeats[split], folds[split], metrics, values.ravel()
        parts.append(pd.DataFrame(dict(zip(SCORE_COLUMNS, columns, strict=True))))
    table = pd.concat(parts).dropna(subset="value").reset_index(drop=True)
    return table.assign(dimension=table["dimension"].astype("Int64").replace(0, pd.NA))


def timing_table(result: Result) -> pd.DataFrame:
    """Seconds of work in each fold, summed over workers; "shared" is what all methods use."""
    seconds = {name: outcome.seconds for name, outcome in result.outcomes.items()}
    seconds["shared"] = np.array([split.seconds for split in result.splits])
    rows = [
        (name, split.repeat, split.fold, value)
        for name, values in seconds.items()
        for split, value in zip(result.splits, values, strict=True)
    ]
    return pd.DataFrame(rows, columns=["method", "repeat", "fold", "seconds"])


def prediction_table(result: Result, method: str, dimension: int | None) -> pd.DataFrame:
    """The held-out predictions. `row` counts from 0, on through a validation table's rows."""
    require(method in result.outcomes, f"This comparison has {', '.join(result.outcomes)}.")
    at = result.outcomes[method].place(dimension or 0)
    require(at is not None, f"{method} has no score at dimension {dimension}.")
    rows, sizes = result.held_rows, [len(split.rows) for split in result.splits]
    actual, predicted = result.y[rows], result.outcomes[method].predicted[at]
    if result.about.classes:
        names = np.array(result.about.classes, dtype=object)
        actual, predicted = names[actual], names[predicted]
    return pd.DataFrame(
        {
            "row": rows,
            "repeat": np.repeat([split.repeat for split in result.splits], sizes),
            "fold": np.repeat([split.fold for split in result.splits], sizes),
            "actual": actual,
            "prediction": predicted,
        }
    )


def summary(result: Result, verdict: Verdict) -> dict[str, Any]:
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
    return {
        "task": result.task,
        "metric": result.metric,
        "methods": methods,
        "winner": verdict.winner,
        "beats_chance": verdict.beats_chance,
        "verdict": verdict.text,
        "notes": [*result.about.warnings, *run_notes(result), *result.about.notes],
        "chance": float(chance(result, result.metric).mean()),
        "tests": tests,
        "failures": result.failures,
    }


def run_notes(result: Result) -> list[str]:
    """What a reader must know about this run: failures, curves that end early, grouping."""
    notes = [f"{METHODS[name].title} failed. {why}" for name, why in result.failures.items()]
    notes += [f"{text[0].upper()}{text[1:]}." for text in curve_ends(result).values()]
    if (budget := result.outcomes.get("pca-budget")) and budget.reads[-1] == budget.limit:
        capped = budget.dims[np.argmax(budget.reads == budget.limit)]
        notes.append(
            f"PCA at equal budget is capped at the rank, {budget.limit}, from dimension {capped}."
        )
    if result.metric == "balanced_accuracy" and result.settings.metric is None:
        notes.append("The classes differ in size, so methods are judged by balanced accuracy.")
    if again := result.regrouped:
        notes.append(
            f"Grouping by {again.group} takes the leading score ({METHODS[again.method].title}) "
            f"from {number(again.ungrouped)} to {number(again.grouped)}."
        )
    return notes


def curve_ends(result: Result) -> dict[int, str]:
    """Each dimension at which curves end before the largest one asked for, and why."""
    asked, ending = max(result.settings.dims or [100]), dict[tuple[int, str], list[str]]()
    for name, outcome in result.outcomes.items():
        method = METHODS[name]
        if method.reduces and not method.at_budget and outcome.limit < asked:
            source = method.recipe(result.settings, result.kind).source
            reason = (
                "the number of features" if isinstance(source, Gaussian) else "the training rank"
            )
            if name == "rtdr" and outcome.limit == result.settings.rtdr_width:
                reason = "its transform's width"
            ending.setdefault((outcome.limit, reason), []).append(method.title)
    ends: dict[int, list[str]] = {}
    for (limit, reason), titles in ending.items():
        verb = "ends" if len(titles) == 1 else "end"
        ends.setdefault(limit, []).append(f"{', '.join(titles)} {verb} at {reason}, {limit}")
    return {limit: "; ".join(texts) for limit, texts in ends.items()}
