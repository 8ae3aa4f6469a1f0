"""Damaged files of every format give a dataset or a message, and nothing else.

For a longer run, set RPCORE_FUZZ to the number of trials for each format, and RPCORE_FUZZ_SEED.
"""

import os
import random
import re

import numpy as np
import pytest

from rpcore.errors import InputError
from tests.reading.formats.saved import every_format

TRIALS = int(os.environ.get("RPCORE_FUZZ", "20"))
SEED = os.environ.get("RPCORE_FUZZ_SEED", "0")
FILES = every_format()
IN_A_PROCESS = ("h5ad", "MATLAB", "mtx", "Cell Ranger")
"""Each trial of these takes a second."""
TOKENS = [
    *(b"", b"\t", b",", b";", b"\n", b'"', b" ", b"#", b"[", b"{", b"\x00", b"\xff", b"\r"),
    *(b"0", b"-1", b"99999999999", b"1e999", b"nan", b"NA", b"word", "²".encode()),
]


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        pieces = re.split(rng.choice([rb"(\n)", rb"(\w+)", rb"([\t, ])", rb"(?s)(.)"]), content)
        # The start of a file says how to read the rest, so it is hit more often.
        at = int(len(pieces) * rng.random() ** rng.choice([1, 3]))
        change = rng.random()
        if change < 0.1:
            del pieces[at:]
        elif change < 0.2:
            del pieces[at : at + rng.randrange(30)]
        elif change < 0.3:
            pieces.insert(at, rng.choice(pieces))
        elif change < 0.6:
            pieces[at] = rng.randbytes(1) + pieces[at][1:]
        else:
            pieces[at] = rng.choice(TOKENS)
        content = b"".join(pieces)
    return content


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_a_dataset_or_a_message(read, name):
    for trial in range(TRIALS // 5 if name in IN_A_PROCESS else TRIALS):
        content = damaged(FILES[name], random.Random(f"{SEED} {name} {trial}"))
        try:
            dataset = read(content)
        except InputError as error:
            assert str(error).endswith((".", "?"))
        else:
            assert dataset.X.shape == (len(dataset.y), len(dataset.schema.features))
            assert not np.isinf(dataset.X.data if dataset.is_sparse else dataset.X).any()
