"""A comparison as a job, and its name among the others."""

from collections.abc import Sequence
from dataclasses import replace

from rpcore.comparison.running import run_comparison
from rpcore.dashboard.inputs import Inputs, distinctions, inputs_of
from rpcore.dashboard.jobs import Job
from rpcore.dashboard.shelf import Made
from rpcore.dashboard.workspace import Loaded
from rpcore.data.named import load_named
from rpcore.evaluation.result import Result
from rpcore.evaluation.settings import Settings
from rpcore.execution.watch import Watch
from rpcore.reading.options import FURTHER_FILES, ReadOptions
from rpcore.verdict.judging import judge
from rpcore.verdict.verdict import Run
from rpcore.views.command import with_commands
from rpcore.views.naming import run_names

_AS_IT_IS = ReadOptions()


def named_data(name: str, options: ReadOptions = _AS_IT_IS) -> Loaded:
    return Loaded(load_named(name, options.exclude, options.no_target), name, options)


def run_inputs(data: Loaded, settings: Settings) -> Inputs:
    return {**data.inputs, **inputs_of(settings, settings.preprocessing)}


def comparison_job(
    data: Loaded, settings: Settings, scheduler: str | None = None, shared: bool = False
) -> Job:
    """Its partial and final values are `Run`s."""
    files = {name: data.uploads[name].stamp.name for name in FURTHER_FILES if name in data.uploads}
    # The command names a guessed target, since another version may guess otherwise.
    options = replace(data.options, target=data.dataset.target) if data.uploads else data.options

    def work(watch: Watch) -> Run:
        run = run_comparison(data.dataset, settings, data.test, scheduler=scheduler, watch=watch)
        if watch.cancel.is_set():
            return run  # no command gives a fragment's numbers
        return with_commands(run, data.file, options, settings, **files)

    title = f"{'Searching' if settings.auto else 'Comparing methods'} on {data.dataset.name}"
    return Job(title, work, run_inputs(data, settings), shared, _judged)


def _judged(so_far: Result) -> Run:
    return Run(so_far, judge(so_far))


def names_of(runs: Sequence[Made[Run]]) -> dict[int, str]:
    """By number: the table, and whatever differs among the runs."""
    made_here = [run.inputs for run in runs if not run.file]
    names = {}
    for run, name in zip(runs, run_names([run.value.result for run in runs]), strict=True):
        more = [f"saved as {run.file}"] if run.file else distinctions(run.inputs, made_here)
        names[run.number] = " · ".join([f"Run {run.number}", name, *more])
    return names
