"""The two comparisons that all visitors share. Each is computed once, outside the queue."""

import threading
from functools import cache

from rpcore.dashboard.jobs import Job
from rpcore.dashboard.runs import Loaded, comparison_job, named_data
from rpcore.data.named import name_of
from rpcore.evaluation.dimensions import GRID
from rpcore.evaluation.settings import Settings

_FIRST_SCREEN = name_of("tecator"), Settings()
"""The quickest sample that has 100 dimensions to give."""
_LESSON = name_of("fashion"), Settings(("rpe", "rtdr"), "linear", GRID, 50, 10, holdout=0.25)
_lock = threading.Lock()


def first_screen() -> tuple[Loaded, Job]:
    with _lock:
        return _started(*_FIRST_SCREEN)


def lesson() -> Job:
    """For "How it works"."""
    with _lock:
        return _started(*_LESSON)[1]


@cache
def _started(name: str, settings: Settings) -> tuple[Loaded, Job]:
    data = named_data(name)
    job = comparison_job(data, settings, shared=True)
    threading.Thread(target=job.run, name="rpcore-showcase", daemon=True).start()
    return data, job
