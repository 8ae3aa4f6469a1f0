"""The exported matrix gives `transform`'s numbers to someone who follows its statement."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from rpcore.api.streaming import write_projection

CASES = [
    ("pca", {}),
    ("distilled", {"scale": "pareto"}),
    ("rpe", {"scale": "none", "wavelengths": (915, 985)}),
    ("rtdr", {"log": True, "library_size": True}),
    ("pls", {"snv": True, "derivative": 2, "window": 5}),
    ("panel", {}),
    ("panel", {"derivative": 1, "window": 3}),
    ("none", {"log": True}),
]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module", params=CASES, ids=str)
def case(request, fitted, spectra):
    (method, steps), (frame, y) = request.param, spectra
    new = frame[:20].copy()
    new.loc[3, "920"], new.loc[4, "origin"] = np.nan, "elsewhere"
    return fitted(frame, y, method, **steps), steps, new


def test_the_matrix_repeats_the_transform(case, spectra):
    model, steps, new = case
    matrix = model.projection
    categories = matrix.get("category", pd.Series("", matrix.index))
    lines = zip(matrix["feature"], categories, matrix["blank"], strict=True)
    X = np.column_stack([new[f] == k if k else new[f].fillna(blank) for f, k, blank in lines])
    numeric = (categories == "").to_numpy()
    if steps.get("library_size"):
        total = spectra[0].drop(columns="origin").sum(axis=1).median()
        assert f"sum to {total:.4f}"[:-1] in matrix.attrs["statement"]
        X[:, numeric] *= total / X[:, numeric].sum(axis=1, keepdims=True)
    if steps.get("log"):
        X[:, numeric] = np.log1p(X[:, numeric])
    if steps.get("snv"):
        bands = X[:, matrix["in_spectrum"] == 1]
        X[:, matrix["in_spectrum"] == 1] = ((bands.T - bands.mean(1)) / bands.std(1, ddof=1)).T
    expected = model.transform(new, fitted=True)
    found = (X - matrix["centre"].to_numpy()) @ matrix[list(expected)]
    np.testing.assert_allclose(found, expected, atol=1e-9)
    assert set(matrix["feature"]) == set(model.features_used)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_statements_lines_of_r_give_the_same_numbers(case, tmp_path):
    model, _, new = case
    _, statement = write_projection(model._model, tmp_path / "my matrix.csv")
    code = [line for line in statement.read_text("utf-8").splitlines() if line.startswith("  ")]
    code.append('write.csv(reduced, "reduced.csv", row.names = FALSE)')
    (tmp_path / "reduce.R").write_text("\n".join(code), "utf-8")
    new.to_csv(tmp_path / "rows.csv", index=False)
    subprocess.run(["Rscript", "reduce.R"], cwd=tmp_path, check=True)
    found = pd.read_csv(tmp_path / "reduced.csv")
    pd.testing.assert_frame_equal(
        found, model.transform(new, fitted=True), check_dtype=False, atol=1e-9
    )
