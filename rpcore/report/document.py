"""Writes a run as HTML that needs no network: the report, and the view in a notebook."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rpcore.data.dataset import Dataset
from rpcore.declarations import settings_of
from rpcore.engine.learners.registry import learner_for
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.verdict.diagnostics import EPS
from rpcore.evaluation.verdict.tables import run_notes
from rpcore.evaluation.verdict.verdict import Caution, RunResult, Verdict
from rpcore.evaluation.verdict.words import extent, in_a_sentence, number
from rpcore.messages import NAMES, anonymous, as_keyword, concatenated, counted
from rpcore.report import readouts
from rpcore.report.command import as_flag
from rpcore.report.curves import recommended_dimension
from rpcore.report.evidence import column_charts, loadings_charts, verdict_charts
from rpcore.report.explorer import explorer
from rpcore.report.kinds import presented
from rpcore.report.readouts import describe_run
from rpcore.report.samples import influence_charts
from rpcore.report.sizes import in_bits, size_charts
from rpcore.report.style import plain
from rpcore.report.templates import render

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def methods_paragraph(result: SweepResult, verdict: Verdict) -> str:
    about, settings = result.about, result.settings
    sample = f", drawn at random from {about.sampled_from:,}," if about.sampled_from else ""
    sentences = [
        f"{presented(result).aim} {counted(about.features, 'feature')} of "
        f"{counted(about.rows, 'sample')}{sample} with rpcore {result.versions.get('rpcore', '')}.",
        *settings.preprocessing.describe(),
        f"The methods were: {'; '.join(_cited(result, name) for name in result.by_method)}.",
    ]
    if result.task:
        sentences += _learners(result)
    if tried := {(trial.preprocessing, trial.learner) for trial in verdict.tried}:
        sentences.append(
            f"Preprocessing and learner were chosen among {counted(len(tried), 'combination')}, "
            "all on the same splits."
        )
    sentences.append(_scoring(result))
    if dims := readouts.dimensions_scored(result):
        sentences.append(f"The dimensions scored were {dims}.")
    return " ".join([*sentences, presented(result).judging, _finding(result, verdict)])


def _cited(result: SweepResult, name: str) -> str:
    method, members = METHODS[name], result.by_method[name].members
    details = [method.full_name and method.title, method.citation]
    inside = ", ".join(filter(None, [*details, f"{members} members" if members > 1 else ""]))
    return (method.full_name or method.title) + (f" ({inside})" if inside else "")


def _learners(result: SweepResult) -> list[str]:
    settings, kind = result.settings, result.kind
    independent = [METHODS[name] for name in result.by_method if METHODS[name].has_own_learner]
    sentences = [
        f"{m.title} had its own learner, {m.recipe(settings, kind).learner.describe(kind)}."
        for m in independent
    ]
    if len(independent) < len(result.by_method):
        sentences.insert(0, f"The learner was {learner_for(settings.learner).describe(kind)}.")
    return sentences


def _scoring(result: SweepResult) -> str:
    scored = f"All methods were scored by {in_a_sentence(result.metric)}"
    seen = f"(seed {result.settings.seed}); every fitted step saw training rows only."
    if result.is_whole:
        return f"{scored} on the same splits, using {result.validation} {seen}"
    return (
        f"The run was stopped after {extent(result)}. {scored} on the "
        f"{counted(len(result.held_rows), 'held-out prediction')} made until then {seen}"
    )


def _finding(result: SweepResult, verdict: Verdict) -> str:
    focus = verdict.focus
    low, high = map(number, focus.interval)
    where = f" at dimension {focus.dimension}" if focus.dimension else ""
    where += in_bits(focus.bits)
    role = "the recommendation" if verdict.recommendation else "the best candidate"
    return (
        f"{METHODS[focus.method].title}{where}, {role}, "
        f"had a pooled {in_a_sentence(result.metric)} of {number(focus.pooled)}; allowing for the "
        f"choice, {number(focus.score)} is expected on new rows (95% interval {low} to {high})."
    )


def report_bytes(
    run: RunResult,
    dimension: int | None = None,
    eps: float = EPS,
    other: SweepResult | None = None,
    names: bool = False,
    dataset: Dataset | None = None,
    target: str | None = None,
) -> bytes:
    """Render the report. Its slider starts at `dimension`, by default the recommended one.

    It is made to be passed on, so it holds no folder, and no sample's name unless `names`.
    Given the run's `dataset`, it also has the influence plot and the loadings. Of several
    targets, its four charts show the mean or else this `target`.
    """
    run = _to_pass_on(run, [NAMES] if names else [])
    result, verdict = run.result, run.verdict
    recommended, about = recommended_dimension(verdict), result.about
    four = explorer(result, verdict, dimension or recommended, eps, other, target)
    shown, method = presented(result), verdict.focus.method
    close_ups = shown.method_charts(method, {recommended, four.dimension})
    influence = influence_charts(run, dataset, names) if dataset else []
    loadings = loadings_charts(run, dataset) if dataset else []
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
        run=run,
        result=result,
        sentences=concatenated(verdict.sentences, " "),
        about=about,
        verdict=verdict,
        subject=shown.subject,
        warnings=[caution.text for caution in readouts.cautions(result, verdict)],
        sizes=size_charts(result, verdict),
        explorer=four,
        close_ups=[*close_ups, *shown.nearest_map(method), *influence],
        columns=[*loadings, *column_charts(result, verdict)],
        evidence=verdict_charts(result, verdict),
        scores=readouts.sliding(tables["scores"], "Pooled scores"),
        tables={key: table for key, table in tables.items() if len(table)},
        readings={
            "methods": readouts.METHOD_TABLE_READING,
            "tried": readouts.TRIED_TABLE_READING,
            "pairs": readouts.PAIR_TABLE_READING,
        },
        notes=run_notes(run),
        bounds=readouts.bound_sentences(result, eps),
        settings=_settings(result),
        paragraph=methods_paragraph(result, verdict),
    )
    return page.encode(errors="replace")


def _to_pass_on(run: RunResult, keep: Collection[str]) -> RunResult:
    def each(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(anonymous(text, keep) for text in texts)

    about = run.result.about
    ignored = dict(zip(about.ignored, each(about.ignored.values()), strict=True))
    about = replace(about, notes=each(about.notes), warnings=each(about.warnings), ignored=ignored)
    cautions = (Caution(anonymous(caution.text, keep)) for caution in run.verdict.cautions)
    verdict = replace(run.verdict, sentences=each(run.verdict.sentences), cautions=tuple(cautions))
    command, fit_command = each([run.command, run.fit_command])
    samples = run.result.samples
    if samples and NAMES not in keep:
        samples = replace(samples, names=None)
    result = replace(run.result, about=about, samples=samples)
    return RunResult(result, verdict, run.regrouped, command, fit_command)


def _settings(result: SweepResult) -> dict[str, object]:
    settings = result.settings
    shown: dict[str, object] = {
        "Run": describe_run(result),
        "Dimensions": readouts.dimensions_scored(result) or readouts.NONE,
        "Judged by": METRICS[result.metric].title,
        "Seed": settings.seed,
    }
    for name in (name for method in result.by_method for name in METHODS[method].settings):
        declared, value = settings_of(Settings)[name], getattr(settings, name)
        shown[declared.label] = "Not set" if value is None else value
    return shown | {"Versions": ", ".join(map(" ".join, result.versions.items()))}


def result_html(result: SweepResult, verdict: Verdict) -> str:
    """Render the verdict, which shows even without scripts, and a frame with the charts.

    In a frame of their own, results meet neither each other nor the notebook's module loader.
    """
    frame = render("frame.html", as_keyword, explorer=explorer(result, verdict))
    return render("notebook.html", as_keyword, result=result, verdict=verdict, frame=frame)


def result_figure(result: SweepResult, verdict: Verdict, dimension: int | None = None) -> "Figure":
    """Draw the four charts under one legend, in which hidden methods can be clicked."""
    from plotly.subplots import make_subplots

    view = explorer(result, verdict, dimension)
    drawn = [entry["method"] for entry in view.legend if entry["shown"]]
    at = f" at dimension {view.dimension}" if view.dimension else ""
    titles = [f"{chart.title}{at if place >= 2 else ''}" for place, chart in enumerate(view.cards)]
    figure = make_subplots(2, 2, subplot_titles=titles, vertical_spacing=0.16)
    for place, chart in enumerate(view.cards):
        cell = {"row": 1 + place // 2, "col": 1 + place % 2}
        traces = chart.at(view.dimension).figure["data"]
        for trace, source in zip(traces, chart.figure["data"], strict=True):
            figure.add_trace(trace | _in_legend(source, drawn, place == 0), **cell)
        layout = chart.figure["layout"]
        figure.update_xaxes(layout["xaxis"], **cell).update_yaxes(layout["yaxis"], **cell)
        suffix = str(place + 1) if place else ""
        for shape in layout.get("shapes", ()):
            figure.add_shape(_on_axes(shape, suffix), opacity=1)
        for label in layout.get("annotations", ()):
            figure.add_annotation(_on_axes(label, suffix))
    title = {"text": plain(verdict.headline), "font": {"size": 14}}
    return figure.update_layout(title=title, template="simple_white", height=720)


def _in_legend(trace: dict[str, Any], drawn: list[str], is_first: bool) -> dict[str, Any]:
    if "of" not in trace:
        return {"showlegend": False}
    method = trace["of"][0]
    return {
        "legendgroup": method,
        "showlegend": is_first and trace.get("showlegend", True),
        "visible": method in drawn or "legendonly",
    }


def _on_axes(mark: dict[str, Any], suffix: str) -> dict[str, Any]:
    """Move a mark that filled its chart's paper to that chart's part of the figure."""
    return mark | {
        f"{side}ref": side + suffix + (" domain" if mark.get(f"{side}ref") == "paper" else "")
        for side in "xy"
    }
