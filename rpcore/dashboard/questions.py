"""A message that mentions a setting is a question, and its answers stand right under it."""

from collections.abc import Iterable, Sequence

import streamlit as st

from rpcore.dashboard.forms import Form
from rpcore.dashboard.literal import literal
from rpcore.dashboard.widgets import show_error, show_notes, show_warnings
from rpcore.messages import Message, concatenated, mention, mentions_in


def ask_about_refusal(message: str, form: Form) -> None:
    """The controls that the message mentions move here, until the file can be read."""
    show_error(message)
    offer_answers(message, form)
    form.ask_all(dict.fromkeys(name for name, _ in mentions_in(message)), 4)


def ask_about_warnings(warnings: Iterable[str], form: Form) -> None:
    for warning in dict.fromkeys(warnings):
        show_warnings([warning])
        offer_answers(warning, form)


def ask_about_notes(notes: Sequence[str], form: Form) -> None:
    show_notes(dict.fromkeys(notes))
    offer_answers(concatenated(notes, " "), form)


def offer_answers(message: str, form: Form) -> None:
    """A button for each value that the message proposes."""
    proposed = [
        (name, value)
        for name, value in mentions_in(message)
        if name in form.declared and value is not None and not form.holds(name, value)
    ]
    if proposed:
        with st.container(horizontal=True):
            for name, value in proposed:
                label = literal(Message("Set {}", mention(name, value)))
                st.button(label, label + message, on_click=form.add, args=(name, value))
