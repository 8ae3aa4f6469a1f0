"""Chooses preprocessing, learner, method and dimension, by several sweeps on the same folds.

Quick sweeps pick the preprocessing, and slower ones then try further learners and methods with it.
The verdict is given on all their candidates together, so its test and score allow for the search.
"""

from dataclasses import replace
from typing import Protocol

from rpcore.comparison import options
from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.errors import InputError
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.result import Result
from rpcore.evaluation.settings import Settings
from rpcore.execution.watch import Watch
from rpcore.learners.registry import learner_for
from rpcore.threads import Cancelled, one_blas_thread
from rpcore.verdict.choice import Candidates
from rpcore.verdict.judging import judge, preferred
from rpcore.verdict.verdict import Caution, Run, Trial, Verdict
from rpcore.verdict.words import joined, learner_of

_SCREENING, _FURTHER = 0.2, 0.85
"""The shares of the work that are done after each stage."""


class Sweeper(Protocol):
    def __call__(self, own: Settings, watch: Watch, table: Dataset = ...) -> Result: ...


def search(dataset: Dataset, settings: Settings, sweep: Sweeper, watch: Watch) -> Run:
    """If cancelled, the best of the sweeps that finished; `Cancelled` if none did."""
    trying = _Trying(sweep, watch)
    steps = options.preprocessings(dataset, settings.preprocessing)
    by_steps = (options.screening(dataset, replace(settings, preprocessing=own)) for own in steps)
    trying.run([own for sweeps in by_steps for own in sweeps], _SCREENING)
    if not trying.results:
        raise trying.refusal or Cancelled
    best = trying.chosen(best=True).settings.preprocessing
    trying.run(options.further(dataset, replace(settings, preprocessing=best)), _FURTHER)

    chosen = trying.chosen()
    missing = [n for n in options.companions(chosen.settings, settings) if n not in chosen.outcomes]
    if missing:
        trying.run([replace(chosen.settings, methods=tuple(missing), dims=settings.dims)], 1.0)
    result = trying.like(chosen)
    others = [own for own in trying.results if own is not result]
    verdict = judge(result, others)
    tried = tuple(trial for own in trying.results for trial in _trials(own, result, verdict))
    learner = verdict.focus.learner and f"the {verdict.focus.learner} learner and "
    sentence = (
        f"A search of {len(tried)} combinations chose {learner or ''}"
        f"{describe(result.settings.preprocessing)}; the score to expect allows for it."
    )
    stopped = Caution("The search was stopped early, so better choices may not have been tried.")
    return Run(
        replace(result, seconds=sum(own.seconds for own in trying.results)),
        replace(
            verdict,
            sentences=(*verdict.sentences, *[sentence] * verdict.beats_chance),
            cautions=(*verdict.cautions, *[stopped] * watch.cancel.is_set()),
            tried=tried,
        ),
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
        self.results: list[Result] = []
        self.refusal: InputError | None = None
        self._sweep, self._watch, self._done = sweep, watch, 0.0

    def run(self, sweeps: list[Settings], until: float) -> None:
        step = (until - self._done) / max(len(sweeps), 1)
        for settings in sweeps:
            known = self._known(settings)
            methods = tuple(n for n in settings.methods if not (known and n in known.outcomes))
            if methods and not self._watch.cancel.is_set():
                self._run(replace(settings, methods=methods), step)
            self._done += step

    def chosen(self, best: bool = False) -> Result:
        with one_blas_thread():
            candidates = Candidates(self.results)
        everyone = candidates.where()
        top = candidates.best(everyone)
        at = top if best else preferred(candidates, candidates.level(top, everyone))
        return self.results[candidates.points[at].sweep]

    def like(self, result: Result) -> Result:
        return self._known(result.settings) or result

    def _run(self, settings: Settings, step: float) -> None:
        def progress(share: float) -> None:
            if self._watch.progress:
                self._watch.progress(min(self._done + step * share, 1.0))

        if self._watch.stage:
            methods = joined([METHODS[name].title for name in settings.methods])
            learner = learner_for(settings.learner).title or "Your estimator"
            self._watch.stage(f"{learner}, {describe(settings.preprocessing)}: {methods}")
        try:
            result = self._sweep(settings, Watch(progress, cancel=self._watch.cancel))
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

    def _known(self, settings: Settings) -> Result | None:
        alike = (
            own
            for own in self.results
            if (own.settings.preprocessing, own.settings.learner)
            == (settings.preprocessing, settings.learner)
        )
        return next(alike, None)


def _merged(first: Result, second: Result) -> Result:
    """Of two sweeps that differ only in their methods and dimensions."""
    outcomes, failures = first.outcomes | second.outcomes, first.failures | second.failures
    methods = tuple(name for name in METHODS if name in outcomes or name in failures)
    dims = first.settings.dims if first.settings.dims == second.settings.dims else None
    return replace(
        first,
        settings=replace(first.settings, methods=methods, dims=dims),
        outcomes={name: outcomes[name] for name in methods if name in outcomes},
        failures=failures,
        chosen_columns=first.chosen_columns | second.chosen_columns,
        notes=tuple(dict.fromkeys(first.notes + second.notes)),
        seconds=first.seconds + second.seconds,
    )


def _trials(own: Result, chosen: Result, verdict: Verdict) -> list[Trial]:
    """Each method at its best; the recommended one where it is recommended."""
    candidates, focus, trials = Candidates([own]), verdict.focus, []
    for name in own.outcomes:
        at = candidates.best(candidates.where(name))
        point, is_chosen = candidates.points[at], own is chosen and name == focus.method
        figures = (
            point.dimension,
            point.reads,
            candidates.metric.sign * float(candidates.merits[at]),
        )
        if is_chosen:
            figures = focus.dimension, focus.numbers_read, focus.pooled
        steps = describe(own.settings.preprocessing)
        trials.append(Trial(steps, learner_of(own, name) or "its own", name, *figures, is_chosen))
    return trials
