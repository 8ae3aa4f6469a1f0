"""The pages, and links between them. Their names are their routes, which are promises."""

from typing import Any

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.launch import ROOT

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
    return {session.ADDRESS_KEY: session.workspace().id}
