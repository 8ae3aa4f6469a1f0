"""Samples that the user leaves out, by name or by their place in the file."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset
from rpcore.errors import InputError, require
from rpcore.mentions import mention
from rpcore.wording import counted, listed, quoted


@dataclass(frozen=True, eq=False)
class Register:
    """What the n samples of a table can be called."""

    source: str
    noun: str
    numbers: np.ndarray
    """(n,) with `noun`, the places that messages name, such as "line 12"."""
    names: np.ndarray | None = None
    aliases: Sequence[np.ndarray] = ()
    """(n,) each: further names, such as those in a labels file or of the groups."""

    def without(self, texts: Sequence[str]) -> tuple[np.ndarray, str]:
        """The rows that none of `texts` stands for, and a note about the others."""
        gone = np.unique(np.concatenate([self._rows_of(text.strip()) for text in texts]))
        require(
            len(gone) < len(self.numbers),
            f"{mention('exclude')} leaves no sample of {self.source}. Exclude fewer.",
        )
        note = (
            f"Excluded {counted(len(gone), 'sample')} on request: {listed(gone, self._show, 30)}."
        )
        return np.setdiff1d(np.arange(len(self.numbers)), gone), note

    def _rows_of(self, text: str) -> np.ndarray:
        readings = [] if self.names is None else [self.names == text]
        if place := re.fullmatch(rf"({self.noun} )?([0-9]{{1,15}})", text):
            # A bare number must not be taken for a place where it may be a mistyped name.
            readings.append((self.numbers == int(place[2])) & (bool(place[1]) | self._nameless()))
        for rows in (*readings, *(alias == text for alias in self.aliases)):
            if text and rows.any():
                return np.flatnonzero(rows)
        raise InputError(
            f"{self.source} has no sample {quoted(text)} for {mention('exclude')}. "
            + self._hint(text)
        )

    def _nameless(self) -> np.ndarray:
        if self.names is None:
            return np.ones(len(self.numbers), dtype=bool)
        return (self.names == "") | pd.Series(self.names).duplicated(keep=False).to_numpy()

    def _hint(self, text: str) -> str:
        first, last = self.numbers[0], self.numbers[-1]
        if self.names is None:
            return f"Its samples have no names: give a {self.noun} number from {first} to {last}."
        if close := difflib.get_close_matches(text, list(dict.fromkeys(self.names[:10_000]))):
            return f"Did you mean {listed(close)}?"
        return f"Give a name, such as {quoted(self.names[0])}, or a place: '{self.noun} {first}'."

    def _show(self, row: int) -> str:
        place = f"{self.noun} {self.numbers[row]}"
        return place if self.names is None else f"{quoted(self.names[row])} ({place})"


def without_samples(dataset: Dataset, texts: Sequence[str]) -> Dataset:
    """A dataset that came ready, less the samples that `texts` stand for."""
    if not texts:
        return dataset
    rows, note = _register_of(dataset).without(texts)
    return replace(only_rows(dataset, rows), notes=(*dataset.notes, note))


def only_rows(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """These rows, which keep their names and their places in the file."""
    register = _register_of(dataset)

    def kept(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else values[rows]

    return replace(
        dataset,
        X=dataset.X[rows],
        y=dataset.y[rows],
        groups=kept(dataset.groups),
        order=kept(dataset.order),
        replicates=kept(dataset.replicates),
        sample_names=None if register.names is None else tuple(register.names[rows]),
        row_numbers=register.numbers[rows],
    )


def _register_of(dataset: Dataset) -> Register:
    numbers = (
        np.arange(1, len(dataset.y) + 1) if dataset.row_numbers is None else dataset.row_numbers
    )
    names = None if dataset.sample_names is None else np.array(dataset.sample_names, dtype=object)
    return Register(dataset.name, dataset.row_noun, numbers, names)
