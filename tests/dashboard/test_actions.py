"""The verdict's buttons."""

import numpy as np
import pandas as pd


def csv(X, y, **more):
    table = pd.DataFrame(X).add_prefix("x").assign(**more, target=y)
    return table.round(4).to_csv(index=False)


def test_the_recommendation_is_fitted_by_one_button(user, plain):
    advised = user.load("plain.csv", plain).compare().run.value.verdict.recommendation
    (made,) = user.press("Get the reduced table").workspace.models.whole()
    assert (made.value.method, made.value.dimension) == (advised.method, advised.dimension)
    assert user.control("Get the reduced table").type == "download_button"
    assert "does not match" not in user.go("predict").text and "Reduced table" in user.labels


def test_a_wild_row_is_excluded_by_a_button(user):
    X = np.random.default_rng(0).normal(size=(60, 5))
    y = X.sum(axis=1)
    y[7] = 5000
    user.load("wild.csv", csv(X, y, sample=[f"s{row}" for row in range(60)])).compare()
    after = user.press("Exclude s7 and run again").run
    assert after.value.result.about.rows == 59 and after.value.verdict.beats_chance
    assert "does not match" not in user.text
    assert user.go("data").control("Exclude samples").value == ["s7"]


def test_a_time_order_that_was_found_is_undone_by_a_button(user):
    walks = np.random.default_rng(0).normal(size=(150, 21)).cumsum(axis=0)
    user.load("walks.csv", csv(walks[:, 1:], walks[:, 0])).compare()
    assert user.run.value.result.ordered
    assert not user.press("Treat the rows as independent").run.value.result.ordered
    assert "does not match" not in user.text


def test_groups_that_were_found_are_shown_and_undone_by_a_button(user):
    rng, subject = np.random.default_rng(0), np.arange(60) % 20
    X = rng.normal(size=(20, 15))[subject] + 0.01 * rng.normal(size=(60, 15))
    y, ids = np.array(["a", "b"])[subject % 2], [f"P{own}" for own in subject]
    user.load("reps.csv", csv(X, y, patient_id=ids))
    assert user.control("Group by").proto.placeholder == "patient_id (guessed)"
    assert user.compare().press("Treat the rows as independent").dataset.groups is None
    assert user.run.inputs["independent"]


def test_auto_says_what_it_is_trying_and_can_be_cancelled(user, plain, wait_until):
    finished = user.load("plain.csv", plain).compare().run
    user.set("Methods", ["pca"]).set("Dimensions", "1,2")
    user.set("Choose for me", True).set("Prefer", "accurate").set("Repeats", 100)
    (job,) = user.press("Run", wait=False).workspace.jobs
    wait_until(lambda: job.stage or job.is_over)
    assert job.stage and job.inputs["prefer"] == "accurate"
    assert user.press("Cancel").run is finished
    assert user.set("Repeats", 1).press("Run").run.value.verdict.tried
    assert "does not match" not in user.text
