"""The image experiment's accuracies beside the two that the paper quotes."""

from dataclasses import dataclass

import pandas as pd

from rpcore.evaluation.results import SweepResult
from rpcore.papers.exhibits import ChartPlan, Exhibit

PUBLISHED = {"pca": 0.3, "rtdr": 0.7}
"""Test accuracy at one dimension. The paper gives one digit."""
_ASSUMED = "RTDR's accuracy depends on the number of members, which is an assumption."
_CLOSE = 0.05


@dataclass(frozen=True, eq=False)
class Measured:
    result: SweepResult
    by_default: float
    """RTDR's test accuracy at one dimension with rpcore's default second level."""
    is_mnist: bool
    is_whole: bool
    """Whether all training images were used."""

    def curve(self, method: str, metric: str = "accuracy") -> pd.Series:
        """At RTDR's dimensions: PCA at equal budget would go on past the rank."""
        scored = self.result.by_method[method]
        curve = pd.Series(scored.scores[metric][0], scored.dims)
        return curve[self.result.by_method["rtdr"].dims]

    @property
    def members(self) -> pd.DataFrame:
        """Each member's own test accuracy, a row per dimension."""
        rtdr = self.result.by_method["rtdr"]
        return pd.DataFrame(rtdr.alone[0].T, rtdr.dims)


def findings(measured: Measured) -> tuple[str, ...]:
    pca, rtdr, budget = map(measured.curve, ("pca", "rtdr", "pca-budget"))
    gap = (measured.members.mean(axis=1) - pca).abs()
    count = measured.result.settings.rtdr_members
    return (
        f"At one dimension, PCA's test accuracy is {pca[1]:.3f} and RTDR's {rtdr[1]:.3f}. With "
        "rpcore's default second level, which standardises the members' outputs, RTDR has "
        f"{measured.by_default:.3f}.",
        _against_the_paper(measured),
        f"RTDR is ahead of PCA {_where(rtdr > pca)}. The gap is {rtdr[1] - pca[1]:+.3f} at one "
        f"dimension and {(rtdr - pca).iloc[-1]:+.3f} at {rtdr.index[-1]}.",
        f"The members' mean accuracy is never further than {gap.max():.3f} from PCA's. Any gain "
        "beyond that comes from combining them.",
        f"RTDR's {count} members read {count} times as many numbers per image as PCA. With the "
        f"same budget, PCA is ahead of RTDR {_where(budget > rtdr)}; at one dimension it has "
        f"{budget[1]:.3f}. The paper does not make this comparison.",
    )


def exhibits(measured: Measured) -> tuple[Exhibit, ...]:
    note = "" if measured.is_mnist else f" Not the paper's data: {measured.result.about.name}."
    members = measured.members
    return (
        Exhibit(
            "one-dimension",
            "Test accuracy at one dimension",
            f"Only these two published accuracies are compared.{note}",
            _one_dimension(measured),
        ),
        _curves(
            measured,
            "accuracy",
            "Test accuracy",
            f"PCA at equal budget keeps as many numbers as all RTDR members together, up to the "
            f"rank of {measured.result.by_method['pca-budget'].limit}.{note}",
        ),
        _curves(
            measured,
            "train_accuracy",
            "Training accuracy",
            f"With more than 1,000 training images, a random sample of them is scored.{note}",
        ),
        Exhibit(
            "members",
            "The members' accuracy beside PCA's",
            "Test accuracy of each RTDR member by itself. The paper tabulates training accuracy, "
            f"so its values are not compared.{note}",
            _table(
                {
                    "PCA": measured.curve("pca"),
                    "Members, mean": members.mean(axis=1),
                    "Worst member": members.min(axis=1),
                    "Best member": members.max(axis=1),
                    "RTDR": measured.curve("rtdr"),
                    "PCA at equal budget": measured.curve("pca-budget"),
                }
            ),
        ),
    )


def _against_the_paper(measured: Measured) -> str:
    claim = (
        f"The paper has about {PUBLISHED['pca']} for PCA and nearly {PUBLISHED['rtdr']} for RTDR"
    )
    if not measured.is_mnist:
        return f"{claim} on MNIST. These are other images, so they neither confirm nor refute that."
    gaps = {name.upper(): measured.curve(name)[1] - PUBLISHED[name] for name in PUBLISHED}
    far = [f"{name} differs by {gap:+.2f}" for name, gap in gaps.items() if abs(gap) > _CLOSE]
    if not far:
        return f"{claim}. Both reproduce to within {_CLOSE}. {_ASSUMED}"
    reason = (
        _ASSUMED
        if measured.is_whole
        else "This run has fewer training images than the paper; the full setting has them all."
    )
    return f"{claim}. Here {' and '.join(far)}. {reason}"


def _where(ahead: pd.Series) -> str:
    if ahead.all() or not ahead.any():
        return f"at {'every' if ahead.all() else 'no'} dimension"
    return f"at dimension{'s' * int(ahead.sum() > 1)} {', '.join(map(str, ahead.index[ahead]))}"


def _one_dimension(measured: Measured) -> pd.DataFrame:
    absent = "not in the paper"
    rows = [
        ("PCA", f"about {PUBLISHED['pca']}", measured.curve("pca")[1]),
        ("RTDR", f"nearly {PUBLISHED['rtdr']}", measured.curve("rtdr")[1]),
        ("RTDR, rpcore's default second level", absent, measured.by_default),
        ("PCA at equal budget", absent, measured.curve("pca-budget")[1]),
    ]
    other = ["Published (MNIST)", "Measured now (other images)"]
    columns = ["Method", *(["Published", "Measured now"] if measured.is_mnist else other)]
    return pd.DataFrame([(*words, f"{value:.3f}") for *words, value in rows], columns=columns)


def _curves(measured: Measured, metric: str, title: str, caption: str) -> Exhibit:
    rows = [
        (method, dimension, round(value, 4))
        for method in measured.result.by_method
        for dimension, value in measured.curve(method, metric).items()
    ]
    return Exhibit(
        title.lower().replace(" ", "-"),
        title,
        caption,
        pd.DataFrame(rows, columns=["Method", "Dimension", title]),
        ChartPlan("lines", "Dimension", title, "Method", log_x=True),
    )


def _table(columns: dict[str, pd.Series]) -> pd.DataFrame:
    """From the most dimensions to the fewest, as in the paper."""
    table = pd.DataFrame(columns).map("{:.3f}".format)
    return table.iloc[::-1].rename_axis("Dimension").reset_index()
