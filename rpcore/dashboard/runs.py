"""The data that is loaded, and comparisons of it."""

import secrets
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from datetime import datetime

from rpcore.comparison.running import run_comparison
from rpcore.dashboard.jobs import Job
from rpcore.data.dataset import Dataset
from rpcore.data.named import load_named
from rpcore.evaluation.result import Result
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.sweep import Sweep
from rpcore.execution.local import worker_count
from rpcore.execution.watch import Watch
from rpcore.reading.read import ReadOptions
from rpcore.verdict.judging import Verdict, judge
from rpcore.views.command import command_for
from rpcore.views.report import describe_run


@dataclass(frozen=True, eq=False)
class Loaded:
    key: Hashable
    """Equal for the same content, read in the same way."""
    dataset: Dataset
    file: str
    """As the command line would name it."""
    options: ReadOptions = field(default_factory=ReadOptions)
    test: Dataset | None = None
    files: dict[str, str] = field(default_factory=dict)
    """The names of further files, by flag."""


@dataclass(frozen=True, eq=False)
class Run:
    result: Result
    verdict: Verdict
    data_key: Hashable = None
    """None for a run that was opened from a file."""
    name: str = ""
    """Of that file."""
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    time: datetime = field(default_factory=datetime.now)

    @property
    def label(self) -> str:
        table = self.result.about.name + (f" ({self.name})" if self.name else "")
        return f"{self.time:%H:%M:%S} {table}, {describe_run(self.result)}"


def named_data(name: str) -> Loaded:
    return Loaded(name, load_named(name), name)


def seconds_for(data: Loaded, settings: Settings) -> float:
    """Raises `InputError` if the settings do not suit the data."""
    return Sweep(data.dataset, settings, data.test).forecast.seconds(worker_count(None))


def comparison_job(
    data: Loaded, settings: Settings, scheduler: str | None = None, shared: bool = False
) -> Job:
    """Its partial and final values are `Run`s."""
    command = command_for(data.file, data.options, settings, **data.files)
    so_far = secrets.token_hex(4)

    def as_run(result: Result) -> Run:
        return Run(replace(result, command=command), judge(result), data.key)

    def show_so_far(result: Result) -> None:
        job.partial = replace(as_run(result), id=so_far)

    def work(watch: Watch) -> Run:
        own = replace(watch, partial=show_so_far)
        return as_run(
            run_comparison(data.dataset, settings, data.test, scheduler=scheduler, watch=own)
        )

    job = Job(
        f"Comparing methods on {data.dataset.name}", work, seconds_for(data, settings), shared
    )
    return job
