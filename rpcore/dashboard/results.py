"""A run on the Compare page: the verdict, the slider, the four charts, and the Download menu."""

from collections.abc import Callable, Mapping

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rpcore.dashboard import session
from rpcore.dashboard.charts import CHART_FORMAT, show_chart
from rpcore.dashboard.literal import literal
from rpcore.dashboard.panels import PANELS, panel_follows_dimension, show_panels
from rpcore.dashboard.runs import Run
from rpcore.dashboard.widgets import download, download_table, kept
from rpcore.evaluation.result import Result
from rpcore.storage.files import RUN_HOLDS, run_bytes
from rpcore.verdict.diagnostics import EPS
from rpcore.verdict.tables import score_table, summary
from rpcore.views.checks import four_charts
from rpcore.views.export import json_bytes
from rpcore.views.readouts import opening_dimension
from rpcore.views.report import report_bytes
from rpcore.wording import counted

_FOUR, _SLIDER = "four charts", "dimension of {}"
_TOLERANCES = (0.1, EPS, 0.5)
_TWO_BY_TWO = (
    "<style>@media (640px < width < 1200px) {.st-key-four .stColumn {min-width: 45%}}</style>"
)
"""Streamlit keeps columns in one row down to a phone's width, where four charts are slivers."""


@st.fragment
def show_run(run: Run, key: str, overlays: Mapping[str, Run]) -> None:
    """A fragment, so that its widgets leave the rest of the page alone."""
    result = run.result
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(literal(run.verdict.headline), anchor=False)
            if warnings := len(result.about.warnings):
                text = f"{counted(warnings, 'warning')} about the data, below"
                st.badge(text, icon=":material/warning:", color="orange")
        st.markdown(literal(" ".join(run.verdict.sentences)))
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        slot, dimension = st.container(), _dimension_of(run, key)
        eps = kept(
            st.selectbox,
            "Tolerance ε",
            "eps",
            EPS,
            options=_TOLERANCES,
            format_func="±{:.0%}".format,
            width=110,
        )
        other = _ask_overlay(key, overlays)
        _downloads(run, dimension, eps, other)
    st.html(_TWO_BY_TWO)
    _show_four(run, key, slot, eps, other)
    show_panels(run, dimension, eps)


@st.fragment(key=_FOUR)
def _show_four(run: Run, key: str, slot: DeltaGenerator, eps: float, other: Result | None) -> None:
    """The slider, in `slot`, reruns only these charts, and the panel if it depends on it."""
    with slot:
        dimension = _ask_dimension(run, key)
    charts = four_charts(run.result, dimension, eps, other)
    for position, column in enumerate(st.container(key="four").columns(4)):
        with column:
            show_chart(charts[position], f"main {position}", 385)


def _ask_dimension(run: Run, key: str) -> int:
    dims, opening = run.result.dims, opening_dimension(run.result, run.verdict)
    if len(dims) < 2:
        st.caption(f"Dimension {opening}" if opening else "None of these methods has a dimension.")
        return opening
    return kept(
        st.select_slider,
        "Dimension",
        _SLIDER.format(key),
        opening,
        options=dims[::-1],
        help="It opens at the recommended one. Moving it refits nothing.",
        on_change=lambda: panel_follows_dimension() and st.rerun([_FOUR, PANELS]),
    )


def _dimension_of(run: Run, key: str) -> Callable[[], int]:
    """For what is not drawn again when the slider moves, and so must look up its value."""
    choices, opening = session.workspace().choices, opening_dimension(run.result, run.verdict)
    return lambda: choices.get(_SLIDER.format(key), opening)


def _ask_overlay(key: str, overlays: Mapping[str, Run]) -> Result | None:
    if not overlays:
        return None
    shown = {"options": list(overlays), "placeholder": "None", "width": 260}
    chosen = kept(st.selectbox, "Lay another run over it", f"overlay of {key}", None, **shown)
    return overlays[chosen].result if chosen else None


def _downloads(run: Run, dimension: Callable[[], int], eps: float, other: Result | None) -> None:
    result, verdict = run.result, run.verdict
    with st.popover("Download", icon=":material/download:"), st.container(width=380):
        download(
            "Report, at this dimension",
            "report.html",
            lambda: report_bytes(result, verdict, dimension(), eps, other),
            mime="text/html",
            type="primary",
        )
        download("Saved run", "run.rpcore", lambda: run_bytes(result))
        st.caption(RUN_HOLDS)
        with st.container(horizontal=True):
            download_table("Scores", "scores", lambda: score_table(result))
            download("Summary", "summary.json", lambda: json_bytes(summary(result, verdict)))
        label = "The camera on each chart saves it as"
        kept(st.radio, label, CHART_FORMAT, "PNG", options=("PNG", "SVG"), horizontal=True)
