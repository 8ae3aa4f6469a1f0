"""Finds the published experiments by name. Each one's code is imported only when it runs."""

from dataclasses import dataclass

from rpcore.engine.execution.threads import Watch
from rpcore.errors import require
from rpcore.messages import Message, mention
from rpcore.papers.exhibits import Reproduction
from rpcore.papers.stages import Stages
from rpcore.reading.formats.input_file import InputFile

_RPE = (
    "Phạm Xuân Cường (2015). Xây dựng một phương pháp học tập thể mới dựa trên phép chiếu ngẫu "
    "nhiên. Thuyloi University annual scientific conference, 112-114."
)
_RTDR = (
    "Wang Tuo and Xiao Qingxian (2017). Dimension reduction method based on the random rotation "
    "ensemble. Journal of University of Shanghai for Science and Technology 39(5), 450-458."
)


@dataclass(frozen=True)
class Paper:
    title: str
    citation: str
    claim: str
    takes_data: bool = False
    """Whether `reproduce` accepts `data` and `download`. The others generate their own tables."""
    has_full: bool = True
    """False if the quick setting is the paper's whole protocol, so that `full` changes nothing."""


PAPERS = {
    "rpe-mixture": Paper(
        "RPE on a Gaussian mixture",
        _RPE,
        "On three Gaussian classes in 1,000 dimensions, 200 learners on random projections to 222 "
        "dimensions make no errors, and beat seven other classifiers.",
    ),
    "rtdr-regression": Paper(
        "RTDR on a collinear regression",
        _RTDR,
        "With 1,000 features, many of them collinear, reduction cuts the error of least squares to "
        "about a tenth. RTDR's error is below PCA's, and its residuals are closer to normal.",
        has_full=False,
    ),
    "rtdr-mnist": Paper(
        "RTDR on handwritten digits",
        _RTDR,
        "RTDR keeps more accuracy than PCA as MNIST is reduced. At one dimension it reaches nearly "
        "0.7, where PCA has about 0.3.",
        takes_data=True,
    ),
}


def reproduce(
    name: str,
    *,
    full: bool = False,
    data: InputFile | None = None,
    download: bool = False,
    jobs: int | None = None,
    watch: Watch | None = None,
) -> Reproduction:
    """Run the quick setting or, with `full`, the paper's protocol. May raise `Cancelled`."""
    require(name in PAPERS, f"There is no experiment {name!r}. Choose from {', '.join(PAPERS)}.")
    require(
        PAPERS[name].takes_data or (data is None and not download),
        Message(
            "{} generates its own table, so it takes no {} and no {}.",
            name,
            mention("data"),
            mention("download"),
        ),
    )
    stages = Stages(jobs, watch)
    if name == "rpe-mixture":
        from rpcore.papers import mixture

        return mixture.run(mixture.FULL if full else mixture.QUICK, stages)
    if name == "rtdr-regression":
        from rpcore.papers import regression

        return regression.run(regression.FULL, stages)
    from rpcore.papers import images, mnist

    found = images.obtain(data, download)
    return mnist.run(found, mnist.FULL if full else mnist.QUICK, stages)
