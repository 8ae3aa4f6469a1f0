"""Finished runs stay, and the Compare page says what it shows."""

import pytest

from rpcore.dashboard import SCHEDULER


def cancel_midway(user, wait_until):
    user.set("Repeats", 60).press("Run", wait=False)
    (job,) = user.workspace.jobs
    wait_until(lambda: job.partial or job.is_over)
    return user.press("Cancel")


def test_a_changed_control_is_marked_and_can_be_restored(user):
    user.set("Learner", "knn").set("Dimensions", "1-3,9").set("Leave one out", True)
    assert "Learner was Linear, now" in user.text and "Dimensions was not set, now" in user.text
    user.press("Restore its settings")
    assert "does not match" not in user.text and user.control("Learner").value == "linear"
    assert (user.control("Dimensions").value, user.control("Leave one out").value) == ("", False)


def test_a_table_that_is_read_otherwise_is_marked_and_can_be_restored(user, plain):
    first = user.load("plain.csv", plain).compare().run
    user.go("data").set("Drop columns", ["g1"]).go("compare")
    assert user.run is first and "Drop columns was not set, now g1" in user.text
    assert "Drop columns: g1" not in user.press("Run").control(f"Run {first.number}").label
    user.press(f"Run {first.number}")
    assert any("Drop columns: g1" in label for label in user.labels)
    assert "g1" in user.press("Restore its settings").dataset.schema.features
    assert user.run is first and "does not match" not in user.text


def test_a_cancelled_run_is_offered_as_a_fragment(user, wait_until):
    finished = user.run
    assert cancel_midway(user, wait_until).run is finished
    assert "was cancelled" in user.text and "of 300 folds" in user.text
    assert "This is a fragment" in user.press("Show the fragment").text
    assert "Get the reduced table" not in user.labels
    assert user.press("Show the finished run").run is finished


def test_runs_queue_and_others_can_be_seen_meanwhile(user, busy_server):
    first = user.run
    second = user.set("Seed", 1).press("Run").run
    with busy_server():
        user.set("Seed", 2).press("Run", wait=False)
        assert user.control("Run").disabled
        user.set("Seed", 3, wait=False).press("Run next", wait=False)
        assert user.run is second and len(user.workspace.jobs) == 2
        assert user.press(f"Run {first.number}", wait=False).run is first
    seeds = [run.inputs["seed"] for run in user.settle().workspace.runs.whole()]
    assert seeds == [3, 2, 1, 0] and user.run.inputs["seed"] == 3


def test_the_oldest_run_does_not_go_without_a_word(user):
    user.workspace.runs.most = 2
    assert "replaces" not in user.settle().text
    assert "the next one replaces “Run 1" in user.set("Seed", 1).press("Run").text
    assert "replaces" not in user.press("Remove").text


def test_a_cancel_is_noted_only_where_nothing_is_finished(user, plain, busy_server):
    with busy_server():
        user.set("Seed", 1).press("Run", wait=False).press("Cancel")
        assert "Cancelled" not in user.text and user.run.is_whole
        user.load("plain.csv", plain).go("compare").press("Run", wait=False).press("Cancel")
    assert "Cancelled before" in user.text
    assert "Cancelled" not in user.load("other.csv", plain).go("compare").text


def test_run_and_cancel_on_a_dask_cluster(user, wait_until, monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed", reason='needs pip install ".[cluster]"')
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    # A spawned worker would run the page again, which Streamlit has made the main module.
    local |= {"processes": False, "protocol": "tcp://"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):

        def tasks(dask_scheduler):
            return dask_scheduler.n_tasks, len(dask_scheduler.tasks)

        on_threads = user.run
        user.workspace.runs.remove(on_threads.number)
        monkeypatch.setenv(SCHEDULER, cluster.scheduler_address)
        finished = user.settle().press("Run").run
        assert finished is not on_threads and client.run_on_scheduler(tasks)[0] > 0
        assert finished.value.verdict.text == on_threads.value.verdict.text

        assert (
            cancel_midway(user, wait_until).run is finished and "Show the fragment" in user.labels
        )
        wait_until(lambda: client.run_on_scheduler(tasks)[1] == 0)
