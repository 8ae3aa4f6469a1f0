"""Assembles the slider, the legend and the four charts, as `cards.js` takes them."""

from dataclasses import dataclass, replace
from typing import Any

from rpcore.errors import require
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import format_dims
from rpcore.evaluation.verdict.diagnostics import EPS
from rpcore.evaluation.verdict.targets import of_target
from rpcore.evaluation.verdict.verdict import Verdict
from rpcore.report.cards import Chart, where_measured
from rpcore.report.curves import (
    find_gap,
    first_drawn,
    opening_dimension,
    score_chart,
    score_texts,
)
from rpcore.report.details import distortion_chart
from rpcore.report.kinds import presented
from rpcore.report.readouts import run_names
from rpcore.report.style import colour_of, dash_of, short


@dataclass(frozen=True, eq=False)
class Explorer:
    cards: list[Chart]
    dims: list[int]
    dimension: int
    """At which it opens."""
    recommended: int | None
    legend: list[dict[str, Any]]
    overlay: str | None
    """The name of the other run."""


def explorer(
    result: SweepResult,
    verdict: Verdict,
    dimension: int | None = None,
    eps: float = EPS,
    other: SweepResult | None = None,
    target: str | None = None,
) -> Explorer:
    """Assemble the charts of a run: of several targets, for their mean or for one `target`."""
    require(
        not dimension or dimension in result.dims,
        f"This run has no dimension {dimension}. It has {format_dims(result.dims) or 'none'}.",
    )
    require(
        other is None or other.task == result.task,
        "The two runs have different kinds of target, so their scores share no axis.",
    )
    overlay = run_names([result, other])[1] if other else None
    if target:
        result, verdict = of_target(result, target), replace(verdict, baseline=None)
        other = of_target(other, target) if other and target in other.about.targets else other
    shown = presented(result)
    gap = find_gap(result, verdict, shown.score)
    charts = [
        score_chart(result, verdict, shown.score, gap, other),
        shown.error_chart(other),
        shown.pp_chart(),
    ]
    if target:
        charts = [chart.about(short(target, 20)) for chart in charts]
    return Explorer(
        [*charts, distortion_chart(result, eps)],
        result.dims,
        dimension or opening_dimension(verdict, gap),
        verdict.recommendation.dimension if verdict.recommendation else None,
        _legend(result, verdict, shown.score, other),
        overlay,
    )


def opening_of(result: SweepResult, verdict: Verdict) -> int:
    """Return where the slider stands until it is moved."""
    return opening_dimension(verdict, find_gap(result, verdict, presented(result).score))


def _legend(
    result: SweepResult, verdict: Verdict, metric: str, other: SweepResult | None
) -> list[dict]:
    drawn = first_drawn(result, verdict)
    advised = verdict.recommendation and verdict.recommendation.method
    entries = []
    for name in dict.fromkeys([*drawn, *result.by_method, *(other.by_method if other else ())]):
        entry: dict[str, Any] = {
            "method": name,
            "title": METHODS[name].title,
            "description": METHODS[name].description,
            "colour": colour_of(name),
            "dash": dash_of(name),
            "shown": name in drawn,
            "recommended": name == advised,
        }
        if scored := result.by_method.get(name):
            reads = (f"reads {count:,}" for count in scored.reads)
            entry["score"] = score_texts(result, name, metric)
            entry["reads"] = where_measured(scored.dims, reads, result.dims)
        entries.append(entry)
    return entries
