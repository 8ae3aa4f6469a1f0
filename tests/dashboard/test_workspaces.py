import threading

import pytest

from rpcore.dashboard.jobs import Job, JobQueue
from rpcore.dashboard.literal import for_pages, literal
from rpcore.dashboard.workspace import Upload, Workspace, Workspaces
from rpcore.errors import InputError, require
from rpcore.reading.formats.input_file import InputFile


def finished(job):
    job.wait(30)
    return job


def test_jobs_queue_in_order_and_can_be_cancelled_while_waiting():
    queue, gate = JobQueue(), threading.Event()
    first = queue.submit(Job("", lambda watch: gate.wait(30)))
    second, third = (queue.submit(Job("", lambda watch: "done")) for _ in range(2))
    assert [queue.ahead_of(job) for job in (first, second, third)] == [0, 1, 2]
    second.cancel()
    assert second.is_over and queue.ahead_of(third) == 1
    gate.set()
    assert (finished(third).value, second.value) == ("done", None)


def test_a_failed_job_keeps_its_message_and_the_queue_goes_on():
    queue = JobQueue()
    refused = queue.submit(Job("", lambda watch: require(False, "Too few rows.")))
    broken = queue.submit(Job("", lambda watch: 1 / 0))
    assert finished(queue.submit(Job("", lambda watch: 1))).value == 1
    assert refused.error == "Too few rows." and "ZeroDivisionError" in broken.error


def holding(size):
    return Workspace(uploads={"table": Upload("", InputFile("", bytes(size)))})


def test_memory_is_bounded_by_dropping_the_longest_unused():
    workspaces = Workspaces(most=10, most_bytes=250)
    first, second, third = (workspaces.add(holding(100)) for _ in range(3))
    workspaces.find(first.id)
    workspaces.trim()
    assert [workspaces.find(own.id) for own in (first, second, third)] == [first, None, third]


def test_onlookers_do_not_push_out_work():
    workspaces = Workspaces(most=3, most_bytes=1000)
    working = workspaces.add(holding(100))
    onlookers = [workspaces.add(Workspace()) for _ in range(10)]
    assert workspaces.find(working.id) is working
    assert sum(workspaces.find(own.id) is not None for own in onlookers) == 2


def test_a_refusal_is_remembered_without_reading_again():
    workspace, calls = Workspace(), []
    for _ in range(2):
        with pytest.raises(InputError, match="Empty"):
            workspace.memo("table", 1, lambda: require(calls.append(1), "Empty"))
    assert calls == [1]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Class 'gene_1' has 3 rows (0.5%).", "Class 'gene_1' has 3 rows (0.5%)."),
        ("a **b** :smile: www.a.org", "a ` **b** ` ` :smile: ` ` www.a.org `"),
        ("1. x`y\n# z", "` 1. ` `` x`y `` ` # ` z"),
    ],
)
def test_doubtful_words_go_in_code_spans(text, shown):
    assert literal(text) == shown


def test_messages_name_widgets_instead_of_flags():
    assert for_pages("If so, pass --missing=-200.") == "If so, set “Also missing” to -200."
