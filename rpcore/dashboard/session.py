"""Ties a browser to its workspace and its page, and holds what the whole server shares."""

import hashlib
import secrets
import weakref
from typing import Any

import streamlit as st

from rpcore.dashboard import COOKIE, ROOT
from rpcore.dashboard.keeping import Folder
from rpcore.dashboard.shelf import Job, JobQueue, Shelf
from rpcore.dashboard.workspace import Workspace, Workspaces
from rpcore.engine.execution.local import total_bytes

_MOST_WORKSPACES = 64
_SHARE_OF_MEMORY = 0.25


@st.cache_resource(show_spinner=False, on_release=JobQueue.close)
def queue() -> JobQueue:
    return JobQueue()


@st.cache_resource(show_spinner=False)
def workspaces() -> Workspaces:
    return Workspaces(_MOST_WORKSPACES, _SHARE_OF_MEMORY * total_bytes())


def enter() -> tuple[Workspace, bool]:
    """Return the browser's workspace, and whether it has just been opened."""
    cookie = st.session_state.get("cookie") or st.context.cookies.get(COOKIE)
    if isinstance(cookie, str):
        name = hashlib.sha256(cookie.encode()).hexdigest()[:32]
    else:
        cookie, name = None, st.session_state.get("workspace") or secrets.token_hex(16)
    entered, fresh = workspaces().find(name), None
    if entered is None:
        fresh = Workspace(name, Folder(name) if cookie else None)
        entered = workspaces().add(fresh)
    known = st.session_state.get("entered")
    if known and known() is not entered:  # it was forgotten or dropped, and the controls go too
        st.session_state.clear()
        st.toast("The server no longer holds any upload of yours.")
    st.session_state.update(cookie=cookie, workspace=name, entered=weakref.ref(entered))
    return entered, entered is fresh


def workspace() -> Workspace:
    found = workspaces().find(st.session_state["workspace"])
    if found is None or found is not st.session_state["entered"]():
        st.rerun()  # it was dropped, and the shell opens another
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
    """Return the page of the address.

    Compare is at the root and at its name: a link to the root has an empty path, which in a new
    tab would mean the page that it stands on.
    """
    root = _page("compare", url_path="root", default=True)
    return st.navigation([root, *map(_page, PAGES)], position="hidden")


def link(name: str, label: str | None = None, icon: str | None = None) -> None:
    st.page_link(_page(name), label=label, icon=icon)


def go_to(name: str) -> None:
    st.switch_page(_page(name))


def show_menu(current: st.Page) -> None:
    """Draw the links to the pages, and the way to forget the work."""
    st.html(_STYLE)
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        for page in map(_page, PAGES):
            st.page_link(current if page.title == current.title else page)
        _offer_forgetting()
    if (folder := workspace().folder) and folder.trouble:
        st.warning(folder.trouble, icon=":material/warning:")


def _offer_forgetting() -> None:
    current = workspace()
    label, icon = "Forget my work", ":material/delete:"
    # The key changes with the workspace, which closes the question once it is answered.
    key = f"forgetting {id(current)}"
    with st.popover(label, icon=icon, type="tertiary", key=key), st.container(width=340):
        if current.folder:
            st.markdown(
                "This server keeps your finished runs and models on its disk, and your uploads "
                "in its memory. Only this browser can open them."
            )
        else:
            st.markdown("This browser sent no cookie, so your work ends with this tab.")
        st.button("Delete all of it", type="primary", on_click=_forget)


def _forget() -> None:
    workspaces().erase(workspace())


def _page(name: str, **more: Any) -> st.Page:
    title, icon = PAGES[name]
    return st.Page(ROOT / "pages" / f"{name}.py", title=title, icon=icon, **more)
