"""MATLAB's, R's and NumPy's named variables make one table."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from rpcore.errors import InputError
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.read import read_dataset
from tests.reading.formats.saved import CELLS, COUNTS, GENES, KINDS, written

CODES = (np.array(KINDS) == "well").astype(int)
WORDS = np.array(KINDS, object)


def version_7_3(change=lambda file: None):
    def save(buffer):
        with h5py.File(buffer, "w", userblock_size=512) as file:
            file["X"] = COUNTS.T * 1.0
            for n, kind in enumerate(KINDS):
                file[f"#refs#/{n}"] = np.array([[ord(letter)] for letter in kind], "u2")
                file[f"#refs#/{n}"].attrs["MATLAB_class"] = np.bytes_("char")
            references = [[file[f"#refs#/{n}"].ref for n in range(12)]]
            file["Y"] = np.array(references, h5py.ref_dtype)
            change(file)

    return b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + written(save)[128:]


FILES = {
    "samples in columns": written(savemat, {"X": COUNTS.T, "Y": CODES}),
    "a struct": written(savemat, {"d": {"fea": sparse.csc_array(COUNTS * 1.0), "gnd": WORDS}}),
    "version 4": written(savemat, {"X": COUNTS * 1.0, "Y": CODES * 1.0}, format="4"),
    "beside a larger matrix": written(savemat, {"X": COUNTS, "Y": CODES, "D": np.eye(20)}),
    "named like its columns": written(savemat, {"genes": COUNTS, "Y": CODES, "u": np.eye(12, 2)}),
    "version 7.3": version_7_3(),
    "images and one-hot classes": written(np.savez, x=COUNTS.reshape(12, 3, 3), y=np.eye(2)[CODES]),
    "two splits": written(np.savez, Xtest=COUNTS + 1, ytest=1 - CODES, Xtrain=COUNTS, ytrain=CODES),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_features_and_target_are_told_apart(content):
    dataset = read_dataset(InputFile("data.mat", content))
    np.testing.assert_array_equal(sparse.csr_array(dataset.X).toarray(), COUNTS)
    np.testing.assert_array_equal(dataset.y, CODES)


def test_one_hot_rows_tell_that_the_samples_are_columns(read):
    X, y = np.tile(COUNTS, (2, 1)), np.tile(CODES, 2)
    dataset = read(written(savemat, {"inputs": X.T, "targets": np.eye(2)[y].T}))
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.y, y)


OCTANE = np.array([87.1, 85.3, 88.4, 83.9, 86.2, 89.0, 84.4, 85.8, 87.7, 88.1, 83.2, 86.6])


@pytest.mark.parametrize(
    ("others", "target"), [({}, None), ({}, "octane"), ({"gain": np.arange(9.0)}, "octane")]
)
def test_a_named_or_lone_vector_tells_which_side_has_the_samples(read, others, target):
    dataset = read(written(savemat, {"data": COUNTS.T, "octane": OCTANE} | others), target=target)
    np.testing.assert_array_equal(dataset.X, COUNTS)
    if target:
        np.testing.assert_array_equal(dataset.y, OCTANE)


@pytest.mark.parametrize("vector", [{"mu": OCTANE[:9]}, {"v": np.sort(OCTANE[:9])}])
def test_a_mean_or_an_axis_turns_nothing_and_is_named(read, vector):
    dataset = read(written(savemat, {"data": COUNTS} | vector))
    np.testing.assert_array_equal(dataset.X, COUNTS)
    assert f"Left out {next(iter(vector))!r}" in dataset.warnings[0]


def test_a_target_is_sought_in_vain_in_a_bare_matrix(read):
    with pytest.raises(InputError, match="nothing but a matrix"):
        read(written(np.savez, data=COUNTS), target="octane")


def test_a_matlab_table_is_refused_by_name(read):
    def as_table(file):
        file["X"].attrs.update({"MATLAB_class": np.bytes_("table"), "MATLAB_object_decode": 3})

    with pytest.raises(InputError, match=r"a MATLAB table.*writetable"):
        read(version_7_3(as_table))


@pytest.fixture
def from_r(tmp_path):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed.")

    def run(code):
        script = f"""
            m <- matrix(c({", ".join(map(str, COUNTS.ravel()))}), 12, byrow = TRUE,
                        dimnames = list(paste0("cell", 0:11), paste0("gene", 0:8)))
            state <- factor(rep(c("ill", "well", "well"), 4), c("well", "unused", "ill"))
            {code}"""
        (tmp_path / "save.R").write_text(script)
        subprocess.run(["Rscript", "save.R"], cwd=tmp_path, check=True)
        return (tmp_path / "file").read_bytes()

    return run


@pytest.mark.parametrize(
    "code",
    [
        'saveRDS(data.frame(m, day = Sys.Date() + 1:12, state), "file")',
        'saveRDS(data.frame(state, NIR = I(m)), "file", ascii = TRUE, version = 2)',
        'saveRDS(list(x = m, state = state), "file", compress = "bzip2")',
        "x <- t(m); about <- data.frame(state, row.names = rownames(m))[12:1, , drop = FALSE]\n"
        'save(x, about, file = "file", compress = "xz")',
        'd <- data.frame(m, state); fit <- lm(gene0 ~ gene1, d); save(d, fit, file = "file")',
        "x <- data.frame(gene = colnames(m), t(m)); about <- data.frame(id = rownames(m), state)\n"
        'save(x, about, file = "file")',
        'saveRDS(list(x = m, y = data.frame(state, row.names = as.character(1:12))), "file")',
        'saveRDS(list(x = m, y = data.frame(state, row.names = as.character(0:11))), "file")',
        'saveRDS(list(train = data.frame(m, state), test = data.frame(m + 1, state)), "file")',
    ],
    ids=[
        *("data frame", "matrix column", "list", "samples by name", "beside a model"),
        *("genes in a column", "counted rows", "names without a prefix", "two splits"),
    ],
)
def test_what_r_saves(read, from_r, code):
    dataset = read(from_r(code), target="state")
    assert (dataset.sample_names, dataset.schema.features) == (tuple(CELLS), tuple(GENES))
    assert [dataset.classes[code] for code in dataset.y] == KINDS
    np.testing.assert_array_equal(dataset.X, COUNTS)


def test_rows_of_other_samples_describe_none(read, from_r):
    code = """rownames(m) <- 1:12; y <- data.frame(state, row.names = as.character(13:24))
              saveRDS(list(x = m, y = y), "file")"""
    with pytest.raises(InputError, match="no column 'state'"):
        read(from_r(code), target="state")


def test_missing_values_of_r(read, from_r):
    code = """d <- data.frame(m, count = c(NA, 11:1 %% 4L), state); d$gene0[2] <- NA
              d$state[12] <- NA; saveRDS(d, "file")"""
    dataset = read(from_r(code), target="state")
    assert (len(dataset.y), np.argwhere(np.isnan(dataset.X)).tolist()) == (11, [[0, 9], [1, 0]])


def test_an_s4_object_is_refused_by_name(read, from_r):
    code = 'saveRDS(setClass("Assay", representation(x = "matrix"))(x = m), "file")'
    with pytest.raises(InputError, match=r"S4 object of the class 'Assay'.*data frame"):
        read(from_r(code))
