"""Dataclasses to JSON and arrays, and back, guided by their annotations.

A file chooses a class only by a name in `VARIANTS`; every other class follows from the annotation
of the field that holds it. These names and all field names are the file format: they may be added
to, a new field with a default, but never changed.
"""

import math
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from rpcore.ensembles.combining import Mean, Rule
from rpcore.ensembles.stacking import Stack
from rpcore.ensembles.voting import MajorityVote
from rpcore.errors import InputError, require, require_intact
from rpcore.learners.base import Fitted
from rpcore.learners.knn import Neighbours
from rpcore.learners.linear import Hyperplanes
from rpcore.learners.mlp import Networks
from rpcore.learners.qda import Gaussians
from rpcore.learners.quadratic import Quadrics
from rpcore.learners.ridge import RidgePlanes
from rpcore.learners.tree import Trees
from rpcore.projections.base import Dense, Projection
from rpcore.projections.gaussian import GaussianProjection
from rpcore.projections.principal import Identity
from rpcore.projections.random_transform import InSpan
from rpcore.projections.rotation import RotationProjection
from rpcore.storage.archive import Archive
from rpcore.wording import quoted

T = TypeVar("T")

VARIANTS: dict[type, dict[str, type]] = {
    Projection: {
        "dense": Dense,
        "gaussian": GaussianProjection,
        "identity": Identity,
        "in-span": InSpan,
        "rotation": RotationProjection,
    },
    Fitted: {
        "linear": Hyperplanes,
        "ridge": RidgePlanes,
        "qda": Gaussians,
        "quadratic": Quadrics,
        "knn": Neighbours,
        "trees": Trees,
        "mlp": Networks,
    },
    Rule: {"mean": Mean, "stack": Stack, "ballot": MajorityVote},
}
_STORED = {"subensembles": "teams", "nodes": "groves"}
_OWN = {stored: own for own, stored in _STORED.items()}
_IF_NEWER = "If a newer rpcore wrote it, upgrade; otherwise it is damaged, so save it again."
_BUILT_IN_ONLY = "A file can hold only the built-in learners. Choose one of them by name."


def encode(record: object) -> Archive:
    arrays: dict[int, tuple[str, np.ndarray]] = {}

    def plain(value: Any, hint: Any) -> Any:
        if value is None:
            return None
        hint = _without_none(hint)
        if hint is np.ndarray:
            # By identity, so that an array which all members share is stored once.
            return arrays.setdefault(id(value), (f"arrays/{len(arrays)}.npy", value))[0]
        if hint in VARIANTS:
            names = {variant: name for name, variant in VARIANTS[hint].items()}
            require(type(value) in names, _BUILT_IN_ONLY)
            return {"kind": names[type(value)], **plain(value, type(value))}
        if isinstance(hint, type) and is_dataclass(value):
            return {
                _STORED.get(name, name): plain(getattr(value, name), own)
                for name, own in _hints(hint).items()
            }
        if get_origin(hint) is tuple:
            return list(map(plain, value, _item_hints(hint, len(value))))
        if get_origin(hint) is dict:
            return {key: plain(item, get_args(hint)[1]) for key, item in value.items()}
        require(hint is not Any or isinstance(value, str), _BUILT_IN_ONLY)
        return value if hint is Any else hint(value)

    return Archive(plain(record, type(record)), dict(arrays.values()))


def decode(archive: Archive, kind: type[T]) -> T:
    """Every field has its annotated type. Whether the fields fit together is for `check`."""

    def typed(value: Any, hint: Any) -> Any:
        if value is None and NoneType in get_args(hint):
            return None
        hint = _without_none(hint)
        if hint is np.ndarray:
            require_intact(isinstance(value, str) and value in archive.arrays)
            return archive.arrays[value]
        if get_origin(hint) is tuple:
            require_intact(isinstance(value, list))
            return tuple(map(typed, value, _item_hints(hint, len(value))))
        if hint in (Any, str, int, float, bool):
            return _scalar(value, str if hint is Any else hint)
        require_intact(isinstance(value, dict))
        if get_origin(hint) is dict:
            return {_text(key): typed(item, get_args(hint)[1]) for key, item in value.items()}
        if hint in VARIANTS:
            name = _scalar(value.get("kind"), str)
            _require_known(name, VARIANTS[hint])
            hint, value = VARIANTS[hint][name], {k: v for k, v in value.items() if k != "kind"}
        value = {_OWN.get(name, name): item for name, item in value.items()}
        for name in value:
            _require_known(name, _hints(hint))
        require_intact(_required(hint) <= set(value))
        arguments = {name: typed(item, _hints(hint)[name]) for name, item in value.items()}
        try:
            return hint(**arguments)
        except InputError as error:  # settings check themselves
            raise InputError(f"Its settings are refused ({error}) {_IF_NEWER}") from None

    return typed(archive.content, kind)


def _scalar(value: Any, hint: Any) -> Any:
    if type(value) is int:
        require_intact(abs(value) < 2**63)
        value = float(value) if hint is float else value
    require_intact(type(value) is hint and (hint is not float or math.isfinite(value)))
    return _text(value) if hint is str else value


def _text(value: str) -> str:
    """JSON can spell half of a surrogate pair, which no page or file can then show."""
    return value.encode(errors="replace").decode()


def _require_known(name: str, known: dict[str, Any]) -> None:
    if name not in known:
        raise InputError(f"It holds {quoted(name)}, which this rpcore does not know. {_IF_NEWER}")


@cache
def _hints(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}


@cache
def _required(kind: type) -> set[str]:
    return {f.name for f in fields(kind) if f.default is MISSING and f.default_factory is MISSING}


def _without_none(hint: Any) -> Any:
    if not isinstance(hint, UnionType):
        return hint
    return next(part for part in get_args(hint) if part is not NoneType)


def _item_hints(hint: Any, length: int) -> tuple[Any, ...]:
    items = get_args(hint)
    if items[-1] is Ellipsis:
        return items[:1] * length
    require_intact(len(items) == length)
    return items
