"""Gets the MNIST experiment's images from a file, from OpenML, or from the bundled stand-in."""

import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException

import numpy as np

from rpcore.data.dataset import Dataset, Schema
from rpcore.data.limits import MAX_CLASSES, check_cells
from rpcore.data.samples import load_sample
from rpcore.engine.sampling import derive, hold_out
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.formats.numpy_files import is_npz, read_array

_KEYS = ("X_train", "y_train", "X_test", "y_test")
_EXPECTED = "Give an npz with the arrays X_train, y_train, X_test and y_test, from numpy.savez."
_FEWEST_IMAGES = 10
_SILENT_SECONDS = 15.0
MNIST_TRAINING_ROWS = 60_000
_MNIST_COUNTS = [5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949]
"""The training images of each digit. They tell MNIST from look-alikes, in any order of rows."""


@dataclass(frozen=True, eq=False)
class Images:
    """Pixels run from 0 to 1."""

    train: Dataset
    test: Dataset

    @property
    def is_mnist(self) -> bool:
        counts = np.bincount(self.train.y).tolist()
        return counts == _MNIST_COUNTS and self.test.X.shape == (10_000, 784)


def obtain(data: InputFile | None, download: bool) -> Images:
    if data is not None:
        return from_npz(data)
    return from_openml() if download else bundled()


def bundled() -> Images:
    """Return Fashion-MNIST's subset, of which a fifth is held out."""
    whole = load_sample("fashion")
    held = hold_out(whole.y, None, 0.2, derive(0, "test images"))
    name = "the bundled subset of Fashion-MNIST"
    train, test = (
        Dataset(name, whole.X[rows], whole.y[rows], whole.schema, whole.target, whole.classes)
        for rows in (~held, held)
    )
    return Images(train, test)


def from_openml() -> Images:
    from sklearn.datasets import fetch_openml

    # The faster parser fails under pandas 3.1, which reads the classes as numbers.
    how = {"return_X_y": True, "as_frame": False, "parser": "liac-arff", "n_retries": 1}
    try:
        with _limited_silence(), warnings.catch_warnings(action="ignore"):  # of each retry
            X, y = fetch_openml("mnist_784", version=1, **how)
    except (OSError, EOFError, HTTPException, KeyError, ValueError) as error:
        raise InputError(
            Message(
                "MNIST could not be downloaded from OpenML ({}). If this computer is offline, "
                "give MNIST as an npz file in {}, or use the bundled Fashion-MNIST subset.",
                error,
                mention("data"),
            )
        ) from None
    y, n = y.astype(np.int64), MNIST_TRAINING_ROWS
    return _checked("OpenML's mnist_784", X[:n], y[:n], X[n:], y[n:])


@contextmanager
def _limited_silence() -> Iterator[None]:
    """Time out a silent server, on which `fetch_openml` would wait for ever."""
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_SILENT_SECONDS)
    try:
        yield
    finally:
        socket.setdefaulttimeout(before)


def from_npz(source: InputFile) -> Images:
    """Read the four arrays. Their names may be in any case, since Keras writes `x_train`."""
    require(is_npz(source), f"{source.name} is not an npz file. {_EXPECTED}")
    members = {name.lower().removesuffix(".npy"): name for name in source.members()}
    missing = [key for key in _KEYS if key.lower() not in members]
    require(not missing, f"{source.name} lacks {', '.join(missing)}. {_EXPECTED}")
    with source.archive() as archive:
        arrays = [read_array(source.name, archive.open(members[key.lower()])) for key in _KEYS]
    return _checked(source.name, *arrays)


def _checked(
    name: str, X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray, y_test: np.ndarray
) -> Images:
    X_train, X_test = _pixels(name, "X_train", X_train), _pixels(name, "X_test", X_test)
    _check_labels(name, "y_train", y_train, len(X_train))
    _check_labels(name, "y_test", y_test, len(X_test))
    require(
        X_train.shape[1] == X_test.shape[1],
        f"In {name}, X_train has {X_train.shape[1]} pixels per image and X_test "
        f"{X_test.shape[1]}. Give images of one size.",
    )
    labels = np.unique(y_train)
    require(
        2 <= len(labels) <= MAX_CLASSES,
        f"In {name}, y_train must hold 2 to {MAX_CLASSES} classes, not {len(labels):,}.",
    )
    require(
        np.isin(y_test, labels).all(),
        f"In {name}, y_test has a class that y_train lacks. Shuffle the images, then split.",
    )
    white = 255.0 if X_train.max() > 1 else 1.0
    require(
        (X_test.max() > 1) == (white > 1),
        f"In {name}, only one of X_train and X_test has pixels above 1. Give both the same scale.",
    )
    schema = Schema(tuple(f"pixel{column + 1}" for column in range(X_train.shape[1])))
    classes = tuple(str(int(label)) for label in labels)

    def dataset(X: np.ndarray, y: np.ndarray) -> Dataset:
        pixels = np.divide(X, white, dtype=np.float64, order="C")
        return Dataset(name, pixels, np.searchsorted(labels, y), schema, "class", classes)

    return Images(dataset(X_train, y_train), dataset(X_test, y_test))


def _pixels(name: str, key: str, X: np.ndarray) -> np.ndarray:
    """Check flat or square images, and return them as (n, pixels)."""
    require(
        X.dtype.kind in "uif" and X.ndim >= 2 and X.size and len(X) >= _FEWEST_IMAGES,
        f"In {name}, {key} must hold at least {_FEWEST_IMAGES} images as numbers, in a shape such "
        f"as (60000, 784). It has the shape {X.shape} and the type {X.dtype}.",
    )
    X = X.reshape(len(X), -1)
    check_cells(f"{key} in {name}", *X.shape)
    require(
        X.min() >= 0 and X.max() <= 255,
        f"In {name}, {key} has missing pixels, or some outside 0 to 255. Give the raw images.",
    )
    return X


def _check_labels(name: str, key: str, y: np.ndarray, images: int) -> None:
    require(
        y.shape == (images,),
        f"In {name}, {key} must have one label for each of the {images:,} images, not the shape "
        f"{y.shape}.",
    )
    require(
        y.dtype.kind in "uif" and np.isfinite(y).all() and (y == np.round(y)).all(),
        f"In {name}, {key} must hold whole numbers, such as the digits 0 to 9.",
    )
