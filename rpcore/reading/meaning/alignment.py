"""Where the features of a training table are among the columns of a further one."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from rpcore.data.dataset import Schema
from rpcore.errors import require
from rpcore.messages import counted, listed, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import loose
from rpcore.reading.formats.table import Table
from rpcore.reading.meaning.names import match_respelled
from rpcore.reading.meaning.selection import Selection

_NAMELESS = re.compile(r"(col)?\d+")


def feature_positions(
    samples: Selection,
    schema: Schema,
    used: np.ndarray | None,
    target: str | None,
    account: Account,
) -> np.ndarray:
    """(p,) the column of each feature, or -1 for one that is absent and not `used`."""
    table, width = samples.table, len(schema.features)
    used = np.arange(width) if used is None else used
    block = np.arange(len(table.columns) if table.matrix else 0, len(samples.columns))
    if table.matrix and table.matrix.names == schema.features:
        return block
    if _goes_in_order(samples, schema) and len(block) in (width, len(used)):
        if table.format.kind != "array":
            account.notes.append("The columns have no names to match, so they were taken in order.")
        positions = np.full(width, -1)
        positions[slice(None) if len(block) == width else used] = block
        return positions

    positions = match_respelled(schema.features, samples.columns)
    _check_width(samples, schema, used, target, positions)
    absent = [schema.features[feature] for feature in used if positions[feature] < 0]
    require(
        not absent,
        f"{table.name} lacks {counted(len(absent), 'column')} of the training table: "
        f"{listed(absent)}. Add them under these names; their cells may be blank.",
    )
    _note_respellings(samples.columns, schema, positions, account)
    _warn_of_namesakes(samples, positions, used, account)
    return positions


def _goes_in_order(samples: Selection, schema: Schema) -> bool:
    table = samples.table
    has_no_names = not table.format.header and not table.format.samples_in_columns
    if table.format.kind == "array":
        return has_no_names
    was_nameless = all(map(_NAMELESS.fullmatch, schema.features))
    if table.matrix:
        return not table.format.header or (was_nameless and _holds_vectors(table))
    return has_no_names and was_nameless


def _holds_vectors(table: Table) -> bool:
    """Whether the names say no more than the position, like embedding_1 and embedding_2."""
    if not table.matrix or table.format.kind == "array":
        return False
    stem = table.matrix.names[0].removesuffix("1")
    is_ours = not table.format.header or stem.endswith("_")
    return is_ours and all(name == f"{stem}{n}" for n, name in enumerate(table.matrix.names, 1))


def _check_width(
    samples: Selection, schema: Schema, used: np.ndarray, target: str | None, positions: np.ndarray
) -> None:
    """Numbered columns match by name whatever their number, but a longer vector is another one."""
    table, width = samples.table, len(schema.features)
    names = table.matrix.names if table.matrix else table.columns
    is_bare = table.format.kind == "array" and not table.format.header
    if is_bare or _holds_vectors(table):
        last = samples.columns[-1]
        is_whole = (positions >= 0).all() and (last in schema.features or last == target)
        needed = f"{width:,}" + (
            "" if len(used) == width else f", or the {len(used):,} that it uses"
        )
        require(
            is_whole and not is_bare,
            f"{table.name} has {len(names):,} columns, but the model takes {needed}. Give those in "
            "order, or a table with their names.",
        )


def _note_respellings(
    columns: Sequence[str], schema: Schema, positions: np.ndarray, account: Account
) -> None:
    pairs = [
        (columns[at], name) for name, at in zip(schema.features, positions, strict=True) if at >= 0
    ]
    if changed := [(new, old) for new, old in pairs if new != old and loose(new) != loose(old)]:
        shown = listed(changed, lambda pair: f"{quoted(pair[0])} for {quoted(pair[1])}", 3)
        account.notes.append(f"Took {shown}.")


def _warn_of_namesakes(
    samples: Selection, positions: np.ndarray, used: np.ndarray, account: Account
) -> None:
    """Columns with one name can only be told apart by their order, which may not have been kept."""
    header = samples.table.header
    counts = Counter(header)
    own = positions[used][positions[used] < len(header)]
    repeated = [header[at] for at in own if header[at] and counts[header[at]] > 1]
    if repeated and np.any(np.diff(positions[positions >= 0]) < 0):
        account.warnings.append(
            f"Several columns are called {listed(list(dict.fromkeys(repeated)))}. They were "
            "matched by position, but the order of the other columns has changed, so they may be "
            "swapped and the results wrong. Give them different names, or keep the training "
            "table's order."
        )
