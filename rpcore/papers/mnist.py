"""Runs the RTDR paper's MNIST experiment: an MLP at both levels, from 100 dimensions to one."""

from dataclasses import dataclass, replace

import pandas as pd

from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.engine.sampling import derive, sample_rows
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.verdict.tables import score_table
from rpcore.papers.exhibits import ChartPlan, Exhibit, Reproduction
from rpcore.papers.images import Images
from rpcore.papers.stages import Stages

PUBLISHED = {"pca": 0.3, "rtdr": 0.7}
"""Test accuracy at one dimension. The paper gives one digit."""
_ASSUMED = "RTDR's accuracy depends on the number of members, which is an assumption."
_CLOSE = 0.05


@dataclass(frozen=True)
class MnistProtocol:
    """The defaults are the paper's, but `members` is an assumption."""

    training_rows: int | None = None
    """The most that are used, drawn at random."""
    dims: tuple[int, ...] = (1, 3, 5, 10, 25, 50, 100)
    members: int = 10
    seed: int = 0


FULL = MnistProtocol()
QUICK = MnistProtocol(training_rows=10_000)


@dataclass(frozen=True, eq=False)
class MnistAccuracies:
    result: SweepResult
    by_default: float
    """RTDR's test accuracy at one dimension with rpcore's default second level."""
    is_mnist: bool
    is_whole: bool
    """Whether all training images were used."""

    def curve(self, method: str, metric: str = "accuracy") -> pd.Series:
        """Return a curve at RTDR's dimensions; PCA at equal budget would go on past the rank."""
        scored = self.result.by_method[method]
        curve = pd.Series(scored.scores[metric][0], scored.dims)
        return curve[self.result.by_method["rtdr"].dims]

    @property
    def members(self) -> pd.DataFrame:
        """Return each member's test accuracy, with a row per dimension."""
        rtdr = self.result.by_method["rtdr"]
        return pd.DataFrame(rtdr.alone[0].T, rtdr.dims)


def run(images: Images, protocol: MnistProtocol, stages: Stages) -> Reproduction:
    train = _some_of(images.train, protocol)
    settings = Settings(
        methods=("pca", "rtdr", "pca-budget"),
        learner="mlp",
        dims=protocol.dims,
        rtdr_members=protocol.members,
        rtdr_explicit=True,
        second_level="paper-mlp",
        metric="accuracy",
        seed=protocol.seed,
        preprocessing=Preprocessing(scale="none"),
    )
    result = stages.compare(0.85, train, settings, images.test)
    ours = replace(settings, methods=("rtdr",), dims=(1,), second_level="auto")
    by_default = stages.compare(0.15, train, ours, images.test).by_method["rtdr"].scores["accuracy"]
    is_whole = len(train.y) == len(images.train.y)
    measured = MnistAccuracies(result, by_default.item(), images.is_mnist, is_whole)
    return Reproduction(
        _setting(images, len(train.y), protocol),
        findings(measured),
        exhibits(measured),
        score_table(result),
        {},
    )


def _some_of(dataset: Dataset, protocol: MnistProtocol) -> Dataset:
    n, most = len(dataset.y), protocol.training_rows
    if most is None or n <= most:
        return dataset
    rows = sample_rows(n, most, derive(protocol.seed, "training images"))
    return replace(dataset, X=dataset.X[rows], y=dataset.y[rows])


def _setting(images: Images, used: int, protocol: MnistProtocol) -> str:
    name, available = images.train.name, len(images.train.y)
    some = f"{used:,}" if used == available else f"a random {used:,} of the {available:,}"
    sizes = f"{some} training images and {len(images.test.y):,} test images"
    if not images.is_mnist:
        data = (
            f"This is not the paper's data: it is {name}, with {sizes}. The paper uses MNIST's "
            "60,000 and 10,000 digits, so its figures do not apply here."
        )
    elif used < available:
        data = f"MNIST from {name}, with {sizes}. The paper trains on all of them."
    else:
        data = f"MNIST from {name}, with {sizes}, as in the paper."
    return (
        f"{data} Both levels are the paper's MLP: 50 hidden units and 10 epochs of SGD at "
        "rate 0.1, or more epochs when there are few images. It is assumed that there are "
        f"{protocol.members} members, that pixels run from 0 to 1 and are centred, that the "
        "transform is Gaussian and that PCA uses covariances. The penalty is L2 where the paper "
        "says L1."
    )


def findings(measured: MnistAccuracies) -> tuple[str, ...]:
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


def exhibits(measured: MnistAccuracies) -> tuple[Exhibit, ...]:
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


def _against_the_paper(measured: MnistAccuracies) -> str:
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
    noun = "dimensions" if ahead.sum() > 1 else "dimension"
    return f"at {noun} {', '.join(map(str, ahead.index[ahead]))}"


def _one_dimension(measured: MnistAccuracies) -> pd.DataFrame:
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


def _curves(measured: MnistAccuracies, metric: str, title: str, caption: str) -> Exhibit:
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
    """List the scores from the most dimensions to the fewest, as the paper does."""
    table = pd.DataFrame(columns).map("{:.3f}".format)
    return table.iloc[::-1].rename_axis("Dimension").reset_index()
