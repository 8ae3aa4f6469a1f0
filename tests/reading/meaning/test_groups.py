"""Groups, signs of replicates, and samples that are left out on request."""

import numpy as np
import pandas as pd
import pytest

from rpcore.data.dataset import without_samples
from rpcore.errors import InputError
from rpcore.messages import mention
from rpcore.reading.read import read_test

SUBJECTS = np.repeat(np.arange(16), 3)


@pytest.fixture
def repeats():
    """Three noisy copies of each of 16 subjects."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(16, 20))[SUBJECTS] + 0.5 * rng.normal(size=(48, 20))
    frame = pd.DataFrame(values).add_prefix("m").assign(label=np.where(SUBJECTS % 2, "a", "b"))
    frame.insert(0, "sample", [f"L{7 * row}" for row in range(48)])
    return frame


def is_by_subject(codes, order=slice(None)):
    return np.array_equal(codes, pd.factorize(SUBJECTS[order])[0])


def test_a_column_with_repeats_is_taken_as_it_is(read, frame):
    frame["sample"] = [f"0{row % 3}-{row:03}" for row in [*range(22), 0, 1]]
    dataset = read(frame, group="sample")
    assert dataset.groups.max() + 1 == 22
    assert mention("group_stems", True) in dataset.warnings[0]
    assert read(frame, group="sample", group_stems=True).groups.max() + 1 == 3


def test_stems_can_be_declined(read, frame):
    frame["sample"] = [f"0{row % 3}-{row:03}" for row in range(24)]
    assert read(frame, group="sample").groups.max() + 1 == 3
    assert read(frame, group="sample", group_stems=False).groups.max() + 1 == 24


def test_ids_that_differ_in_case(read, repeats):
    repeats["subject"] = [f"{'pP'[row % 2]}{subject}" for row, subject in enumerate(SUBJECTS)]
    offered, grouped = read(repeats), read(repeats, group="subject")
    assert is_by_subject(offered.groups)
    assert is_by_subject(grouped.groups)
    assert all("differ only in case" in dataset.warnings[0] for dataset in (offered, grouped))
    assert read(repeats, group="subject", categorical=["subject"]).groups.max() + 1 == 32


@pytest.mark.parametrize("ids", [SUBJECTS + 1, 3 * SUBJECTS**2, [f"k{n}" for n in SUBJECTS]])
@pytest.mark.parametrize("where", ["table", "labels"])
@pytest.mark.parametrize("target", ["by subject", "within subjects", "number"])
def test_subjects_under_any_heading(read, repeats, ids, where, target):
    labels = {"within subjects": list("abc") * 16, "number": np.sin(np.arange(48))}
    order = np.random.default_rng(0).permutation(48)
    table = repeats.assign(label=labels.get(target, repeats.label), tag=ids).iloc[order]
    if where == "table":
        dataset = read(table)
    else:
        dataset = read(table.drop(columns=["label", "tag"]), table[["sample", "tag", "label"]])
    assert dataset.design.subjects.name == "tag"
    assert is_by_subject(dataset.groups, order)
    assert any(mention("independent", True) in note for note in dataset.notes)


def test_subjects_amid_the_features_and_with_blanks(read, repeats):
    wide = pd.concat([repeats, repeats.iloc[:, 1:21].add_suffix("0") * 2], axis=1)
    wide.insert(20, "tag", pd.array([*SUBJECTS[:-2] + 100, None, None], dtype="Int64"))
    assert read(wide).groups.tolist() == [*SUBJECTS[:-2], 16, 17]


@pytest.mark.parametrize("seed", range(5))
def test_ages_and_categories_are_no_subjects(read, seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(20, 60, 150)
    table = pd.DataFrame(age[:, None] * rng.normal(size=20) + rng.normal(size=(150, 20)) * 3)
    table = table.add_prefix("m").assign(age=age, town=rng.choice(list("abcdefghij"), 150))
    assert read(table.assign(label=np.where(age > 40, "old", "young"))).groups is None


@pytest.mark.parametrize("group", ["subject", None])
def test_groups_on_both_sides_of_a_validation_table(read, source, repeats, group):
    table = repeats.assign(subject=[f"P{subject}" for subject in SUBJECTS])
    dataset = read(table[:31], group=group)
    shared, apart = (read_test(source(table[start:]), dataset) for start in (31, 33))
    assert (len(shared.y), len(apart.y)) == (15, 15)
    assert read_test(source(table[:33]), dataset).shares_groups
    assert "1 group of 'subject': 'P10'" in shared.warnings[0]
    assert not apart.warnings


def test_stems_on_both_sides_of_a_validation_table(read, source, repeats):
    table = repeats.assign(sample=[f"P{subject}_{row % 3}" for row, subject in enumerate(SUBJECTS)])
    dataset = read(table[:31], group="sample")
    assert len(read_test(source(table[31:]), dataset).y) == 15
    unchecked = read_test(source(table[31:].drop(columns="sample")), dataset)
    assert "not known whether" in unchecked.warnings[0]


@pytest.mark.parametrize(
    ("save", "text"),
    [
        (lambda f: f, "s3"),
        (lambda f: f, "line 5"),
        (lambda f: f.drop(columns="sample"), "5"),
        (lambda f: f.set_index("sample").T.to_csv(), "s3"),
        (lambda f: f.drop(columns="sample").to_csv(), "3"),
    ],
)
def test_exclude(read, frame, values, said, save, text):
    dataset = read(save(frame), exclude=[text])
    np.testing.assert_allclose(dataset.X, np.delete(values, 3, axis=0))
    assert "Excluded 1 sample on request" in said(dataset)


@pytest.mark.parametrize("names", [None, [f"s{row}" for row in range(24)], ["a", "b", ""] * 8])
def test_every_row_can_be_excluded_by_its_name(read, frame, names):
    frame = frame.assign(sample=names) if names else frame.drop(columns="sample")
    frame.loc[0, "status"] = ""
    whole = read(frame, target="status")
    for row in (0, 1, 22):
        rest = read(frame, target="status", exclude=[whole.name_of_row(row)])
        np.testing.assert_array_equal(rest.X, np.delete(whole.X, row, axis=0))
        np.testing.assert_array_equal(without_samples(whole, [whole.name_of_row(row)]).X, rest.X)


@pytest.mark.parametrize(
    ("text", "message"), [("s33", "Did you mean 's3'"), ("5", "no sample '5'")]
)
def test_an_unknown_sample_is_refused(read, frame, text, message):
    with pytest.raises(InputError, match=message):
        read(frame, exclude=[text])


def test_an_excluded_row_has_no_say(read, frame):
    frame.loc[3, ["b", "status"]] = np.inf, "odd"
    frame.insert(1, "count", range(24))
    dataset = read(frame, exclude=["s3", "s9", "s11", "s20"])
    assert (dataset.classes, dataset.ignored["count"]) == (("ill", "well"), "row number")


def test_exclude_takes_the_name_in_the_labels_file(read, counts, sheet):
    dataset = read(counts.add_suffix(".bam").to_csv(), sheet, exclude=["S01", "S02.bam"])
    assert dataset.sample_names[0] == "S03.bam"


@pytest.mark.parametrize("size", [1e-200, 1e-70])
def test_a_tiny_target_is_refused(read, frame, size):
    with pytest.raises(InputError, match="smaller units"):
        read(frame.assign(b=frame.b * size), target="b")


def test_stems_are_grouped_without_a_target(read, frame):
    frame["sample"] = [f"m{row // 2}_{row % 2}" for row in range(24)]
    groups = read(frame, no_target=True, group="sample").groups
    assert groups.tolist() == [row // 2 for row in range(24)]
