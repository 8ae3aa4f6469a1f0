"""Applies a model to a file of any size, and writes the results a block of rows at a time.

The blocks are the same on threads and on a cluster, and so are the numbers. Workers are sent the
rows, so they need not see the files.
"""

import io
import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset
from rpcore.engine.execution.executors import executor_for
from rpcore.engine.execution.local import Executor, poll
from rpcore.engine.execution.threads import Watch
from rpcore.errors import require
from rpcore.messages import worded
from rpcore.model.inputs import as_new_rows, portions_of
from rpcore.model.matrix import projection_statement, projection_table
from rpcore.model.model import FittedModel
from rpcore.model.predicting import (
    ExternalScore,
    Predictions,
    decision_notes,
    external_score,
    predict_rows,
    prediction_table,
)
from rpcore.model.transforming import (
    ReducedRows,
    handover_notes,
    handover_warnings,
    numbers_read,
    reduce_rows,
    reduced_table,
)
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.meaning.matching import Needs, NewRows
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import parts_of, read_rows, row_blocks
from rpcore.report.command import as_flag
from rpcore.report.export import CsvWriter, csv_bytes
from rpcore.storage.writing import atomic_file, write_together

T = TypeVar("T")
Write = Callable[[pd.DataFrame], None]
"""Takes the next block. All have the same columns."""


@contextmanager
def _csv(file: IO[bytes]) -> Iterator[Write]:
    yield CsvWriter(file).write


@contextmanager
def _parquet(file: IO[bytes]) -> Iterator[Write]:
    import pyarrow.parquet  # only Parquet files need it

    with ExitStack() as opened:
        writer = None

        def write(block: pd.DataFrame) -> None:
            nonlocal writer
            table = pyarrow.Table.from_pandas(block, preserve_index=False)
            if writer is None:
                new = pyarrow.parquet.ParquetWriter(file, table.schema, use_dictionary=False)
                writer = opened.enter_context(new)
            writer.write_table(table)

        yield write


@contextmanager
def _npy(file: IO[bytes]) -> Iterator[Write]:
    write = npy_writer(file)
    yield lambda block: write(np.ascontiguousarray(block.select_dtypes("number")))


def npy_writer(file: IO[bytes]) -> Callable[[np.ndarray], None]:
    """Return what appends rows. NumPy leaves room in the header for their count to grow."""
    require(file.seekable(), "An npy file cannot be written to a pipe. Name a file.")
    rows = 0

    def write(values: np.ndarray) -> None:
        nonlocal rows
        rows += len(values)
        header = np.lib.format.header_data_from_array_1_0(values)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, values.shape[1])})
        file.seek(0, io.SEEK_END)
        file.write(values.data)

    return write


WRITERS = {"csv": _csv, "parquet": _parquet, "npy": _npy}
FORMATS = tuple(WRITERS)


def format_of(path: Path) -> str:
    """By the suffix. A name without one, such as a pipe's, means CSV."""
    suffix = path.suffix.lower().removeprefix(".") or "csv"
    require(
        suffix in FORMATS,
        f"The ending of {path.name} names no format that can be written. Use .csv, .parquet or "
        ".npy.",
    )
    return suffix


def table_bytes(table: pd.DataFrame, format: str) -> bytes:
    buffer = io.BytesIO()
    with WRITERS[format](buffer) as write:
        write(table)
    return buffer.getvalue()


_BLOCK_CELLS = 2**21
_MOST_AT_ONCE = 4
"""Blocks in work on this machine. Reading keeps no more threads busy, and each takes memory."""
_MOST_REMARKS = 8


class Labelled(NamedTuple):
    """A file of rows, and one that holds their covariates or subjects."""

    table: str
    labels: str


RowSource = str | Path | Labelled | Dataset
"""A file, a folder of Parquet parts, or a table that is already read."""


@dataclass(frozen=True, eq=False)
class Written:
    rows: int
    columns: int
    """Beside the samples' names."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    """The model's, then the reading's."""
    unusual: int = 0
    score: ExternalScore | None = None


@dataclass(frozen=True, eq=False)
class Block:
    rows: NewRows
    first: int
    """The number of its first row, counted from 1 over all parts."""
    done: float
    """The share of the source that has been read with it."""


def transform_file(
    model: FittedModel,
    source: RowSource,
    out: Path,
    options: ReadOptions,
    *,
    float32: bool = False,
    fitted: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    watch: Watch | None = None,
) -> Written:
    """Write the reduced rows, in the format that `out` ends in."""
    remarks, rows, met, size = Remarks(), 0, 0, numbers_read(model)
    blocks = blocks_of(model, source, options, size, model.needs_as_fitted)
    dtype = np.float32 if float32 else np.float64
    task = partial(_reduced, fitted=fitted)
    with atomic_file(out) as file, WRITERS[format_of(out)](file) as write:
        for block, reduced in applied(task, model, blocks, jobs, scheduler, watch or Watch()):
            write(reduced_table(model, block.rows, reduced, dtype))
            rows, met = rows + len(reduced.values), met + reduced.met
            remarks.add(block, reduced.warnings)
    notes = (*remarks.notes(), *handover_notes(model, met, fitted))
    warnings = (*model.warnings, *remarks.warnings(), *handover_warnings(model, met, fitted))
    return Written(rows, size, notes, warnings)


def predict_file(
    model: FittedModel,
    source: RowSource,
    out: Path,
    options: ReadOptions,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    watch: Watch | None = None,
) -> Written:
    """Write the predictions: as Parquet if `out` ends so, and otherwise as CSV."""
    model.require_predictor()
    remarks, rows, columns, unusual, scored = Remarks(), 0, 0, 0, []
    blocks = blocks_of(model, source, options, model.kind.outputs, model.needs)
    writer = WRITERS["parquet" if out.suffix.lower() == ".parquet" else "csv"]
    with atomic_file(out) as file, writer(file) as write:
        for block, predicted in applied(
            _predicted, model, blocks, jobs, scheduler, watch or Watch()
        ):
            write(table := prediction_table(model, block.rows, predicted))
            rows, unusual = rows + len(table), unusual + int(table["unusual"].sum())
            columns = table.shape[1] - (block.rows.sample_names is not None)
            remarks.add(block)
            if block.rows.truth is not None:
                scored.append(
                    (block.rows.truth, predicted.outputs, predicted.margins, predicted.is_training)
                )
    score = (
        external_score(model, *map(np.concatenate, zip(*scored, strict=True))) if scored else None
    )
    notes, warnings = (
        (*remarks.notes(), *decision_notes(model)),
        (*model.warnings, *remarks.warnings()),
    )
    return Written(rows, columns, notes, warnings, unusual, score)


def write_projection(model: FittedModel, out: Path) -> tuple[Path, Path]:
    """The matrix as CSV, and beside it the statement of how to use it."""
    words = statement_path(out)
    statement = worded(projection_statement(model, out.name), as_flag).encode(errors="replace")
    write_together({out: csv_bytes(projection_table(model)), words: statement})
    return out, words


def statement_path(matrix: Path) -> Path:
    return matrix.with_name(f"{matrix.stem}-statement.txt")


def _reduced(model: FittedModel, block: Block, fitted: bool) -> ReducedRows:
    return reduce_rows(model, block.rows, fitted)


def _predicted(model: FittedModel, block: Block) -> Predictions:
    return predict_rows(model, block.rows, 1, block.first)


def blocks_of(
    model: FittedModel, source: RowSource, options: ReadOptions, outputs: int, needs: Needs
) -> Iterator[Block]:
    first, are_named = 1, None
    for rows, before, after in _as_read(model, source, options, needs):
        are_named = rows.sample_names is not None if are_named is None else are_named
        require(
            are_named == (rows.sample_names is not None),
            f"Only some parts of {source} name their samples (see row {first:,}). Give all parts "
            "the same columns.",
        )
        start = first
        for part in portions_of(model, rows, outputs, _BLOCK_CELLS):
            stop = first + part.X.shape[0]
            yield Block(part, first, before + (after - before) * (stop - start) / rows.X.shape[0])
            first = stop


def _as_read(
    model: FittedModel, source: RowSource, options: ReadOptions, needs: Needs
) -> Iterator[tuple[NewRows, float, float]]:
    """Rows, with the share of the source that lies before them and up to their end."""
    if isinstance(source, Dataset):
        yield as_new_rows(model, source), 0, 1
        return
    if isinstance(source, Labelled):
        table, labels = map(InputFile.from_path, source)
        yield read_rows(table, model.schema, options, needs, labels), 0, 1
        return
    parts = parts_of(Path(source))
    if model.preprocessor.mixes_rows:  # a subject's rows may lie anywhere in the file
        yield read_rows(InputFile.from_path(source), model.schema, options, needs), 0, 1
        return
    for position, part in enumerate(parts):
        blocks, read = row_blocks(InputFile.from_path(part), model.schema, options, needs), 0
        for rows in blocks:
            start, read = read, read + rows.X.shape[0]
            # Of a part that does not state its length, nothing counts until the next one starts.
            shares = (edge / (blocks.total or math.inf) for edge in (start, read))
            before, after = ((position + share) / len(parts) for share in shares)
            yield rows, before, after


def applied(
    task: Callable[[FittedModel, Block], T],
    model: FittedModel,
    blocks: Iterator[Block],
    jobs: int | None,
    scheduler: str | None,
    watch: Watch,
) -> Iterator[tuple[Block, T]]:
    """Yield each block with its result, in order. The next ones are read meanwhile."""
    with closing(executor_for(jobs, scheduler)) as executor:
        shared, waiting = executor.share(model), deque[tuple[Block, Future]]()
        for block in blocks:
            waiting.append((block, executor.fetch(executor.submit(task, shared, block))))
            if len(waiting) > min(executor.workers, _MOST_AT_ONCE):
                yield _finished(*waiting.popleft(), executor, watch)
        while waiting:
            yield _finished(*waiting.popleft(), executor, watch)
    if watch.progress:
        watch.progress(1.0)


def _finished(block: Block, future: Future, executor: Executor, watch: Watch) -> tuple[Block, Any]:
    for _ in poll([future], watch.cancel):
        executor.check()
    if watch.progress:
        watch.progress(block.done)
    return block, future.result()


@dataclass
class Remarks:
    """What reading said of each block. One that all share is said once, others with their rows."""

    blocks: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    grave: set[str] = field(default_factory=set)

    def add(self, block: Block, more_warnings: tuple[str, ...] = ()) -> None:
        self.blocks += 1
        self.grave.update(block.rows.warnings, more_warnings)
        last = block.first + block.rows.X.shape[0] - 1
        for text in dict.fromkeys((*block.rows.warnings, *more_warnings, *block.rows.notes)):
            self.counts[text] += 1
            self.spans[text] = self.spans.get(text, (block.first,))[0], last

    def warnings(self) -> tuple[str, ...]:
        return self._said([text for text in self.counts if text in self.grave])

    def notes(self) -> tuple[str, ...]:
        return self._said([text for text in self.counts if text not in self.grave])

    def _said(self, texts: list[str]) -> tuple[str, ...]:
        shared = [text for text in texts if self.counts[text] == self.blocks]
        local = [text for text in texts if self.counts[text] < self.blocks]
        said = ["Within rows {:,} to {:,}: ".format(*self.spans[text]) + text for text in local]
        if len(said) > _MOST_REMARKS:
            said[_MOST_REMARKS:] = [f"Later rows have {len(said) - _MOST_REMARKS:,} more such."]
        return (*shared, *said)
