"""By default the score is for rows that are really new, and ordinary tables are left alone."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rpcore import compare, load_model
from rpcore.data.samples import load_named
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import make_splits
from rpcore.evaluation.verdict.pooling import persistence
from rpcore.reading.arrays import dataset_from_arrays

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"methods": "pca,pls,none", "dims": "1-20"}
SUBJECT, VISIT = np.divmod(np.arange(120), 4)


def patients(seed=0, noise=0.4):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((30, 40))[SUBJECT] + noise * rng.standard_normal((120, 40))
    return pd.DataFrame(X).add_prefix("m"), rng.permutation(np.arange(30) % 2)[SUBJECT]


def is_by_subject(codes, subjects=SUBJECT):
    return np.array_equal(pd.factorize(codes)[0], pd.factorize(subjects)[0])


@pytest.mark.parametrize(
    "pattern",
    [
        "P{0:02}_rep{1}.raw",
        "P{0}_visit{1}",
        "rep{1}_P{0}",
        "P{0}_{2}_{3}",
        "X{0}{4}",
        "r{1}-{0}-neg",
        "{5}_S{0}.d",
    ],
)
def test_stems_are_found_by_structure_even_if_one_id_is_typed_twice(pattern):
    X, y = patients(noise=1.5)  # too unlike for the values alone to show
    assert dataset_from_arrays(X, y).groups is None
    names = [
        pattern.format(s, v, v // 2, v % 2, "abcd"[v], 4 * s + v)
        for s, v in zip(SUBJECT, VISIT, strict=True)
    ]
    names[1] = names[0]
    assert is_by_subject(dataset_from_arrays(X.assign(sample=names), y).groups)


@pytest.mark.parametrize("pattern", ["site{1}-{0:03}", "S{0}_{1}", "plate{0}_well{1}"])
def test_names_alone_group_nothing(pattern):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((120, 40))).add_prefix("m")
    names = [pattern.format(*pair) for pair in zip(SUBJECT, VISIT, strict=True)]
    assert dataset_from_arrays(X.assign(sample=names), rng.integers(2, size=120)).groups is None


def test_replicates_without_ids_are_grouped_said_so_and_can_be_undone():
    order, (X, y) = np.random.default_rng(0).permutation(120), patients()
    X, y = X.to_numpy()[order], y[order]
    assert is_by_subject(dataset_from_arrays(X, y).groups, SUBJECT[order])
    found, undone = (compare(X, y, independent=flag, **QUICK).summary for flag in (False, True))
    assert found["design"]["groups"] == {"column": None, "count": 30, "source": "found"}
    assert found["recommendation"] is None and "`independent=True`" in found["verdict"][:200]
    assert undone["recommendation"]["score"] > 0.8 and not any(undone["design"].values())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("rows", "factors", "noise"), [(20, 1, 0.01), (60, 2, 0.1), (300, 30, 1)])
def test_an_ordinary_table_has_no_design_even_if_sorted(rows, factors, noise, seed):
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((rows, factors))
    z = z[np.argsort(z[:, 0])]
    X = z @ rng.standard_normal((factors, 50)) + noise * rng.standard_normal((rows, 50))
    for y in z[:, 0], z[:, 0] > 0, rng.standard_normal(rows):
        design = dataset_from_arrays(X, y).design
        assert (design.groups, design.time) == (None, None)


def test_duplicates_share_a_fold():
    meat = load_named("sample:tecator")
    for split in make_splits(meat, Settings()):
        assert not {row.tobytes() for row in meat.X[split.train]} & {
            row.tobytes() for row in meat.X[split.test]
        }


@pytest.mark.parametrize("shuffled", [False, True])
def test_random_walks_are_scored_forward_whatever_the_folds_asked(shuffled):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((200, 31)).cumsum(axis=0)).add_prefix("w")
    if shuffled:
        frame = frame.assign(when=pd.date_range("2020-01-01", periods=200).strftime("%Y-%m-%d"))
        frame = frame.sample(frac=1, random_state=0)
    summary = compare(frame.drop(columns="w0"), frame["w0"], repeats=2, **QUICK).summary
    assert summary["design"]["time"]["column"] == ("when" if shuffled else None)
    assert summary["recommendation"] is None and "forward in time" in summary["verdict"]


def batched(batches, signal=0.0, tie=0.8, seed=0):
    rng, batch = np.random.default_rng(seed), np.arange(120) % batches
    y = np.where(rng.random(120) < tie, batch % 2, 1 - batch % 2)
    X = rng.standard_normal((120, 60)) + rng.standard_normal((batches, 60))[batch]
    X[:, :10] += signal * y[:, None]
    return pd.DataFrame(X).add_prefix("g").assign(plate=batch + 1), y


@pytest.mark.parametrize("batches", [2, 6])
def test_a_signal_must_reach_beyond_the_batch(batches):
    empty = [compare(*batched(batches, seed=seed), **QUICK).summary for seed in range(6)]
    assert sum(summary["recommendation"] is not None for summary in empty) <= 1
    assert all(0.65 < summary["baseline"] < 0.9 for summary in empty)
    real = compare(*batched(batches, 1.5), **QUICK)
    assert real.summary["recommendation"] and "plate" not in real.fit().features
    kind = "on a new batch" if batches > 2 else "on new rows of these batches"
    assert real.summary["verdict"].split(". ")[0].endswith(kind)


def test_a_batch_can_be_named_or_kept_as_a_feature():
    X, y = batched(2)
    named = compare(X.drop(columns="plate"), y, batch=X["plate"], **QUICK).summary
    assert named["design"]["batch"] == {"column": "plate", "count": 2, "source": "asked"}
    assert compare(X, y, keep="plate", **QUICK).summary["design"]["batch"] is None


@pytest.mark.parametrize("batches", [2, 4])
def test_a_design_that_cannot_tell_batch_from_class_says_so(batches):
    summary = compare(*batched(batches, 1.5, tie=1), **QUICK).summary
    assert summary["verdict"].startswith("This design cannot tell batch from class")


def test_many_batches_of_one_class_each_can_still_show_a_signal():
    assert compare(*batched(20, 3, tie=1), **QUICK).summary["recommendation"]


def test_crossed_subjects_and_batches_are_both_new():
    X, y = patients()
    dataset = dataset_from_arrays(X.assign(subject=SUBJECT, instrument=VISIT), y)
    splits = make_splits(dataset, Settings())
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(120))
    for split in splits:
        assert all(
            {*codes[split.train]}.isdisjoint(codes[split.test]) for codes in (SUBJECT, VISIT)
        )


def test_intervals_hold_for_new_patients():
    rng, of = np.random.default_rng(0), np.arange(1400) // 4
    X = rng.standard_normal((350, 60))[of] + 0.1 * rng.standard_normal((1400, 60))
    y = rng.standard_normal(350)[of]
    table = compare(X[:200], y[:200], methods="pls", dims=[10]).fit().predict_table(X[200:])
    assert np.mean((table["lower"] <= y[200:]) & (y[200:] <= table["upper"])) > 0.8


def test_a_recoded_target_and_a_rising_id_are_set_aside_but_a_strong_gene_is_not():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.standard_normal((60, 8))).add_prefix("g"), np.arange(60) // 30
    X["g0"] += 12 * y
    leaky = X.assign(
        code=100 * y, kind=np.array(["a", "b"])[y], entry=rng.integers(1, 9, 60).cumsum()
    )
    dataset = dataset_from_arrays(leaky, y)
    assert dataset.schema.features == tuple(X) and "'g0'" not in " ".join(dataset.warnings)
    assert "percent" in dataset_from_arrays(X.assign(percent=100 * X["g1"]), X.pop("g1")).ignored


def test_validation_rows_choose_nothing(table):
    whole = table(160, 30)
    X, y, held = whole.X[:100], whole.y[:100], whole.X[100:]
    chosen = compare(X, y, **QUICK).summary["recommendation"]
    for truth in whole.y[100:], np.roll(whole.y[100:], 1):
        result = compare(X, y, test=(held, truth), **QUICK)
        point = result.summary["recommendation"] or result.summary["best"]
        assert (point["method"], point["dimension"]) == (chosen["method"], chosen["dimension"])
        rows = result.predictions()
        assert point["score"] == pytest.approx(np.mean(rows["prediction"] == truth))
        assert "ROC AUC" in result.summary["verdict"]


def test_the_default_run_says_when_a_search_would_do_clearly_better():
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((90, 12))
    y, small = Z[:, :3].sum(axis=1), {"rpe_members": 3, "rtdr_members": 2}
    assert "with log scores R² 0.9" in compare(np.exp(5 + 2 * Z), y, **small).summary["verdict"]
    assert "`auto=True`" not in compare(Z, y + rng.standard_normal(90), **small).summary["verdict"]


@pytest.mark.parametrize("seed", range(6))
def test_no_method_in_the_table_dominates_the_recommendation(table, judged, seed):
    verdict = judged(table(80, 25, classes=2 * (seed % 2), seed=seed)).verdict
    advised = verdict.recommendation
    leaner = [other for other in verdict.standings if other.numbers_read < advised.numbers_read]
    assert all(other.score < advised.score for other in leaner)


@pytest.mark.parametrize(("classes", "steady"), [(True, 0), (False, 60)])
def test_random_walks_claim_nothing_for_classes_or_among_steady_columns(classes, steady):
    claims = 0
    for rng in map(np.random.default_rng, range(8)):
        walks = rng.standard_normal((200, 21)).cumsum(axis=0)
        X, y = np.c_[walks[:, 1:], rng.standard_normal((200, steady))], walks[:, 0]
        summary = compare(X, y > np.median(y) if classes else y, **QUICK).summary
        claims += summary["beats_chance"]
    assert claims <= 1


def wandering(rng, days):
    y = rng.standard_normal(days).cumsum()
    return rng.standard_normal((days, 40)).cumsum(axis=0) + np.outer(y, rng.normal(0, 2, 40)), y


def test_prediction_intervals_grow_as_rows_drift_away_and_so_hold_far_ahead(tmp_path):
    shares = []
    for rng in map(np.random.default_rng, range(10)):
        X, y = wandering(rng, 200)
        compare(X[:100], y[:100], **QUICK).fit().save(tmp_path / "model.rpcore")
        table = load_model(tmp_path / "model.rpcore").predict_table(X[100:])
        widths = (table["upper"] - table["lower"]).to_numpy()
        assert widths[-20:].mean() > 1.3 * widths[:5].mean()
        shares.append(np.mean((table["lower"] <= y[100:]) & (y[100:] <= table["upper"])))
    assert 0.85 < np.mean(shares) < 0.99


def test_the_score_s_interval_allows_for_misses_that_last():
    result = SimpleNamespace(ordered=True)
    assert persistence(result, np.array([1.0, 1, -1, -1])) == pytest.approx((1.25 / 0.75) ** 0.5)
    assert persistence(result, np.array([1.0, -1, 1, -1])) == 1
    assert persistence(SimpleNamespace(ordered=False), np.array([1.0, 1, -1, -1])) == 1


@pytest.mark.parametrize("fresh", [0, 30])
def test_copies_of_training_rows_are_no_validation(fresh):
    X, y = np.random.default_rng(0).standard_normal((90, 300)), np.arange(90) % 2
    held = np.r_[:30, 60 : 60 + fresh]
    result = compare(X[:60], y[:60], test=(X[held], y[held]), methods="pls,none", dims=[1, 5])
    assert result.summary["recommendation"] is None
    assert len(result.predictions()) == (fresh or 60)
    said = "duplicate a training row, and were left out" if fresh else "table was not used"
    assert said in str(result.summary)


def test_the_verdict_states_an_exclusion():
    X, y = batched(2)
    summary = compare(X.drop(columns="plate"), y, exclude=[3], methods="pca", dims=[1]).summary
    assert "1 sample was excluded on request (row 3)" in summary["verdict"]


@pytest.mark.parametrize(
    "name",
    ["Plate Barcode", "sequencingBatch", "batch_1", "hospital_site", "Batch (MS)", "machine"],
)
def test_a_batch_is_known_however_its_name_is_built(name):
    X, y = batched(2)
    summary = compare(X.rename(columns={"plate": name}), y, methods="pca", dims=[1]).summary
    assert summary["design"]["batch"]["column"] == name


def test_a_validation_table_must_show_a_signal_beyond_its_batches_too():
    for signal in (0, 1.5):
        X, y = batched(2, signal, seed=1)
        summary = compare(X[:80], y[:80], test=(X[80:], y[80:]), **QUICK).summary
        assert summary["beats_chance"] == bool(signal) and summary["baseline"] > 0.65


@pytest.mark.parametrize("shared", [15, 30])
def test_subjects_that_were_trained_on_do_not_validate(shared):
    rng, subject = np.random.default_rng(0), np.tile(np.arange(45), 3)
    X = rng.standard_normal((45, 40))[subject] + 0.2 * rng.standard_normal((135, 40))
    y, train = subject % 2, (subject < 30) & (np.arange(135) < 90)
    held = (np.arange(135) >= 90) & (subject >= 30 - shared) & (subject < 60 - shared)
    test = X[held], y[held], subject[held]
    summary = compare(X[train], y[train], groups=subject[train], test=test, **QUICK).summary
    assert summary["recommendation"] is None
    assert ("Left out 15 rows" if shared == 15 else "was not used") in " ".join(summary["notes"])


def test_duplicates_share_a_fold_even_if_rows_are_independent():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.standard_normal((40, 60)), (3, 1)), np.tile(np.arange(40) % 2, 3)
    assert compare(X, y, independent=True, **QUICK).summary["best"]["score"] < 0.7


def test_an_interval_in_time_is_wider_than_the_errors_just_ahead_call_for():
    rng = np.random.default_rng(3)
    walks = rng.standard_normal((100, 21)).cumsum(axis=0)
    X, y = walks[:, 1:] + np.outer(walks[:, 0], rng.standard_normal(20) / 2), walks[:, 0]
    result = compare(X, y, **QUICK)
    near, table = result.predictions(), result.fit().predict_table(X[:1] + 0.5)
    just_ahead = np.quantile(np.abs(near["actual"] - near["prediction"]), 0.9)
    assert (table["upper"] - table["prediction"]).item() > 1.2 * just_ahead


@pytest.mark.parametrize(
    "recode",
    [
        np.round,
        lambda y: np.log(y).round(2),
        lambda y: (1 / y).round(4),
        lambda y: 1 * (y > 20),
        lambda y: pd.qcut(y, 3, labels=["low", "middle", "high"]),
    ],
)
def test_a_target_that_was_rounded_or_binned_is_a_leak(recode):
    found = 0
    for rng in map(np.random.default_rng, range(20)):
        X, y = pd.DataFrame(rng.standard_normal((90, 9))).add_prefix("g"), rng.lognormal(3, 0.3, 90)
        found += list(dataset_from_arrays(X.assign(other=recode(y)), y).ignored) == ["other"]
    assert found >= (20 if len(set(recode(y))) > 3 else 15)  # a few bins may pass for a factor


@pytest.mark.parametrize("seed", range(5))
def test_a_strong_factor_and_a_calibrated_peak_are_no_leaks(seed):
    rng = np.random.default_rng(seed)
    X, treated = pd.DataFrame(rng.standard_normal((60, 8))).add_prefix("g"), rng.integers(0, 2, 60)
    assert not dataset_from_arrays(X.assign(treated=treated), X.pop("g0") + 5 * treated).ignored
    dose = rng.integers(0, 4, 60)
    assert not dataset_from_arrays(X.assign(dose=dose), X.pop("g2") + 5 * dose).ignored
    amount = rng.permutation(np.arange(60) // 3) + 0.5
    assert not dataset_from_arrays(X.assign(peak=amount + 0.13 * X.pop("g1")), amount).ignored


def test_numbered_subjects_of_uneven_size_are_found_but_a_count_that_decides_is_a_feature():
    rng = np.random.default_rng(0)
    subject = rng.permutation(np.repeat(np.arange(24), rng.integers(1, 7, 24)))
    X = pd.DataFrame(rng.standard_normal((len(subject), 20))).add_prefix("g").assign(mrn=subject)
    assert is_by_subject(dataset_from_arrays(X, rng.integers(0, 2, 24)[subject]).groups, subject)
    assert dataset_from_arrays(X, subject > 11).groups is None


@pytest.mark.parametrize("name", ["SampleDate", "date_taken"])
def test_a_date_is_known_however_its_name_is_built(name):
    rng = np.random.default_rng(0)
    (X, y), order = wandering(rng, 100), rng.permutation(100)
    frame = pd.DataFrame(X).add_prefix("g").assign(**{name: 44000 + 2 * np.arange(100)})
    dataset = dataset_from_arrays(frame.iloc[order].reset_index(drop=True), y[order])
    assert dataset.design.time.name == name
