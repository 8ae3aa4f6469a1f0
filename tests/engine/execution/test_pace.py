import pytest

from rpcore.evaluation.pace import Pace


def test_the_share_follows_the_time_that_each_kind_of_work_takes(monkeypatch):
    clock = iter([0, 1, 10, 11, 20])
    monkeypatch.setattr("rpcore.evaluation.pace.time.perf_counter", lambda: next(clock))
    pace, shares = Pace({"quick": 2, "slow": 2}), []
    for kind in "quick", "slow", "quick", "slow":
        pace.record(kind, 1)
        shares.append(pace.share)
    assert shares == pytest.approx([0.25, 0.5, 0.55, 1])
