"""A run on the Compare page: the verdict, the slider with its four charts, and the downloads."""

import weakref
from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from rpcore.dashboard.charts import once_for, show_view
from rpcore.dashboard.literal import literal
from rpcore.dashboard.panels import Scene, show_panels
from rpcore.dashboard.widgets import download, download_table, kept
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.diagnostics import EPS
from rpcore.evaluation.verdict.tables import curve_table, score_table, summary
from rpcore.evaluation.verdict.verdict import Caution, RunResult
from rpcore.messages import concatenated
from rpcore.report.cards import as_json
from rpcore.report.command import as_flag
from rpcore.report.explorer import explorer, opening_of
from rpcore.report.export import json_bytes
from rpcore.report.readouts import cautions, key_figures
from rpcore.storage.files import RUN_HOLDS, run_bytes

_TOLERANCES = (0.1, EPS, 0.5)


def show_run(
    run: RunResult,
    key: str,
    overlays: Mapping[str, RunResult],
    actions: Callable[[], None],
    remedy: Callable[[Caution], None],
) -> None:
    """Runs with the same `key` share the slider's place. `actions` draws what follows from the
    verdict, and `remedy` the button beside a caution."""
    box, charts = st.container(border=True, gap="xsmall"), st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        eps, other = _ask_tolerance(), _ask_overlay(overlays)
    scene = Scene(run, key, eps, other, opening_of(run.result, run.verdict))
    with charts:
        _show_four(scene)
    with box:
        _show_verdict(scene, actions, remedy)
    show_panels(scene)


def four_json(run: RunResult, eps: float = EPS, other: SweepResult | None = None) -> str:
    variant = eps, other and weakref.ref(other)
    return once_for(
        run.result,
        "four",
        variant,
        lambda: as_json(explorer(run.result, run.verdict, None, eps, other)),
    )


def _show_verdict(
    scene: Scene, actions: Callable[[], None], remedy: Callable[[Caution], None]
) -> None:
    result, verdict = scene.run.result, scene.run.verdict
    st.subheader(literal(verdict.headline), anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        actions()
        _downloads(scene)
        for label, value in key_figures(result, verdict):
            st.markdown(f":small[{literal(label)}]  \n**{literal(value)}**", width="content")
    st.markdown(literal(concatenated(verdict.sentences, " ")))
    for caution in cautions(result, verdict):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(literal(caution.text), icon=":material/warning:")
            remedy(caution)


@st.fragment
def _show_four(scene: Scene) -> None:
    """A fragment, since the browser says where the slider is once the user has left it."""
    chosen = show_view(four_json(scene.run, scene.eps, scene.other), "four", 4, 285, scene.key)
    scene.chosen = chosen if chosen in scene.run.result.dims else None


def _ask_tolerance() -> float:
    percent = "±{:.0%}".format
    shown = {"options": _TOLERANCES, "format_func": percent, "width": 130}
    return kept(st.selectbox, "Tolerance ε", "eps", EPS, **shown)


def _ask_overlay(overlays: Mapping[str, RunResult]) -> SweepResult | None:
    if not overlays:
        return None
    shown = {"options": list(overlays), "placeholder": "None", "width": 560}
    chosen = kept(st.selectbox, "Lay another run over it", "overlay", None, **shown)
    return overlays[chosen].result if chosen in overlays else None


def _downloads(scene: Scene) -> None:
    run = scene.run
    with st.popover("Download", icon=":material/download:"), st.container(width=380):
        names = kept(st.checkbox, "Name samples in the report", "names in report", False)
        download(
            "Report, at this dimension",
            "report.html",
            partial(_report, scene, names),
            mime="text/html",
            type="primary",
        )
        download("Saved run", "run.rpcore", lambda: run_bytes(run))
        st.caption(RUN_HOLDS)
        with st.container(horizontal=True):
            download_table("Curves", "curves", lambda: curve_table(run.result))
            download_table("Scores", "scores", lambda: score_table(run.result))
            download("Summary", "summary.json", lambda: json_bytes(summary(run, as_flag)))


def _report(scene: Scene, names: bool) -> bytes:
    from rpcore.report.document import report_bytes  # Jinja, which the first screen does without

    return report_bytes(scene.run, scene.dimension, scene.eps, scene.other, names)
