"""Columns of cells as the numbers and category codes that `Dataset.X` holds."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from rpcore.data.dataset import Matrix
from rpcore.data.limits import MAX_MAGNITUDE
from rpcore.errors import InputError
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import CENSORED, GAP, NUMBER, WORD, Cells, is_number, loose
from rpcore.reading.formats.table import match_names

Place = Callable[[int], str]
"""Names a row for the user."""
SUBJECT_WORDS = (
    "subject|patient|participant|donor|individual|person|volunteer|animal|mouse|rat|cow|pig|litter"
    "|cage|host|user|speaker"
)
_FEW_VALUES = 10
_COMMON = 0.15
_GENOTYPE = re.compile(r"(([a-z])/?\2)+")


def holds_numbers(column: Cells) -> bool:
    """Whether a column is numeric, perhaps with some cells such as `<LOD`, or has categories."""
    kinds = column.kinds()
    numbers, words = np.sum(kinds == NUMBER), np.sum(kinds == WORD)
    if not numbers or not words:
        return bool(numbers) or not np.any(kinds >= CENSORED)
    if len(np.unique(column.numbers[kinds == NUMBER])) > _FEW_VALUES:
        return bool(words <= numbers / 4 or len(np.unique(column.codes[kinds == WORD])) <= 3)
    # Among a few grades, a word that recurs is one more grade, like 3+ after 0, 1 and 2.
    counts = np.bincount(column.codes[kinds == WORD])
    grade = re.search(r"\d", column.words[counts.argmax()]) or words > _COMMON * len(column)
    return bool(words <= numbers / 2 and not (grade and counts.max() >= 3))


def category_labels(column: Cells, literal: bool = False) -> np.ndarray:
    """Each cell's category, "" if missing. Unless `literal`, the usual spellings are missing.

    Among words, None is a category. So is NA where it is common, or one of several two-letter
    codes.
    """
    labels = column.labels()
    if literal:
        return labels
    gaps = column.kinds() == GAP
    real = set(labels[~gaps]) - {""}
    for gap in set(labels[gaps]):
        cells = labels == gap
        coded = all(re.fullmatch("[A-Z]{2}", label) for label in real) or cells.mean() >= _COMMON
        sign = gap == "-" and "+" in real
        if not (gap.casefold() == "none" or sign or (gap.upper() == "NA" and coded)):
            labels[cells] = ""
    return labels


def unify_spellings(name: str, labels: np.ndarray, account: Account) -> np.ndarray:
    """`labels` with the commonest spelling for each of those that differ as Yes and YES do."""
    counts = Counter(labels)
    usual: dict[str, str] = {}
    changes = {}
    for label, count in counts.most_common():
        key = label if is_number(label) else loose(label)  # as labels, 1.1 and 1.10 are two
        main = usual.setdefault(key, label)
        # Case is all that tells genotypes such as AA and Aa apart, or the letters A and a.
        meaningful = _GENOTYPE.fullmatch(key) or (len(key) == 1 and count > counts[main] / 4)
        if label != main and not meaningful:
            changes[label] = main
    if not changes:
        return labels
    described = listed(list(changes), lambda label: f"{quoted(label)} as {quoted(changes[label])}")
    account.warnings.append(
        Message(
            "In {}, read {}. To keep them apart, set {}.",
            quoted(name),
            described,
            mention("categorical", name),
        )
    )
    return np.array([changes.get(label, label) for label in labels], dtype=object)


def levels_of(labels: np.ndarray) -> tuple[str, ...]:
    """The distinct labels, with 2 before 10."""

    def natural(label: str) -> list[str]:
        return [part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", label)]

    return tuple(sorted(set(labels) - {""}, key=lambda label: (natural(label), label)))


def level_codes(labels: np.ndarray, levels: Sequence[str]) -> np.ndarray:
    """Each label's position in `levels`, or -1."""
    found, distinct = pd.factorize(labels)
    return match_names(distinct, levels, shared=True)[found]


def check_finite(X: Matrix, names: Sequence[str], place: Place) -> None:
    values = X if isinstance(X, np.ndarray) else X.data
    extremes = (extreme.reduce(values, axis=None, initial=0) for extreme in (np.fmin, np.fmax))
    if max(abs(float(extreme)) for extreme in extremes) > MAX_MAGNITUDE:
        row, column = np.transpose((abs(X.astype(float)) > MAX_MAGNITUDE).nonzero())[0]
        value = float(X[row, column])
        raise InputError(
            Message(
                "Column {} has an infinite or enormous value, {:g}, at {}. Replace it, or count "
                "it as missing with {}.",
                quoted(names[column]),
                value,
                place(row),
                mention("missing", "inf" if np.isinf(value) else str(value)),
            )
        )
