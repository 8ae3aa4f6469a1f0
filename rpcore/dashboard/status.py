"""Shows the progress of work, its failure, and whether it matches the controls."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.shelf import Inputs, Job, Made, Shelf, changes, differences, table_of
from rpcore.dashboard.widgets import show_error
from rpcore.dashboard.wording import literal
from rpcore.dashboard.workspace import Workspace
from rpcore.messages import Message, counted, listed

_POLL_SECONDS = 0.5
_REDRAW_SECONDS = 3
"""Between folds: on a small machine, drawing takes the cores that the run needs."""


def show_status(workspace: Workspace, follow_folds: bool) -> None:
    """Show progress, and redraw the page when a job ends or, with `follow_folds`, a fold."""
    names, drawn = _names_of_jobs(workspace), time.monotonic()
    active = [(job, job.partial) for job in names]

    def has_news(job: Job, partial: object) -> bool:
        if job.partial is partial or not follow_folds:
            return False
        is_due = time.monotonic() - drawn > _REDRAW_SECONDS
        return partial is None or (is_due and workspace.runs.is_watching(job, workspace.table))

    @st.fragment(run_every=_POLL_SECONDS)
    def follow() -> None:
        for job, partial in active:
            if job.is_over or has_news(job, partial):
                st.rerun()
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.progress(min(job.share, 1.0), literal(f"{names[job]}: {_state(job)}"))
                if not job.shared:
                    st.button("Cancel", f"cancel {id(job)}", on_click=_cancel, args=(id(job),))

    if active:
        with st.container():
            follow()
    else:
        st.empty()  # clears the bar now, not after the page has been drawn


def await_job(job: Job) -> Any:
    """Return the value of a job that no workspace follows, or show its progress until then."""

    @st.fragment(run_every=1)
    def wait() -> None:
        if job.is_over:
            st.rerun()
        st.progress(min(job.share, 1.0), "Measuring")

    if not job.is_over:
        wait()
    elif job.error:
        show_error(job.error)
    return job.value


def show_setback(shelf: Shelf[Any], controls: Inputs | None, table: str | None = None) -> None:
    """Say why the latest job about this table gave nothing, until the controls are changed."""
    job = shelf.setback
    if job is None or table_of(job.inputs) != table or not shelf.setback_for(controls):
        return
    if job.error and job.inputs != controls:
        settings = listed(differences(job.inputs, [controls or job.inputs]), str, 4)
        show_error(
            Message("{} ({}) failed. {}", job.title, settings, job.error) if settings else job.error
        )
    elif job.error:
        show_error(job.error)
    elif not (shelf.jobs or shelf.on_screen(table)):
        show_notice("Cancelled before there was anything to show.", ":material/cancel:")


def show_mismatch(
    noun: str, made: Made[Any], now: Inputs | None, restore: Callable[[], None] | None = None
) -> None:
    """Say so if the controls stand otherwise than when `made` was asked for."""
    if now is not None and (changed := changes(made.inputs, now)):
        text = f"The {noun} below does not match the controls: {listed(changed, str, 4)}."
        buttons = {"Restore its settings": restore} if restore else {}
        show_notice(text, ":material/sync_problem:", buttons, st.warning)


def show_notice(
    text: str,
    icon: str,
    buttons: Mapping[str, Callable[[], None]] | None = None,
    box: Callable[..., Any] = st.info,
) -> None:
    """Show one line on the state of the page, with what can be done about it."""
    with st.container(horizontal=True, vertical_alignment="center"):
        box(literal(text), icon=icon)
        for label, act in (buttons or {}).items():
            st.button(literal(label), on_click=act)


def _names_of_jobs(workspace: Workspace) -> dict[Job, str]:
    """Name each job by its number and by what tells it from the other work on its table."""
    names = {}
    for shelf in workspace.shelves:
        peers = [job.inputs for job in shelf.jobs.values()]
        peers += [made.inputs for made in shelf.whole()[:1] if not made.file]
        for number, job in shelf.jobs.items():
            parts = [f"Run {number}"] if shelf is workspace.runs and not job.shared else []
            parts += [job.title, listed(differences(job.inputs, peers), str, 3)]
            names[job] = " · ".join(filter(None, parts))
    return names


def _cancel(identity: int) -> None:
    for job in session.workspace().jobs:
        if id(job) == identity:
            job.cancel()
            job.wait(_POLL_SECONDS)  # most stop at once, and need not wait for the next poll


def _state(job: Job) -> str:
    if job.is_stopping:
        return "stopping"
    if ahead := session.queue().ahead_of(job):
        return f"queued behind {counted(ahead, 'other run')}"
    return f"{job.share:.0%} · {job.stage}" if job.stage else f"{job.share:.0%}"
