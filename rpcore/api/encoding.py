"""Writes the codes of a file of any size, a block of rows at a time."""

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO

import numpy as np

from rpcore.api.streaming import Block, Remarks, RowSource, Written, applied, blocks_of, npy_writer
from rpcore.engine.execution.executors import executor_for
from rpcore.engine.execution.threads import Watch
from rpcore.engine.quantiser import SINGLE, unit_rows
from rpcore.engine.sparse import dense
from rpcore.errors import require
from rpcore.evaluation.sizes import FETCHED
from rpcore.evaluation.verdict.recall import as_recall
from rpcore.evaluation.whole_file import QUERIES, Index, Probe, recalls_among
from rpcore.messages import counted
from rpcore.model.encoding import CODE_COLUMN, code_bytes, encode_rows, quantiser_of
from rpcore.model.faiss_index import empty_index
from rpcore.model.model import FittedModel
from rpcore.model.transforming import ReducedRows, numbers_read, steps_before
from rpcore.reading.meaning.matching import NewRows
from rpcore.reading.options import ReadOptions
from rpcore.storage.writing import atomic_file

Write = Callable[[np.ndarray, NewRows], None]
"""Takes the codes of the next rows."""
_QUERY_CELLS = 2**23


@contextmanager
def _npy(file: IO[bytes], model: FittedModel) -> Iterator[Write]:
    write = npy_writer(file)
    yield lambda codes, rows: write(codes)


@contextmanager
def _parquet(file: IO[bytes], model: FittedModel) -> Iterator[Write]:
    """Write one binary column: as a column of its own, each byte would take four."""
    import pyarrow.parquet  # only Parquet files need it

    with ExitStack() as opened:
        writer = None

        def write(codes: np.ndarray, rows: NewRows) -> None:
            nonlocal writer
            size = codes.shape[1]
            columns = {"sample": list(rows.sample_names)} if rows.sample_names else {}
            column = pyarrow.array(codes.view(f"S{size}").ravel(), pyarrow.binary(size))
            table = pyarrow.table(columns | {CODE_COLUMN: column})
            if writer is None:
                new = pyarrow.parquet.ParquetWriter(file, table.schema, use_dictionary=False)
                writer = opened.enter_context(new)
            writer.write_table(table)

        yield write


@contextmanager
def _faiss(file: IO[bytes], model: FittedModel) -> Iterator[Write]:
    index, quantiser = empty_index(model), quantiser_of(model)
    faiss = import_module("faiss")  # an optional extra, which `empty_index` has asked for

    def write(codes: np.ndarray, rows: NewRows) -> None:
        if quantiser.bits == SINGLE and model.settings.distance == "cosine":
            codes = quantiser.encode(unit_rows(quantiser.decode(codes, numbers_read(model))))
        index.index.add_sa_codes(codes)
        index.ntotal += len(codes)

    yield write
    faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))


_WRITERS = {"npy": _npy, "parquet": _parquet, "faiss": _faiss}


def codes_bytes(model: FittedModel, rows: NewRows, format: str) -> bytes:
    """Return the file that `encode_file` would write for these rows."""
    buffer = io.BytesIO()
    with _WRITERS[format](buffer, model) as write:
        write(encode_rows(model, rows).values, rows)
    return buffer.getvalue()


def encode_file(
    model: FittedModel,
    source: RowSource,
    out: Path,
    options: ReadOptions,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    watch: Watch | None = None,
) -> Written:
    """Write the codes in the format that `out` ends in. For an index, measure its recall too."""
    format, size, watch = out.suffix.lower().removeprefix("."), code_bytes(model), watch or Watch()
    require(
        format in _WRITERS,
        f"The ending of {out.name} names no format for codes. Use .npy, .parquet or .faiss.",
    )

    def blocks() -> Iterator[Block]:
        return blocks_of(model, source, options, numbers_read(model), model.needs_as_fitted)

    is_index, remarks, rows, queries = format == "faiss", Remarks(), 0, _Reservoir(model)
    writing = watch.part(0, 0.4 if is_index else 1)
    with atomic_file(out) as file, _WRITERS[format](file, model) as write:
        for block, encoded in applied(_encoded, model, blocks(), jobs, scheduler, writing):
            write(encoded.values, block.rows)
            rows += len(encoded.values)
            remarks.add(block, encoded.warnings)
            if is_index:
                queries.add(block.rows)
    written = Written(rows, size, remarks.notes(), (*model.warnings, *remarks.warnings()))
    if not is_index or rows <= model.settings.neighbours:
        return written
    with closing(executor_for(jobs, scheduler)) as executor:
        again, probe = (block.rows.X for block in blocks()), _probe(model, queries.rows)
        (recalls,) = recalls_among(again, rows, probe, executor, watch.part(0.4, 1))
    return replace(written, notes=(*written.notes, _on_recall(model, recalls)))


def _encoded(model: FittedModel, block: Block) -> ReducedRows:
    return encode_rows(model, block.rows)


class _Reservoir:
    """Keeps a uniform sample of the rows that pass: those that drew the smallest keys."""

    def __init__(self, model: FittedModel) -> None:
        width = len(model.schema.features)
        self.rows, self._keys = np.empty((0, width)), np.empty(0)
        self._size = max(1, min(QUERIES, _QUERY_CELLS // width))
        self._rng = np.random.default_rng(model.settings.seed)

    def add(self, rows: NewRows) -> None:
        drawn = self._rng.random(rows.X.shape[0])
        some = np.argsort(drawn)[: self._size]
        keys = np.r_[self._keys, drawn[some]]
        kept = np.argsort(keys)[: self._size]
        self.rows, self._keys = np.vstack([self.rows, dense(rows.X[some])])[kept], keys[kept]


def _probe(model: FittedModel, queries: np.ndarray) -> Probe:
    """Search as the index does, but by matrix products, which are far quicker than its tables."""
    quantiser, cosine = quantiser_of(model), model.settings.distance == "cosine"
    matrix, mean = next(model.reduction.matrices()), model.reduction.mean
    if model.kept is not None:  # the columns are handed over as they are
        mean = np.zeros(len(mean))
    index = Index(matrix.astype(np.float32), quantiser, (cosine and not quantiser.directions,))
    steps, neighbours = steps_before(model), model.settings.neighbours
    return Probe(queries, True, steps, mean, (index,), neighbours, cosine)


def _on_recall(model: FittedModel, recalls: np.ndarray) -> str:
    (recall, rescored), k = recalls.mean(axis=1), model.settings.neighbours
    return (
        f"Searched for {recalls.shape[1]:,} of its own rows, this index gives recall "
        f"{as_recall(recall)} of the {counted(k, 'nearest neighbour')}, and {as_recall(rescored)} "
        f"after fetching {FETCHED * k:,} rows and rescoring them."
    )
