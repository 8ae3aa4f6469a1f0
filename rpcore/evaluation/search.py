"""Chooses preprocessing, learner, method and dimension, by several sweeps on the same folds.

Quick sweeps pick the preprocessing, and slower ones then try further learners and methods with it.
The verdict is given on all their candidates together, so its test and score allow for the search.
"""

from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.data.spectra import wavelengths_of
from rpcore.engine.execution.threads import Cancelled, Watch, one_blas_thread
from rpcore.engine.learners.registry import learner_for
from rpcore.engine.sampling import sample_rows
from rpcore.engine.sparse import dense, is_sparse
from rpcore.errors import InputError
from rpcore.evaluation.fold import Scorer
from rpcore.evaluation.methods import COVARIATES_ALONE, METHODS
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import GRID, Settings
from rpcore.evaluation.verdict.choice import Candidates
from rpcore.evaluation.verdict.judging import judge, preferred
from rpcore.evaluation.verdict.verdict import Caution, RunResult, Trial, Verdict
from rpcore.evaluation.verdict.words import joined, learner_of

_LOW = (1, 2, 3, 4, 5, 7, 10)
_SPREAD = (*_LOW, 15, 20, 35, 50, 100)
_SAMPLED_ROWS = 200
_SMOOTH = 0.1
"""Of a column's variance: the most that the step from its neighbour may have in a spectrum."""
_SKEWED = 1.0
_MEMBERS = {"rpe_members": 30, "rtdr_members": 10}
"""In place of the defaults, which gain little for three times the work."""
_ROWS_TO_CURVE = 100
"""With fewer, a kernel fit that outscores the average is seldom more than lucky."""
_FEW_ROWS = 500
"""Up to here a kernel is quick and has every row as a centre. Beyond, neighbours may see more."""
_MOST_NEIGHBOURS = 10_000


class _Plan(NamedTuple):
    learner: object
    methods: str
    dims: tuple[int, ...] | None


def preprocessings(dataset: Dataset, asked: Preprocessing) -> list[Preprocessing]:
    """What was asked for, and what else suits counts, intensities or spectra."""
    numeric = [name not in dataset.schema.levels for name in dataset.schema.features]
    X = dense(dataset.X[sample_rows(len(dataset.y), _SAMPLED_ROWS, 0)])[:, numeric]
    X = X[:, np.isfinite(X).any(axis=0)]
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    further: list[dict[str, Any]] = []
    if not is_sparse(dataset.X) and _is_spectrum(X, dataset, asked.window):
        further = [
            {"snv": True},
            {"derivative": 1},
            {"derivative": 2},
            {"snv": True, "derivative": 1},
        ]
    elif X.size and X.min() >= 0 and _skewness(X) > _SKEWED:
        further = [{"log": True}, {"log": True, "library_size": True}]
    return list(dict.fromkeys([asked, *(replace(asked, **steps) for steps in further)]))


def screening(dataset: Dataset, settings: Settings) -> list[Settings]:
    """The quick sweeps by which each preprocessing is judged."""
    dims = GRID if settings.prefer == "accurate" else None
    plans = [_Plan(settings.learner, "pca pls none", dims)]
    if not (dataset.kind.has_probabilities or is_sparse(dataset.X)):
        plans.append(_Plan("quadratic", "pca pls none", dims))
    return _sweeps(dataset, settings, plans)


def further(dataset: Dataset, settings: Settings) -> list[Settings]:
    """The slower sweeps, for the best preprocessing."""
    if is_sparse(dataset.X):  # every sweep of such a table takes minutes
        return _sweeps(dataset, settings, [_Plan(settings.learner, "distilled panel", _SPREAD)])
    plans = _for_accuracy if settings.prefer == "accurate" else _for_size
    return _sweeps(dataset, settings, plans(dataset, settings.learner))


def companions(settings: Settings, asked: Settings) -> tuple[str, ...]:
    """The methods to show beside the chosen sweep's, so that the papers' question has an answer."""
    if "methods" in asked.given:
        return asked.methods
    is_quick = learner_for(settings.learner).penalised
    return ("pca", "none", "pca-budget", "rpe", "rtdr") if is_quick else ("pca", "none")


def _for_size(dataset: Dataset, learner: object) -> list[_Plan]:
    """A method gains most from a curved learner where it has few dimensions."""
    rows = len(dataset.y)
    plans = [_Plan(learner, "distilled panel rpe rtdr pca-budget", _SPREAD)]
    if rows <= _FEW_ROWS:
        plans.append(_Plan("kernel", "distilled panel pca", _LOW))
    else:
        plans.append(_Plan("kernel", "distilled pca", (2, 5, 10)))
    if _FEW_ROWS < rows <= _MOST_NEIGHBOURS:
        plans.append(_Plan("knn", "distilled panel pca", _SPREAD[:-3]))
    if not dataset.kind.has_probabilities:
        plans.append(_Plan("quadratic", "distilled panel", _SPREAD[:-3]))
    return plans


def _for_accuracy(dataset: Dataset, learner: object) -> list[_Plan]:
    """Few candidates and only strong ones: each further one is a further chance to pick by luck."""
    rows = len(dataset.y)
    plans = [_Plan(learner, "average distilled rpe-targeted rpe rtdr pca-budget", GRID)]
    if rows > _ROWS_TO_CURVE:
        plans.append(_Plan("kernel", "distilled pca", (10,)))
    if _FEW_ROWS < rows <= _MOST_NEIGHBOURS:
        plans.append(_Plan("knn", "distilled rpe-targeted pca", (5, 10, 35)))
    return plans


def _sweeps(dataset: Dataset, settings: Settings, plans: list[_Plan]) -> list[Settings]:
    """Methods, dimensions and members that the user named bound the search."""
    sweeps, reads_others = [], settings.preprocessing.mixing
    members: dict[str, Any] = {key: n for key, n in _MEMBERS.items() if key not in settings.given}
    for learner, names, dims in plans:
        methods = settings.methods if "methods" in settings.given else names.split()
        methods = [name for name in methods if not (METHODS[name].keeps_columns and reads_others)]
        if methods and dataset.task in learner_for(learner).tasks:
            dims = dims and tuple(min(d, dataset.X.shape[1]) for d in dims)
            choices: dict[str, Any] = {
                "learner": learner,
                "methods": tuple(methods),
                "dims": settings.dims or dims,
            }
            sweeps.append(replace(settings, **choices, **members, auto=False))
    return sweeps


def _is_spectrum(X: np.ndarray, dataset: Dataset, window: int) -> bool:
    if X.shape[1] < 2 * window:
        return False
    if wavelengths_of(dataset.schema.features) is not None:
        return True
    X = X - X.mean(axis=0)
    return bool(np.mean(np.diff(X, axis=1) ** 2) < _SMOOTH * np.mean(X**2))


def _skewness(X: np.ndarray) -> float:
    """Of the typical column, or of all cells if that is more: genes differ in their levels."""

    def skew(values: np.ndarray) -> np.ndarray:
        apart = values - values.mean(axis=0)
        return np.mean(apart**3, axis=0) / np.maximum(apart.std(axis=0) ** 3, 1e-300)

    return float(max(np.median(skew(X)), skew(X.ravel())))


_SCREENING, _FURTHER = 0.2, 0.85
"""The shares of the work that are done after each stage."""


class Sweeper(Protocol):
    def __call__(
        self,
        settings: Settings,
        watch: Watch,
        table: Dataset = ...,
        test: Dataset | None = ...,
        scorer: type[Scorer[Any]] | None = ...,
    ) -> SweepResult: ...


def search(dataset: Dataset, settings: Settings, sweep: Sweeper, watch: Watch) -> RunResult:
    """If cancelled, the best of the sweeps that finished; `Cancelled` if none did."""
    trying = _Trying(sweep, watch)
    steps = preprocessings(dataset, settings.preprocessing)
    by_steps = (screening(dataset, replace(settings, preprocessing=each)) for each in steps)
    trying.run([each for sweeps in by_steps for each in sweeps], _SCREENING)
    if not trying.results:
        raise trying.refusal or Cancelled
    best = trying.chosen(best=True).settings.preprocessing
    trying.run(further(dataset, replace(settings, preprocessing=best)), _FURTHER)

    chosen = trying.chosen()
    missing = [n for n in companions(chosen.settings, settings) if n not in chosen.by_method]
    if missing:
        trying.run([replace(chosen.settings, methods=tuple(missing), dims=settings.dims)], 1.0)
    result = trying.like(chosen)
    others = [each for each in trying.results if each is not result]
    verdict = judge(result, others)
    tried = tuple(trial for each in trying.results for trial in _trials(each, result, verdict))
    learner = verdict.focus.learner and f"the {verdict.focus.learner} learner and "
    sentence = (
        f"A search of {len(tried)} combinations chose {learner or ''}"
        f"{describe(result.settings.preprocessing)}; the score to expect allows for it."
    )
    sentences, cautions = list(verdict.sentences), list(verdict.cautions)
    if verdict.beats_chance:
        sentences.append(sentence)
    if watch.cancel.is_set():
        stopped = "The search was stopped early, so better choices may not have been tried."
        cautions.append(Caution(stopped))
    return RunResult(
        replace(result, seconds=sum(each.seconds for each in trying.results)),
        replace(verdict, sentences=tuple(sentences), cautions=tuple(cautions), tried=tried),
    )


def describe(steps: Preprocessing) -> str:
    named = {
        "library size": steps.library_size,
        "log": steps.log,
        "SNV": steps.snv,
        "first derivative": steps.derivative == 1,
        "second derivative": steps.derivative == 2,
    }
    scaling = "no scaling" if steps.scale == "none" else f"{steps.scale} scaling"
    return joined([name for name, is_on in named.items() if is_on] or [scaling])


class _Trying:
    """The finished sweeps, one result for each preprocessing and learner."""

    def __init__(self, sweep: Sweeper, watch: Watch) -> None:
        self.results: list[SweepResult] = []
        self.refusal: InputError | None = None
        self._sweep, self._watch, self._done = sweep, watch, 0.0

    def run(self, sweeps: list[Settings], until: float) -> None:
        step = (until - self._done) / max(len(sweeps), 1)
        for settings in sweeps:
            known = self._known(settings)
            methods = tuple(n for n in settings.methods if not (known and n in known.by_method))
            if methods and not self._watch.cancel.is_set():
                self._run(replace(settings, methods=methods), step)
            self._done += step

    def chosen(self, best: bool = False) -> SweepResult:
        with one_blas_thread():
            candidates = Candidates(self.results)
        everyone = candidates.where()
        top = candidates.best(everyone)
        at = top if best else preferred(candidates, candidates.level(top, everyone))
        return self.results[candidates.points[at].sweep]

    def like(self, result: SweepResult) -> SweepResult:
        return self._known(result.settings) or result

    def _run(self, settings: Settings, step: float) -> None:
        if self._watch.stage:
            methods = joined([METHODS[name].title for name in settings.methods])
            learner = learner_for(settings.learner).title or "Your estimator"
            self._watch.stage(f"{learner}, {describe(settings.preprocessing)}: {methods}")
        try:
            result = self._sweep(settings, self._watch.part(self._done, self._done + step))
        except Cancelled:
            return
        except InputError as error:  # such as a derivative that this table is too narrow for
            self.refusal = self.refusal or error
            return
        if not result.is_whole:
            return
        if known := self._known(settings):
            self.results[self.results.index(known)] = _merged(known, result)
        else:
            self.results.append(result)

    def _known(self, settings: Settings) -> SweepResult | None:
        alike = (
            earlier
            for earlier in self.results
            if (earlier.settings.preprocessing, earlier.settings.learner)
            == (settings.preprocessing, settings.learner)
        )
        return next(alike, None)


def _merged(first: SweepResult, second: SweepResult) -> SweepResult:
    """Of two sweeps that differ only in their methods and dimensions."""
    by_method, failures = first.by_method | second.by_method, first.failures | second.failures
    methods = tuple(name for name in METHODS if name in by_method or name in failures)
    chosen = tuple(name for name in methods if name != COVARIATES_ALONE)
    dims = first.settings.dims if first.settings.dims == second.settings.dims else None
    return replace(
        first,
        settings=replace(first.settings, methods=chosen, dims=dims),
        by_method={name: by_method[name] for name in methods if name in by_method},
        failures=failures,
        chosen_columns=first.chosen_columns | second.chosen_columns,
        notes=tuple(dict.fromkeys(first.notes + second.notes)),
        seconds=first.seconds + second.seconds,
    )


def _trials(sweep: SweepResult, chosen: SweepResult, verdict: Verdict) -> list[Trial]:
    """Each method at its best; the recommended one where it is recommended."""
    candidates, focus, trials = Candidates([sweep]), verdict.focus, []
    for name in sweep.compared:
        at = candidates.best(candidates.where(name))
        point, is_chosen = candidates.points[at], sweep is chosen and name == focus.method
        figures = (
            point.dimension,
            point.reads,
            candidates.metric.sign * float(candidates.signed_scores[at]),
        )
        if is_chosen:
            figures = focus.dimension, focus.numbers_read, focus.pooled
        steps = describe(sweep.settings.preprocessing)
        trials.append(Trial(steps, learner_of(sweep, name) or "its own", name, *figures, is_chosen))
    return trials
