"""Builds controls from the declarations of settings, and buttons from messages that mention them.

A form's values can be read before its controls are drawn, or without drawing them.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from typing import Any

import streamlit as st

from rpcore.dashboard.widgets import choose, kept, show_error, show_notes, show_warnings, value_of
from rpcore.dashboard.wording import literal, title_of
from rpcore.declarations import Setting
from rpcore.messages import Message, concatenated, mention, mentions_in

_LARGEST = 2**53 - 1
"""Of the whole numbers that a browser can hold."""
_MOST_LISTED = 2000
"""Of a wider table's names only the ends are listed, and any other can be typed."""


@dataclass
class Form:
    declared: Mapping[str, Setting]
    """The settings that suit the table, with the choices and defaults that do."""
    scope: str
    """What the values belong to. Another scope starts from the defaults."""
    suggestions: dict[str, Sequence[str]] = field(default_factory=dict)
    guesses: dict[str, Any] = field(default_factory=dict)
    """What a blank control came to."""
    blank: Collection[str] = ()
    """The settings whose controls start blank, with values of their own, and may stay so."""
    _drawn: set[str] = field(default_factory=set)

    def values(self) -> dict[str, Any]:
        """Return the values as the declared classes take them, unchecked."""
        values = {name: self._control(name).value() for name in self.declared}
        return values | {name: values[name] or None for name in self.blank if name in values}

    def changed(self) -> dict[str, Any]:
        """Return the values that are not the defaults."""
        controls = {name: self._control(name) for name in self.declared}
        return {
            name: tuple(value) if isinstance(value, list) else value
            for name, control in controls.items()
            if (value := control.value()) not in (None, control.shown(control.declared.default))
        }

    def set(self, values: Mapping[str, Any]) -> None:
        """Set controls from a callback. None is the default; unknown names are passed over."""
        for name in self.declared.keys() & values.keys():
            control = self._control(name)
            control.set(control.declared.checked(values[name]))

    def add(self, name: str, value: Any) -> None:
        """Set a control as `set` does, but let a list keep what it has."""
        declared = self.declared[name]
        if isinstance(control := self._control(name), _Several):
            value = list(dict.fromkeys([*control.value(), *declared.checked(value)]))
        self.set({name: value})

    def holds(self, name: str, value: Any) -> bool:
        control = self._control(name)
        if isinstance(control, _Several):
            return str(value) in control.value()
        return control.value() in (value, control.shown(value))

    def omit(self, names: Iterable[str]) -> None:
        """Neither draw nor read these settings. Their values wait for a form that has them."""
        omitted = set(names)
        self.declared = {
            name: setting for name, setting in self.declared.items() if name not in omitted
        }

    def names_in(self, *groups: str) -> list[str]:
        """List the settings of these groups that have not been drawn yet."""
        names = (name for name, setting in self.declared.items() if setting.group in groups)
        return [name for name in names if name not in self._drawn]

    def groups(self) -> list[str]:
        groups = dict.fromkeys(setting.group for setting in self.declared.values())
        return [group for group in groups if self.names_in(group)]

    def ask(self, name: str, **arguments: Any) -> None:
        """Draw the control, unless it does not suit or stands elsewhere on the page."""
        if name in self.declared and name not in self._drawn:
            self._drawn.add(name)
            self._control(name).draw(**arguments)

    def ask_all(self, names: Iterable[str], columns: int) -> None:
        """Draw controls in a grid that narrows with the screen, with the checkboxes last."""
        names = [name for name in names if name in self.declared and name not in self._drawn]
        if not names:
            return
        grid = st.grid(columns, min_column_width=190)
        for name in sorted(names, key=lambda name: isinstance(self._control(name), _Switch)):
            with grid.cell():
                self.ask(name)

    def _control(self, name: str) -> "_Control":
        declared = self.declared[name]
        key = f"{name} of {self.scope}"
        if name in self.blank:
            return _kind_of(declared)(replace(declared, default=None), f"any {key}", (), "Any")
        guess = f"{title_of(name, self.guesses[name])} (guessed)" if name in self.guesses else None
        return _kind_of(declared)(declared, key, self.suggestions.get(name, ()), guess)


@dataclass(frozen=True)
class _Control:
    """Its widget holds the setting's value as it is, unless a subclass says otherwise."""

    declared: Setting
    key: str
    suggestions: Sequence[str]
    guess: str | None

    def value(self) -> Any:
        return value_of(self.key, self.shown(self.declared.default))

    def set(self, value: Any) -> None:
        choose(self.key, self.shown(value))

    def shown(self, value: Any) -> Any:
        return value

    def draw(self, **arguments: Any) -> None:
        raise NotImplementedError

    def _draw(self, widget: Any, **arguments: Any) -> None:
        declared = self.declared
        arguments = {"help": declared.help} | arguments
        kept(widget, declared.label, self.key, self.shown(declared.default), **arguments)

    def _listed(self, placeholder: str) -> dict[str, Any]:
        """Return the arguments of a widget with options. Undeclared choices can be typed."""
        declared = self.declared
        if declared.choices is not None or declared.type is bool:
            titles = declared.choices or {True: "Yes", False: "No"}
            return {"options": list(titles), "format_func": titles.get, "placeholder": placeholder}
        words = [title_of(declared.name, value) for value in (declared.words or {}).values()]
        names, half = list(dict.fromkeys([*words, *self.suggestions])), _MOST_LISTED // 2
        ends = names if len(names) <= _MOST_LISTED else names[:half] + names[-half:]
        return {"options": ends, "accept_new_options": True, "placeholder": placeholder}


class _Switch(_Control):
    def draw(self, widget: Any = st.checkbox, **arguments: Any) -> None:
        self._draw(widget, **arguments)


class _One(_Control):
    def shown(self, value: Any) -> Any:
        is_typed = self.declared.type is str and not self.declared.choices and value is not None
        return title_of(self.declared.name, value) if is_typed else value

    def draw(self, **arguments: Any) -> None:
        self._draw(st.selectbox, **self._listed(self.guess or "Not set") | arguments)


class _Several(_Control):
    def shown(self, value: Any) -> Any:
        return list(value or ())

    def draw(self, **arguments: Any) -> None:
        self._draw(st.multiselect, wrap=True, **self._listed("None") | arguments)


class _Text(_Control):
    """It takes a value that has a notation of its own."""

    def value(self) -> Any:
        return super().value().strip() or None

    def shown(self, value: Any) -> Any:
        return "" if value is None else title_of(self.declared.name, value)

    def draw(self, **arguments: Any) -> None:
        self._draw(st.text_input, placeholder="Not set", **arguments)


class _Range(_Control):
    """The whole range stands for None."""

    def value(self) -> Any:
        ends = tuple(super().value())
        return None if ends == self.shown(None) else ends

    def shown(self, value: Any) -> Any:
        return value or (self.declared.least, self.declared.most)

    def draw(self, **arguments: Any) -> None:
        low, high = self.shown(None)
        self._draw(st.slider, min_value=low, max_value=high, format="%g", **arguments)


class _Parts(_Control):
    """Each item has a list of its own, and they count once all are chosen."""

    def value(self) -> Any:
        items = tuple(part.value() for part in self._parts())
        return items if all(items) else ()

    def set(self, value: Any) -> None:
        for part, item in zip_longest(self._parts(), value):
            part.set(item)

    def draw(self, **arguments: Any) -> None:
        for part in self._parts():
            part.draw(**arguments)

    def _parts(self) -> list[_One]:
        declared = self.declared
        return [
            _One(
                replace(declared, label=f"{declared.label}: {item.lower()}", default=None),
                f"{item} of {self.key}",
                self.suggestions,
                None,
            )
            for item in declared.metavar or ()
        ]


class _Number(_Control):
    """Each word that may stand in place of the number is a checkbox under it."""

    def value(self) -> Any:
        return self._ticked() or super().value()

    def set(self, value: Any) -> None:
        words = self.declared.words or {}
        for word, meant in words.items():
            choose(f"{word} for {self.key}", value == meant)
        if value not in words.values():
            super().set(value)

    def draw(self, **arguments: Any) -> None:
        declared = self.declared
        limits = {
            name: declared.type(min(limit, _LARGEST))
            for name, limit in (("min_value", declared.least), ("max_value", declared.most))
            if limit is not None
        }
        step = 1 if declared.type is int else 0.05
        draw = partial(self._draw, st.number_input, step=step, **limits, **arguments)
        draw(placeholder=self.guess or "Not set", disabled=bool(self._ticked()))
        for word, meant in (declared.words or {}).items():
            kept(st.checkbox, title_of(declared.name, meant), f"{word} for {self.key}", False)

    def _ticked(self) -> str | None:
        words = self.declared.words or ()
        return next((word for word in words if value_of(f"{word} for {self.key}")), None)


def _kind_of(declared: Setting) -> type[_Control]:
    if declared.spell and not declared.choices:
        return _Text
    if isinstance(declared.metavar, tuple) and declared.type is str:
        return _Parts
    if declared.is_tuple:
        has_ends = isinstance(declared.metavar, tuple) and None not in (
            declared.least,
            declared.most,
        )
        return _Range if has_ends else _Several
    if declared.choices is None and declared.type in (int, float):
        return _Number
    return _Switch if isinstance(declared.default, bool) and not declared.choices else _One


def ask_about_refusal(message: str, form: Form) -> None:
    """Show the refusal. The controls that it mentions move here, until the file can be read."""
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
    """Draw a button for each value that the message proposes."""
    proposed = [
        (name, value)
        for name, value in mentions_in(message)
        if name in form.declared and value is not None and not form.holds(name, value)
    ]
    targets = tuple(value for name, value in proposed if name == "more_targets")
    if len(targets) > 1:
        proposed.insert(0, ("more_targets", targets))
    if proposed:
        with st.container(horizontal=True):
            for name, value in proposed:
                label = literal(Message("Set {}", mention(name, value)))
                st.button(label, label + message, on_click=form.add, args=(name, value))
