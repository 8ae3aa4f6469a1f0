"""Several targets, covariates and pairs on the pages."""

import io
import json

import numpy as np
import pandas as pd

from rpcore.dashboard.handover import reduced_bytes
from rpcore.report.document import report_bytes
from rpcore.storage.files import run_bytes


def study():
    rng, subject = np.random.default_rng(0), np.arange(80) // 2
    X = pd.DataFrame(rng.standard_normal((80, 12))).add_prefix("g")
    age = rng.normal(50, 10, 40)[subject]
    noise = rng.standard_normal((2, 80))
    table = X.assign(patient=subject, age=age, salt=5 * X["g1"] + noise[0])
    return table.assign(target=X["g0"] * 3 + age / 5 + noise[1]).to_csv(index=False).encode()


def in_two_files():
    """Return the study's genes, and its labels in another order."""
    table = pd.read_csv(io.BytesIO(study())).rename(index="s{}".format).rename_axis("sample")
    return table.filter(regex=r"g\d"), table[["patient", "age", "target"]][::-1]


def files(**tables):
    return [(f"{name}.csv", table.to_csv().encode(), "text/csv") for name, table in tables.items()]


def titles(user):
    views = [json.loads(component["json"]) for component in user.components]
    found = [card["title"] for view in views for card in view["cards"]]
    return [title if isinstance(title, str) else title["values"][0] for title in found]


def test_several_targets_with_a_covariate_run_and_can_be_charted_one_by_one(user):
    user.load("study.csv", study()).set("Further targets", ["salt"]).set("Covariates", ["age"])
    assert user.dataset.schema.targets == ("target", "salt")
    user.compare()
    assert "for 'salt'" in user.text and "Knowing only 'age'" in user.text
    assert "--target target --target salt" in user.run.value.fit_command
    assert titles(user)[:2] == ["Accuracy (mean R²)", "Relative MSE"]
    user.app.session_state["panel"] = "Which samples"
    shown = titles(user.set("Target in the charts", "salt"))
    assert shown[:2] == ["salt · Accuracy (R²)", "salt · MSE"]
    assert [title[:16] for title in shown[4:6]] == ["salt · Predicted", "salt · Residuals"]
    assert not any(title.startswith("target") for title in shown)
    assert b"salt \\u00b7 MSE" in report_bytes(user.run.value, target="salt")


def test_pairing_is_one_button_away(user):
    user.load("study.csv", study()).compare()
    run = user.press("Treat the rows as paired").run.value
    assert run.result.settings.preprocessing.paired
    assert b"Influence" in report_bytes(run, dataset=user.dataset)
    unpaired = user.press("Treat the rows as independent").run.value.result
    assert not unpaired.settings.preprocessing.paired and user.dataset.groups is None


def test_the_quantities_beside_a_spectrum_become_targets_by_one_button(user):
    rng, bands = np.random.default_rng(0), np.arange(900, 1100, 2)
    amounts = pd.DataFrame(rng.uniform(1, 2, (40, 3)), columns=["water", "fat", "protein"])
    peaks = np.exp(-(((bands - np.array([[930], [980], [1050]])) / 20) ** 2))
    table = pd.DataFrame(amounts.to_numpy() @ peaks, columns=bands).join(amounts)
    user.load("meat.csv", table.to_csv(index=False)).set("Target", "water")
    user.press("Set “Further targets: fat, protein")
    assert user.dataset.schema.targets == ("water", "fat", "protein")


def test_new_rows_get_their_covariates_and_targets_from_labels_of_their_own(user):
    genes, labels = in_two_files()
    user.go("data").set("Your table", files(genes=genes[:60], labels=labels))
    user.set("Covariates", ["age"]).go("predict").set("Dimension", 4).press("Fit on all rows")
    assert "needs 'age' beside" in user.text
    whole = user.set("New rows", files(whole=genes[60:].join(labels))).app.dataframe[-1].value

    assert "lacks the covariate" in user.set("New rows", files(new=genes[60:])).text
    user.give("Labels with 'age'", "known.csv", labels.to_csv())
    assert not user.app.error and "External score, on 20 rows" in user.text
    pd.testing.assert_frame_equal(user.app.dataframe[-1].value, whole)

    assert "lacks the covariate" in user.set("New rows", files(other=genes[70:])).text
    user.set("New rows", files(new=genes[60:], labels=labels))
    assert not user.app.error
    pd.testing.assert_frame_equal(user.app.dataframe[-1].value, whole)


def test_pairs_whose_subjects_are_in_the_labels_give_a_reduced_table(user):
    genes, labels = in_two_files()
    user.go("data").set("Your table", files(genes=genes, labels=labels)).set("Group by", "patient")
    user.go("compare").set("Paired", True).go("predict").set("Dimension", 2)
    (made,) = user.press("Fit on all rows").workspace.models.whole()
    reduced = pd.read_csv(io.BytesIO(reduced_bytes(made.value, user.workspace.data, "csv")))
    assert reduced["sample"].tolist() == genes.index.tolist()
    values = reduced.iloc[:, 1:].to_numpy()
    np.testing.assert_allclose(values[::2], -values[1::2], atol=1e-6)


def test_a_saved_run_is_fitted_and_repeated_only_with_its_own_covariates_and_groups(user, visit):
    genes, labels = in_two_files()
    user.go("data").set("Your table", files(genes=genes, labels=labels))
    saved = run_bytes(user.set("Covariates", ["age"]).compare().run.value)
    other = visit().go("data").set("Your table", files(genes=genes, labels=labels))
    other.go("data", "Open a saved run").give("A run.rpcore", "run.rpcore", saved).go("compare")
    assert "Set “Covariates: age”" in other.text and "Fit this model" not in other.labels
    other.go("data", "Upload a table").set("Covariates", ["age"]).set("Rows are independent", True)
    assert not other.workspace.data.is_table_of(other.workspace.runs.whole()[0])
    other.set("Rows are independent", False).go("compare").press("Fit this model")
    assert list(other.workspace.models.whole()[0].value.schema.covariates) == ["age"]
    again = other.press("Treat the rows as paired").run
    assert not again.file and again.value.result.settings.preprocessing.paired


def test_no_target_sets_aside_all_that_describes_one(user):
    user.load("study.csv", study()).set("Further targets", ["salt"]).set("Covariates", ["age"])
    assert user.set("No target", True).dataset.target is None and not user.app.error
    assert user.set("No target", False).dataset.schema.targets == ("target", "salt")
