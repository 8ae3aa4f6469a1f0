"""The RPE paper's experiment: eight classifiers on three Gaussian classes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from rpcore.data.preprocessing import Preprocessing
from rpcore.data.samples import gaussian_mixture
from rpcore.engine.projections.gaussian import empirical_dimension
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import make_splits
from rpcore.evaluation.verdict.tables import score_table
from rpcore.papers import mixture_report
from rpcore.papers.exhibits import Reproduction
from rpcore.papers.mixture_report import PAPER_TREES, PUBLISHED, Measured
from rpcore.papers.rivals import RIVALS, score_rival
from rpcore.papers.stages import Stages

_ENSEMBLES = ("rpe", "bagging", "adaboost", "forest", "subspace")
_RIVALS = tuple(name for name in PUBLISHED if name != "rpe")
_RPE_COST = 0.03
"""Of one member, in the unit of `Rival.cost`."""


@dataclass(frozen=True)
class Protocol:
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


FULL = Protocol()
QUICK = Protocol(
    folds=3, repeats=1, trees={"bagging": 5, "adaboost": 10, "forest": 100, "subspace": 5}
)


def run(protocol: Protocol, stages: Stages) -> Reproduction:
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
    own_cost = _RPE_COST * settings.rpe_members * len(splits)
    share = own_cost / (own_cost + sum(costs.values()))
    result = stages.compare(share, dataset, settings)
    scores = pd.concat([score_table(result), *stages.gather(1 - share, costs)], ignore_index=True)

    accuracy, rpe = scores[scores["metric"] == "accuracy"], result.by_method["rpe"]
    growth = 1 - rpe.growth[:, :, 0].mean(axis=0)
    measured = Measured(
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
        mixture_report.findings(measured),
        mixture_report.exhibits(measured),
        scores,
        {},
    )


def _setting(protocol: Protocol, validation: str) -> str:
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
    title = mixture_report.title
    return "here " + ", ".join(f"{title(name)} {count}" for name, count in counts.items())
