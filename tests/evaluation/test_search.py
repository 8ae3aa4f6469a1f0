import threading

import numpy as np
import pytest

from rpcore.data.samples import load_sample
from rpcore.engine.execution.threads import Watch
from rpcore.evaluation.verdict.pooling import pooled
from rpcore.evaluation.verdict.tables import run_notes


@pytest.fixture(scope="module")
def searched(judged):
    stages, shares = [], []
    watch = Watch(shares.append, stage=stages.append)
    return judged(load_sample("tecator"), auto=True, folds=3, watch=watch), stages, shares


def test_it_finds_the_preprocessing_and_learner_that_spectra_need(searched):
    result, verdict = searched[0].result, searched[0].verdict
    own, steps = verdict.recommendation, result.settings.preprocessing
    assert own.pooled > 0.99
    assert steps.snv or steps.derivative
    assert (own.learner, result.settings.auto) == (result.settings.learner, False)
    scored = result.by_method[own.method]
    assert pooled(result, scored, "r2")[scored.place(own.dimension or 0)] == own.pooled
    result.check()


def test_it_shows_its_progress_and_what_it_tried(searched):
    done, stages, shares = searched
    verdict = done.verdict
    assert len(stages) > 5
    assert (shares, shares[-1]) == (sorted(shares), 1)
    assert sum(trial.chosen for trial in verdict.tried) == 1
    assert {trial.preprocessing for trial in verdict.tried if trial.method == "panel"} <= {
        "standard scaling"
    }
    assert "at equal budget" in verdict.sentences[1]
    ends = [note for note in run_notes(done) if " at the training rank" in note]
    assert all(int(note.split()[-1][:-1]) in done.result.dims for note in ends)


def test_preferring_accuracy_takes_the_best_score_tried_or_a_level_average(table, judged):
    verdict = judged(table(), auto=True, prefer="accurate", folds=3, dims="1-3").verdict
    own, top = verdict.recommendation, max(trial.pooled for trial in verdict.tried)
    assert own.pooled == pytest.approx(top, abs=0.05 * (own.method == "average") + 1e-9)
    assert own.score < top


def test_noise_is_not_searched_into_a_signal(as_dataset, judged):
    noise = as_dataset(np.random.default_rng(0).standard_normal((40, 30)), np.arange(40) % 2)
    verdict = judged(noise, auto=True, folds=3, dims="1-5").verdict
    assert verdict.recommendation is None
    assert verdict.best.score < verdict.best.pooled - 0.05


def test_a_cancelled_search_keeps_the_best_so_far_and_says_so(table, judged):
    cancel, stages = threading.Event(), []

    def stage(text):
        stages.append(text)
        if len(stages) == 2:
            cancel.set()

    verdict = judged(table(), auto=True, watch=Watch(cancel=cancel, stage=stage)).verdict
    assert len(stages) == 2
    assert "stopped early" in verdict.text
