"""The two comparisons that all visitors share.

Each is computed once, outside the queue, and kept as a saved run for the server's next start.
"""

import hashlib
import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from rpcore.dashboard.jobs import Job
from rpcore.dashboard.runs import comparison_job, named_data
from rpcore.dashboard.workspace import Loaded
from rpcore.data.samples import name_of
from rpcore.errors import InputError
from rpcore.evaluation.settings import GRID, Settings
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage.files import read_run, run_bytes
from rpcore.storage.writing import write_atomically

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
    job, path = comparison_job(data, settings, shared=True), _kept_at(name, settings)
    if earlier := _read(path):
        job = Job(job.title, lambda watch: earlier, job.inputs, shared=True)
        job.run()
    else:
        threading.Thread(target=_compute, args=(job, path), name="showcase", daemon=True).start()
    return data, job


def _kept_at(name: str, settings: Settings) -> Path:
    """A folder for each comparison, and in it a file that is good for this very code only."""
    package = Path(__file__).parents[1]
    files = sorted([*package.rglob("*.py"), *package.glob("data/bundled/*")])
    code = [(path.name, path.stat().st_mtime_ns) for path in files]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "rpcore" / _digest((package, name, settings)) / f"{_digest(code)}.rpcore"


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
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, run_bytes(job.value))
