"""The mixture experiment's errors beside the published ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind_from_stats

from rpcore.evaluation.verdict.pooling import ALPHA, p_value
from rpcore.papers.exhibits import ChartPlan, Exhibit
from rpcore.papers.rivals import RIVALS

PAPER_TREES = 200
PAPER_FOLDS = 100
PAPER_TRAINING, PAPER_HELD_OUT = 900, 100
PUBLISHED = {
    "rpe": (0.0, 0.0),
    "drbm": (0.0095, 1.31e-4),
    "lda": (0.0516, 4.29e-4),
    "bagging": (0.0798, 6.50e-4),
    "adaboost": (0.2502, 1.25e-3),
    "forest": (0.3149, 2.07e-3),
    "tree": (0.3992, 2.36e-3),
    "subspace": (0.6293, 6.51e-6),
}
"""The mean and variance of the error over the paper's folds."""
_CLOSE = 0.03
"""An error this near the published one counts as reproduced. It is two standard errors of an
error rate of one half on 1,000 rows, and our table is another draw than the paper's."""


@dataclass(frozen=True, eq=False)
class Measured:
    errors: dict[str, np.ndarray]
    """By split. A rival may have only the first splits."""
    trees: dict[str, int]
    """Of each ensemble."""
    growth: dict[int, float]
    """RPE's mean error by its number of trees."""
    training: float
    held_out: float
    """Rows on each side of a split."""

    @property
    def rivals(self) -> list[str]:
        return [name for name in self.errors if name != "rpe"]

    def mean(self, name: str) -> float:
        return float(self.errors[name].mean())

    def is_cut_down(self, name: str) -> bool:
        return self.trees.get(name, PAPER_TREES) < PAPER_TREES

    def paired(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The rival's errors, and RPE's on the same splits."""
        return self.errors[name], self.errors["rpe"][: len(self.errors[name])]

    def plain_p(self, name: str) -> float:
        return two_sample_p(*self.paired(name))

    def corrected_p(self, name: str) -> float:
        differences = np.subtract(*self.paired(name))
        return p_value(differences, self.held_out / self.training, 1 / self.held_out)

    def beats(self, name: str, p: float) -> bool:
        rival, own = self.paired(name)
        return p < ALPHA and own.mean() < rival.mean()


def title(name: str) -> str:
    return "RPE" if name == "rpe" else RIVALS[name].title


def two_sample_p(first: np.ndarray, second: np.ndarray) -> float:
    """The paper's test, which takes the folds for independent samples."""
    if np.ptp(first) == np.ptp(second) == 0:
        return float(first[0] == second[0])
    one, other = ((errors.mean(), errors.std(ddof=1), len(errors)) for errors in (first, second))
    return float(ttest_ind_from_stats(*one, *other).pvalue)


def _published_p(name: str) -> float:
    one, other = ((PUBLISHED[m][0], PUBLISHED[m][1] ** 0.5, PAPER_FOLDS) for m in (name, "rpe"))
    return float(ttest_ind_from_stats(*one, *other).pvalue)


def findings(measured: Measured) -> tuple[str, ...]:
    rpe = measured.errors["rpe"]
    found = [
        f"RPE's mean error is {rpe.mean():.4f}, with no error at all in {np.sum(rpe == 0)} of "
        f"{len(rpe)} folds. The paper has {PUBLISHED['rpe'][0]:.4f}.",
        _tests(measured),
    ]
    whole = [name for name in measured.rivals if not measured.is_cut_down(name)]
    close = [name for name in whole if abs(measured.mean(name) - PUBLISHED[name][0]) <= _CLOSE]
    if close:
        found.append(f"Within {_CLOSE} of the published error: {_beside(measured, close)}.")
    if far := [name for name in whole if name not in close]:
        rows = f" Models train on {measured.training:.0f} rows here and {PAPER_TRAINING} there."
        found.append(
            f"Not reproduced: {_beside(measured, far)}. We lack the paper's settings for its "
            "rivals, and have not searched for ones that give its figures."
            + (rows if measured.training != PAPER_TRAINING else "")
        )
    if cut := [name for name in measured.rivals if measured.is_cut_down(name)]:
        found.append(
            f"With fewer trees than the paper's {PAPER_TREES}, which handicaps them: "
            f"{_beside(measured, cut)}.{_at_equal_trees(measured, cut)}"
        )
    weak = [name for name in measured.rivals if measured.mean(name) < PUBLISHED[name][0] - _CLOSE]
    if stronger := [title(name) for name in weak if name in measured.trees]:
        found.append(f"Ensembles that do better here than in the paper: {', '.join(stronger)}.")
    if "subspace" in weak:
        error, variance = PUBLISHED["subspace"]
        ratio = error * (1 - error) / PAPER_HELD_OUT / variance
        found.append(
            f"The published random subspace is near chance, and its variance is {ratio:.0f} times "
            "smaller than independent errors would give. That suggests a model that nearly always "
            "named one class."
        )
    return tuple(found)


def exhibits(measured: Measured) -> tuple[Exhibit, ...]:
    bars = [
        (title(name), source, error)
        for name, (published, _) in PUBLISHED.items()
        for source, error in (("Published", published), ("Measured now", measured.mean(name)))
    ]
    growth = pd.DataFrame(measured.growth.items(), columns=["Trees", "Mean error"])
    return (
        Exhibit(
            "errors",
            "Mean error",
            "The share of held-out rows that each method gets wrong. The next table gives each "
            "ensemble's number of trees.",
            pd.DataFrame(bars, columns=["Method", "Source", "Mean error"]).round(4),
            ChartPlan("bars", "Method", "Mean error", "Source"),
        ),
        Exhibit(
            "error-table",
            "Mean and variance of the error",
            f"The paper has {PAPER_TREES} trees in each ensemble and {PAPER_FOLDS} folds of "
            f"{PAPER_HELD_OUT} rows. Folds here have {measured.held_out:.0f} rows; larger folds "
            "vary less.",
            pd.DataFrame(_error_row(measured, name) for name in PUBLISHED),
        ),
        Exhibit(
            "tests",
            "RPE against each rival",
            f"Two-sided tests at {ALPHA}, on the folds that both methods ran. The paper's "
            "two-sample t-test takes folds for independent, though they share training rows. The "
            "corrected test is Nadeau and Bengio's paired one, which allows for that. "
            "The published outcome is worked out from the paper's means and variances.",
            pd.DataFrame(_test_row(measured, name) for name in measured.rivals),
        ),
        Exhibit(
            "members",
            "RPE's error as trees join",
            "Not in the paper. One tree on one projection is weak; the sum of many is not.",
            growth.round(4).assign(Method="rpe"),
            ChartPlan("lines", "Trees", "Mean error", "Method", log_x=True),
        ),
    )


def _tests(measured: Measured) -> str:
    rivals = measured.rivals
    plain = sum(measured.beats(name, measured.plain_p(name)) for name in rivals)
    left = [title(name) for name in rivals if not measured.beats(name, measured.corrected_p(name))]
    return (
        f"RPE is better than {plain} of the {len(rivals)} rivals by the paper's t-test, and than "
        f"{len(rivals) - len(left)} by the corrected one"
        + (f", which does not put it ahead of: {', '.join(left)}." if left else ".")
    )


def _beside(measured: Measured, names: list[str]) -> str:
    return ", ".join(
        f"{title(name)} {measured.mean(name):.4f} (published {PUBLISHED[name][0]:.4f})"
        for name in names
    )


def _at_equal_trees(measured: Measured, names: list[str]) -> str:
    counts = sorted({measured.trees[name] for name in names} & set(measured.growth))
    errors = ", ".join(f"{measured.growth[count]:.4f} with {count}" for count in counts)
    return f" With as few trees, RPE's own error is {errors}." if errors else ""


def _error_row(measured: Measured, name: str) -> dict[str, object]:
    errors, (mean, variance) = measured.errors[name], PUBLISHED[name]
    return {
        "Method": title(name),
        "Published error": f"{mean:.4f}",
        "Measured now: error": f"{errors.mean():.4f}",
        "Published variance": f"{variance:.2e}",
        "Measured now: variance": f"{errors.var(ddof=1):.2e}",
        "Trees": str(measured.trees.get(name, "")),
        "Folds": len(errors),
    }


def _test_row(measured: Measured, name: str) -> dict[str, object]:
    def scored(p: float) -> str:
        if p >= ALPHA:
            return "cannot tell"
        return "RPE better" if measured.beats(name, p) else "RPE worse"

    plain, corrected = measured.plain_p(name), measured.corrected_p(name)
    return {
        "Rival": title(name),
        "Published": "RPE better" if _published_p(name) < ALPHA else "cannot tell",
        "Measured now: paper's test": scored(plain),
        "p, paper's test": f"{plain:.2g}",
        "Measured now: corrected test": scored(corrected),
        "p, corrected test": f"{corrected:.2g}",
    }
