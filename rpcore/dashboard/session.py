"""Ties a browser to its workspace, and holds what the whole server shares."""

from typing import Any

import streamlit as st

from rpcore.dashboard.jobs import Job, JobQueue
from rpcore.dashboard.shelf import Shelf
from rpcore.dashboard.workspace import Workspace, Workspaces
from rpcore.engine.execution.local import total_bytes

ADDRESS_KEY = "w"
"""The workspace's id stands in the address, so that a reload or a new tab finds it again."""
_MOST_WORKSPACES = 64
_SHARE_OF_MEMORY = 0.25


@st.cache_resource(show_spinner=False, on_release=JobQueue.close)
def queue() -> JobQueue:
    return JobQueue()


@st.cache_resource(show_spinner=False)
def workspaces() -> Workspaces:
    return Workspaces(_MOST_WORKSPACES, _SHARE_OF_MEMORY * total_bytes())


def enter() -> tuple[Workspace, bool]:
    """The browser's workspace, and whether it is a new one."""
    known = st.session_state.get("workspace") or st.query_params.get(ADDRESS_KEY, "")
    found = workspaces().find(known)
    if known and not found:
        st.session_state.clear()
        st.toast("The server no longer holds your earlier work, so this is a fresh start.")
    own = found or workspaces().add(Workspace())
    st.session_state["workspace"] = own.id
    if st.query_params.get(ADDRESS_KEY) != own.id:
        st.query_params[ADDRESS_KEY] = own.id
    return own, found is None


def workspace() -> Workspace:
    found = workspaces().find(st.session_state["workspace"])
    if found is None:
        st.rerun()  # it was dropped, and the shell starts another
    return found


def start(shelf: Shelf[Any], job: Job) -> Job:
    """Behind any earlier jobs. If one of them has the same inputs, that one is returned."""
    active = shelf.start(job)
    if active is job:
        queue().submit(job)
        workspaces().trim()
    return active
