"""Rows that are not samples: empty ones, repeated headers, units, subtitles and totals."""

import re
from collections import Counter

import numpy as np

from rpcore.errors import require
from rpcore.messages import Message, counted, listed, mention, private, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import BLANK, NUMBER, WORD
from rpcore.reading.formats.table import Table

SUMMARY = re.compile(r"((grand|sub) ?)?totals?:?|sum(me|ma)?:?|gesamt|mean|average|median", re.I)
_SPREAD = re.compile(r"sd|st\.?d\.?(ev)?|min|max|count|n", re.I)
"""These may also be the name of a sample, so they only count beside a `SUMMARY`."""
_COLUMNS_SEEN = 300


def rows_of_samples(
    table: Table, account: Account, every_row: bool = False, skipped: np.ndarray | None = None
) -> np.ndarray:
    """The rows of `table.body` that are samples. What was read, and left out, goes on account.

    With `every_row`, empty and unreadable rows among the samples stay, so that predictions line
    up with the file. The rows that are marked as `skipped` have been accounted for.
    """
    _describe(table, account)
    require(
        len(table.body),
        Message(
            "{} has no samples in its columns. Set {}.",
            table.name,
            mention("samples_in_columns", False),
        ),
    )
    if table.matrix or table.format.kind == "array":
        return np.arange(len(table.body))
    kinds = table.body.kinds()
    skipped = np.zeros(len(kinds), dtype=bool) if skipped is None else skipped
    kinds[skipped] = BLANK
    empty, remarks = (kinds == BLANK).all(axis=1), _remarks(kinds)
    if every_row:
        remarks &= (np.cumsum(~(empty | remarks)) == 0) & table.opens
        empty[:] = False
    empty &= ~skipped
    remarks = (remarks | _repeats_header(table)) & ~(empty | skipped)
    totals = _totals(table, kinds) if table.closes else np.zeros_like(empty)

    def show(row: int) -> str:
        start = " ".join(filter(None, table.body[row, :4].text()))
        return private(f"{table.place(row)} {quoted(start)}", table.place(row))

    if empty.any():
        account.notes.append(f"Skipped {counted(empty.sum(), 'empty row')}.")
    if remarks.any():
        account.notes.append(
            Message(
                "Skipped for holding names, units or remarks in place of numbers: {}.",
                listed(np.flatnonzero(remarks), show, 5),
            )
        )
    if totals.any():
        account.warnings.append(
            Message(
                "Left out as a summary of the other rows: {}.", listed(np.flatnonzero(totals), show)
            )
        )
    rows = np.flatnonzero(~(skipped | empty | remarks | totals))
    require(rows.size, f"{table.name} has no rows of data. Export the table again.")
    return rows


def _describe(table: Table, account: Account) -> None:
    account.include(table.account)
    if table.format.samples_in_columns:
        account.notes.append(
            Message(
                "Each column of the file was read as a sample, and each row as a feature. If that"
                " is wrong, set {}.",
                mention("samples_in_columns", False),
            )
        )
    if repeated := [name for name, count in Counter(table.header).items() if name and count > 1]:
        account.notes.append(
            f"Repeated names were numbered, as in {quoted(repeated[0] + '_2')}: {listed(repeated)}."
        )
    if table.malformed:
        account.warnings.append(
            f"Left out {counted(len(table.malformed), 'malformed row')}: "
            f"{listed(table.malformed, str)}. Look there for a lost or extra separator."
        )


def _remarks(kinds: np.ndarray) -> np.ndarray:
    """Rows with words, and no number, in the numeric columns."""
    is_number, is_word = kinds == NUMBER, kinds == WORD
    numeric = is_number.sum(axis=0) >= np.maximum(1, is_word.sum(axis=0))
    words = (is_word & numeric).sum(axis=1)
    filled = (kinds != BLANK).sum(axis=1)
    # Where few columns are numeric, a word in them may be a dirty value of a real sample.
    out_of_place = (words >= 2) | ((words == 1) & (filled < kinds.shape[1]) & (filled <= 2))
    return out_of_place & ~(is_number & numeric).any(axis=1)


def _repeats_header(table: Table) -> np.ndarray:
    names, body = table.grid[0, :_COLUMNS_SEEN], table.body[:, :_COLUMNS_SEEN]
    same_word = (body.codes == names.codes) & np.isnan(body.numbers)
    return (same_word | (body.numbers == names.numbers)).all(axis=1) & table.format.header


def _totals(table: Table, kinds: np.ndarray) -> np.ndarray:
    """The last rows, as far as they are labelled as a summary or hold the sums of the rest."""
    totals, sure = np.zeros(len(kinds), dtype=bool), False
    body = table.body[:, :_COLUMNS_SEEN]
    for row in np.flatnonzero((kinds != BLANK).any(axis=1))[:1:-1]:
        words = np.flatnonzero(kinds[row] == WORD)
        codes = table.body.codes[:, words[0]] if len(words) == 1 else np.zeros(len(kinds), int)
        label = body.words[codes[row]] if np.sum(codes == codes[row]) == 1 else ""
        if SUMMARY.fullmatch(label) or _holds_sums(body.numbers[:row], body.numbers[row]):
            sure = True
        elif not _SPREAD.fullmatch(label):
            break
        totals[row] = True
    return totals & sure


def _holds_sums(above: np.ndarray, row: np.ndarray) -> bool:
    telling = np.isfinite(row) & ((np.nan_to_num(above) != 0).sum(axis=0) > 2) & (row != 0)
    with np.errstate(invalid="ignore", over="ignore"):
        matches = np.isclose(np.nansum(above[:, telling], axis=0), row[telling], rtol=1e-4)
    return bool(matches.sum() >= 2 and matches.mean() > 0.7)
