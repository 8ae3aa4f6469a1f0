"""Samples and generated tables by name: `sample:tecator`, `sample:mixture,rows=300,seed=1`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.exclusion import without_samples
from rpcore.data.generators import GENERATORS
from rpcore.data.samples import SAMPLES, load_sample
from rpcore.errors import InputError, require

PREFIX = "sample:"


def name_of(key: str, **parameters: object) -> str:
    return ",".join([PREFIX + key, *(f"{name}={value}" for name, value in parameters.items())])


def key_of(name: str) -> str:
    return name.removeprefix(PREFIX).partition(",")[0]


def load_named(name: str, exclude: Sequence[str] = (), no_target: bool = False) -> Dataset:
    dataset = _whole(name)
    if no_target:
        dataset = replace(dataset, y=np.zeros(len(dataset.y)), target=None, classes=())
    return without_samples(dataset, exclude) if exclude else dataset


def _whole(name: str) -> Dataset:
    key, given = key_of(name), name.split(",")[1:]
    known = ", ".join([*SAMPLES, *GENERATORS])
    require(
        key in SAMPLES or key in GENERATORS, f"There is no sample {key!r}. Choose from {known}."
    )
    if key in SAMPLES:
        require(not given, f"The sample {key} takes no parameters.")
        return load_sample(key)
    parameters = {own.name: own for own in GENERATORS[key].parameters}
    defaults = {label: own.default for label, own in parameters.items()}
    try:
        pairs = (part.split("=") for part in given)
        values = {label: parameters[label].parse(text) for label, text in pairs}
    except (KeyError, ValueError):
        example = {label: 10 if own is None else own for label, own in defaults.items()}
        raise InputError(f"Write the parameters as in {name_of(key, **example)}") from None
    return GENERATORS[key].function(**defaults | values)
