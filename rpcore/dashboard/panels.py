"""Draws the tabs under the four charts, one for each of the user's questions.

Only the open tab is computed, and within it only the open folds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.widgets import (
    Exclusion,
    download_table,
    kept,
    once_for,
    refusals,
    show_notes,
    show_table,
    show_view,
)
from rpcore.dashboard.wording import literal
from rpcore.data.dataset import Dataset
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
from rpcore.report.samples import influence_charts


@dataclass(eq=False)
class Scene:
    """A run, and how it is looked at."""

    run: RunResult
    key: str
    """Of its slider."""
    eps: float
    other: SweepResult | None
    target: str | None
    """The one that the charts show, of several; None for all."""
    opening: int
    exclusion: Exclusion | None = None
    """What selected points offer, if the run can be repeated without them."""
    is_loaded: bool = False
    """Whether the table in use is the run's."""
    chosen: int | None = None
    """Set after a download's button is drawn, so downloads read it on the click."""

    @property
    def dimension(self) -> int:
        return self.chosen or self.opening

    @property
    def dataset(self) -> Dataset | None:
        """Look the table up, since Streamlit keeps whatever a fragment or a download holds."""
        data = session.workspace().data
        return data.dataset if data and self.is_loaded else None


def show_panels(scene: Scene) -> None:
    panels = {
        "Which method": _methods,
        "Which samples": _samples,
        "Which features": _features,
        "Can I trust it": _trust,
    }
    tabs = st.tabs(list(panels), key="panel", on_change="rerun")
    for tab, show in zip(tabs, panels.values(), strict=True):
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
    notes = [f"Run in {result.seconds:.1f} s: {describe_run(result)}."]
    if dims := readouts.dimensions_scored(result):
        notes.append(f"Dimensions scored: {dims}.")
    show_notes([*notes, *run_notes(scene.run), *result.about.notes])

    if verdict.tried:
        tried, reading = readouts.tried_table(result, verdict), readouts.TRIED_TABLE_READING
        _fold("What the search tried", lambda: show_table(tried, "tried", reading, most=20))
    _fold("Score against numbers read, and all other scores", lambda: _scores(scene))
    if result.task and any(scored.members > 1 for scored in result.by_method.values()):
        _fold("What the members of an ensemble add", lambda: _members(scene))
    if len(pairs):
        reading = readouts.PAIR_TABLE_READING
        _fold("Which differences are clear", lambda: show_table(pairs, "pairs", reading))
    _fold("What the methods are", lambda: show_notes(readouts.method_descriptions(result)))


def _scores(scene: Scene) -> None:
    result, table = scene.run.result, readouts.dimension_table(scene.run.result)
    _show(scene, "budget", lambda: [evidence.budget_chart(result, scene.run.verdict)], 1, 400)
    _show(scene, "scores", lambda: [readouts.sliding(table, "Pooled scores")], 1)
    download_table("CSV", "pooled", lambda: table, type="tertiary", size="small")


def _members(scene: Scene) -> None:
    makers = details.members_chart, details.growth_chart
    _show(scene, "members", lambda: [make(scene.run.result) for make in makers], 2)


def _samples(scene: Scene) -> None:
    result, verdict, dataset = scene.run.result, scene.run.verdict, scene.dataset
    shown, mapped = presented(result, scene.target), mapped_methods(result)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        titles = {name: METHODS[name].title for name in result.by_method}
        menu = {"options": list(titles), "format_func": titles.get, "width": 260}
        focus = verdict.focus.method
        method = kept(st.selectbox, "Method", f"method in detail, at first {focus}", focus, **menu)
        download_table(
            "Held-out predictions",
            "held-out",
            lambda: held_out_table(result, method, _drawn(scene, method)),
        )

    def charts() -> list[Chart]:
        return [
            *shown.method_charts(method, {scene.opening, recommended_dimension(verdict)}),
            *(influence_charts(scene.run, dataset) if dataset else ()),
            *shown.nearest_map(method),
        ]

    _show(
        scene,
        "samples of a run",
        charts,
        3 if result.about.classes else 2,
        360,
        (method, bool(dataset), scene.target),
    )
    if not dataset:
        st.caption("With the run's table loaded, an influence plot shows its outliers here.")
    if len(mapped) > 1:
        _fold(
            "The 2-D maps of all methods",
            lambda: _show(
                scene, "maps", lambda: list(map(shown.map_chart, mapped)), 3, variant=scene.target
            ),
        )


def _drawn(scene: Scene, method: str) -> int:
    """Return the slider's dimension or, if the method lacks it, the one that its charts show."""
    dims = scene.run.result.by_method[method].dims.tolist()
    return by_dimension(dims, dims).at(scene.dimension)


def _features(scene: Scene) -> None:
    run, dataset = scene.run, scene.dataset

    def charts() -> list[Chart]:
        loadings = evidence.loadings_charts(run, dataset) if dataset else []
        return [*loadings, *evidence.column_charts(run.result, run.verdict)]

    with refusals():
        _show(scene, "features", charts, 2, 420, bool(dataset))
    if not dataset:
        st.caption("With the run's table loaded, the recommendation's loadings are drawn here.")


def _trust(scene: Scene) -> None:
    result, verdict = scene.run.result, scene.run.verdict
    shown = presented(result)
    st.markdown(literal(f"Every score is for rows that were held out, by {result.validation}."))
    if result.task:
        _show(
            scene,
            "trust",
            lambda: [evidence.permutation_chart(verdict), details.training_chart(result)],
            2,
        )
    if reading := shown.residual_reading:
        _fold("The shape of the errors", lambda: _residuals(scene, reading))
    if result.dims:
        _fold("How well distances are kept", lambda: _distances(scene), not result.task)
    _fold("How the verdict is reached", lambda: show_notes([shown.judging]))


def _residuals(scene: Scene, reading: str) -> None:
    table = readouts.residual_table(scene.run.result)
    _show(scene, "residuals", lambda: [readouts.sliding(table, "Residuals", reading)], 1)
    download_table("CSV", "residuals", lambda: table, type="tertiary", size="small")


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


def _fold(title: str, show: Callable[[], None], is_open: bool = False) -> None:
    if (box := st.expander(title, is_open, key=title, on_change="rerun")).open:
        with box:
            show()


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

    with st.spinner("Drawing"):
        json = once_for(scene.run.result, name, variant, content)
    show_view(json, name, in_a_row, height, scene.key, scene.exclusion)
