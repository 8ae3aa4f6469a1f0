"""A real Dask scheduler and workers, as separate processes on loopback."""

import os
import select
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

import rpcore
from rpcore.engine.execution.cluster import Cluster
from rpcore.engine.execution.threads import Watch
from rpcore.errors import InputError

distributed = pytest.importorskip("distributed", reason='needs pip install ".[cluster]"')
config = pytest.importorskip("dask.config")

HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Dask:
    def __init__(self, folder, protocol="tcp", python=sys.executable):
        self.python = python
        self.folder, self.port, self.workers = folder, free_port(), []
        self.address = f"{protocol}://{HOST}:{self.port}"
        self.scheduler = self.start("scheduler", "--port", str(self.port), "--protocol", protocol)

    def close(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()

    def start(self, role, *arguments):
        # Even without its dashboard, Dask serves health checks, by default on every interface.
        local = "--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"
        command = [self.python, "-m", f"distributed.cli.dask_{role}", *arguments, *local]
        paths = {"PYTHONPATH": str(Path(rpcore.__file__).parents[1]), "TMPDIR": str(self.folder)}
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | paths)

    def staff(self, count):
        while len(self.workers) > count:
            self.kill_worker()
        while len(self.workers) < count:
            self.workers.append(self.start("worker", self.address, "--nthreads=2", "--no-nanny"))
        wait_until(lambda: len(self.client.nthreads()) == count)
        return self.address

    def kill_worker(self):
        worker = self.workers.pop(0)
        worker.kill()
        worker.wait()

    def tasks(self):
        return self.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


class Relay:
    """Stands between a run and the scheduler, to count bytes and to stall or cut the line."""

    def __init__(self, port):
        self.server, self.port = socket.create_server((HOST, 0)), port
        self.address = f"tcp://{HOST}:{self.server.getsockname()[1]}"
        self.sent, self.cut, self.stalled = [], threading.Event(), threading.Event()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with self.server:
            while not self.cut.is_set():
                if select.select([self.server], [], [], 0.05)[0]:
                    near = self.server.accept()[0]
                    threading.Thread(target=self.forward, args=[near], daemon=True).start()

    def forward(self, near):
        with near, socket.create_connection((HOST, self.port)) as far, suppress(OSError):
            while not self.cut.is_set():
                for end in select.select([near, far], [], [], 0.05)[0]:
                    if not (data := end.recv(2**20)):
                        return
                    if end is near:
                        self.sent.append(len(data))
                    if not self.stalled.is_set():
                        (far if end is near else near).sendall(data)


@contextmanager
def started(folder, protocol="tcp"):
    with (
        closing(Dask(folder, protocol)) as cluster,
        distributed.Client(cluster.address, timeout=90, set_as_default=False) as cluster.client,
    ):
        yield cluster


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with started(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


@pytest.fixture
def relay(dask):
    line = Relay(dask.port)
    yield line
    line.cut.set()


@pytest.fixture(autouse=True)
def no_client_is_left_open():
    yield
    assert "rpcore-dask" not in [thread.name for thread in threading.enumerate()]


def once_past(share, action):
    """A watch that acts in mid-run, and the list of the shares at which it did."""
    acted = []

    def progress(done):
        if done > share and not acted:
            acted.append(done)
            action()

    return Watch(progress), acted


def test_an_unreachable_scheduler_is_named(table, run):
    with socket.socket() as closed:
        closed.bind((HOST, 0))  # ours, and not listening
        address = f"tcp://{HOST}:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{address} cannot be reached.*without `scheduler`"):
            run(table(), scheduler=address)


@pytest.mark.parametrize("address", [" ", f"tcp://{HOST}:port", f"pigeon://{HOST}:1"])
def test_a_malformed_address_is_refused(table, run, address):
    with pytest.raises(InputError, match="address"):
        run(table(), scheduler=address)


def test_a_scheduler_without_workers_says_how_to_start_some(dask, table, run):
    with pytest.raises(InputError, match=f"no workers.*dask worker {dask.address}"):
        run(table(), scheduler=dask.staff(0))


@pytest.mark.parametrize(
    ("classes", "choices"),
    [
        (3, {"methods": "pca,rpe,rtdr,pls,pca-budget,none,rpe-targeted,rpe-selected"}),
        (0, {"methods": "rpe,rtdr", "learner": "knn"}),
    ],
)
def test_scores_equal_the_local_run(dask, table, run, assert_same, classes, choices):
    dataset, choices = table(classes=classes), {"folds": 2, "candidates": 2, **choices}
    assert_same(run(dataset, scheduler=dask.staff(2), **choices), run(dataset, **choices))


def test_the_data_is_sent_once_even_when_scored_again_without_groups(dask, relay, table, run):
    dask.staff(2)
    dataset = table(100, 3000, groups=np.arange(100) // 5)
    result = run(dataset, scheduler=relay.address, methods="pca,rpe", dims="1-3", folds=3)
    assert result.groups is not None
    assert dataset.X.nbytes < sum(relay.sent) < 1.3 * dataset.X.nbytes


def test_one_failing_method_keeps_its_message(dask, table, run):
    result = run(table(20, 40), scheduler=dask.staff(2), methods="pca,rpe", dims="30", folds=2)
    assert list(result.by_method) == ["rpe"]
    assert result.failures["pca"].startswith("These rows give it at most 9 dimensions")


def test_cancel_keeps_finished_folds_and_frees_the_cluster(dask, table, run):
    cancel = threading.Event()
    watch = Watch(partial=lambda _: cancel.set(), cancel=cancel)
    result = run(table(), scheduler=dask.staff(2), watch=watch, methods="pca,rpe", repeats=100)
    assert 1 <= len(result.splits) < 100
    wait_until(lambda: dask.tasks() == 0)


def test_another_version_is_refused(dask, table, run, monkeypatch):
    monkeypatch.setattr("rpcore.engine.execution.cluster.__version__", "0.0.0")
    with pytest.raises(InputError, match=r"workers need rpcore 0\.0\.0"):
        run(table(), scheduler=dask.staff(2))


@pytest.mark.filterwarnings("ignore:Mismatched versions")
@pytest.mark.parametrize("scheduler_differs", [True, False])
def test_another_python_is_refused_and_ends_no_worker(tmp_path, table, run, scheduler_differs):
    other = os.environ.get("RPCORE_OTHER_PYTHON")
    if not other:
        pytest.skip("set RPCORE_OTHER_PYTHON to another minor version of Python that has Dask")
    with (
        closing(Dask(tmp_path, python=other if scheduler_differs else sys.executable)) as cluster,
        distributed.Client(cluster.address, timeout=90, set_as_default=False) as cluster.client,
    ):
        cluster.python = other
        with pytest.raises(InputError, match=r"runs Python 3\.\d+.*, and this is Python 3\.\d+"):
            run(table(), scheduler=cluster.staff(1))
        assert [process.poll() for process in (cluster.scheduler, *cluster.workers)] == [None] * 2


def test_our_python_is_compared_with_the_clusters(dask, table, run, monkeypatch):
    monkeypatch.setattr("rpcore.engine.execution.cluster._PYTHON", "3.0")
    with pytest.raises(InputError, match=r"all its workers on Python 3\.0\."):
        run(table(), scheduler=dask.staff(1))


def test_a_lost_scheduler_is_named(dask, relay, table, run):
    dask.staff(2)
    watch, _ = once_past(0.01, relay.cut.set)
    with pytest.raises(InputError, match=f"scheduler at {relay.address} was lost"):
        run(table(), scheduler=relay.address, watch=watch, methods="pca,rpe", repeats=20)


def test_a_line_that_breaks_under_a_fetch_is_named(dask, table, run, monkeypatch):
    async def broken(*_):
        raise distributed.comm.CommClosedError

    monkeypatch.setattr("distributed.Client._gather_remote", broken)
    with pytest.raises(InputError, match=f"scheduler at {dask.address} was lost"):
        run(table(), scheduler=dask.staff(2), methods="pca", folds=2)


def test_a_connection_counts_as_lost_even_if_dask_makes_a_new_one(dask):
    with closing(Cluster(dask.staff(1))) as cluster:
        dask.staff(0)
        client, fetched = cluster._client, cluster.fetch(cluster.submit(abs, -3))
        client.loop.add_callback(client.scheduler_comm.comm.abort)
        wait_until(lambda: fetched.done() and client.status == "running")
        for call in fetched.result, cluster.check:
            with pytest.raises(InputError, match="was lost"):
                call()


def test_a_tasks_own_error_is_not_taken_for_a_lost_connection(dask, tmp_path):
    with closing(Cluster(dask.staff(1))) as cluster:
        with pytest.raises(FileNotFoundError):
            cluster.fetch(cluster.submit(os.stat, tmp_path / "absent")).result(90)
        cluster.check()


def test_a_scheduler_that_accepts_and_says_nothing_is_named(relay, table, run):
    relay.stalled.set()
    with pytest.raises(InputError, match=f"{relay.address} cannot be reached"):
        run(table(), scheduler=relay.address)


def test_a_scheduler_that_stalls_in_mid_run_is_named(dask, relay, table, run, monkeypatch):
    def stall():
        monkeypatch.setattr("rpcore.engine.execution.cluster._STALLED_SECONDS", 1.5)
        relay.stalled.set()

    dask.staff(2)
    watch, _ = once_past(0.01, stall)
    with pytest.raises(InputError, match=f"scheduler at {relay.address} does not answer"):
        run(table(), scheduler=relay.address, watch=watch, methods="pca,rpe", repeats=20)


def test_a_run_on_a_stalled_scheduler_can_be_cancelled(dask, relay, table, run):
    def stall(_):
        relay.stalled.set()
        threading.Timer(2, watch.cancel.set).start()

    dask.staff(2)
    watch = Watch(partial=stall)
    result = run(table(), scheduler=relay.address, watch=watch, methods="pca,rpe", repeats=20)
    assert 1 <= len(result.splits) < 100


def test_a_value_lost_with_its_worker_blocks_nothing_and_comes_again(dask):
    with closing(Cluster(dask.staff(1))) as cluster:
        future = cluster.submit(abs, -3)
        wait_until(future.done)
        dask.staff(0)
        fetched = cluster.fetch(future)
        cluster.check()
        assert not fetched.done()
        dask.staff(1)
        assert fetched.result(90) == 3


def test_a_worker_killed_in_mid_run_changes_nothing(dask, table, run, assert_same):
    choices = {"methods": "pca,rpe,rtdr", "rpe_members": 20, "folds": 8}
    watch, acted = once_past(0.2, dask.kill_worker)
    result = run(table(), scheduler=dask.staff(2), watch=watch, **choices)
    assert acted[0] < 0.5
    assert_same(result, run(table(), **choices))


def test_losing_every_worker_ends_the_run(dask, table, run, monkeypatch):
    monkeypatch.setattr("rpcore.engine.execution.cluster._STALLED_SECONDS", 1.5)
    watch, _ = once_past(0.01, dask.kill_worker)
    with pytest.raises(InputError, match="no workers"):
        run(table(), scheduler=dask.staff(1), watch=watch, methods="pca,rpe", repeats=20)


def test_a_task_that_ends_its_workers_is_named(dask):
    def tolerate(count, dask_scheduler):
        dask_scheduler.allowed_failures = count

    dask.client.run_on_scheduler(tolerate, 1)
    with closing(Cluster(dask.staff(2))) as cluster:
        error = cluster.fetch(cluster.submit(os._exit, 1)).exception(90)
    assert isinstance(error, InputError) and "each of the 2 workers" in str(error)
    dask.client.run_on_scheduler(tolerate, 3)
    dask.staff(0)


def test_a_worker_paused_for_memory_ends_the_run(dask, table, run, monkeypatch):
    def pause_above(share, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = share

    monkeypatch.setattr("rpcore.engine.execution.cluster._STALLED_SECONDS", 1.5)
    watch, _ = once_past(0.01, lambda: dask.client.run(pause_above, 1e-9))
    try:
        for _ in ("in mid-run", "at the start"):
            with pytest.raises(InputError, match=r"paused for lack of memory.*--memory-limit"):
                run(table(), scheduler=dask.staff(1), watch=watch, methods="pca,rpe", repeats=50)
    finally:
        dask.client.run(pause_above, 0.8)


def test_tls_without_certificates_says_where_they_go(dask, table, run):
    with pytest.raises(InputError, match=r"needs certificates.*distributed\.comm\.tls"):
        run(table(), scheduler=dask.address.replace("tcp", "tls"))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl, to make a certificate")
def test_tls_with_certificates_gives_the_same_scores(
    tmp_path, monkeypatch, table, run, assert_same
):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    files = {"ca-file": "cert"}
    for role in ("client", "scheduler", "worker"):
        files |= {f"{role}.cert": "cert", f"{role}.key": "key"}
    tls = {f"distributed.comm.tls.{key}": str(tmp_path / name) for key, name in files.items()}
    for key, path in tls.items():
        monkeypatch.setenv("DASK_" + key.replace(".", "__").replace("-", "_").upper(), path)
    choices = {"methods": "pca", "folds": 2}
    with config.set(tls), started(tmp_path, "tls") as secure:
        assert_same(run(table(), scheduler=secure.staff(1), **choices), run(table(), **choices))
        with pytest.raises(InputError, match="cannot be reached"):
            run(table(), scheduler=secure.address.replace("tls", "tcp"))
