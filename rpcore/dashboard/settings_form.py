"""Draws a control for every declared setting of a comparison, where it suits the table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rpcore.dashboard import session
from rpcore.dashboard.forms import Form
from rpcore.dashboard.widgets import show_warnings
from rpcore.dashboard.wording import COMPARING, label_of, title_of
from rpcore.dashboard.workspace import Loaded
from rpcore.data.spectra import wavelength_range
from rpcore.declarations import Setting
from rpcore.engine.learners.registry import LEARNERS, SECOND_LEVELS
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import metrics_for
from rpcore.evaluation.settings import LEAVE_ONE_OUT, SEARCHED, Settings, defaults_for, settings_for

Values = Mapping[str, Any]

_CHOICES: dict[str, Mapping[str, Any]] = {
    "methods": METHODS,
    "learner": LEARNERS,
    "second_level": SECOND_LEVELS,
}
"""Settings whose choices each know the tasks that they suit."""


def _has_folds(data: Loaded, chosen: Values) -> bool:
    return data.test is None and chosen.get("holdout") is None


def _is_dense(data: Loaded, chosen: Values) -> bool:
    return not data.dataset.is_sparse


_APPLIES: dict[str, Callable[[Loaded, Values], object]] = {
    "holdout": lambda data, chosen: data.test is None,
    "ordered": lambda data, chosen: data.test is None and data.dataset.design.time is None,
    "folds": _has_folds,
    "repeats": lambda data, chosen: _has_folds(data, chosen) and chosen["folds"] != LEAVE_ONE_OUT,
    "learner": lambda data, chosen: not chosen["auto"],
    "prefer": lambda data, chosen: chosen["auto"],
    "snv": _is_dense,
    "derivative": _is_dense,
    "window": lambda data, chosen: _is_dense(data, chosen) and chosen["derivative"],
    "wavelengths": lambda data, chosen: _bands(data),
}
"""Settings that mean nothing for some tables, or beside other settings."""


def settings_form(data: Loaded) -> Form:
    """Return a form with every setting of the table's task. Each table keeps its values."""
    dataset = data.dataset
    declared = {
        name: _suited(declared, data)
        for name, declared in COMPARING.items()
        if declared.tasks is None or dataset.task in declared.tasks
    }
    form = Form(declared, f"{dataset.name} for {dataset.task}")
    if form.values().get("auto"):
        form.blank = SEARCHED
    return form


def set_settings(data: Loaded, values: Values) -> None:
    """From a callback, set the controls. Which controls there are depends on `auto`."""
    settings_form(data).set({name: values[name] for name in ("auto",) if name in values})
    settings_form(data).set(values)


def chosen_settings(data: Loaded) -> Settings:
    return settings_for(data.dataset.task, **_applicable(data).values())


def ask_settings(data: Loaded) -> DeltaGenerator:
    """Draw the main settings and a button for the rest. Return the row that they end in."""
    form = _applicable(data)
    with st.container(horizontal=True, vertical_alignment="center"):
        hint = "Any methods that suit" if "methods" in form.blank else "Choose methods"
        form.ask("methods", label_visibility="collapsed", placeholder=hint)
        # These wrap as one, which leaves the methods a whole line on a phone.
        row = st.container(horizontal=True, vertical_alignment="center", width="content")
    with row:
        for name in ("learner", "distance", "prefer"):
            titled = partial(_with_label, name)
            form.ask(name, label_visibility="collapsed", format_func=titled, width=205)
        form.ask("auto", widget=st.toggle)
        with st.popover("Advanced", icon=":material/tune:"), st.container(width=640):
            _ask_rest(form)
    return row


def show_advice(methods: Sequence[str], settings: Settings) -> None:
    """Warn of choices that work, but defeat each other's purpose."""
    panels = [METHODS[name].title for name in methods if METHODS[name].keeps_columns]
    if panels and settings.preprocessing.mixing:
        text = (
            f"With this preprocessing, “{panels[0]}” still needs all columns: SNV, derivatives and "
            "library size work out each value from the others in its row."
        )
        show_warnings([text])


def _ask_rest(form: Form) -> None:
    groups = form.groups()
    for tab, group in zip(st.tabs(groups), groups, strict=True):
        with tab:
            form.ask_all(form.names_in(group), 2)
    st.caption(
        "Every step is learned inside each fold, from its training rows alone. Groups, a time "
        "column and a validation table are chosen on the Data page."
    )


def _with_label(name: str, value: Any) -> str:
    return f"{label_of(name)}: {title_of(name, value)}"


def _applicable(data: Loaded) -> Form:
    form = settings_form(data)
    chosen = form.values()
    form.omit(name for name in chosen if name in _APPLIES and not _APPLIES[name](data, chosen))
    return form


def _suited(declared: Setting, data: Loaded) -> Setting:
    name, task = declared.name, data.dataset.task
    declared = replace(declared, default=defaults_for(task).get(name, declared.default))
    if name == "wavelengths" and (ends := _bands(data)):
        return replace(declared, least=ends[0], most=ends[1])
    if declared.choices is None:
        return declared
    suited = {key: title for key, title in declared.choices.items() if _suits(name, key, task)}
    return replace(declared, choices=suited)


def _suits(name: str, choice: Any, task: str | None) -> bool:
    if name == "metric":
        return choice in metrics_for(task)
    known = _CHOICES.get(name, {})
    return choice not in known or task in known[choice].tasks


def _bands(data: Loaded) -> tuple[float, float] | None:
    features = data.dataset.schema.features
    return session.workspace().memo("bands", (features,), lambda: wavelength_range(features))
