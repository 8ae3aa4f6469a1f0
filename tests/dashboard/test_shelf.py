import pytest

from rpcore.dashboard.shelf import Job, Shelf, Stamp, changes, distinctions
from rpcore.engine.execution.threads import Cancelled
from rpcore.errors import InputError


def inputs(seed=0, table="a.csv", digest="1", **more):
    return {"data": Stamp(table, digest), "seed": seed, **more}


def end(shelf, value, *, cancelled=False, in_use="a.csv", **made_from):
    def work(watch):
        if cancelled:
            watch.cancel.set()
        if isinstance(value, Exception):
            raise value
        return value

    shelf.start(Job("", work, inputs(**made_from))).run()
    shelf.collect(in_use)


def values(shelf):
    return [made.value for made in shelf.kept.values()]


@pytest.mark.parametrize("outcome", ["fragment", Cancelled(), InputError("No.")], ids=repr)
@pytest.mark.parametrize("seed", [0, 1])
def test_only_a_whole_value_replaces_a_finished_one(outcome, seed):
    shelf = Shelf(1)
    end(shelf, "first")
    end(shelf, outcome, cancelled=True, seed=seed)
    assert shelf.on_screen("a.csv").value == "first"
    end(shelf, "second", seed=seed)
    assert values(shelf) == ["second"] and shelf.setback is None


def test_a_running_job_is_shown_only_if_asked_for_or_nothing_is_finished():
    shelf, job = Shelf(2), Job("", print, inputs(1))
    shelf.start(job).partial = lambda: "so far"
    assert (shelf.on_screen("a.csv").value, shelf.on_screen("a.csv").is_whole) == ("so far", False)
    end(shelf, "whole")
    assert shelf.on_screen("a.csv").value == "whole"
    shelf.pick(1)
    assert shelf.on_screen("a.csv").value == "so far" and shelf.is_watching(job, "a.csv")
    job.cancel()
    shelf.collect("a.csv")
    assert shelf.on_screen("a.csv").value == "whole"


def test_fragments_do_not_push_out_whole_values_and_the_next_to_go_is_known():
    shelf = Shelf(2)
    end(shelf, "first")
    for seed in (1, 2, 3):
        end(shelf, f"fragment {seed}", cancelled=True, seed=seed)
    assert values(shelf) == ["first", "fragment 3"] and shelf.next_to_go() is None
    end(shelf, "second", seed=3)
    assert values(shelf) == ["first", "second"] and shelf.next_to_go().value == "first"


def test_work_on_another_table_does_not_take_the_screen():
    shelf = Shelf(3)
    end(shelf, "of a")
    end(shelf, "of b", table="b.csv")
    assert [shelf.on_screen("a.csv").value, *values(shelf)] == ["of a", "of a", "of b"]


def test_the_same_work_is_not_started_twice():
    shelf = Shelf(1)
    first = shelf.start(Job("", print, inputs()))
    assert shelf.start(Job("", print, inputs())) is first
    assert shelf.start(Job("", print, inputs(1))) is not first


def test_changes_are_worded_as_the_controls():
    before, now = inputs(folds=5, group=None), inputs(digest="2", folds="loo", group="site")
    assert changes(before, before) == []
    assert changes(before, now) == [
        "a.csv has changed",
        "Folds was 5, now Leave one out",
        "Group by was not set, now site",
    ]


def test_runs_of_one_table_are_told_apart_by_how_it_was_read():
    runs = [inputs(drop=()), inputs(drop=("x", "y")), inputs(digest="2", drop=())]
    other = inputs(table="b.csv", drop=("z",))
    assert [distinctions(own, [*runs, other]) for own in (*runs, other)] == [
        ["file version 1"],
        ["file version 1", "Drop columns: x, y"],
        ["file version 2"],
        [],
    ]
