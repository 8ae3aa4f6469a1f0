"""The widgets behind `ReadOptions`: every guess about an uploaded table can be overridden.

The table is read from the widgets' values before they are drawn, so that they can show the guesses.
"""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from rpcore.dashboard.literal import control
from rpcore.dashboard.widgets import kept, value_of
from rpcore.dashboard.workspace import Upload
from rpcore.data.dataset import Dataset
from rpcore.reading.options import SEPARATOR_NAMES
from rpcore.reading.read import Format, ReadOptions

_MOST_LISTED = 2000
"""Of a wider table's names only the ends are listed, and any other can be typed."""
_NAMED_ALIKE = ("target", "task", "group", "time", "sheet", "separator", "decimal", "encoding")
_LISTS = ("drop", "keep", "categorical", "numeric", "missing")


def key_of(file: Upload, flag: str) -> str:
    return f"{flag} of {file.digest}"


def chosen_options(file: Upload) -> ReadOptions:
    def value(flag: str) -> Any:
        return value_of(key_of(file, flag))

    return ReadOptions(
        **{flag: value(flag) for flag in (*_NAMED_ALIKE, *_LISTS)},
        id_column=value("id"),
        header={"yes": True, "no": False}.get(value("header")),
        skip_lines=value("skip-lines"),
        samples_in_columns={"columns": True, "rows": False}.get(value("samples-in")),
    )


def ask_target(file: Upload, columns: Sequence[str], dataset: Dataset | None) -> None:
    left, middle, right, last = st.columns(4)
    with left:
        _pick(file, "target", columns, dataset and dataset.target, help="What to predict.")
    with middle:
        tasks = ("classification", "regression")
        _pick(file, "task", tasks, dataset and dataset.task, typed=False)
    with right:
        text = "Rows of one subject or batch stay on one side of every split."
        _pick(file, "group", columns, None, placeholder="No groups", help=text)
    with last:
        _pick_many(file, "drop", columns)


def ask_roles(file: Upload, columns: Sequence[str]) -> None:
    left, middle, right = st.columns(3)
    with left:
        _pick_many(file, "keep", columns)
    with middle:
        _pick_many(file, "categorical", columns)
        _pick_many(file, "numeric", columns)
    with right:
        _pick(file, "id", columns, None)
        text = "Folds then train on earlier rows and test on later ones."
        _pick(file, "time", columns, None, placeholder="None", help=text)


def ask_layout(file: Upload, found: Format | None) -> None:
    """`found` is None if the file could not be read."""
    left, middle, right = st.columns(3)
    with left:
        way = found and ("columns" if found.samples_in_columns else "rows")
        _pick(file, "samples-in", ("rows", "columns"), way, typed=False)
        _pick(file, "header", ("yes", "no"), found and ("yes" if found.header else "no"), False)
        key, guess = key_of(file, "skip-lines"), _guessed(found and found.skip_lines)
        kept(st.number_input, control("skip-lines"), key, None, min_value=0, placeholder=guess)
    with middle:
        separator = found and SEPARATOR_NAMES.get(found.separator or "", found.separator)
        _pick(file, "separator", list(SEPARATOR_NAMES.values()), separator)
        mark = found and {".": "point", ",": "comma"}.get(found.decimal or "")
        _pick(file, "decimal", ("point", "comma"), mark, typed=False)
        _pick_many(file, "missing", (), "Type one, such as -200")
    with right:
        _pick(file, "encoding", ("utf-8", "cp1252", "utf-16"), found and found.encoding)
        if found is None or found.sheets:
            _pick(file, "sheet", found.sheets if found else (), found and found.sheet)


def _pick(
    file: Upload, flag: str, options: Sequence[str], guess: object, typed: bool = True, **more: Any
) -> None:
    key = key_of(file, flag)
    more = {"placeholder": _guessed(guess), "accept_new_options": typed} | more
    kept(st.selectbox, control(flag), key, None, options=_ends(options), **more)


def _pick_many(file: Upload, flag: str, options: Sequence[str], placeholder: str = "None") -> None:
    more = {"placeholder": placeholder, "accept_new_options": True}
    kept(st.multiselect, control(flag), key_of(file, flag), [], options=_ends(options), **more)


def _guessed(guess: object) -> str:
    return "Guess" if guess is None else f"{guess} (guessed)"


def _ends(names: Sequence[str]) -> list[str]:
    half = _MOST_LISTED // 2
    return list(names) if len(names) <= _MOST_LISTED else [*names[:half], *names[-half:]]
