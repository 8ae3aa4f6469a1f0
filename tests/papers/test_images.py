import io
from pathlib import Path

import numpy as np
import pytest

from rpcore.errors import InputError
from rpcore.papers import images
from rpcore.reading.formats.input_file import InputFile

PIXELS = np.random.default_rng(0).integers(256, size=(50, 16), dtype=np.uint8)
LABELS = np.array([3, 7] * 25)
GOOD = {
    "X_train": PIXELS[:30],
    "y_train": LABELS[:30],
    "X_test": PIXELS[30:],
    "y_test": LABELS[30:],
}


def npz(arrays):
    stream = io.BytesIO()
    np.savez_compressed(stream, **{key: a for key, a in arrays.items() if a is not None})
    return InputFile("digits.npz", stream.getvalue())


@pytest.mark.parametrize(
    "arrays",
    [
        GOOD,
        {key.lower(): a.reshape(-1, 4, 4) if a.ndim > 1 else a for key, a in GOOD.items()},
        {key: a / 255 if a.ndim > 1 else a.astype(float) for key, a in GOOD.items()},
    ],
    ids=["flat", "keras", "scaled"],
)
def test_usual_layouts_give_the_same_images(arrays):
    found = images.from_npz(npz(arrays))
    np.testing.assert_allclose(np.vstack([found.train.X, found.test.X]), PIXELS / 255)
    assert found.train.classes == ("3", "7")
    assert found.test.y.tolist() == [0, 1] * 10
    assert not found.is_mnist


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_test": None}, "lacks y_test"),
        ({"X_train": PIXELS[:30, 0]}, "X_train must hold at least 10 images"),
        ({"X_test": PIXELS[:0]}, "X_test must hold at least 10 images"),
        ({"X_train": PIXELS[:30].astype(str)}, "as numbers"),
        ({"X_test": PIXELS[30:, :9]}, "images of one size"),
        ({"X_train": np.full((30, 16), np.nan)}, "missing pixels"),
        ({"X_train": PIXELS[:30] - 128.0}, "outside 0 to 255"),
        ({"X_test": PIXELS[30:] / 255}, "the same scale"),
        ({"y_train": LABELS[:29]}, "one label for each of the 30 images"),
        ({"y_train": np.eye(2)[[0, 1] * 15]}, "one label for each"),
        ({"y_train": LABELS[:30] + 0.5}, "whole numbers"),
        ({"y_train": np.full(30, 3)}, "2 to 200 classes"),
        ({"y_test": np.full(20, 5)}, "a class that y_train lacks"),
    ],
)
def test_wrong_arrays_are_named(change, message):
    with pytest.raises(InputError, match=message):
        images.from_npz(npz(GOOD | change))


@pytest.mark.parametrize("data", [b"", b"a,b\n1,2\n", npz(GOOD).data[:-40]], ids=len)
def test_other_files_are_refused(data):
    with pytest.raises(InputError, match=r"not an npz file|damaged"):
        images.from_npz(InputFile("digits.npz", data))


def test_pickled_arrays_are_never_loaded(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "loaded",)

    with pytest.raises(InputError, match="Python objects"):
        images.from_npz(npz(GOOD | {"y_train": np.array([Touches()])}))
    assert not (tmp_path / "loaded").exists()


def test_mnist_is_recognised(public_data):
    assert images.from_npz(InputFile.from_path(public_data / "mnist.npz")).is_mnist
