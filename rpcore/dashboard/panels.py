"""Draws the tabs under the four charts. Only the open one is computed, for all dimensions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import streamlit as st

from rpcore.dashboard.widgets import (
    download_table,
    kept,
    once_for,
    show_notes,
    show_table,
    show_view,
)
from rpcore.dashboard.wording import literal
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.tables import held_out_table, run_notes
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.report import details, evidence, readouts
from rpcore.report.cards import Chart, TableCard, as_json, by_dimension
from rpcore.report.curves import recommended_dimension
from rpcore.report.details import mapped_methods
from rpcore.report.kinds import presented
from rpcore.report.readouts import describe_run


@dataclass(eq=False)
class Scene:
    """A run, and how it is looked at."""

    run: RunResult
    key: str
    """Of its slider."""
    eps: float
    other: SweepResult | None
    opening: int
    chosen: int | None = None
    """Set after a download's button is drawn, so downloads read it on the click."""

    @property
    def dimension(self) -> int:
        return self.chosen or self.opening


@st.fragment
def show_panels(scene: Scene) -> None:
    result, verdict = scene.run.result, scene.run.verdict
    panels = {
        "Methods": _methods,
        "What was tried": verdict.tried and _tried,
        "Budget and chance": _evidence,
        "Scores and errors": _errors,
        "Features": (result.ranking or verdict.selections) and _features,
        "Training and members": result.task and _members,
        "Distances": result.dims and _distances,
        "2-D maps": mapped_methods(result) and _maps,
    }
    offered = {title: show for title, show in panels.items() if callable(show)}
    tabs = st.tabs(list(offered), key="panel", on_change="rerun")
    for tab, show in zip(tabs, offered.values(), strict=True):
        if tab.open:
            with tab:
                show(scene)


def _methods(scene: Scene) -> None:
    """Draw the first screen's tab, without `st.dataframe`, whose script would hold it up."""
    result, verdict = scene.run.result, scene.run.verdict
    methods, pairs = readouts.method_table(result, verdict), readouts.pair_table(verdict)
    title, reading = "Each method at its smallest good dimension", readouts.METHOD_TABLE_READING
    _show(scene, "methods", lambda: [readouts.still(methods, title, reading)], 1)
    download_table("CSV", "methods", lambda: methods, type="tertiary", size="small")
    ran = f"Run in {result.seconds:.1f} s: {describe_run(result)}."
    show_notes([ran, *run_notes(scene.run), *result.about.notes])
    if len(pairs) and (box := st.expander("Which differences are clear", on_change="rerun")).open:
        with box:
            show_table(pairs, "pairs", readouts.PAIR_TABLE_READING)
    if (box := st.expander("What the methods are", on_change="rerun")).open:
        with box:
            show_notes(readouts.method_descriptions(result))


def _tried(scene: Scene) -> None:
    show_table(
        readouts.tried_table(scene.run.result, scene.run.verdict),
        "tried",
        readouts.TRIED_TABLE_READING,
        most=20,
    )


def _evidence(scene: Scene) -> None:
    _show(
        scene,
        "evidence",
        lambda: evidence.verdict_charts(scene.run.result, scene.run.verdict),
        2,
        400,
    )


def _features(scene: Scene) -> None:
    _show(
        scene,
        "features",
        lambda: evidence.column_charts(scene.run.result, scene.run.verdict),
        2,
        400,
    )


def _errors(scene: Scene) -> None:
    result, verdict = scene.run.result, scene.run.verdict
    shown = presented(result)

    def tables() -> list[TableCard | None]:
        scores = readouts.sliding(readouts.dimension_table(result), "Pooled scores")
        if not (reading := shown.residual_reading):
            return [scores]
        return [scores, readouts.sliding(readouts.residual_table(result), "Residuals", reading)]

    _show(scene, "scores", tables, 2)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        titles = {name: METHODS[name].title for name in result.by_method}
        menu = {"options": list(titles), "format_func": titles.get, "width": 260}
        method = kept(st.selectbox, "Method", "method in detail", verdict.focus.method, **menu)
        download_table(
            "Held-out predictions",
            "held-out",
            lambda: held_out_table(result, method, _drawn(scene, method)),
        )
        download_table("Pooled scores", "pooled", lambda: readouts.dimension_table(result))
        if shown.residual_reading:
            download_table("Residuals", "residuals", lambda: readouts.residual_table(result))
    needed = {scene.opening, recommended_dimension(verdict)}
    _show(scene, "mistakes", lambda: shown.method_charts(method, needed), 2, 400, method)


def _drawn(scene: Scene, method: str) -> int:
    """Return the slider's dimension or, if the method lacks it, the one that its charts show."""
    dims = scene.run.result.by_method[method].dims.tolist()
    return by_dimension(dims, dims).at(scene.dimension)


def _members(scene: Scene) -> None:
    makers = details.training_chart, details.members_chart, details.growth_chart
    _show(scene, "members", lambda: [make(scene.run.result) for make in makers], 3)


def _distances(scene: Scene) -> None:
    result, eps = scene.run.result, scene.eps
    st.markdown(literal(" ".join(readouts.bound_sentences(result, eps))))
    reading = (
        "Ratios of squared distances between held-out rows, each pair as one member sees it. RPE "
        "keeps them on average; PCA only shrinks them, and RTDR mostly does."
    )
    table = readouts.distance_table(result, eps)
    _show(scene, "distances", lambda: [readouts.sliding(table, "Distances", reading)], 1, 0, eps)
    download_table("CSV", "distances", lambda: table, type="tertiary", size="small")


def _maps(scene: Scene) -> None:
    result = scene.run.result
    _show(scene, "maps", lambda: list(map(presented(result).map_chart, mapped_methods(result))), 3)


def _show(
    scene: Scene,
    name: str,
    make: Callable[[], Sequence[Chart | TableCard | None]],
    in_a_row: int,
    height: int = 360,
    variant: object = None,
) -> None:
    """Draw cards that follow the slider. They are made again for another `variant`."""

    def content() -> str:
        return as_json({"cards": list(filter(None, make())), "dimension": scene.opening})

    show_view(once_for(scene.run.result, name, variant, content), name, in_a_row, height, scene.key)
