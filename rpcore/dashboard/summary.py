"""What was understood of the table in use."""

import streamlit as st

from rpcore.dashboard.forms import Form
from rpcore.dashboard.literal import literal
from rpcore.dashboard.navigation import go_to
from rpcore.dashboard.questions import ask_about_notes, ask_about_warnings
from rpcore.dashboard.widgets import show_table
from rpcore.dashboard.workspace import Loaded
from rpcore.reading import inspection
from rpcore.report.readouts import class_table, ignored_table

_PREVIEW = 2000, 8
"""Samples and features."""


def show_loaded(data: Loaded, form: Form) -> None:
    dataset = data.dataset
    both = [dataset, *([data.test] if data.test else [])]
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(inspection.in_brief(dataset))}**")
        if st.button("Go to Compare", icon=":material/arrow_forward:", type="primary"):
            go_to("compare")
    ask_about_warnings((warning for own in both for warning in own.warnings), form)
    ask_about_notes([note for own in both for note in own.notes], form)
    has_counts = dataset.classes or dataset.ignored
    samples, *counts = st.columns([3, 2] if has_counts else 1)
    with samples:
        labelled = ", each with its label" if dataset.target else ""
        reading = f"The samples as they are used{labelled}, and their first features."
        show_table(inspection.preview(dataset, *_PREVIEW), reading=reading, most=6)
    for column in counts:
        with column:
            if dataset.classes:
                show_table(class_table(dataset.y, dataset.classes), most=4)
            show_table(ignored_table(dataset.ignored), most=4)
