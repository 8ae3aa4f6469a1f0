"""Words settings as the pages' controls, and keeps users' text literal in Markdown."""

import re
from contextlib import suppress
from typing import Any

from rpcore.data.preprocessing import Preprocessing
from rpcore.data.samples import GENERATORS, SAMPLES, Parameter, key_of
from rpcore.declarations import settings_of
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import LEAVE_ONE_OUT, Settings
from rpcore.messages import listed, worded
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
    "version": "The version of rpcore",
    "download": "Download MNIST from OpenML",
    "scheduler": "The cluster's address",
}
_WORDS = {LEAVE_ONE_OUT: "Leave one out"}


def label_of(name: str) -> str:
    if name in DECLARED:
        return DECLARED[name].label
    return _UNDECLARED.get(name, name.replace("_", " ").capitalize())


def title_of(name: str, value: Any) -> str:
    """Word a value as its control shows it."""
    declared = DECLARED.get(name)
    if value is None or value == ():
        return "not set"
    if name == "method" and value in METHODS:
        return METHODS[value].title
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


def title_of_sample(name: str) -> str:
    """Word a bundled or generated table as the Data page does."""
    key = key_of(name)
    if key not in GENERATORS:
        return SAMPLES[key].title if key in SAMPLES else name
    knobs = knobs_of(name).items()
    changed = [f"{knob.label}: {value}" for knob, value in knobs if value != knob.default]
    return GENERATORS[key].title + (f" ({', '.join(changed)})" if changed else "")


def knobs_of(name: str) -> dict[Parameter, Any]:
    """Return the value of each parameter of the generated table that has this name."""
    given = dict(part.split("=") for part in name.split(",")[1:])
    return {
        knob: knob.parse(given[knob.name]) if knob.name in given else knob.default
        for knob in GENERATORS[key_of(name)].parameters
    }


def as_control(name: str, value: object) -> str:
    """Word a mention of a setting: “Folds”, or “Task: Regression”."""
    is_switch = value is True and name in DECLARED and DECLARED[name].default is False
    if value is None or is_switch:
        return f"“{label_of(name)}”"
    return f"“{label_of(name)}: {title_of(name, value)}”"


_HARMLESS = re.compile(
    r"""['"(“]*[-+−±]?(?!www\.)[^\W_]+([._'’,/-][^\W_]+)*%?['")”]*[.,;:?]?|[×·–=±≥≤√]""", re.I
)
_LIST_NUMBER = re.compile(r"\d+[.)]")


def literal(text: str) -> str:
    """Return Markdown that shows the text as it is, with settings named as their controls.

    Backslashes do not stop emoji codes or links, so any doubtful word goes in a code span.
    """
    words = worded(text, as_control).split()
    return " ".join(
        word
        if _HARMLESS.fullmatch(word) and (position or not _LIST_NUMBER.fullmatch(word))
        else _code(word)
        for position, word in enumerate(words)
    )


def _code(word: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    return f"{fence} {word} {fence}"
