import os

import psutil
import pytest

from rpcore.engine.execution import local
from rpcore.engine.execution.local import free_bytes, total_bytes, worker_count

MIB = 2**20
VERSION_2 = {
    "cgroup": "0::/pod/job\n",
    "pod/memory.max": 100 * MIB,
    "pod/memory.current": 70 * MIB,
    "pod/memory.stat": f"anon 5\ninactive_file {30 * MIB}\n",
    "pod/job/memory.max": "max",
    "pod/job/memory.current": 60 * MIB,
}
# Docker mounts the container's own group at the top, and still lists its path on the host.
VERSION_1 = {
    "cgroup": "4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n1:name=systemd:/\n",
    "memory/memory.limit_in_bytes": 100 * MIB,
    "memory/memory.usage_in_bytes": 70 * MIB,
    "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {30 * MIB}\n",
}
UNLIMITED = VERSION_1 | {"memory/memory.limit_in_bytes": 2**63 - 4096}


@pytest.fixture
def within(tmp_path, monkeypatch):
    def lay_out(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(content))

    monkeypatch.setattr(local, "MOUNT", tmp_path)
    monkeypatch.setattr(local, "MEMBERSHIP", tmp_path / "cgroup")
    return lay_out


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_container_limits_memory(within, files):
    within(files)
    assert (total_bytes(), free_bytes()) == (100 * MIB, 60 * MIB)


@pytest.mark.parametrize("files", [{}, UNLIMITED])
def test_without_a_limit_the_machine_counts(within, files):
    within(files)
    assert 60 * MIB < free_bytes() < total_bytes() == psutil.virtual_memory().total


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_only_the_cores_that_the_process_may_use_count():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert (worker_count(None), worker_count(3)) == (1, 3)
    finally:
        os.sched_setaffinity(0, cores)
