"""One HTML file that opens offline and prints, with the dashboard's slider."""

from rpcore.evaluation.dimensions import format_dims
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.result import Result
from rpcore.verdict.diagnostics import EPS
from rpcore.verdict.tables import run_notes
from rpcore.verdict.verdict import Verdict
from rpcore.views import readouts
from rpcore.views.cards import Chart
from rpcore.views.command import as_flag
from rpcore.views.details import mapped_methods
from rpcore.views.evidence import column_charts, verdict_charts
from rpcore.views.explorer import explorer
from rpcore.views.gap import BASELINE, recommended_dimension
from rpcore.views.kinds import presented
from rpcore.views.naming import describe_run
from rpcore.views.paragraph import methods_paragraph
from rpcore.views.templates import render


def report_bytes(
    result: Result,
    verdict: Verdict,
    dimension: int | None = None,
    eps: float = EPS,
    other: Result | None = None,
) -> bytes:
    """The slider starts at `dimension`, by default the recommended one."""
    recommended, about = recommended_dimension(verdict), result.about
    four = explorer(result, verdict, dimension or recommended, eps, other)
    tables = {
        "methods": readouts.method_table(result, verdict),
        "scores": readouts.dimension_table(result),
        "tried": readouts.tried_table(result, verdict),
        "pairs": readouts.pair_table(verdict),
        "classes": readouts.class_table(result.y[: about.rows], about.classes),
        "ignored": readouts.ignored_table(about.ignored),
    }
    page = render(
        "report.html",
        as_flag,
        result=result,
        about=about,
        verdict=verdict,
        subject=presented(result).subject,
        warnings=[caution.text for caution in readouts.cautions(result, verdict)],
        explorer=four,
        close_ups=_close_ups(result, verdict, {recommended, four.dimension}),
        evidence=verdict_charts(result, verdict),
        scores=readouts.sliding(tables["scores"], "Pooled scores"),
        tables={key: table for key, table in tables.items() if len(table)},
        readings={
            "methods": readouts.METHOD_TABLE_READING,
            "tried": readouts.TRIED_TABLE_READING,
            "pairs": readouts.PAIR_TABLE_READING,
        },
        notes=run_notes(result),
        bounds=readouts.bound_sentences(result, eps),
        settings=_settings(result),
        paragraph=methods_paragraph(result, verdict),
    )
    return page.encode(errors="replace")


def _close_ups(result: Result, verdict: Verdict, needed: set[int]) -> list[Chart]:
    """Of the method to use. If that has no map, PCA's or else the first method's stands in."""
    shown, method, mapped = presented(result), verdict.focus.method, mapped_methods(result)
    maps = [name for name in (method, BASELINE, *mapped) if name in mapped][:1]
    return [
        *shown.method_charts(method, needed),
        *map(shown.map_chart, maps),
        *column_charts(result),
    ]


def _settings(result: Result) -> dict[str, object]:
    settings = result.settings
    shown: dict[str, object] = {
        "Run": describe_run(result),
        "Dimensions": format_dims(result.dims) or readouts.NONE,
        "Judged by": METRICS[result.metric].title,
        "Seed": settings.seed,
    }
    if "rtdr" in result.outcomes:
        shown["RTDR transform width"] = settings.rtdr_width or "the number of features"
    if "rtdr" in result.outcomes and result.outcomes["rtdr"].members > 1:
        shown["RTDR second level"] = settings.second_level
    if "rpe-selected" in result.outcomes:
        shown["Candidates per selected member"] = settings.candidates
    return shown | {"Versions": ", ".join(map(" ".join, result.versions.items()))}
