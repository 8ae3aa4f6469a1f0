"""Ties a browser to its workspace and its page, and holds what the whole server shares."""

from typing import Any

import streamlit as st

from rpcore.dashboard import ROOT
from rpcore.dashboard.shelf import Job, JobQueue, Shelf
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
    """Return the browser's workspace, and whether it is a new one."""
    known = st.session_state.get("workspace") or st.query_params.get(ADDRESS_KEY, "")
    found = workspaces().find(known)
    if known and not found:
        st.session_state.clear()
        st.toast("The server no longer holds your earlier work, so this is a fresh start.")
    entered = found or workspaces().add(Workspace())
    st.session_state["workspace"] = entered.id
    if st.query_params.get(ADDRESS_KEY) != entered.id:
        st.query_params[ADDRESS_KEY] = entered.id
    return entered, found is None


def workspace() -> Workspace:
    found = workspaces().find(st.session_state["workspace"])
    if found is None:
        st.rerun()  # it was dropped, and the shell starts another
    return found


def start(shelf: Shelf[Any], job: Job) -> Job:
    """Queue a job. If an earlier one has the same inputs, that one is returned instead."""
    active = shelf.start(job)
    if active is job:
        queue().submit(job)
        workspaces().trim()
    return active


PAGES = {
    "compare": ("Compare", ":material/stacked_line_chart:"),
    "data": ("Data", ":material/table:"),
    "predict": ("Predict", ":material/output:"),
    "papers": ("Papers", ":material/menu_book:"),
    "how_it_works": ("How it works", ":material/lightbulb:"),
}
_STYLE = """<style>
@media (width > 640px) {
  .stAppHeader {left: auto; width: 12rem; background: none}
  .stMainBlockContainer {padding-top: 0.9rem}
}
[role=tab][aria-selected=true], [role=radio][aria-checked=true],
[data-testid=stSliderThumbValue] {color: inherit !important}
</style>"""
"""What the theme cannot say. The menu takes the empty part of the header, to leave the charts more
room. And text keeps its colour when selected: on a dark page, no accent is legible both as text and
under white text."""


def current_page() -> st.Page:
    """Compare is at the root and at its name: a link to the root has an empty path, which in a new
    tab would mean the page that it stands on."""
    root = _page("compare", url_path="root", default=True)
    return st.navigation([root, *map(_page, PAGES)], position="hidden")


def link(name: str, label: str | None = None, icon: str | None = None) -> None:
    st.page_link(_page(name), label=label, icon=icon, query_params=_address())


def go_to(name: str) -> None:
    st.switch_page(_page(name), query_params=_address())


def show_menu(current: st.Page) -> None:
    """Streamlit's own menu leaves the workspace out of its links, so a new tab would lose it."""
    st.html(_STYLE)
    with st.container(horizontal=True, gap="xsmall"):
        for page in map(_page, PAGES):
            st.page_link(current if page.title == current.title else page, query_params=_address())


def _page(name: str, **more: Any) -> st.Page:
    title, icon = PAGES[name]
    return st.Page(ROOT / "pages" / f"{name}.py", title=title, icon=icon, **more)


def _address() -> dict[str, str]:
    return {ADDRESS_KEY: workspace().id}
