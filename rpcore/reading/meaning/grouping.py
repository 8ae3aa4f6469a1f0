"""Rows that belong together: the user's groups, and ids that look like replicates."""

import re

import numpy as np
import pandas as pd

from rpcore.errors import require
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells
from rpcore.reading.meaning.columns import Place, category_labels
from rpcore.wording import counted, listed, quoted

_REPLICATE = re.compile(
    r"(.+?)(?:[_\-. #/](?:(?:rep(?:licate)?|r|v|scan|run|t)[_\-. ]?)?\d{1,3}|[_\-. ][a-z]"
    r"|(?<=\d)[a-z]|(?<=\d)(?:rep|r)\d+| ?\(\d+\))",
    re.IGNORECASE,
)
_FEWEST_SUBJECTS = 5


def read_groups(name: str, column: Cells, place: Place, account: Account) -> np.ndarray:
    """A code from 0 for each row. Ids such as 309_1 and 309_2 are grouped by their stem."""
    blank = np.flatnonzero(category_labels(column) == "")
    require(
        not blank.size,
        f"The --group column {quoted(name)} is blank at {listed(blank, place)}. Fill it in.",
    )
    ids = column.text()
    subjects = _subjects(ids)
    codes, distinct = pd.factorize(subjects)
    require(
        len(distinct) > 1,
        f"The --group column {quoted(name)} puts all rows in one group, {quoted(distinct[0])}. "
        "Choose a column that names each row's subject.",
    )
    if len(distinct) == len(ids):
        account.warnings.append(
            f"No two rows share a value of {quoted(name)}, so grouping by it changes nothing."
        )
    how = "" if subjects is ids else f" ({quoted(ids[0])} belongs to {quoted(subjects[0])})"
    account.notes.append(f"Rows form {counted(len(distinct), 'group')} by {quoted(name)}{how}.")
    return codes


def find_replicates(
    columns: dict[str, Cells], y: np.ndarray, n_classes: int, account: Account
) -> tuple[np.ndarray | None, str | None]:
    """The groups and the name of the first of `columns` whose ids look like replicates."""
    for name, column in columns.items():
        ids = column.text()
        codes, distinct = pd.factorize(_subjects(ids))
        sizes = np.bincount(codes)
        # Names such as case_1 and control_1 number the samples of a class, not repeats of one.
        if "" in distinct or len(distinct) < max(_FEWEST_SUBJECTS, n_classes + 1):
            continue
        if np.mean(sizes[codes] > 1) >= 0.5 and sizes.max() <= len(y) / 3:
            account.warnings.append(
                f"{quoted(name)} suggests replicates: {len(y):,} rows from {len(distinct):,} "
                f"subjects, such as {sizes.max()} from {quoted(distinct[sizes.argmax()])}. "
                "Replicates on both sides of a split make scores too good. Keep them together "
                f"with --group {quoted(name)}."
            )
            return codes, name
    return None, None


def _subjects(ids: np.ndarray) -> np.ndarray:
    """`ids` itself if they repeat; otherwise their stems, if those do."""
    if len(set(ids)) <= 0.9 * len(ids):
        return ids
    stems = [match[1] if (match := _REPLICATE.fullmatch(id)) else id for id in ids]
    return np.array(stems, dtype=object) if 1 < len(set(stems)) < len(set(ids)) else ids
