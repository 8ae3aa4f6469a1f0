"""Chooses where work runs: on this machine's threads, unless the user names a scheduler."""

from importlib.util import find_spec

from rpcore.engine.execution.local import Executor, Threads, worker_count
from rpcore.errors import require


def executor_for(jobs: int | None, scheduler: str | None) -> Executor:
    """Start the executor for a run. The caller closes it."""
    if scheduler is None:
        return Threads(worker_count(jobs))
    require(find_spec("distributed"), 'A scheduler needs Dask: pip install ".[cluster]".')
    from rpcore.engine.execution.cluster import Cluster

    return Cluster(scheduler)
