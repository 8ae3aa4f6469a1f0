"""Runs the RPE paper's eight classifiers on three Gaussian classes, beside its errors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind_from_stats

from rpcore.data.preprocessing import Preprocessing
from rpcore.data.samples import gaussian_mixture
from rpcore.engine.projections.gaussian import empirical_dimension
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import make_splits
from rpcore.evaluation.verdict.pooling import ALPHA, p_value
from rpcore.evaluation.verdict.tables import score_table
from rpcore.papers.exhibits import ChartPlan, Exhibit, Reproduction
from rpcore.papers.rivals import RIVALS, score_rival
from rpcore.papers.stages import Stages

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
_ENSEMBLES = ("rpe", "bagging", "adaboost", "forest", "subspace")
_RIVALS = tuple(name for name in PUBLISHED if name != "rpe")
_RPE_COST = 0.03
"""Of one member, in the unit of `Rival.cost`."""


@dataclass(frozen=True)
class MixtureProtocol:
    """The defaults are the paper's."""

    rows: int = 1000
    features: int = 1000
    folds: int = 10
    repeats: int = 10
    trees: Mapping[str, int] = field(default_factory=dict)
    """The ensembles that have fewer trees than the paper's."""
    splits: Mapping[str, int] = field(default_factory=dict)
    """The rivals that run on only this many of the splits, the first ones."""
    seed: int = 0

    def members(self, name: str) -> int:
        return self.trees.get(name, PAPER_TREES) if name in _ENSEMBLES else 1

    @property
    def dimension(self) -> int:
        return min(empirical_dimension(self.rows, 0.25), self.features)


FULL = MixtureProtocol()
QUICK = MixtureProtocol(
    folds=3, repeats=1, trees={"bagging": 5, "adaboost": 10, "forest": 100, "subspace": 5}
)


@dataclass(frozen=True, eq=False)
class MixtureErrors:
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
        """Return the rival's errors, and RPE's on the same splits."""
        return self.errors[name], self.errors["rpe"][: len(self.errors[name])]

    def plain_p(self, name: str) -> float:
        return two_sample_p(*self.paired(name))

    def corrected_p(self, name: str) -> float:
        differences = np.subtract(*self.paired(name))
        return p_value(differences, self.held_out / self.training, 1 / self.held_out)

    def beats(self, name: str, p: float) -> bool:
        rival, rpe = self.paired(name)
        return p < ALPHA and rpe.mean() < rival.mean()


def run(protocol: MixtureProtocol, stages: Stages) -> Reproduction:
    dataset = gaussian_mixture(protocol.rows, protocol.features, protocol.seed)
    settings = Settings(
        methods=("rpe",),
        learner="tree",
        dims=(protocol.dimension,),
        rpe_members=protocol.members("rpe"),
        folds=protocol.folds,
        repeats=protocol.repeats,
        metric="accuracy",
        seed=protocol.seed,
        preprocessing=Preprocessing(scale="none"),
    )
    splits = make_splits(dataset, settings)
    costs: dict[Callable[[], pd.DataFrame], float] = {
        partial(score_rival, name, dataset, split, protocol.seed, protocol.members(name)): (
            RIVALS[name].cost * protocol.members(name)
        )
        for name in _RIVALS
        for split in splits[: protocol.splits.get(name)]
    }
    rpe_cost = _RPE_COST * settings.rpe_members * len(splits)
    share = rpe_cost / (rpe_cost + sum(costs.values()))
    result = stages.compare(share, dataset, settings)
    scores = pd.concat([score_table(result), *stages.gather(1 - share, costs)], ignore_index=True)

    accuracy, rpe = scores[scores["metric"] == "accuracy"], result.by_method["rpe"]
    growth = 1 - rpe.growth[:, :, 0].mean(axis=0)
    measured = MixtureErrors(
        errors={
            name: 1 - accuracy.loc[accuracy["method"] == name, "value"].to_numpy(np.float64)
            for name in PUBLISHED
        },
        trees={name: protocol.members(name) for name in _ENSEMBLES},
        growth=dict(zip(rpe.growth_members.tolist(), growth.tolist(), strict=True)),
        training=protocol.rows - protocol.rows / protocol.folds,
        held_out=protocol.rows / protocol.folds,
    )
    return Reproduction(
        _setting(protocol, result.validation),
        findings(measured),
        exhibits(measured),
        scores,
        {},
    )


def _setting(protocol: MixtureProtocol, validation: str) -> str:
    departures = []
    if (protocol.rows, protocol.features) != (FULL.rows, FULL.features):
        departures.append(f"its table has {FULL.rows:,} rows and {FULL.features:,} features")
    if (protocol.folds, protocol.repeats) != (FULL.folds, FULL.repeats):
        departures.append(f"it repeats {FULL.folds} folds {FULL.repeats} times")
    if protocol.trees:
        departures.append(f"its ensembles all have {PAPER_TREES} trees ({_here(protocol.trees)})")
    if protocol.splits:
        departures.append(f"it runs every rival on every fold ({_here(protocol.splits)})")
    difference = (
        f"The paper's protocol differs: {'; '.join(departures)}."
        if departures
        else "This is the paper's protocol."
    )
    return (
        f"A generated table of {protocol.rows:,} rows and {protocol.features:,} features in three "
        f"Gaussian classes, with {validation}. RPE has {protocol.members('rpe')} trees at "
        f"dimension {protocol.dimension}. {difference} The paper does not clearly name RPE's "
        "learner, and its rivals' settings are assumed: trees are fully grown, AdaBoost boosts "
        "stumps, a random subspace has half the features, and the RBM has 100 hidden units. "
        "All rivals but the RBM are scikit-learn's, and none is tuned."
    )


def _here(counts: Mapping[str, int]) -> str:
    return "here " + ", ".join(f"{title(name)} {count}" for name, count in counts.items())


def title(name: str) -> str:
    return "RPE" if name == "rpe" else RIVALS[name].title


def two_sample_p(first: np.ndarray, second: np.ndarray) -> float:
    """Run the paper's test, which takes the folds for independent samples."""
    if np.ptp(first) == np.ptp(second) == 0:
        return float(first[0] == second[0])
    one, other = ((errors.mean(), errors.std(ddof=1), len(errors)) for errors in (first, second))
    return float(ttest_ind_from_stats(*one, *other).pvalue)


def _published_p(name: str) -> float:
    one, other = ((PUBLISHED[m][0], PUBLISHED[m][1] ** 0.5, PAPER_FOLDS) for m in (name, "rpe"))
    return float(ttest_ind_from_stats(*one, *other).pvalue)


def findings(measured: MixtureErrors) -> tuple[str, ...]:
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


def exhibits(measured: MixtureErrors) -> tuple[Exhibit, ...]:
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


def _tests(measured: MixtureErrors) -> str:
    rivals = measured.rivals
    plain = sum(measured.beats(name, measured.plain_p(name)) for name in rivals)
    left = [title(name) for name in rivals if not measured.beats(name, measured.corrected_p(name))]
    return (
        f"RPE is better than {plain} of the {len(rivals)} rivals by the paper's t-test, and than "
        f"{len(rivals) - len(left)} by the corrected one"
        + (f", which does not put it ahead of: {', '.join(left)}." if left else ".")
    )


def _beside(measured: MixtureErrors, names: list[str]) -> str:
    return ", ".join(
        f"{title(name)} {measured.mean(name):.4f} (published {PUBLISHED[name][0]:.4f})"
        for name in names
    )


def _at_equal_trees(measured: MixtureErrors, names: list[str]) -> str:
    counts = sorted({measured.trees[name] for name in names} & set(measured.growth))
    errors = ", ".join(f"{measured.growth[count]:.4f} with {count}" for count in counts)
    return f" With as few trees, RPE's own error is {errors}." if errors else ""


def _error_row(measured: MixtureErrors, name: str) -> dict[str, object]:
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


def _test_row(measured: MixtureErrors, name: str) -> dict[str, object]:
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
