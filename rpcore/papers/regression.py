"""Runs the RTDR paper's collinear regression, and its picture of PCA's wrong direction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.data.samples import collinear_regression, off_axis
from rpcore.engine.training import Training
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.results import MethodResult, SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import make_splits
from rpcore.evaluation.verdict.diagnostics import ResidualShape, pp_curve, residuals, shape_of
from rpcore.evaluation.verdict.pooling import ALPHA, p_value
from rpcore.evaluation.verdict.tables import score_table
from rpcore.papers.exhibits import ChartPlan, Exhibit, Reproduction
from rpcore.papers.rivals import RIVALS, score_rival
from rpcore.papers.stages import Stages

PUBLISHED_UNREDUCED = 29.73
_PAIR = ("pca", "rtdr")
_SHARES = np.linspace(0, 1, 201)
_CLAIMS = {
    "Standard deviation": "RTDR smaller",
    "Skewness": "RTDR smaller",
    "Excess kurtosis": "alike",
    "Largest gap in the P-P plot": "RTDR smaller",
}
_HELD_OUT = 0.4
_PICTURE_ROWS = 400
_PICTURE_COLUMNS = ["Feature 1", "Feature 2"]


@dataclass(frozen=True)
class RegressionProtocol:
    """The defaults are the paper's, but `collinear` and `members` are assumptions."""

    rows: int = 1000
    features: int = 1000
    collinear: int = 200
    dims: tuple[int, ...] = tuple(range(10, 201, 10))
    examined: int = 150
    """The dimension whose residuals are shown."""
    members: int = 30
    seed: int = 0


FULL = RegressionProtocol()


@dataclass(frozen=True, eq=False)
class RegressionErrors:
    target: str
    result: SweepResult
    scores: pd.DataFrame
    examined: int

    def curve(self, method: str) -> pd.Series:
        """Return the held-out MSE by dimension; a method without one is the same at all."""
        rows = self.scores[(self.scores["method"] == method) & (self.scores["metric"] == "mse")]
        return pd.Series(np.broadcast_to(rows["value"], len(self.result.dims)), self.result.dims)

    def mse(self, method: str) -> float:
        return float(self.curve(method)[self.examined])

    def residuals(self, method: str) -> np.ndarray:
        return residuals(self.result, *self._examined(method))

    def pp(self, method: str) -> np.ndarray:
        return pp_curve(self.result, *self._examined(method), _SHARES)

    def statistics(self, method: str) -> tuple[float, ...]:
        """Return the residuals' statistics, in the order of `_CLAIMS`."""
        return *shape_of(self.residuals(method)), float(np.abs(self.pp(method) - _SHARES).max())

    def _examined(self, method: str) -> tuple[MethodResult, int]:
        scored = self.result.by_method[method]
        return scored, scored.dims.tolist().index(self.examined)


def run(protocol: RegressionProtocol, stages: Stages) -> Reproduction:
    spread = _measure("spread", protocol, stages)
    concentrated = _measure("concentrated", protocol, stages)
    picture = _two_features(0.02, protocol.members, protocol.seed, stages)
    both = spread, concentrated
    return Reproduction(
        f"{_setting(protocol)} {picture.setting}",
        (*findings(both), *picture.findings),
        (*exhibits(both), *picture.exhibits),
        spread.scores,
        {"scores-concentrated": concentrated.scores, "scores-two-features": picture.scores},
    )


def _measure(target: str, protocol: RegressionProtocol, stages: Stages) -> RegressionErrors:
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
    return RegressionErrors(target, result, scores, protocol.examined)


def _setting(protocol: RegressionProtocol) -> str:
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


def findings(targets: Sequence[RegressionErrors]) -> tuple[str, ...]:
    found = [_contest(measured) for measured in targets]
    if len({measured.mse("rtdr") < measured.mse("pca") for measured in targets}) > 1:
        found.append("So which method wins depends on how the target is built, which is assumed.")
    return *found, _unreduced(targets), *map(_normality, targets), _budget(targets)


def exhibits(targets: Sequence[RegressionErrors]) -> tuple[Exhibit, ...]:
    d = targets[0].examined
    return (
        *map(_curves, targets),
        Exhibit(
            "mse-table",
            f"Test MSE at dimension {d}",
            "The paper's MSE is in the units of a target that we cannot rebuild, so compare the "
            "ratios.",
            _mse_table(targets),
        ),
        *map(_pp_plot, targets),
        Exhibit(
            "residuals",
            f"Residuals at dimension {d}",
            "Of the test rows. They are compared with the paper's conclusions, not with its "
            "values. Smaller means nearer to zero.",
            pd.DataFrame(row for measured in targets for row in _residual_rows(measured)),
        ),
    )


def _contest(measured: RegressionErrors) -> str:
    pca, rtdr = map(measured.curve, _PAIR)
    # The test rows are independent of each other and of the one fit, so nothing overlaps.
    p = p_value(measured.residuals("pca") ** 2 - measured.residuals("rtdr") ** 2, overlap=0)
    if p >= ALPHA:
        verdict = "too close to confirm the paper's claim that RTDR's is lower"
    elif measured.mse("rtdr") < measured.mse("pca"):
        verdict = "as the paper claims"
    else:
        verdict = "against the paper's claim"
    return (
        f"With the {measured.target} target, RTDR's MSE is below PCA's at {np.sum(rtdr < pca)} of "
        f"{len(pca)} dimensions. At {measured.examined} it is {measured.mse('rtdr'):.2f} and PCA's "
        f"is {measured.mse('pca'):.2f}, {verdict} (paired t-test on the test rows, p = {p:.2g})."
    )


def _unreduced(targets: Sequence[RegressionErrors]) -> str:
    ratios = [
        min(measured.curve(method).min() for method in _PAIR) / measured.mse("least-squares")
        for measured in targets
    ]
    plain = _by_target(targets, "least-squares")
    left = " and ".join(f"{ratio:.0%}" for ratio in ratios)
    claim = (
        f"The paper has an MSE of {PUBLISHED_UNREDUCED} without reduction, and about a tenth of "
        f"that with it. Here plain least squares has {plain}, and PCA or RTDR at their best "
        f"dimension leave {left} of that."
    )
    if min(ratios) < 0.2:
        return claim
    return f"{claim} So the fall does not reproduce. The lost target may be why; we do not know."


def _normality(measured: RegressionErrors) -> str:
    pca, rtdr = (ResidualShape(*measured.statistics(method)[:3]) for method in _PAIR)
    gaps = [measured.statistics(method)[3] for method in _PAIR]
    error = np.sqrt(6 / len(measured.residuals("pca")))
    is_noise = abs(pca.skewness - rtdr.skewness) < error
    return (
        f"With the {measured.target} target, RTDR's residuals have the "
        f"{'smaller' if rtdr.deviation < pca.deviation else 'larger'} standard deviation, the "
        f"{'smaller' if abs(rtdr.skewness) < abs(pca.skewness) else 'larger'} skewness and the "
        f"{'straighter' if gaps[1] < gaps[0] else 'less straight'} P-P plot."
        + (
            f" The skewness differs by only {abs(pca.skewness - rtdr.skewness):.3f}, and each "
            f"estimate has a standard error of {error:.2f}."
            if is_noise
            else ""
        )
    )


def _budget(targets: Sequence[RegressionErrors]) -> str:
    result, d = targets[0].result, targets[0].examined
    rtdr, budget = result.by_method["rtdr"], result.by_method["pca-budget"]
    at = rtdr.place(d)
    return (
        f"At dimension {d}, RTDR's members read {rtdr.reads[at]:,} numbers per row. PCA with the "
        f"same budget, up to the rank of {budget.limit}, has an MSE of "
        f"{_by_target(targets, 'pca-budget')}. With a ridge term and no reduction at all, least "
        f"squares has {_by_target(targets, 'none')}. The paper makes neither comparison."
    )


def _by_target(targets: Sequence[RegressionErrors], method: str) -> str:
    return " and ".join(f"{each.mse(method):.2f} ({each.target})" for each in targets)


def _curves(measured: RegressionErrors) -> Exhibit:
    labels = {name: name for name in measured.result.by_method}
    labels["least-squares"] = RIVALS["least-squares"].title
    rows = [
        (label, dimension, round(mse, 4))
        for name, label in labels.items()
        for dimension, mse in measured.curve(name).items()
    ]
    return Exhibit(
        f"mse-{measured.target}",
        f"Test MSE, {measured.target} target",
        "Published: RTDR lies below PCA, and both far below least squares on all features. The "
        "noise in the target puts the least possible MSE near 1.",
        pd.DataFrame(rows, columns=["Method", "Dimension", "Test MSE"]),
        ChartPlan("lines", "Dimension", "Test MSE", "Method"),
    )


def _mse_table(targets: Sequence[RegressionErrors]) -> pd.DataFrame:
    claims = {
        "least-squares": ("Plain least squares, all features", f"{PUBLISHED_UNREDUCED}"),
        "pca": ("PCA", "about a tenth of that"),
        "rtdr": ("RTDR", "below PCA"),
        "pca-budget": ("PCA at equal budget", "not in the paper"),
        "none": ("No reduction, with a ridge term", "not in the paper"),
    }
    table = pd.DataFrame(claims.values(), columns=["Method", "Published"])
    for measured in targets:
        table[f"Measured now: {measured.target}"] = [f"{measured.mse(m):.2f}" for m in claims]
    return table


def _pp_plot(measured: RegressionErrors) -> Exhibit:
    x, y = "Share expected under a normal distribution", "Share observed"
    curves = [pd.DataFrame({"Method": name, x: _SHARES, y: measured.pp(name)}) for name in _PAIR]
    return Exhibit(
        f"pp-{measured.target}",
        f"P-P plot at dimension {measured.examined}, {measured.target} target",
        "Normal test residuals follow the diagonal. Published: RTDR's line is the straighter.",
        pd.concat(curves, ignore_index=True).round(4),
        ChartPlan("pp", x, y, "Method"),
    )


def _residual_rows(measured: RegressionErrors) -> list[dict[str, str]]:
    return [
        {
            "Target": measured.target,
            "Statistic": statistic,
            "Published": claim,
            "Measured now: PCA": f"{pca:.3f}",
            "Measured now: RTDR": f"{rtdr:.3f}",
        }
        for (statistic, claim), pca, rtdr in zip(
            _CLAIMS.items(), measured.statistics("pca"), measured.statistics("rtdr"), strict=True
        )
    ]


def _two_features(share: float, members: int, seed: int, stages: Stages) -> Reproduction:
    """Run the paper's picture, in which the greatest variance says nothing of the class."""
    dataset = off_axis(_PICTURE_ROWS, features=2, seed=seed)
    settings = Settings(
        methods=("pca", "rtdr", "none"),
        dims=(1,),
        rtdr_members=members,
        rtdr_explicit=True,
        seed=seed,
        preprocessing=Preprocessing(scale="none"),
    )
    result = stages.compare(share, dataset, settings)
    accuracy = {name: scored.scores["accuracy"].mean() for name, scored in result.by_method.items()}
    table = pd.DataFrame(
        {
            "Method": [METHODS[name].title for name in accuracy],
            "Numbers read per row": [int(scored.reads[0]) for scored in result.by_method.values()],
            "Published": ["loses the classes", "no figure", "no figure"],
            "Measured now": [f"{value:.3f}" for value in accuracy.values()],
        }
    )
    return Reproduction(
        f"The two-feature picture has {_PICTURE_ROWS} generated rows, scored by LDA with "
        f"{result.validation}.",
        (
            f"With two features reduced to one, PCA has an accuracy of {accuracy['pca']:.2f}, "
            f"where guessing has 0.50. RTDR has {accuracy['rtdr']:.2f}, and both features "
            f"together {accuracy['none']:.2f}.",
        ),
        (
            Exhibit(
                "two-features",
                "PCA keeps the wrong direction",
                "The classes lie side by side. PCA keeps the direction along them, on which they "
                "overlap.",
                _picture(dataset, make_splits(dataset, settings)[0].train),
                ChartPlan("points", _PICTURE_COLUMNS[0], _PICTURE_COLUMNS[1], "Points"),
            ),
            Exhibit(
                "two-features-accuracy",
                "Accuracy with two features reduced to one",
                "Each RTDR member keeps a slightly different direction, and the second level "
                "recovers the class from their differences.",
                table,
            ),
        ),
        score_table(result),
        {},
    )


def _picture(dataset: Dataset, train: np.ndarray) -> pd.DataFrame:
    """Return the rows, and a dotted line along one training fold's first principal axis."""
    training = Training(dataset.X[train], dataset.y[train], dataset.kind)
    axis = training.axes.basis[:, 0]
    reach = np.abs(training.X @ axis).max()
    line = training.mean + np.outer(np.linspace(-reach, reach, 80), axis)
    labels = [f"Class {dataset.classes[k]}" for k in dataset.y]
    rows = pd.DataFrame(dataset.X, columns=_PICTURE_COLUMNS).assign(Points=labels)
    kept = pd.DataFrame(line, columns=_PICTURE_COLUMNS).assign(
        Points="The direction that PCA keeps"
    )
    table = pd.concat([rows.sort_values("Points", kind="stable"), kept], ignore_index=True)
    return table.round(3)
