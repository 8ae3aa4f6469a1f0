"""A comparison as a job, and its name among the others."""

from collections.abc import Sequence
from dataclasses import replace

from rpcore.dashboard.inputs import Inputs, distinctions, inputs_of
from rpcore.dashboard.jobs import Job
from rpcore.dashboard.shelf import Made
from rpcore.dashboard.workspace import Loaded
from rpcore.data.samples import load_named
from rpcore.engine.execution.threads import Watch
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.verdict.judging import judge
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.reading.options import FURTHER_FILES, ReadOptions
from rpcore.report.command import with_commands
from rpcore.report.readouts import run_names

_AS_IT_IS = ReadOptions()


def named_data(name: str, options: ReadOptions = _AS_IT_IS) -> Loaded:
    return Loaded(load_named(name, options.exclude, options.no_target), name, options)


def run_inputs(data: Loaded, settings: Settings) -> Inputs:
    blank = dict.fromkeys(settings.left_to_search)
    return {**data.inputs, **inputs_of(settings, settings.preprocessing), **blank}


def comparison_job(
    data: Loaded, settings: Settings, scheduler: str | None = None, shared: bool = False
) -> Job:
    """Its partial and final values are `RunResult`s."""
    files = {name: data.uploads[name].stamp.name for name in FURTHER_FILES if name in data.uploads}
    # The command names a guessed target, since another version may guess otherwise.
    options = replace(data.options, target=data.dataset.target) if data.uploads else data.options

    def work(watch: Watch) -> RunResult:
        run = run_comparison(data.dataset, settings, data.test, scheduler=scheduler, watch=watch)
        if watch.cancel.is_set():
            return run  # no command gives a fragment's numbers
        return with_commands(run, data.file, options, settings, data.dataset.excluded, **files)

    title = f"{'Searching' if settings.auto else 'Comparing methods'} on {data.dataset.name}"
    return Job(title, work, run_inputs(data, settings), shared, _judged)


def _judged(so_far: SweepResult) -> RunResult:
    return RunResult(so_far, judge(so_far))


def names_of(runs: Sequence[Made[RunResult]]) -> dict[int, str]:
    """By number: the table, and whatever differs among the runs."""
    made_here = [run.inputs for run in runs if not run.file]
    names = {}
    for run, name in zip(runs, run_names([run.value.result for run in runs]), strict=True):
        more = [f"saved as {run.file}"] if run.file else distinctions(run.inputs, made_here)
        names[run.number] = " · ".join([f"Run {run.number}", name, *more])
    return names
