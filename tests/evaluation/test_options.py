from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from rpcore.data.preprocessing import Preprocessing
from rpcore.evaluation import search
from rpcore.evaluation.settings import settings_for

RNG = np.random.default_rng(0)
NORMAL = RNG.standard_normal((40, 60))
COUNTS = RNG.poisson(np.exp(2 * RNG.standard_normal(60)), (40, 60)).astype(float)
SPECTRA = 5 + RNG.standard_normal((40, 3)) @ np.sin(np.outer([1, 2, 3], np.linspace(0, 3, 60)))


def tried(sweeps):
    return {(sweep.learner, name) for sweep in sweeps for name in sweep.methods}


@pytest.mark.parametrize(
    ("X", "steps"),
    [(NORMAL, set()), (COUNTS, {"log", "library_size"}), (SPECTRA, {"snv", "derivative"})],
    ids=["plain", "counts", "spectra"],
)
def test_preprocessing_suits_the_table(X, steps, as_dataset):
    first, *others = search.preprocessings(as_dataset(X, NORMAL[:, 0]), Preprocessing())
    assert first == Preprocessing()
    assert {
        key for own in others for key in vars(own) if vars(own)[key] != vars(first)[key]
    } == steps


@pytest.mark.parametrize("steps", [{"snv": True}, {"derivative": 1}, {"library_size": True}])
def test_no_panel_is_tried_with_steps_that_read_other_columns(steps, table):
    assert ("linear", "panel") in tried(
        search.further(table(), settings_for("regression", log=True))
    )
    sweeps = search.further(table(), settings_for("regression", **steps))
    assert "panel" not in {name for _, name in tried(sweeps)}


def test_the_average_is_tried_only_for_accuracy(table):
    small, accurate = (
        tried(search.further(table(), settings_for("regression", prefer=own)))
        for own in ("small", "accurate")
    )
    assert ("linear", "average") in accurate - small


def test_what_the_user_named_bounds_the_search(table):
    settings = settings_for("regression", methods="pca,rpe", dims=[3], rpe_members=7, auto=True)
    sweeps = search.screening(table(), settings) + search.further(table(), settings)
    assert {(own.methods, own.dims, own.rpe_members, own.auto) for own in sweeps} == {
        (("pca", "rpe"), (3,), 7, False)
    }


def test_a_narrow_table_is_asked_for_no_more_dimensions_than_it_has(table):
    sweeps = search.further(
        table(rows=600, features=4), settings_for("regression", prefer="accurate")
    )
    assert {max(own.dims) for own in sweeps} == {4}


def test_tall_and_sparse_tables_are_spared_the_slow_sweeps(table, monkeypatch):
    def learners(dataset):
        return {
            own.learner
            for own in search.further(
                dataset,
                settings_for(
                    "regression",
                ),
            )
        }

    assert "knn" in learners(table(rows=2000))
    assert "knn" not in learners(table(rows=20_000))
    monkeypatch.setattr("rpcore.engine.sparse.DENSE_CELLS", 0)
    assert learners(replace(table(), X=csr_array(table().X))) == {"linear"}
