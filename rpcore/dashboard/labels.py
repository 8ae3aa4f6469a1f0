"""Settings and their values, as the pages name them."""

from contextlib import suppress
from typing import Any

from rpcore.data.preprocessing import Preprocessing
from rpcore.declarations import settings_of
from rpcore.evaluation.settings import LEAVE_ONE_OUT, Settings
from rpcore.messages import listed
from rpcore.reading.options import ReadOptions

READING = settings_of(ReadOptions)
COMPARING = settings_of(Settings) | settings_of(Preprocessing)
DECLARED = READING | COMPARING

_UNDECLARED = {
    "data": "Your table",
    "labels": "Labels in a second file",
    "test": "Validation table",
    "test_labels": "Labels of the validation table",
    "method": "Method",
    "dim": "Dimension",
    "images": "Images",
    "full": "The paper's full protocol",
    "scheduler": "The cluster's address",
}
_WORDS = {LEAVE_ONE_OUT: "Leave one out"}


def label_of(name: str) -> str:
    if name in DECLARED:
        return DECLARED[name].label
    return _UNDECLARED.get(name, name.replace("_", " ").capitalize())


def title_of(name: str, value: Any) -> str:
    """A value, as its control shows it."""
    declared = DECLARED.get(name)
    if value is None or value == ():
        return "not set"
    if declared and declared.spell and not declared.choices and isinstance(value, tuple):
        return declared.spell(value)
    if isinstance(value, tuple):
        return listed(value, lambda item: title_of(name, item))
    if declared:
        with suppress(KeyError, TypeError):
            return (declared.choices or {})[value]
        for word, meant in (declared.words or {}).items():
            if meant == value:
                return _WORDS.get(word, word)
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else str(value)


def as_control(name: str, value: object) -> str:
    """A mention of a setting: “Folds”, or “Task: Regression”."""
    is_switch = value is True and name in DECLARED and DECLARED[name].default is False
    if value is None or is_switch:
        return f"“{label_of(name)}”"
    return f"“{label_of(name)}: {title_of(name, value)}”"
