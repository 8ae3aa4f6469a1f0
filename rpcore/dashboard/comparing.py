"""What the buttons of the Compare page do: start a run, and set the controls from one.

`loading` is imported on first use, since the first screen does without the readers.
"""

import os
from contextlib import suppress
from functools import partial
from typing import Any

from rpcore.dashboard import session
from rpcore.dashboard.inputs import Inputs
from rpcore.dashboard.jobs import Job
from rpcore.dashboard.launch import SCHEDULER
from rpcore.dashboard.runs import comparison_job, run_inputs
from rpcore.dashboard.settings_form import chosen_settings, set_settings
from rpcore.dashboard.shelf import Made
from rpcore.dashboard.workspace import TABLE_FILES, Loaded
from rpcore.errors import InputError
from rpcore.evaluation.comparison import check_comparison
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.verdict.verdict import RunResult


def begin_with(data: Loaded, job: Job) -> None:
    """Give a new workspace the comparison that all visitors share."""
    workspace = session.workspace()
    workspace.sample = data.file
    workspace.use(data)
    workspace.runs.start(job)
    set_settings(data, job.inputs)


def wanted_run(data: Loaded | None) -> Inputs | None:
    """What Run would be given; None if the controls are refused."""
    with suppress(InputError):
        return run_inputs(data, chosen_settings(data)) if data else None
    return None


def checked_settings(data: Loaded) -> Settings:
    """As the controls stand. Raises `InputError` if they do not suit the table."""
    workspace, settings = session.workspace(), chosen_settings(data)
    inputs = run_inputs(data, settings)
    if not (workspace.runs.made_from(inputs) or workspace.runs.job_for(inputs)):
        check = partial(check_comparison, data.dataset, settings, data.test)
        workspace.memo("check", tuple(inputs.values()), check)
    return settings


def start_comparison() -> None:
    """Of the table in use, as the controls stand. A run that is already kept is only shown."""
    workspace = session.workspace()
    data, runs = workspace.data, workspace.runs
    if earlier := runs.made_from(wanted_run(data)):
        runs.pick(earlier.number)
    elif data:
        with suppress(InputError):  # the page shows it, under the controls
            job = comparison_job(data, checked_settings(data), os.environ.get(SCHEDULER))
            session.start(runs, job)


def can_restore(run: Made[RunResult]) -> bool:
    """Whether the files that it was made from are the ones in use."""
    data = session.workspace().data
    return data is not None and all(run.inputs.get(own) == data.inputs[own] for own in TABLE_FILES)


def take_back() -> None:
    from rpcore.dashboard import loading

    loading.go_back()


def restore(inputs: Inputs) -> None:
    """From a callback: set every control as it was for a run of the files in use."""
    from rpcore.dashboard import loading

    runs = session.workspace().runs
    run, picked = runs.made_from(inputs), runs.picked
    loading.go_back()
    _set_reading(inputs)
    if data := session.workspace().data:
        set_settings(data, inputs)
    runs.pick(run.number if run else picked)


def run_again(inputs: Inputs, name: str, value: Any) -> None:
    """From a callback: as for a run of the files in use, but for one setting."""
    workspace = session.workspace()
    restore(inputs)
    _set_reading({name: value})
    if workspace.data and not workspace.refusal:
        set_settings(workspace.data, {name: value})
        start_comparison()


def _set_reading(values: Inputs) -> None:
    from rpcore.dashboard import loading

    if data := session.workspace().data:
        loading.form_of(data).set(values)
        with suppress(InputError):  # the workspace keeps the refusal, and the page shows it
            loading.load()
