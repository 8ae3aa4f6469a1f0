import numpy as np
import pandas as pd
import pytest

from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_dataset


def _source(content, name="table.csv"):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    return InputFile(name, content.encode() if isinstance(content, str) else content)


@pytest.fixture(scope="session")
def source():
    """A file from text, bytes or a data frame."""
    return _source


@pytest.fixture(scope="session")
def read():
    def read(content, labels=None, **options):
        labels = None if labels is None else _source(labels, "labels.csv")
        return read_dataset(_source(content), ReadOptions(**options), labels)

    return read


@pytest.fixture(scope="session")
def said():
    """Everything that the user is told about a dataset."""
    return lambda dataset: "\n".join(dataset.warnings + dataset.notes)


@pytest.fixture
def frame():
    """24 samples: an id, four quantities and a class."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(24, 4)).round(2) + np.array([0, 0, 0, 1500])
    frame = pd.DataFrame(values.round(2), columns=["größe", "b", "c", "d"])
    frame.insert(0, "sample", [f"s{row}" for row in range(24)])
    return frame.assign(status=["ill", "well"] * 12)


@pytest.fixture
def values(frame):
    return frame.iloc[:, 1:5].to_numpy()
