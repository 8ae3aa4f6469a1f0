"""The pages, and links between them. Their names are their routes, which are promises."""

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


def page(name: str) -> st.Page:
    title, icon = PAGES[name]
    path = ROOT / "pages" / f"{name}.py"
    return st.Page(path, title=title, icon=icon, default=name == "compare")


def link(name: str, label: str | None = None, icon: str | None = None) -> None:
    st.page_link(page(name), label=label, icon=icon, query_params=_address())


def go_to(name: str) -> None:
    st.switch_page(page(name), query_params=_address())


def show_menu() -> None:
    """Streamlit's own menu leaves the workspace out of its links, so a new tab would lose it."""
    st.html(_STYLE)
    with st.container(horizontal=True, gap="xsmall"):
        for name in PAGES:
            link(name)


def _address() -> dict[str, str]:
    return {session.ADDRESS_KEY: session.workspace().id}
