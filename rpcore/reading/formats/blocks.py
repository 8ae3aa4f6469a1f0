"""A file as a run of tables, so that it need not fit in memory, and how those are put together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from rpcore.data.limits import MAX_SAMPLE_CELLS, MAX_SAMPLE_ROWS
from rpcore.errors import require
from rpcore.messages import listed
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import stacked_cells
from rpcore.reading.formats.table import Table

BLOCK_CELLS = 2**21
Block = TypeVar("Block")


@dataclass(frozen=True)
class Blocks(Generic[Block]):
    """Consecutive rows, read as they are asked for, and once only."""

    blocks: Iterator[Block]
    total: int | None
    """The number of rows in all, if the file states it."""

    def __iter__(self) -> Iterator[Block]:
        return self.blocks


def block_rows(width: int) -> int:
    return max(1, BLOCK_CELLS // max(1, width))


def width_of(table: Table) -> int:
    return len(table.columns) + (len(table.matrix.names) if table.matrix else 0)


def cut(table: Table, width: int) -> Iterator[Table]:
    """The table in pieces that stay within a block when their rows are made `width` wide."""
    rows = len(table.body)
    if table.matrix and not isinstance(table.matrix.values, np.ndarray):
        width = table.matrix.values.nnz // max(1, rows)  # sparse rows stay sparse
    if rows <= block_rows(width):
        yield table
    else:
        pieces = -(-rows // block_rows(width))
        yield from map(table.with_rows, np.array_split(np.arange(rows), pieces))


def with_ends_marked(tables: Iterable[Table]) -> Iterator[Table]:
    """Only the first of the tables opens the file, and only the last closes it."""
    previous = None
    for table in tables:
        if previous:
            yield replace(previous, closes=False)
        previous = replace(table, opens=previous is None)
    if previous:
        yield previous


def stacked(tables: Sequence[Table]) -> Table:
    """Tables with the same columns, and samples in rows, one below the other."""
    first = tables[0]
    for table in tables:
        odd = sorted(set(_names(first)) ^ set(_names(table)))
        require(
            _names(first) == _names(table),
            f"The parts of {first.name} differ in their columns: "
            f"{listed(odd) or 'the order is not the same'}. Give them all the same.",
        )
    matrix = first.matrix and replace(
        first.matrix, values=np.concatenate([t.matrix.values for t in tables if t.matrix])
    )
    return replace(
        first,
        grid=stacked_cells([first.grid, *(table.body for table in tables[1:])]),
        lines=np.concatenate([first.lines, *(table.lines[1:] for table in tables[1:])]),
        malformed=tuple(problem for table in tables for problem in table.malformed),
        matrix=matrix,
    )


def sampled(tables: Iterable[Table], seed: int) -> Table:
    """A uniform sample of the rows, in their order, in one pass.

    Each row draws a key and those with the smallest stay, so the sample depends neither on the
    format nor on the size of the blocks.
    """
    rng = np.random.default_rng(seed)
    kept: list[Table] = []
    keys, bound, total, size = np.empty(0), 1.0, 0, 0
    for table in tables:
        size = size or min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // width_of(table))
        drawn = rng.random(len(table.body))
        total += len(drawn)
        kept.append(table.with_rows(np.flatnonzero(drawn <= bound)))
        keys = np.r_[keys, drawn[drawn <= bound]]
        if len(keys) > 1.25 * size:
            keys, bound = _thin(kept, keys, size)
    _thin(kept, keys, min(size, total))
    sample, account = stacked(kept), Account()
    account.include(sample.account)
    account.notes.append(
        f"The file is too large to hold, so {len(sample.body):,} of its {total:,} rows were drawn "
        "at random."
    )
    return replace(sample, account=account, sampled_from=total)


def _thin(tables: list[Table], keys: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """Keep, in place, the rows with the `size` smallest keys. Returns those keys and the last."""
    bound = float(np.partition(keys, size - 1)[size - 1])
    start = 0
    for position, table in enumerate(tables):
        stop = start + len(table.body)
        tables[position] = table.with_rows(np.flatnonzero(keys[start:stop] <= bound))
        start = stop
    return keys[keys <= bound], bound


def _names(table: Table) -> tuple[str, ...]:
    return table.columns + (table.matrix.names if table.matrix else ())
