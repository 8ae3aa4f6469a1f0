"""`streamlit run app.py` serves the dashboard from a clone."""

import streamlit as st

from rpcore.dashboard import SHELL
from rpcore.dashboard.server import MIDDLEWARE, guard_hosts, preparing

guard_hosts()
app = st.App(SHELL, lifespan=preparing, middleware=MIDDLEWARE)
