"""Says which run is on screen and in what state, and offers the others."""

from functools import partial

import streamlit as st

from rpcore.dashboard import loading, session
from rpcore.dashboard.runs import can_restore, names_of, restore
from rpcore.dashboard.shelf import Inputs, Made, table_of
from rpcore.dashboard.status import show_mismatch, show_notice, show_setback
from rpcore.dashboard.wording import literal
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.evaluation.verdict.words import extent
from rpcore.messages import Message

_FRAGMENT = ":material/incomplete_circle:"


def run_names(shown: Made[RunResult] | None) -> dict[int, str]:
    """Name the kept runs and the one on screen, which may still be going."""
    runs = session.workspace().runs.kept | ({shown.number: shown} if shown else {})
    return names_of(list(runs.values()))


def show_other_runs(shown: Made[RunResult] | None, names: dict[int, str]) -> None:
    runs = session.workspace().runs
    others = [number for number in reversed(runs.kept) if not shown or number != shown.number]
    if not others:
        return
    # The key changes with the run on screen, which closes the list.
    with st.popover("Other runs", icon=":material/history:", key=f"runs {shown and shown.number}"):
        for number in others:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                pick, remove = partial(runs.pick, number), partial(runs.remove, number)
                name = literal(names[number])
                st.button(name, f"run {number}", on_click=pick, type="tertiary", wrap=True)
                st.space("stretch")
                st.button("Remove", f"remove run {number}", on_click=remove, size="small")


def overlays_for(shown: Made[RunResult], names: dict[int, str]) -> dict[int, tuple[str, RunResult]]:
    """Return the name and the result of each run that can lie over this one, by its number."""
    return {
        run.number: (names[run.number], run.value)
        for run in session.workspace().runs.whole()
        if run.number != shown.number and run.value.result.task == shown.value.result.task
    }


def show_state(shown: Made[RunResult] | None, wanted: Inputs | None, names: dict[int, str]) -> None:
    """Say what keeps the result on screen from being the finished answer to the controls."""
    workspace = session.workspace()
    runs, table = workspace.runs, workspace.table
    if workspace.refusal:
        text = Message("The Data page's latest change is not in use. {}", workspace.refusal)
        show_notice(text, ":material/error:", {"Take it back": loading.go_back}, st.error)
    show_setback(runs, wanted, table)
    if shown is None:
        return
    if not shown.is_whole:
        _mark_fragment(shown)
    elif shown.is_of(table):
        _offer_fragment(shown)
    if shown.is_of(table) and not runs.job_for(wanted):
        back = partial(restore, shown.inputs) if can_restore(shown) else None
        show_mismatch("result", shown, wanted, back)
    if oldest := runs.next_to_go():
        st.caption(
            literal(
                f"{runs.most} runs are kept, so the next one replaces “{names[oldest.number]}”. "
                "Download that first, or remove another under “Other runs”."
            )
        )


def _mark_fragment(shown: Made[RunResult]) -> None:
    runs = session.workspace().runs
    state = "is still going" if shown.number in runs.jobs else "was cancelled"
    text = f"This is a fragment of a run that {state}: {_extent(shown)}."
    table = shown.inputs.get("data")
    finished = next(
        (run for run in runs.whole() if table and run.inputs.get("data") == table), None
    )
    buttons = {"Show the finished run": partial(runs.pick, finished.number)} if finished else {}
    show_notice(text, _FRAGMENT, buttons, st.warning)


def _offer_fragment(shown: Made[RunResult]) -> None:
    runs, table = session.workspace().runs, table_of(shown.inputs)
    for number, job in runs.jobs.items():
        if table_of(job.inputs) == table:
            buttons = {"Watch the new run": partial(runs.pick, number)} if job.partial else {}
            text = "The earlier result stays below until the new run has finished."
            show_notice(text, ":material/hourglass:", buttons)
            return
    latest = runs.kept[max(runs.kept)]
    if not latest.is_whole and latest.is_of(table):
        text = f"The new run was cancelled ({_extent(latest)}), so the finished one stays below."
        buttons = {
            "Show the fragment": partial(runs.pick, latest.number),
            "Discard it": partial(runs.remove, latest.number),
        }
        show_notice(text, _FRAGMENT, buttons)


def _extent(fragment: Made[RunResult]) -> str:
    result = fragment.value.result
    if result.is_whole:
        return "not all of its steps are done"
    return f"it has {extent(result)}"
