"""The tabs of details under the four charts. Only the open one is computed."""

from collections.abc import Callable

import streamlit as st

from rpcore.dashboard.charts import show_chart, show_charts
from rpcore.dashboard.literal import literal
from rpcore.dashboard.navigation import link
from rpcore.dashboard.runs import Run
from rpcore.dashboard.widgets import download_table, kept, show_notes, show_table, show_warnings
from rpcore.evaluation.methods import METHODS
from rpcore.verdict.diagnostics import at_dimension
from rpcore.verdict.tables import prediction_table, run_notes
from rpcore.views import details, readouts
from rpcore.views.curves import growth_chart
from rpcore.views.report import describe_run

PANELS = "panels"
_METHODS, _MAPS = "Methods", "2-D maps"


def panel_follows_dimension() -> bool:
    return st.session_state.get("panel") not in (_METHODS, _MAPS)


@st.fragment(key=PANELS)
def show_panels(run: Run, dimension: Callable[[], int], eps: float) -> None:
    show_warnings(run.result.about.warnings)
    panels = {
        _METHODS: lambda: _methods(run),
        "Scores and errors": lambda: _errors(run, dimension()),
        "Training and members": lambda: _members(run, dimension()),
        "Distances": lambda: _distances(run, dimension(), eps),
        _MAPS: lambda: _maps(run),
    }
    tabs = st.tabs(list(panels), key="panel", on_change="rerun")
    for tab, show in zip(tabs, panels.values(), strict=True):
        if tab.open:
            with tab:
                show()


def _methods(run: Run) -> None:
    result = run.result
    show_table(readouts.method_table(result, run.verdict), "methods", readouts.METHOD_TABLE_READING)
    ran = f"Run in {result.seconds:.1f} s: {describe_run(result)}."
    show_notes([ran, *run_notes(result), *result.about.notes])
    if run.verdict.pairs:
        with st.expander("Which differences are clear"):
            reading = "Paired t-tests, corrected for shared training rows and for their number."
            show_table(readouts.pair_table(run.verdict), "pairs", reading)
    with st.expander("What the methods are"):
        show_notes(readouts.method_descriptions(result))


def _errors(run: Run, dimension: int) -> None:
    result, (left, right) = run.result, st.columns([3, 2], gap="medium")
    with left:
        st.markdown(f"**Held-out scores{_at(dimension)}**")
        show_table(readouts.dimension_table(result, dimension), "scores-at-dimension")
        st.markdown("**Residuals**")
        reading = readouts.residual_reading(result)
        show_table(readouts.residual_table(result, dimension), "residuals", reading)
    with right:
        names = [name for name, *_ in at_dimension(result, dimension)]
        shown = {"options": names, "format_func": lambda name: METHODS[name].title}
        method = kept(st.selectbox, "Method", "method in detail", names[0], **shown)
        show_chart(details.mistakes_chart(result, method, dimension), "mistakes", 420)
        download_table(
            "Held-out predictions", "held-out", lambda: prediction_table(result, method, dimension)
        )


def _members(run: Run, dimension: int) -> None:
    makers = details.training_chart, details.members_chart, growth_chart
    show_charts([chart for make in makers if (chart := make(run.result, dimension))], 3, 340)


def _distances(run: Run, dimension: int, eps: float) -> None:
    st.markdown(literal(" ".join(readouts.bound_sentences(run.result, eps))))
    show_table(
        readouts.distance_table(run.result, dimension, eps),
        "distances",
        f"Ratios of squared distances between held-out rows{_at(dimension)}, each pair as one "
        "member sees it. RPE keeps them on average; PCA only shrinks them, and RTDR mostly does.",
    )


def _maps(run: Run) -> None:
    names = details.mapped_methods(run.result)
    if not names:
        st.caption("No method in this run reduces to two or more dimensions.")
    show_charts([details.scatter_chart(run.result, name) for name in names], 3, 400)
    label = "To download reduced coordinates, fit a model on the Predict page"
    link("predict", label, icon=":material/arrow_forward:")


def _at(dimension: int) -> str:
    return f" at dimension {dimension}" if dimension else ""
