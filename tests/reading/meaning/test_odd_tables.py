"""Random small tables and choices give a sound dataset or a refusal. Set RPCORE_FUZZ for more."""

import os
from contextlib import suppress

import numpy as np
import pytest

from rpcore.errors import InputError
from rpcore.reading.inspection import describe, inspect, preview
from rpcore.reading.meaning.matching import Needs
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_dataset, read_rows, read_test

HEADINGS = [
    "",
    "id",
    "Nr",
    "sample",
    "subject",
    "class",
    "gene",
    "Length",
    "900",
    "x",
    "x",
    "Total",
]
ODD_CELLS = ["", "NA", "inf", "-999", "<LOD", "1e-200", "1e99", "class", "12/01/2018.1", "ß/İ_"]
COLUMNS = [
    lambda rng, n: range(1, n + 1),
    lambda rng, n: [f"S{row}" for row in range(n)],
    lambda rng, n: [f"bam/S{row}.bam" for row in rng.permutation(n)],
    lambda rng, n: [f"P{row // 2}_{row % 2}" for row in range(n)],
    lambda rng, n: rng.choice(["a", "b", "A"], n),
    lambda rng, n: rng.integers(0, 6, n),
    lambda rng, n: [rng.choice(ODD_CELLS)] * n,
    *[lambda rng, n: rng.normal(size=n).round(2)] * 6,
]


def random_table(rng, rows):
    width = rng.integers(1, 16)
    columns = [list(map(str, COLUMNS[n](rng, rows))) for n in rng.integers(0, len(COLUMNS), width)]
    columns[0] = list(map(str, COLUMNS[rng.integers(4)](rng, rows)))
    names = [rng.choice(HEADINGS) if rng.random() < 0.4 else f"f{n}" for n in range(width)]
    grid = np.array([names, *zip(*columns, strict=True)], dtype=object)
    odd = rng.random(grid.shape) < rng.choice([0, 0, 0.03, 0.3])
    grid[odd] = rng.choice(ODD_CELLS, odd.sum())
    return names, "\n".join(map(",".join, grid.T if rng.random() < 0.3 else grid))


def random_options(rng, names):
    offered = {setting: rng.choice(names) for setting in ("target", "group", "id_column", "drop")}
    offered |= {"keep": rng.choice(names), "exclude": rng.choice(["S1", "3"]), "plain": True}
    offered |= {"no_target": True, "samples_in_columns": True, "missing": "inf"}
    return ReadOptions(**{name: value for name, value in offered.items() if rng.random() < 0.15})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(int(os.environ.get("RPCORE_FUZZ", "2"))))
def test_a_dataset_or_a_refusal(source, seed):
    rng, read = np.random.default_rng(seed), 0
    for _ in range(100):
        rows = rng.choice([1, 2, 3, 12, 30])
        (names, table), (_, other) = random_table(rng, rows), random_table(rng, rows)
        labels = source(other, "labels.csv") if rng.random() < 0.4 else None
        with suppress(InputError):
            options = random_options(rng, names)
            dataset = read_dataset(source(table), options, labels)
            read += 1
            assert dataset.X.shape == (len(dataset.y), len(dataset.schema.features))
            assert np.isfinite(dataset.y).all()
            assert not np.isinf(dataset.X).any()
            assert inspect(dataset, None)["rows"] == len(preview(dataset, rows=99))
            assert dataset.name in describe(dataset, None)[0]
            needs = Needs(target=dataset.target, classes=dataset.classes)
            again = read_rows(source(table), dataset.schema, options, needs)
            assert again.X.shape[1] == dataset.X.shape[1]
            assert read_test(source(table), dataset, options, labels).classes == dataset.classes
    assert read > 5
