"""Starts comparisons, names them, and sets the controls from them."""

import hashlib
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from rpcore import __version__
from rpcore.dashboard import SCHEDULER, loading, session
from rpcore.dashboard.settings_form import chosen_settings, set_settings
from rpcore.dashboard.shelf import Inputs, Job, Made, distinctions, inputs_of, is_from
from rpcore.dashboard.workspace import TABLE_FILES, Loaded
from rpcore.data.samples import name_of
from rpcore.engine.execution.threads import Watch
from rpcore.errors import InputError
from rpcore.evaluation.comparison import check_comparison, run_comparison
from rpcore.evaluation.methods import Role, in_role
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import GRID, Settings
from rpcore.evaluation.verdict.judging import judge
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import FURTHER_FILES
from rpcore.report.command import with_commands
from rpcore.report.readouts import run_names
from rpcore.storage.files import read_run, run_bytes
from rpcore.storage.writing import write_atomically


def run_inputs(data: Loaded, settings: Settings) -> Inputs:
    blank = dict.fromkeys(settings.left_to_search)
    return {**data.inputs, **inputs_of(settings, settings.preprocessing), **blank} | {
        "version": __version__
    }


def comparison_job(
    data: Loaded, settings: Settings, scheduler: str | None = None, shared: bool = False
) -> Job:
    """Make the job of a comparison. Its partial and final values are `RunResult`s."""
    files = {name: data.uploads[name].stamp.name for name in FURTHER_FILES if name in data.uploads}
    # The command names a guessed target, since another version may guess otherwise.
    options = (
        replace(data.options, target=data.dataset.first_target) if data.uploads else data.options
    )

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
    """Name each run, by number, after its table and whatever differs among the runs."""
    made_here = [run.inputs for run in runs if not run.file]
    names = {}
    for run, name in zip(runs, run_names([run.value.result for run in runs]), strict=True):
        more = [f"saved as {run.file}"] if run.file else distinctions(run.inputs, made_here)
        names[run.number] = " · ".join([f"Run {run.number}", name, *more])
    return names


_FIRST_SCREEN = name_of("tecator"), Settings()
"""The quickest sample that has 100 dimensions to give."""
_LESSON = (
    name_of("fashion"),
    Settings(tuple(in_role(Role.PAPER)), "linear", GRID, 50, 10, holdout=0.25),
)
_lock = threading.Lock()


def first_screen() -> tuple[Loaded, Job]:
    with _lock:
        return _started(*_FIRST_SCREEN)


def lesson() -> Job:
    """Return the comparison of "How it works", which all visitors share."""
    with _lock:
        return _started(*_LESSON)[1]


@cache
def _started(name: str, settings: Settings) -> tuple[Loaded, Job]:
    data = loading.named_data(name)
    job, path = comparison_job(data, settings, shared=True), _kept_at(name, settings)
    if earlier := _read(path):
        job = Job(job.title, lambda watch: earlier, job.inputs, shared=True)
        job.run()
    else:
        threading.Thread(target=_compute, args=(job, path), name="showcase", daemon=True).start()
    return data, job


def _kept_at(name: str, settings: Settings) -> Path:
    """Return where a shared comparison is cached. The file is good for this very code only."""
    package = Path(__file__).parents[1]
    files = sorted([*package.rglob("*.py"), *package.glob("data/bundled/*")])
    code = [(path.name, path.stat().st_mtime_ns) for path in files]
    return (
        user_cache_path("rpcore", appauthor=False)
        / _digest((package, name, settings))
        / f"{_digest(code)}.rpcore"
    )


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _read(path: Path) -> RunResult | None:
    with suppress(InputError):
        return read_run(InputFile.from_path(path))
    return None


def _compute(job: Job, path: Path) -> None:
    job.run()
    if job.value is None:
        return
    with suppress(OSError, InputError):  # without a cache, the next start computes it again
        for outdated in path.parent.glob("*.rpcore"):
            outdated.unlink()
        write_atomically(path, run_bytes(job.value))


def reopen() -> None:
    """Open a workspace on its last run, or else on the comparison that all visitors share."""
    workspace = session.workspace()
    if last := next(iter(workspace.runs.whole()), None):
        if not last.inputs["data"].digest:  # a sample needs no upload
            workspace.sample = last.inputs["data"].name
            loading.set_sample(workspace.sample, last.inputs)
            with suppress(InputError):
                if data := loading.load():
                    set_settings(data, last.inputs)
        workspace.runs.pick(last.number)
        return
    data, job = first_screen()
    workspace.sample = data.file
    workspace.use(data)
    workspace.runs.start(job)
    set_settings(data, job.inputs)


def reconnect() -> None:
    """Set the controls, after an upload, as for the latest earlier work on these very files."""
    workspace, uploads = session.workspace(), loading.table_uploads()
    files = {name: uploads[name].stamp if name in uploads else None for name in TABLE_FILES}
    earlier = (made for shelf in (workspace.runs, workspace.models) for made in shelf.whole())
    last = next((made for made in earlier if is_from(made.inputs, files)), None)
    if last is None or tuple(files.values()) in workspace.reconnected:
        return
    workspace.reconnected.add(tuple(files.values()))
    loading.table_form(last.inputs["data"].name, uploads).set(last.inputs)
    with suppress(InputError):
        if data := loading.load():
            set_settings(data, last.inputs)


def wanted_run(data: Loaded | None) -> Inputs | None:
    """Return what Run would be given, or None if the controls are refused."""
    with suppress(InputError):
        return run_inputs(data, chosen_settings(data)) if data else None
    return None


def checked_settings(data: Loaded) -> Settings:
    """Read the controls, and raise `InputError` if they do not suit the table."""
    workspace, settings = session.workspace(), chosen_settings(data)
    inputs = run_inputs(data, settings)
    if not (workspace.runs.made_from(inputs) or workspace.runs.job_for(inputs)):
        check = partial(check_comparison, data.dataset, settings, data.test)
        workspace.memo("check", tuple(inputs.values()), check)
    return settings


def start_comparison() -> None:
    """Compare as the controls stand. A run that is already kept is only shown."""
    workspace = session.workspace()
    data, runs = workspace.data, workspace.runs
    if earlier := runs.made_from(wanted_run(data)):
        runs.pick(earlier.number)
    elif data:
        with suppress(InputError):  # the page shows it, under the controls
            job = comparison_job(data, checked_settings(data), os.environ.get(SCHEDULER))
            session.start(runs, job)
            workspace.reconnected.add(tuple(data.inputs[name] for name in TABLE_FILES))


def can_restore(run: Made[RunResult]) -> bool:
    """Tell whether the files that the run was made from are the ones in use."""
    data = session.workspace().data
    if data is None or run.file:
        return table_in_use(run) is not None
    return _are_in_use(run.inputs)


def inputs_to_repeat(run: Made[RunResult]) -> Inputs:
    """Return a run's inputs. One that was opened from a file takes those of the table in use."""
    data = session.workspace().data
    return {**(data.inputs if data else {}), **run.inputs}


def _are_in_use(inputs: Inputs) -> bool:
    """Tell whether these are the files in use. Another tab may have loaded others meanwhile."""
    data = session.workspace().data
    return data is not None and all(inputs.get(name) == data.inputs[name] for name in TABLE_FILES)


def table_in_use(run: Made[RunResult]) -> Loaded | None:
    """Return the table in use, if it is the run's and is read as it was then."""
    data = session.workspace().data
    return data if data and data.is_table_of(run) else None


def restore(inputs: Inputs) -> None:
    """Set every control, from a callback, as it was for a run of the files in use."""
    runs = session.workspace().runs
    run, picked = runs.made_from(inputs), runs.picked
    loading.go_back()
    _set_reading(inputs)
    if data := session.workspace().data:
        set_settings(data, inputs)
    runs.pick(run.number if run else picked)


def run_again(inputs: Inputs, name: str, value: Any) -> None:
    """Repeat a run of the files in use, from a callback, with one setting changed."""
    if not _are_in_use(inputs):
        return
    workspace = session.workspace()
    restore(inputs)
    _set_reading({name: value})
    if workspace.data and not workspace.refusal:
        unpaired = {"paired": False} if name == "independent" else {}  # pairs need subjects
        set_settings(workspace.data, {name: value, **unpaired})
        start_comparison()


def run_without(inputs: Inputs, positions: Sequence[int]) -> None:
    """Repeat a run of the files in use, from a callback, without the samples at these positions."""
    if not _are_in_use(inputs):
        return
    workspace = session.workspace()
    restore(inputs)
    loading.exclude(positions)
    if workspace.data and not workspace.refusal:
        start_comparison()


def _set_reading(values: Inputs) -> None:
    if data := session.workspace().data:
        loading.form_of(data).set(values)
        loading.catch_up()
