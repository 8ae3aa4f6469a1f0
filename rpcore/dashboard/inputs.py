"""What a table, run, model or reproduction was made from, and how two such things differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rpcore.dashboard.labels import COMPARING, DECLARED, label_of, title_of

Inputs = Mapping[str, Any]
"""The values of controls, by their settings' names. The table is "data"; a file is a `Stamp`."""


@dataclass(frozen=True)
class Stamp:
    """Stands for a file or a sample without holding its content."""

    name: str
    digest: str = ""
    """Blank for a sample."""

    def __str__(self) -> str:
        return self.name


def inputs_of(*choices: Any) -> dict[str, Any]:
    """From dataclasses of settings."""
    return {name: value for own in choices for name, value in vars(own).items() if name in DECLARED}


def table_of(inputs: Inputs) -> str | None:
    return inputs["data"].name if "data" in inputs else None


def is_from(inputs: Inputs, part: Inputs) -> bool:
    """Whether `inputs` include all of `part`, such as a table as it was read."""
    return all(name in inputs and inputs[name] == value for name, value in part.items())


def changes(made_from: Inputs, now: Inputs) -> list[str]:
    """One phrase for each control that no longer stands as it did."""
    phrases = []
    for name in {**made_from, **now}:
        old, new = made_from.get(name), now.get(name)
        if old == new:
            continue
        if isinstance(old, Stamp) and str(old) == str(new):
            phrases.append(f"{old} has changed")
        else:
            phrases.append(f"{label_of(name)} was {title_of(name, old)}, now {title_of(name, new)}")
    return phrases


def distinctions(inputs: Inputs, among: Sequence[Inputs]) -> list[str]:
    """The files and reading options that tell `inputs` from the others of its table."""
    peers = [own for own in among if table_of(own) == table_of(inputs)]
    phrases = []
    for name, value in inputs.items():
        versions = list(dict.fromkeys(own[name] for own in peers))
        if name in COMPARING or len(versions) < 2 or value in (None, (), False):
            continue
        title = title_of(name, value)
        alike = [own for own in versions if isinstance(own, Stamp) and own.name == title]
        version = f" version {alike.index(value) + 1}" if len(alike) > 1 else ""
        phrases.append(
            f"file{version}" if name == "data" else f"{label_of(name)}: {title}{version}"
        )
    return phrases
