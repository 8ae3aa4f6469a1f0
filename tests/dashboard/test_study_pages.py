"""Several targets, covariates and pairs on the pages."""

import numpy as np
import pandas as pd

from rpcore.report.document import report_bytes


def study():
    rng, subject = np.random.default_rng(0), np.arange(80) // 2
    X = pd.DataFrame(rng.standard_normal((80, 12))).add_prefix("g")
    age = rng.normal(50, 10, 40)[subject]
    noise = rng.standard_normal((2, 80))
    table = X.assign(patient=subject, age=age, salt=5 * X["g1"] + noise[0])
    return table.assign(target=X["g0"] * 3 + age / 5 + noise[1]).to_csv(index=False).encode()


def test_several_targets_with_a_covariate_run_and_can_be_charted_one_by_one(user):
    user.load("study.csv", study()).set("Further targets", ["salt"]).set("Covariates", ["age"])
    assert user.dataset.schema.targets == ("target", "salt")
    user.compare()
    assert "for 'salt'" in user.text and "Knowing only 'age'" in user.text
    assert "--target target --target salt" in user.run.value.fit_command
    of_the_mean = user.components
    user.set("Target in the charts", "salt")
    assert user.components != of_the_mean


def test_pairing_is_one_button_away(user):
    user.load("study.csv", study()).compare()
    (label,) = (label for label in user.labels if "Paired" in label and "run again" in label)
    run = user.press(label).run.value
    assert run.result.settings.preprocessing.paired
    assert b"Influence" in report_bytes(run, dataset=user.dataset)
