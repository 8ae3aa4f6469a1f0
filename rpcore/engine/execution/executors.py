"""Where work runs: on this machine's threads, unless the user names a scheduler."""

from rpcore.engine.execution.local import Executor, Threads, worker_count


def executor_for(jobs: int | None, scheduler: str | None) -> Executor:
    """The caller closes it."""
    if scheduler is None:
        return Threads(worker_count(jobs))
    from rpcore.engine.execution.cluster import Cluster

    return Cluster(scheduler)
