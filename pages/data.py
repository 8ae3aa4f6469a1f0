import streamlit as st

from rpcore.dashboard import sources
from rpcore.dashboard.widgets import kept

SOURCES = {
    "Upload a table": sources.from_upload,
    "Pick a sample": sources.from_sample,
    "Generate data": sources.from_generator,
    "Open a saved run": sources.from_saved_run,
}

source = kept(
    st.pills,
    "Source",
    "source",
    "Upload a table",
    options=list(SOURCES),
    required=True,
    label_visibility="collapsed",
    wrap=True,
)
SOURCES[source]()
