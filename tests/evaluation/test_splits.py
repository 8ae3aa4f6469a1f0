import numpy as np
import pytest
from sklearn.model_selection import LeaveOneGroupOut, TimeSeriesSplit

from rpcore.errors import InputError
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import deals_single_rows, describe_splits, make_splits


@pytest.fixture
def labelled(as_dataset):
    def build(y, **fields):
        return as_dataset(np.zeros((len(y), 1)), np.asarray(y), **fields)

    return build


def held_out(splits):
    return [tuple(split.test) for split in splits]


def unequal_groups(count):
    return np.repeat(np.arange(count), np.arange(count) + 1)


@pytest.mark.parametrize("y", [np.repeat([0, 1, 2], [41, 17, 5]), np.linspace(0, 1, 63)])
def test_each_repeat_holds_out_every_row_once_in_folds_of_equal_size(labelled, y):
    splits = make_splits(labelled(y), Settings(repeats=3))
    assert [(s.repeat, s.fold) for s in splits] == [(r, f) for r in range(3) for f in range(5)]
    assert len(set(held_out(splits))) == 15
    for split in splits:
        assert sorted([*split.train, *split.test]) == list(range(63))
        assert len(split.test) in (12, 13)
    for repeat in range(3):
        assert sorted(row for s in splits if s.repeat == repeat for row in s.test) == [*range(63)]


def test_every_fold_has_its_share_of_every_class(labelled):
    y = np.repeat([0, 1, 2], [41, 17, 5])
    counts = [np.bincount(y[split.test]) for split in make_splits(labelled(y), Settings())]
    assert np.ptp(counts, axis=0).max() == 1


def test_the_seed_alone_decides_the_folds(labelled):
    dataset = labelled(np.arange(40) % 2)
    first = held_out(make_splits(dataset, Settings(seed=1)))
    assert first == held_out(make_splits(dataset, Settings(("rpe",), "tree", seed=1)))
    assert first != held_out(make_splits(dataset, Settings(seed=2)))


@pytest.mark.parametrize("share", [0.1, 0.25, 0.6])
def test_a_hold_out_takes_its_share_of_every_class(labelled, share):
    y = np.repeat([0, 1, 2], [100, 33, 12])
    splits = make_splits(labelled(y), Settings(holdout=share, repeats=2))
    assert len(set(held_out(splits))) == len(splits) == 2
    for split in splits:
        assert sorted([*split.train, *split.test]) == list(range(145))
        np.testing.assert_allclose(np.bincount(y[split.test]), share * np.bincount(y), atol=1)


@pytest.mark.parametrize("settings", [Settings(repeats=4), Settings(holdout=0.3, repeats=8)])
def test_groups_stay_whole_and_classes_stay_balanced(labelled, settings):
    groups = unequal_groups(40)
    y = groups % 2
    for split in make_splits(labelled(y, groups=groups), settings):
        assert not set(groups[split.train]) & set(groups[split.test])
        shares = np.bincount(y[split.test]) / np.bincount(y)
        np.testing.assert_allclose(shares, settings.holdout or 0.2, atol=0.05)


def test_repeats_differ_even_if_no_two_groups_have_one_size(labelled):
    groups = unequal_groups(20)
    splits = make_splits(labelled(groups % 2, groups=groups), Settings(folds=4, repeats=5))
    assert len(set(held_out(splits))) > 16


@pytest.mark.parametrize("seed", range(10))
def test_a_class_in_two_groups_is_always_trained_on(labelled, seed):
    groups = unequal_groups(12)
    y = np.where(np.isin(groups, [4, 9]), 2, groups % 2)
    for split in make_splits(labelled(y, groups=groups), Settings(seed=seed)):
        assert set(y[split.train]) == {0, 1, 2}


@pytest.mark.parametrize("groups", [None, np.arange(12) % 4])
def test_leaving_one_out_is_scikit_learns(labelled, groups):
    dataset = labelled(np.arange(12.0), groups=groups)
    expected = LeaveOneGroupOut().split(dataset.X, groups=dataset.y if groups is None else groups)
    for split, (train, test) in zip(
        make_splits(dataset, Settings(folds="loo")), expected, strict=True
    ):
        assert (split.train.tolist(), split.test.tolist()) == (train.tolist(), test.tolist())


def test_time_ordered_folds_are_scikit_learns(labelled):
    splits = make_splits(labelled(np.arange(64.0)), Settings(ordered=True))
    for split, (train, test) in zip(splits, TimeSeriesSplit(5).split(np.zeros(64)), strict=True):
        np.testing.assert_array_equal(split.train, train)
        np.testing.assert_array_equal(split.test, test)


@pytest.mark.parametrize("settings", [Settings(), Settings(holdout=0.25)])
def test_a_time_column_puts_all_training_rows_strictly_earlier(labelled, settings):
    times = np.random.default_rng(0).integers(30, size=120)
    splits = make_splits(labelled(np.arange(120.0), order=times), settings)
    for split in splits:
        np.testing.assert_array_equal(split.train, np.flatnonzero(times < times[split.test].min()))
    assert times[splits[-1].test].max() == times.max()


def test_time_order_keeps_a_held_out_group_from_training(labelled):
    groups = np.arange(60) // 7
    for split in make_splits(labelled(np.arange(60.0), groups=groups), Settings(ordered=True)):
        assert split.train.max() < split.test.min()
        assert not set(groups[split.train]) & set(groups[split.test])


def test_a_validation_table_is_the_one_held_out_set(labelled):
    dataset, test = labelled(np.arange(20) % 2), labelled(np.arange(7) % 2)
    (split,) = make_splits(dataset, Settings(), test)
    assert (split.train.tolist(), split.test.tolist()) == ([*range(20)], [*range(20, 27)])
    assert describe_splits(dataset, Settings(), test) == "a separate validation table of 7 rows"
    with pytest.raises(InputError, match="Remove the hold-out share and the repeats"):
        make_splits(dataset, Settings(repeats=2), test)


@pytest.mark.parametrize(
    ("fields", "choices", "words", "independent"),
    [
        ({}, {"repeats": 3}, "5-fold stratified cross-validation, repeated 3 times", True),
        ({}, {"holdout": 0.25}, "a stratified hold-out of 25% of the rows", True),
        ({}, {"ordered": True}, "5-fold time-ordered cross-validation", False),
        ({"groups": np.arange(4)}, {}, "stratified cross-validation, grouped by subject", False),
    ],
)
def test_the_splits_are_described(labelled, fields, choices, words, independent):
    run = labelled([0, 1, 0, 1], **fields), Settings(**choices), None
    assert describe_splits(*run).endswith(words)
    assert deals_single_rows(*run) == independent


ROWS = np.arange(60)


@pytest.mark.parametrize(
    ("y", "fields", "choices", "message"),
    [
        ([0] * 20 + [1] * 3, {}, {}, "'class1' has 3 rows, too few for 5 folds.*`folds=3`"),
        ([0] * 20 + [1], {}, {}, "'class1' has 1 row, .*Remove its rows or merge"),
        (
            ROWS % 2,
            {"groups": ROWS // 15},
            {"folds": 5, "given": frozenset({"folds"})},
            "'subject' has only 4 groups",
        ),
        ((ROWS < 10) * 1, {"groups": ROWS // 10}, {}, "'class1' lies in one group of 'subject'"),
        (ROWS // 30, {}, {"ordered": True}, "would train on class 'class0' alone"),
        (ROWS % 2, {}, {"ordered": True, "repeats": 2}, "Use one repeat"),
        (ROWS / 2, {"groups": ROWS % 6}, {"ordered": True}, "either groups or time order"),
        (ROWS / 2, {}, {"folds": 61}, "hold out 0, which is too few"),
        (ROWS / 2, {}, {"folds": "loo", "ordered": True}, "would train on later rows"),
        (np.arange(1001.0), {}, {"folds": "loo"}, "would take 1,001 folds"),
        (ROWS / 2, {}, {"holdout": 0.97}, "would train on 2 rows"),
    ],
)
def test_impossible_splits_name_cause_and_cure(labelled, y, fields, choices, message):
    with pytest.raises(InputError, match=message):
        make_splits(labelled(y, **fields), Settings(**choices))


@pytest.mark.parametrize(
    ("y", "fields", "choices"),
    [
        ([0] * 20 + [1] * 3, {}, {"folds": 3}),
        (ROWS // 12 / 2, {"groups": ROWS // 12}, {}),
    ],
)
def test_the_cures_work(labelled, y, fields, choices):
    settings = Settings(**choices)
    assert len(make_splits(labelled(y, **fields), settings)) == settings.folds
