import numpy as np
import pytest
from scipy import sparse

from rpcore.dashboard.shelf import Stamp
from rpcore.dashboard.workspace import Upload, Workspace, Workspaces
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention
from rpcore.reading.formats.input_file import InputFile


def upload(name="", size=0):
    return Upload(Stamp(name, str(size)), InputFile(name, bytes(size)))


def holding(size):
    return Workspace(uploads={"data": upload(size=size)})


def test_memory_is_bounded_by_dropping_the_longest_unused():
    workspaces = Workspaces(most=10, most_bytes=250)
    first, second, third = (workspaces.add(holding(100)) for _ in range(3))
    workspaces.find(first.id)
    workspaces.trim()
    assert [workspaces.find(own.id) for own in (first, second, third)] == [first, None, third]


def test_a_sparse_table_counts_towards_the_bound():
    workspaces = Workspaces(most=10, most_bytes=250)
    first, _ = workspaces.add(Workspace()), workspaces.add(holding(100))
    first.memo("cells", (), lambda: sparse.csr_array(np.eye(50)))
    workspaces.trim()
    assert workspaces.find(first.id) is None


def test_onlookers_do_not_push_out_work():
    workspaces = Workspaces(most=3, most_bytes=1000)
    working = workspaces.add(holding(100))
    onlookers = [workspaces.add(Workspace()) for _ in range(10)]
    assert workspaces.find(working.id) is working
    assert sum(workspaces.find(own.id) is not None for own in onlookers) == 2


def test_a_refusal_is_remembered_with_its_mentions():
    workspace, calls, message = Workspace(), [], Message("Set {}.", mention("sheet"))
    for _ in range(2):
        with pytest.raises(InputError) as refusal:
            workspace.memo("table", (1,), lambda: require(calls.append(1), message))
        assert refusal.value.message == message
    assert calls == [1]


@pytest.mark.parametrize(
    ("name", "new", "left"),
    [
        ("data", "other.csv", {"data"}),
        ("data", "data.csv", {"data"}),
        ("test", "other.csv", {"data", "labels", "test"}),
    ],
)
def test_further_files_go_with_the_file_that_they_describe(name, new, left):
    workspace = Workspace()
    for own in ("data", "labels", "test", "test_labels"):
        workspace.hold(own, upload(f"{own}.csv"))
    workspace.hold(name, upload(new, 1))
    assert set(workspace.uploads) == left
