"""The RTDR paper's collinear regression, and its picture of PCA keeping the wrong direction."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from rpcore.data.preprocessing import Preprocessing
from rpcore.data.samples import collinear_regression
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import make_splits
from rpcore.evaluation.verdict.tables import score_table
from rpcore.papers import regression_report, two_features
from rpcore.papers.exhibits import Reproduction
from rpcore.papers.regression_report import Measured
from rpcore.papers.rivals import score_rival
from rpcore.papers.stages import Stages

_HELD_OUT = 0.4


@dataclass(frozen=True)
class Protocol:
    """The defaults are the paper's, but `collinear` and `members` are assumptions."""

    rows: int = 1000
    features: int = 1000
    collinear: int = 200
    dims: tuple[int, ...] = tuple(range(10, 201, 10))
    examined: int = 150
    """The dimension whose residuals are shown."""
    members: int = 30
    seed: int = 0


FULL = Protocol()


def run(protocol: Protocol, stages: Stages) -> Reproduction:
    spread = _measure("spread", protocol, stages)
    concentrated = _measure("concentrated", protocol, stages)
    picture = two_features.run(0.02, protocol.members, protocol.seed, stages)
    both = spread, concentrated
    return Reproduction(
        f"{_setting(protocol)} {picture.setting}",
        (*regression_report.findings(both), *picture.findings),
        (*regression_report.exhibits(both), *picture.exhibits),
        spread.scores,
        {"scores-concentrated": concentrated.scores, "scores-two-features": picture.scores},
    )


def _measure(target: str, protocol: Protocol, stages: Stages) -> Measured:
    size = protocol.rows, protocol.features, protocol.collinear
    # The generator takes an SVD. On a worker, it does not hold up a cancellation.
    generate = partial(collinear_regression, *size, target, protocol.seed)
    (dataset,) = stages.gather(0.02, {generate: 1})
    settings = Settings(
        methods=("pca", "rtdr", "pca-budget", "none"),
        dims=protocol.dims,
        rtdr_members=protocol.members,
        rtdr_explicit=True,
        second_level="linear",
        holdout=_HELD_OUT,
        metric="mse",
        seed=protocol.seed,
        preprocessing=Preprocessing(scale="none"),
    )
    result = stages.compare(0.45, dataset, settings)
    (split,) = make_splits(dataset, settings)
    plain = partial(score_rival, "least-squares", dataset, split, protocol.seed)
    scores = pd.concat([score_table(result), *stages.gather(0.02, {plain: 1})], ignore_index=True)
    return Measured(target, result, scores, protocol.examined)


def _setting(protocol: Protocol) -> str:
    held = round(protocol.rows * _HELD_OUT)
    standing = (
        "This is the paper's protocol; it is short enough to be the quick setting too."
        if protocol == FULL
        else "This is a variant of the paper's protocol."
    )
    return (
        f"A generated table of {protocol.features:,} features, with {protocol.rows - held:,} rows "
        f"to train and {held:,} to test, reduced to between {max(protocol.dims)} and "
        f"{min(protocol.dims)} dimensions. {standing} The number of collinear columns "
        f"({protocol.collinear}), the number of members ({protocol.members}) and the way that the "
        "target is built are assumptions. So there are two targets: one "
        "spread over many principal directions, and one concentrated in the first two. Both "
        "levels are least squares with a ridge term chosen on the training rows, where the paper "
        'has none. "No reduction" has such a term too, so plain least squares is shown beside it.'
    )
