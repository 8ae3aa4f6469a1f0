"""`streamlit run app.py` serves the dashboard from a clone."""

import streamlit as st

from rpcore.dashboard.hosting import guard_hosts
from rpcore.dashboard.launch import SHELL
from rpcore.dashboard.plotly_script import MIDDLEWARE
from rpcore.dashboard.startup import preparing

guard_hosts()
app = st.App(SHELL, lifespan=preparing, middleware=MIDDLEWARE)
