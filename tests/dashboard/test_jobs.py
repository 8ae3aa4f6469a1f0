import subprocess
import sys
import threading
from contextlib import closing

import pytest

from rpcore.dashboard.shelf import Job, JobQueue
from rpcore.errors import require


@pytest.fixture
def queue():
    with closing(JobQueue()) as own:
        yield own


def finished(job):
    job.wait(30)
    return job


def test_jobs_queue_in_order_and_can_be_cancelled_while_waiting(queue):
    gate = threading.Event()
    first = queue.submit(Job("", lambda watch: gate.wait(30), {}))
    second, third = (queue.submit(Job("", lambda watch: "done", {})) for _ in range(2))
    assert [queue.ahead_of(job) for job in (first, second, third)] == [0, 1, 2]
    second.cancel()
    assert second.is_over and queue.ahead_of(third) == 1
    gate.set()
    assert (finished(third).value, second.value) == ("done", None)


def test_a_failed_job_keeps_its_message_and_the_queue_goes_on(queue):
    refused = queue.submit(Job("", lambda watch: require(False, "Too few rows."), {}))
    broken = queue.submit(Job("", lambda watch: 1 / 0, {}))
    assert finished(queue.submit(Job("", lambda watch: 1, {}))).value == 1
    assert refused.error == "Too few rows." and "ZeroDivisionError" in broken.error


def test_a_running_job_does_not_keep_a_stopped_server_alive():
    code = (
        "import threading; from rpcore.dashboard.shelf import Job, JobQueue;"
        "queue, began = JobQueue(), threading.Event();"
        "queue.submit(Job('', lambda watch: began.set() or watch.cancel.wait(), {})); began.wait()"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
