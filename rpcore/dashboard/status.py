"""The progress of a workspace's jobs, above whichever page is open."""

import time
from typing import Any

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.jobs import Job
from rpcore.dashboard.literal import literal
from rpcore.dashboard.widgets import show_error
from rpcore.dashboard.workspace import COMPARISON, Workspace
from rpcore.wording import counted

_POLL_SECONDS = 0.5
_REDRAW_SECONDS = 3
"""Between folds: on a small machine, drawing takes the cores that the run needs."""


def show_status(workspace: Workspace, follow_folds: bool) -> None:
    """The page is drawn again when a job ends and, with `follow_folds`, when a fold does."""
    # A job that ended since `collect` still counts, so that the page gets its result.
    active = {
        kind: (job, job.partial)
        for kind, job in workspace.jobs.items()
        if not job.is_over or (kind == COMPARISON and job.value)
    }

    drawn = time.monotonic()

    @st.fragment(run_every=_POLL_SECONDS)
    def follow() -> None:
        for kind, (job, partial) in active.items():
            is_due = partial is None or time.monotonic() - drawn > _REDRAW_SECONDS
            if job.is_over or (follow_folds and is_due and job.partial is not partial):
                st.rerun()
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.progress(min(job.share, 1.0), literal(f"{job.title}: {_state(job)}"))
                if not job.shared:
                    st.button("Cancel", f"cancel {kind}", on_click=_cancel, args=(job,))

    if active:
        with st.container():
            follow()
    else:
        st.empty()  # clears the bar now, not after the page has been drawn


def await_job(job: Job) -> Any:
    """Its value; until there is one, a placeholder. The shell follows only a workspace's jobs."""

    @st.fragment(run_every=1)
    def wait() -> None:
        if job.is_over:
            st.rerun()
        st.progress(min(job.share, 1.0), "Measuring")

    if not job.is_over:
        wait()
    show_failure(job)
    return job.value


def show_failure(job: Job | None) -> None:
    """Why a job that is over gave nothing."""
    if job and job.error:
        show_error(job.error)
    elif job and job.is_over and job.value is None:
        st.info("Cancelled before there was anything to show.", icon=":material/cancel:")


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.0f} h"


def _cancel(job: Job) -> None:
    job.cancel()
    job.wait(_POLL_SECONDS)  # most stop at once, and need not wait for the next poll


def _state(job: Job) -> str:
    if job.is_stopping:
        return "stopping"
    if ahead := session.queue().ahead_of(job):
        return f"queued behind {counted(ahead, 'other run')}"
    left = job.seconds_left()
    return f"{job.share:.0%}" + ("" if left is None else f", about {duration(left)} left")
