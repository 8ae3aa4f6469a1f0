"""The RTDR paper's MNIST experiment: an MLP at both levels, from 100 dimensions down to one."""

from dataclasses import dataclass, replace

from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.engine.sampling import derive, sample_rows
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.verdict.tables import score_table
from rpcore.papers import mnist_report
from rpcore.papers.exhibits import Reproduction
from rpcore.papers.images import Images
from rpcore.papers.stages import Stages


@dataclass(frozen=True)
class Protocol:
    """The defaults are the paper's, but `members` is an assumption."""

    training_rows: int | None = None
    """The most that are used, drawn at random."""
    dims: tuple[int, ...] = (1, 3, 5, 10, 25, 50, 100)
    members: int = 10
    seed: int = 0


FULL = Protocol()
QUICK = Protocol(training_rows=10_000)


def run(images: Images, protocol: Protocol, stages: Stages) -> Reproduction:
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
    measured = mnist_report.Measured(result, by_default.item(), images.is_mnist, is_whole)
    return Reproduction(
        _setting(images, len(train.y), protocol),
        mnist_report.findings(measured),
        mnist_report.exhibits(measured),
        score_table(result),
        {},
    )


def _some_of(dataset: Dataset, protocol: Protocol) -> Dataset:
    n, most = len(dataset.y), protocol.training_rows
    if most is None or n <= most:
        return dataset
    rows = sample_rows(n, most, derive(protocol.seed, "training images"))
    return replace(dataset, X=dataset.X[rows], y=dataset.y[rows])


def _setting(images: Images, used: int, protocol: Protocol) -> str:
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
