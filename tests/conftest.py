import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rpcore.data.dataset import Dataset, Schema
from rpcore.data.design import Design, Factor
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.settings import settings_for
from rpcore.messages import Message, is_plain


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, and the run fails unless all workers name the tests alike."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def messages_keep_their_mentions(monkeypatch):
    """An f-string would word a message for Python callers, and give its private parts away."""

    def refuse(message, spec):
        assert is_plain(message), f"Pass this to Message instead: {message!r}"
        return format(str(message), spec)

    monkeypatch.setattr(Message, "__format__", refuse, raising=False)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public tables, which the project may not ship."""
    if not os.environ.get("RPCORE_DATA"):
        pytest.skip("set RPCORE_DATA to the folder of public tables")
    return Path(os.environ["RPCORE_DATA"])


@pytest.fixture(scope="session")
def awkward_table(tmp_path_factory):
    """A CSV of three classes in which every name looks like Markdown, HTML or a formula."""
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    names = ["=1+1", "<b>bold</b>", "**stars**", "![x](y.png)", ":smile:"]
    table = pd.DataFrame(rng.normal(size=(60, 12)), columns=names + [f"x{i}" for i in range(7)])
    table.iloc[:, :3] += 4 * np.eye(3)[y]
    table["<i>kind</i>"] = np.array(["=A1", "</script><b>x</b>", "-1"])[y]
    path = tmp_path_factory.mktemp("tables") / "__my__ [table] <u>.csv"
    table.to_csv(path, index=False)
    return path


def designed(dataset, groups=None, order=None, **fields):
    """The same rows with these subjects and times."""
    subjects = None if groups is None else Factor("subject", groups)
    time = None if order is None else Factor("day", order)
    return replace(dataset, design=Design(subjects, time=time), **fields)


@pytest.fixture(scope="session")
def as_dataset():
    """Whole numbers in `y` are classes."""

    def build(X, y, **fields):
        classes = tuple(f"class{k}" for k in range(y.max() + 1)) if y.dtype.kind == "i" else ()
        schema = Schema(tuple(f"x{column}" for column in range(X.shape[1])))
        return designed(Dataset("table", X, y, schema, "y", classes), **fields)

    return build


@pytest.fixture(scope="session")
def table(as_dataset):
    """A moderate signal spread over all features; no classes means a numeric target."""

    def build(rows=60, features=12, classes=2, seed=0, **fields):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((rows, features)) * rng.uniform(0.5, 2, features)
        if not classes:
            y = 50 + X @ rng.standard_normal(features) + rng.standard_normal(rows)
            return as_dataset(X, y, **fields)
        y = rng.permutation(np.arange(rows) % classes)
        return as_dataset(X + 0.6 * rng.standard_normal((classes, features))[y], y, **fields)

    return build


@pytest.fixture(scope="session")
def judged():
    """A comparison with small ensembles: its result and verdict."""

    def compare(dataset, test=None, *, jobs=1, scheduler=None, watch=None, **choices):
        settings = settings_for(dataset.task, **{"rpe_members": 6, "rtdr_members": 3, **choices})
        return run_comparison(dataset, settings, test, jobs=jobs, scheduler=scheduler, watch=watch)

    return compare


@pytest.fixture(scope="session")
def run(judged):
    """The result alone."""
    return lambda *arguments, **choices: judged(*arguments, **choices).result


@pytest.fixture(scope="session")
def subjects(as_dataset):
    """One factor per subject sets both its features and its target; the true R² is about 0.95."""

    def build(count, replicates=1, seed=0, loading=1.0):
        rng, of = np.random.default_rng(seed), np.repeat(np.arange(count), replicates)
        z = rng.standard_normal(count)
        X = np.outer(z[of], loading * rng.standard_normal(50)) + rng.normal(0, 0.5, (len(of), 50))
        y = (z + 0.2 * rng.standard_normal(count))[of]
        return as_dataset(X, y, **({"groups": of} if replicates > 1 else {}))

    return build


@pytest.fixture(scope="session")
def assert_same():
    """Two results must agree to the last bit in all but their timings."""

    def check(result, other):
        assert list(result.by_method) == list(other.by_method)
        assert result.failures == other.failures
        for name, scored in result.by_method.items():
            for field in vars(scored).keys() - {"seconds"}:
                np.testing.assert_equal(
                    getattr(scored, field), getattr(other.by_method[name], field), (name, field)
                )

    return check


def _planted(classes=0, rows=120, features=12, seed=0):
    """The first three columns make the target."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, features))
    y = X[:, :3] @ [1, -1, 1] + 0.3 * rng.standard_normal(rows)
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    schema = Schema(tuple(f"x{column}" for column in range(features)))
    return Dataset("planted", X, y, schema, "y", tuple("abcd"[:classes]))


@pytest.fixture(scope="session")
def planted():
    return _planted
