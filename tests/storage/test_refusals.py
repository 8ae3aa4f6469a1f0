"""A spoiled file is refused in plain words, or else is safe to use."""

import io
import pickle
import struct
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rpcore.errors import InputError
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.verdict.tables import score_table, summary
from rpcore.model.fitting import fit_model
from rpcore.model.importance import importance_table, stability_sentence
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.meaning.matching import NewRows
from rpcore.report.command import as_flag
from rpcore.report.document import report_bytes
from rpcore.storage.archive import VERSION
from rpcore.storage.files import model_bytes, read_model, read_run, run_bytes
from tests.models.conftest import table_of

SMALL = Settings(rpe_members=2, rtdr_members=2, candidates=2, folds=2, dims=(1, 2))
WRONG = (None, True, -1, 0, 1, 3, 10**9, 10**30, 1e308, float("nan"), "", "nan", [], [1], {}, "pls")


@pytest.fixture(scope="module")
def model(planted):
    return model_bytes(fit_model(planted(2, 30, 6), replace(SMALL, learner="tree"), "rpe", 2))


@pytest.fixture(scope="module")
def run(planted):
    return run_bytes(run_comparison(planted(2, 30, 6), SMALL))


def refusal(data, read=read_model):
    """The message, which must come without much memory being taken."""
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"^given cannot be opened\. ") as caught:
            read(InputFile("given", data))
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()
    return str(caught.value)


def test_the_wrong_kind_of_file_is_named(model, run):
    assert "This is a saved run, not a model" in refusal(run)
    assert "This is a model, not a saved run" in refusal(model, read_run)
    arrays = io.BytesIO()
    np.savez(arrays, X=np.ones(3))
    for other in (b"", b"a,b\n1,2\n", pickle.dumps({"a": 1}), arrays.getvalue()):
        assert "not an rpcore model" in refusal(other)


def test_newer_files_ask_for_an_upgrade(model, opened):
    changes = [
        lambda file: file.manifest.update(version=VERSION + 1, content=None),
        lambda file: file.content.update(hologram=1),
        lambda file: file.content.update(method="umap"),
        lambda file: file.content["settings"].update(learner="svm"),
        lambda file: file.content["predictor"]["rule"].update(kind="median"),
    ]
    for change in changes:
        change(file := opened(model))
        assert "newer rpcore" in refusal(file.packed())


def test_a_truncated_file_is_refused(model):
    for size in range(4, len(model), 397):
        assert "damaged or incomplete" in refusal(model[:size])


def test_a_changed_byte_is_refused_or_changes_nothing(model):
    rng, refused = np.random.default_rng(0), 0
    for place in rng.integers(len(model), size=150):
        data = bytearray(model)
        data[place] ^= rng.integers(1, 256)
        try:
            assert model_bytes(read_model(InputFile("given", bytes(data)))) == model
        except InputError:
            refused += 1
    assert refused > 100


def test_a_file_may_be_zipped_again(model, opened):
    data = opened(model).packed(zipfile.ZIP_DEFLATED)
    assert model_bytes(read_model(InputFile("given", data))) == model
    assert "damaged" in refusal(opened(model).packed(zipfile.ZIP_BZIP2))


def test_a_zip_bomb_is_not_unpacked(model, opened):
    file = opened(model)
    file.put("arrays/bomb.npy", np.zeros(2**25, np.uint8))
    data = file.packed(zipfile.ZIP_DEFLATED)
    assert "unpacks to more than" in refusal(data)
    true_size = struct.pack("<I", len(file.entries["arrays/bomb.npy"]))
    assert "damaged" in refusal(data.replace(true_size, struct.pack("<I", 200)))


@pytest.mark.parametrize(
    ("dtype", "shape", "size"),
    [("<f8", (10**9,), 8), ("<f8", (10**12, 0), 0), ("<f8", (-1,), 8), ("|O", (1,), 8)],
)
def test_an_array_header_is_not_believed(model, opened, dtype, shape, size):
    file, entry = opened(model), io.BytesIO()
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(entry, header)
    file.entries["arrays/0.npy"] = entry.getvalue() + bytes(size)
    assert "damaged" in refusal(file.packed())


def test_deep_json_is_refused():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr("manifest.json", "[" * 100_000)
    assert "damaged" in refusal(buffer.getvalue())


def test_a_seed_cannot_stand_for_a_huge_matrix(planted, opened):
    file = opened(model_bytes(fit_model(planted(0, 10, 11_000), SMALL, "rpe", 2)))
    file.content["reduction"]["dimension"] = 11_000
    for projection in file.content["reduction"]["projections"]:
        projection["dimension"] = 11_000
    for learner in file.content["predictor"]["learners"]:
        learner.update(dims=[11_000], slopes=file.put("s.npy", np.ones((1, 1, 11_000))))
    assert "above the limit" in refusal(file.packed())


@pytest.mark.parametrize(("field", "value"), [("link", 0), ("link", 10**6), ("feature", 2)])
def test_tree_indices_are_checked(model, opened, field, value):
    file = opened(model)
    name = file.content["predictor"]["learners"][1]["nodes"][0][field]
    array = file.array(name)
    array[0] = value
    file.put(name, array)
    assert "damaged" in refusal(file.packed())


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def spoil(file, rng):
    """Change one value of the manifest, or one array."""
    if rng.random() < 0.5:
        every = list(places(file.content))
        node, key = every[rng.integers(len(every))]
        node[key] = WRONG[rng.integers(len(WRONG))]
        if rng.random() < 0.15:
            del node[key]
        return
    name = rng.choice(list(file.entries))
    array = file.array(name)
    kinds = [array[:0], array[1:], array[..., 1:], array[None], array.T, array[::-1], array * 0]
    kinds += [array.astype(dtype) for dtype in (np.float32, np.int64, np.uint8, bool)]
    for value in (-1, 99, np.nan, 1e308):
        kinds.append(array.copy())
        kinds[-1].flat[:1] = np.array(value).astype(array.dtype)
    file.put(name, kinds[rng.integers(len(kinds))])


def refused_of(data, opened, use, tries):
    """`use` may raise `InputError` and nothing else."""
    rng, refused = np.random.default_rng(0), 0
    for _ in range(tries):
        spoil(file := opened(data), rng)
        try:
            use(InputFile("given", file.packed()))
        except InputError:
            refused += 1
    return refused / tries


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("classes", "method", "learner"),
    [
        (3, "rtdr", "tree"),
        (0, "rpe-targeted", "knn"),
        (2, "rpe-selected", "qda"),
        (0, "none", "mlp"),
        (2, "rotation", "linear"),
        (0, "pca", "quadratic"),
        (3, "panel", "kernel"),
        (0, "average", "linear"),
    ],
)
def test_no_spoiled_model_crashes(planted, opened, classes, method, learner):
    dataset = planted(classes, 30, 6)
    data = model_bytes(fit_model(dataset, replace(SMALL, learner=learner), method, 2))

    def use(source):
        fit = read_model(source)
        assert len(table_of(fit, NewRows(dataset.X, None, ()))) == 30
        assert len(importance_table(fit)) == 6 and stability_sentence(fit)

    assert refused_of(data, opened, use, 80) > 0.5


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("classes", "holdout"), [(0, None), (3, None), (2, 0.4)])
def test_no_spoiled_run_crashes(planted, opened, classes, holdout):
    settings = replace(SMALL, methods=("pca", "rtdr", "pca-budget", "none"), holdout=holdout)
    data = run_bytes(run_comparison(planted(classes, 30, 6), settings))

    assert refused_of(data, opened, use_run, 70) > 0.5


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name", ["classification.rpcore", "regression.rpcore", "rtdr-linear.model"]
)
def test_no_spoiled_file_of_version_1_crashes(opened, name):
    data = (Path(__file__).parents[1] / "models" / "fixtures" / "v1" / name).read_bytes()
    assert refused_of(data, opened, read_model if "model" in name else use_run, 70) > 0.5


def use_run(source):
    run = read_run(source)
    assert summary(run, as_flag)["methods"] and len(score_table(run.result))
    assert report_bytes(run)
