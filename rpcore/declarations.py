"""Every setting is declared once, as a dataclass field made by `setting`.

Its checks, its flag, its control and its words in a printed command all follow from that.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from rpcore.errors import InputError
from rpcore.messages import Message, mention

T = TypeVar("T", bound=type)

SUPERVISED = ("classification", "regression")


@dataclass(frozen=True)
class Setting:
    default: Any
    label: str
    """Of its control."""
    help: str
    group: str = ""
    """The heading that it stands under, in `--help` and in a form."""
    choices: Mapping[Any, str] | None = None
    """The allowed values with their titles; of each item, if the setting is a tuple."""
    least: float | None = None
    most: float | None = None
    words: Mapping[str, Any] | None = None
    """What may be typed in place of a value, such as "tab", and the value that it stands for."""
    parse: Callable[[str], Any] | None = None
    spell: Callable[[Any], str] | None = None
    """From and to one piece of text. A tuple without them is a flag that is repeated."""
    metavar: str | tuple[str, ...] | None = None
    flag: str = ""
    """By default the name, with hyphens."""
    continues: str | None = None
    """The setting whose flag it shares. It takes the values after the first."""
    tasks: Collection[str | None] | None = None
    """Those in which it has an effect; None for all."""
    name: str = ""
    type: Any = None
    """`int`, `float`, `bool`, `str` or `Any`; of each item, if `is_tuple`. From the annotation."""
    is_tuple: bool = False

    def checked(self, value: Any) -> Any:
        """`value` in the declared type, or `InputError`. None stands for the default."""
        if value is None:
            return self.default
        if isinstance(value, str) and self.parse:
            value = self.parse(value)
        if not self.is_tuple:
            return self._checked_item(value)
        return tuple(map(self._checked_item, value if _is_several(value) else [value]))

    def _checked_item(self, value: Any) -> Any:
        if self.words and isinstance(value, str) and value in self.words:
            return self.words[value]
        if self.type is Any and not isinstance(value, str):
            return value
        if self.type is str and self.choices is None:
            return str(value)
        is_allowed = isinstance(value, _ACCEPTED[self.type]) and self._is_within(value)
        is_allowed &= self.type is bool or not isinstance(value, bool)
        if not is_allowed:
            raise InputError(
                Message("{} is {}, not {!r}.", mention(self.name), self._allowed(), value)
            )
        return value if self.type is Any else self.type(value)

    def _is_within(self, value: Any) -> bool:
        if self.choices is not None:
            return value in self.choices
        if self.type is bool:
            return value in (0, 1)
        return (self.least is None or value >= self.least) and (
            self.most is None or value <= self.most
        )

    def _allowed(self) -> str:
        if self.choices is not None:
            return f"one of {', '.join(map(str, self.choices))}"
        text = {int: "a whole number", float: "a number", bool: "True or False"}[self.type]
        text += "" if self.least is None else f" from {self.least:,}"
        text += "" if self.most is None else f" to {self.most:,}"
        return " or ".join([text, *(self.words or ())])


_ACCEPTED: dict[Any, Any] = {
    int: Integral,
    float: Real,
    bool: (Integral, np.bool_),
    str: str,
    Any: str,
}
DECLARED: dict[str, Setting] = {}
"""Every setting of the modules imported so far, by name: front ends word mentions from it."""


def setting(default: Any, label: str, help: str, **more: Any) -> Any:
    return field(default=default, metadata={"setting": Setting(default, label, help, **more)})


def declares(kind: T) -> T:
    """For a dataclass of settings, whose `__post_init__` starts with `check(self)`."""
    DECLARED.update(settings_of(kind))
    return kind


@cache
def settings_of(kind: type) -> dict[str, Setting]:
    hints = get_type_hints(kind)
    return {
        entry.name: _completed(entry.metadata["setting"], entry.name, hints[entry.name])
        for entry in fields(kind)
        if "setting" in entry.metadata
    }


def check(choices: Any) -> None:
    """Bring each setting of a frozen dataclass into its declared type and range, or refuse it."""
    kind: type = type(choices)
    for name, declared in settings_of(kind).items():
        object.__setattr__(choices, name, declared.checked(getattr(choices, name)))


def _completed(declared: Setting, name: str, hint: Any) -> Setting:
    if isinstance(hint, UnionType):
        hint = next(part for part in get_args(hint) if part is not NoneType)
    is_tuple = get_origin(hint) is tuple
    return replace(
        declared,
        name=name,
        type=get_args(hint)[0] if is_tuple else hint,
        is_tuple=is_tuple,
        flag=declared.flag or "--" + name.replace("_", "-"),
    )


def _is_several(value: Any) -> bool:
    return hasattr(value, "__iter__") and not isinstance(value, str)
