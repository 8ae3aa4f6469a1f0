"""Draws the frame around every page: the menu, and the progress of the workspace's jobs.

This is not in `app.py`, because a script that calls `st.navigation` from beside a `pages/` folder
breaks deep links on a cold server.
"""

import streamlit as st

from rpcore.dashboard import SHELL, loading, session
from rpcore.dashboard.runs import reopen
from rpcore.dashboard.session import PAGES, current_page, show_menu
from rpcore.dashboard.status import show_status

# A file of our own: the browser would fetch a Material icon from Google.
st.set_page_config("rpcore", str(SHELL.with_name("icon.svg")), layout="wide")
current = current_page()
workspace, is_new = session.enter()
if is_new:
    reopen()
show_menu(current)
if current.title != PAGES["data"][0]:  # leaving that page at once cuts its latest change short
    with st.spinner("Reading the table"):
        loading.catch_up()
workspace.collect()
show_status(workspace, follow_folds=current.title == PAGES["compare"][0])
current.run()
