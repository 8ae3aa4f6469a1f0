"""The one error that users are meant to read."""

import numpy as np


class InputError(ValueError):
    """A file or setting cannot be used. The message names the cause and the cure."""

    def __init__(self, message: str) -> None:
        super().__init__(str(message))
        self.message = message
        """The text with its mentions of settings, for a front end to word."""


def require(condition: object, message: str) -> None:
    """Raise `InputError` with `message` unless `condition` holds."""
    if not condition:
        raise InputError(message)


def require_intact(condition: object) -> None:
    """For the fields of a stored model or run, which must fit together before they are used."""
    require(condition, "The file is damaged: its parts do not fit together. Save it again.")


def require_sound(array: object, shape: tuple[int | None, ...], kinds: str = "f") -> None:
    """`array` must be finite, of a dtype kind in `kinds`, and of `shape`; None is any size."""
    require_intact(
        isinstance(array, np.ndarray)
        and array.dtype.kind in kinds
        and array.ndim == len(shape)
        and all(size in (None, found) for size, found in zip(shape, array.shape, strict=True))
        and np.isfinite(array).all()
    )


def require_count(name: str, value: object, least: int = 1) -> int:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    require(whole and value >= least, f"{name} is a whole number from {least}, not {value!r}.")  # type: ignore[operator]
    return int(value)  # type: ignore[call-overload]
