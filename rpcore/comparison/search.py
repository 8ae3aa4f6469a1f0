from typing import Protocol

from rpcore.data.dataset import Dataset
from rpcore.evaluation.result import Result
from rpcore.evaluation.settings import Settings
from rpcore.execution.watch import Watch
from rpcore.verdict.judging import judge
from rpcore.verdict.verdict import Run


class Sweeper(Protocol):
    def __call__(self, own: Settings, watch: Watch, table: Dataset = ...) -> Result: ...


def search(dataset: Dataset, settings: Settings, sweep: Sweeper, watch: Watch) -> Run:
    result = sweep(settings, watch)
    return Run(result, judge(result))
