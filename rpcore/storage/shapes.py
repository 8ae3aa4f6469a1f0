"""The shapes that stored values have, and how each goes to JSON and arrays and back.

A file chooses a class only by a name in some `OneOf`. Reading checks every value's type; whether
the values fit together is for the `check` of what is built from them.
"""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rpcore.errors import InputError, require, require_intact
from rpcore.messages import (
    Mention,
    Message,
    Part,
    Private,
    is_plain,
    message_parts,
    quoted,
)

Arrays = dict[str, np.ndarray]
IF_NEWER = "If a newer rpcore wrote it, upgrade; otherwise it is damaged, so save it again."
BUILT_IN_ONLY = "A file can hold only the built-in learners. Choose one of them by name."
_REQUIRED = object()


class ArraysToWrite:
    """By identity, so that an array which all members share is stored once."""

    def __init__(self) -> None:
        self.entries: Arrays = {}
        self._names: dict[int, str] = {}

    def name_of(self, array: np.ndarray) -> str:
        name = self._names.setdefault(id(array), f"arrays/{len(self._names)}.npy")
        self.entries[name] = array
        return name


class Shape:
    def write(self, value: Any, arrays: ArraysToWrite) -> Any:
        raise NotImplementedError

    def read(self, stored: Any, arrays: Arrays) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class Scalar(Shape):
    to_json: Callable[[Any], Any]
    from_json: Callable[[Any], Any]

    def write(self, value: Any, arrays: ArraysToWrite) -> Any:
        return self.to_json(value)

    def read(self, stored: Any, arrays: Arrays) -> Any:
        return self.from_json(stored)


class Array(Shape):
    def write(self, value: np.ndarray, arrays: ArraysToWrite) -> str:
        return arrays.name_of(value)

    def read(self, stored: Any, arrays: Arrays) -> np.ndarray:
        require_intact(isinstance(stored, str) and stored in arrays)
        return arrays[stored]


@dataclass(frozen=True)
class Maybe(Shape):
    shape: Shape

    def write(self, value: Any, arrays: ArraysToWrite) -> Any:
        return None if value is None else self.shape.write(value, arrays)

    def read(self, stored: Any, arrays: Arrays) -> Any:
        return None if stored is None else self.shape.read(stored, arrays)


@dataclass(frozen=True)
class Several(Shape):
    """A list in the file, and a tuple in memory."""

    item: Shape
    length: int | None = None

    def write(self, value: Any, arrays: ArraysToWrite) -> list:
        return [self.item.write(item, arrays) for item in value]

    def read(self, stored: Any, arrays: Arrays) -> tuple:
        require_intact(isinstance(stored, list) and self.length in (None, len(stored)))
        return tuple(self.item.read(item, arrays) for item in stored)


@dataclass(frozen=True)
class ByName(Shape):
    """Its keys are data, such as the names of columns or of metrics."""

    item: Shape

    def write(self, value: Mapping[str, Any], arrays: ArraysToWrite) -> dict:
        return {key: self.item.write(item, arrays) for key, item in value.items()}

    def read(self, stored: Any, arrays: Arrays) -> dict:
        require_intact(isinstance(stored, dict))
        return {_text(key): self.item.read(item, arrays) for key, item in stored.items()}


@dataclass(frozen=True)
class Field:
    shape: Shape
    attribute: str = ""
    """What the code calls it, where that is not its stored name."""
    absent: Any = _REQUIRED
    """For a field that joins an existing version: what files without it mean. That value is not
    written, so the files that have no use for the field stay as they were."""


class Record(Shape):
    """An object of the class `kind`. The keywords are the names in the file."""

    def __init__(self, kind: type, /, **fields: Shape | Field) -> None:
        self.kind, self.fields = kind, {}
        for name, given in fields.items():
            field = given if isinstance(given, Field) else Field(given)
            self.fields[name] = replace(field, attribute=field.attribute or name)

    def write(self, value: Any, arrays: ArraysToWrite) -> dict:
        stored = {}
        for name, field in self.fields.items():
            part = getattr(value, field.attribute)
            if isinstance(part, np.ndarray) or part != field.absent:
                stored[name] = field.shape.write(part, arrays)
        return stored

    def read(self, stored: Any, arrays: Arrays) -> Any:
        require_intact(isinstance(stored, dict))
        _require_known(stored, self.fields)
        values = {}
        for name, field in self.fields.items():
            require_intact(name in stored or field.absent is not _REQUIRED)
            part = field.shape.read(stored[name], arrays) if name in stored else field.absent
            values[field.attribute] = part
        try:
            return self.kind(**values)
        except InputError as error:  # settings check themselves
            raise InputError(
                Message("Its settings are refused ({}) {}", error.message, IF_NEWER)
            ) from None


class OneOf(Shape):
    """One of several records, whose name stands in the file as its `kind`."""

    def __init__(self, records: Mapping[str, Record]) -> None:
        self.records = records
        self._names = {record.kind: name for name, record in records.items()}

    def write(self, value: Any, arrays: ArraysToWrite) -> dict:
        require(type(value) in self._names, BUILT_IN_ONLY)
        name = self._names[type(value)]
        return {"kind": name, **self.records[name].write(value, arrays)}

    def read(self, stored: Any, arrays: Arrays) -> Any:
        require_intact(isinstance(stored, dict))
        fields = dict(stored)
        name = _text(fields.pop("kind", None))
        _require_known([name], self.records)
        return self.records[name].read(fields, arrays)


def _require_known(names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(
                f"It holds {quoted(name)}, which this rpcore does not know. {IF_NEWER}"
            )


def _text(stored: Any) -> str:
    """JSON can spell half of a surrogate pair, which no page or file can then show."""
    require_intact(isinstance(stored, str))
    return stored.encode(errors="replace").decode()


def _message_to_json(text: str) -> Any:
    return text if is_plain(text) else list(map(_part_to_json, message_parts(text)))


def _part_to_json(part: Part) -> Any:
    if isinstance(part, Private):
        text, stand_in = map(_message_to_json, (part.text, part.stand_in))
        return {"private": part.kind, "text": text, "stand_in": stand_in}
    return part if isinstance(part, str) else part._asdict()


def _message(stored: Any, depth: int = 0) -> str:
    if not isinstance(stored, list):
        return _text(stored)
    return Message.from_parts(_part(part, depth) for part in stored)


def _part(stored: Any, depth: int) -> Part:
    if not isinstance(stored, dict):
        return _text(stored)
    if "private" not in stored:
        return _mention(stored)
    require_intact(stored.keys() == {"private", "text", "stand_in"} and depth < 3)
    text, stand_in = (_message(stored[name], depth + 1) for name in ("text", "stand_in"))
    return Private(_text(stored["private"]), text, stand_in)


def _mention(stored: dict) -> Mention:
    require_intact(stored.keys() == set(Mention._fields))
    value = stored["value"]
    require_intact(not isinstance(value, list | dict))
    return Mention(_text(stored["setting"]), _text(value) if isinstance(value, str) else value)


def _whole(stored: Any) -> int:
    require_intact(type(stored) is int and abs(stored) < 2**63)
    return stored


def _number(stored: Any) -> float:
    number = stored if type(stored) is float else float(_whole(stored))
    require_intact(math.isfinite(number))
    return number


def _truth(stored: Any) -> bool:
    require_intact(type(stored) is bool)
    return stored


TEXT, WHOLE = Scalar(str, _text), Scalar(int, _whole)
NUMBER, TRUTH = Scalar(float, _number), Scalar(bool, _truth)
STATISTIC = Scalar(
    lambda value: float(value) if math.isfinite(value) else str(float(value)),
    lambda stored: float(stored) if stored in ("nan", "inf", "-inf") else _number(stored),
)
"""A number that too few rows can leave undefined. JSON has no spelling for that."""
WHOLE_OR_WORD = Scalar(
    lambda value: value, lambda stored: _text(stored) if type(stored) is str else _whole(stored)
)
MESSAGE = Scalar(_message_to_json, _message)
"""Text or, if it has mentions or private parts, a list of its parts."""
ARRAY = Array()
TEXTS, MESSAGES, WHOLES = Several(TEXT), Several(MESSAGE), Several(WHOLE)
