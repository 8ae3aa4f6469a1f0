"""`streamlit run app.py` serves the dashboard from a clone."""

import streamlit as st

from rpcore.dashboard.hosting import guard_hosts
from rpcore.dashboard.launch import SHELL

guard_hosts()
app = st.App(SHELL)
