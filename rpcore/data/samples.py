"""Bundled and generated tables by name: `sample:tecator`, `sample:mixture,rows=300,seed=1`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rpcore.data.dataset import Dataset, Schema, without_samples
from rpcore.data.limits import check_cells
from rpcore.data.related import with_copies, with_related_rows
from rpcore.engine import targets
from rpcore.errors import InputError, require

_BUNDLED = Path(__file__).parent / "bundled"
_GARMENTS = (
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
)


@dataclass(frozen=True)
class Sample:
    title: str
    description: str
    credit: str
    load: Callable[[str], Dataset]
    """Builds the dataset, given its name."""


def load_sample(key: str) -> Dataset:
    require(key in SAMPLES, f"There is no sample {key!r}. Choose one of {', '.join(SAMPLES)}.")
    return SAMPLES[key].load(SAMPLES[key].title)


def _digits(name: str) -> Dataset:
    from sklearn.datasets import load_digits  # slow to import, and reading a file does not need it

    X, y = load_digits(return_X_y=True)
    return _images(name, X, y, "digit", tuple("0123456789"))


def _fashion(name: str) -> Dataset:
    with np.load(_BUNDLED / "fashion.npz", allow_pickle=False) as arrays:
        return _images(name, arrays["images"] / 255, arrays["labels"], "garment", _GARMENTS)


def _images(
    name: str, X: np.ndarray, y: np.ndarray, target: str, classes: tuple[str, ...]
) -> Dataset:
    schema = Schema(tuple(f"pixel{column + 1}" for column in range(X.shape[1])))
    return Dataset(name, np.ascontiguousarray(X), y.astype(np.int64), schema, target, classes)


def _tecator(name: str) -> Dataset:
    header, *lines = (_BUNDLED / "tecator.csv").read_text(encoding="utf-8").splitlines()
    *bands, target = header.split(",")
    values = np.loadtxt(lines, delimiter=",")
    X, y = values[:, :-1].copy(), values[:, -1].copy()
    copies = len(X) - len(np.unique(X, axis=0))
    note = f"As published, {copies} spectra repeat others."
    return Dataset(name, X, y, Schema(tuple(bands)), target, notes=(note,))


def _tecator_analytes(name: str) -> Dataset:
    meat = _tecator(name)
    water, protein = np.loadtxt(_BUNDLED / "tecator_analytes.csv", delimiter=",", skiprows=1).T
    return replace(
        meat,
        y=np.column_stack([water, meat.y, protein]),
        schema=replace(meat.schema, targets=("water", "fat", "protein")),
        target="water, fat and protein",
    )


_TECATOR_CREDIT = (
    "Recorded on a Tecator Infratec Food and Feed Analyzer. Public domain; a publication should "
    "name the instrument and the company, Tecator."
)


def _docstrings(name: str) -> Dataset:
    X = np.load(_BUNDLED / "docstrings.npy", allow_pickle=False).astype(np.float64)
    schema = Schema(tuple(f"x{column + 1}" for column in range(X.shape[1])))
    return Dataset(name, X, targets.no_target(len(X)), schema, None)


SAMPLES = {
    "digits": Sample(
        "Handwritten digits",
        "1,797 images of 8 × 8 pixels. Which digit is it?",
        "E. Alpaydin and C. Kaynak (1998), UCI Machine Learning Repository, through scikit-learn.",
        _digits,
    ),
    "fashion": Sample(
        "Fashion-MNIST",
        "3,000 photographs of 28 × 28 pixels. Which of ten kinds of garment is it?",
        "H. Xiao, K. Rasul and R. Vollgraf (2017). © Zalando SE, MIT licence.",
        _fashion,
    ),
    "tecator": Sample(
        "Tecator meat spectra",
        "215 near-infrared spectra of minced meat at 100 wavelengths. How much fat is in it?",
        _TECATOR_CREDIT,
        _tecator,
    ),
    "docstrings": Sample(
        "Sentence embeddings",
        "2,000 sentences as 384 numbers each, without a target. How few bytes keep their "
        "neighbours?",
        "Docstrings of Python's standard library (PSF licence), embedded by all-MiniLM-L6-v2 "
        "(Apache 2.0).",
        _docstrings,
    ),
    "tecator-analytes": Sample(
        "Tecator, three analytes",
        "215 spectra of minced meat. Can one projection give their water, fat and protein?",
        _TECATOR_CREDIT,
        _tecator_analytes,
    ),
}


_FEWEST_ROWS = 10
_SPREAD_DIRECTIONS = 300
_PAPERS_COLLINEAR = 200


def gaussian_mixture(
    rows: int = 1000, features: int = 1000, seed: int = 0, separation: float = 0.5
) -> Dataset:
    """The RPE paper's three equally likely classes.

    In every coordinate their means are +separation, 0 and −separation, their variances 1, 2, 3.
    """
    rng = _random(rows, features, seed)
    y = rng.permutation(np.arange(rows) % 3)
    X = rng.standard_normal((rows, features))
    X *= np.sqrt([1.0, 2.0, 3.0])[y, None]
    X += np.array([separation, 0.0, -separation])[y, None]
    return _dataset("Gaussian mixture", X, y, ("A", "B", "C"))


def collinear_regression(
    rows: int = 1000,
    features: int = 1000,
    collinear: int | None = None,
    target: str = "spread",
    seed: int = 0,
    noise: float = 1.0,
) -> Dataset:
    """The RTDR paper's regression, whose first `collinear` columns share one factor.

    By default those are the paper's 200, or a fifth of the columns if there are fewer than 200.
    How the paper builds its target is not known, so two ways are assumed. With u_j the j-th left
    singular vector of X at unit variance, and g_j ~ N(0, 1):

    - spread: 4 u_1 + √(3/299) Σ g_j u_j over j = 2…300 (fewer if the table has fewer)
    - concentrated: 3 u_1 + 1.5 u_2

    Both get Gaussian noise of standard deviation `noise`.
    """
    rng = _random(rows, features, seed)
    if collinear is None:
        collinear = _PAPERS_COLLINEAR if features >= _PAPERS_COLLINEAR else features // 5
    require(
        0 <= collinear <= features,
        f"The collinear columns must number from 0 to the {features} features, not {collinear}.",
    )
    require(
        target in ("spread", "concentrated"),
        f"The target is 'spread' or 'concentrated', not {target!r}.",
    )
    X = rng.standard_normal((rows, features))
    X[:, :collinear] = np.outer(rng.standard_normal(rows), rng.standard_normal(collinear))
    X += rng.standard_normal((rows, features))

    U = np.linalg.svd(X, full_matrices=False)[0][:, :_SPREAD_DIRECTIONS]
    U *= np.sqrt(rows) * np.sign(U[0])  # the signs would otherwise depend on the LAPACK build
    if target == "spread":
        minor = U.shape[1] - 1
        signal = 4 * U[:, 0] + np.sqrt(3 / minor) * U[:, 1:] @ rng.standard_normal(minor)
    else:
        signal = 3 * U[:, 0] + 1.5 * U[:, 1]
    return _dataset("Collinear regression", X, signal + noise * rng.standard_normal(rows))


def off_axis(
    rows: int = 400,
    features: int = 100,
    seed: int = 0,
    stretch: float = 3.0,
    separation: float = 5.0,
) -> Dataset:
    """Two classes that differ only across the directions of greatest variance.

    The cloud has standard deviation 1 along the line between the class means, which lie
    `separation` apart. It is stretched along a tenth of the other directions (at least one) to
    `stretch` times its whole spread along that line. Every direction mixes all the columns, so
    scaling them does not undo the stretch; two features give the RTDR paper's diagonal picture.
    """
    rng = _random(rows, features, seed)
    y = rng.permutation(np.arange(rows) % 2)
    stretched = max(1, features // 10)
    if features == 2:
        axes = np.array([[1.0, 1.0], [-1.0, 1.0]]) / np.sqrt(2)
    else:
        axes = np.linalg.qr(rng.standard_normal((features, stretched + 1)))[0]
    across, along = axes[:, 0], axes[:, 1:]

    X = rng.standard_normal((rows, features))
    X += (stretch * np.hypot(1, separation / 2) - 1) * (X @ along) @ along.T
    X += np.outer(separation * (y - 0.5), across)
    return _dataset("Signal off the main axis", X, y, ("A", "B"))


def _random(rows: int, features: int, seed: int) -> np.random.Generator:
    require(rows >= _FEWEST_ROWS, f"Generate at least {_FEWEST_ROWS} rows, not {rows}.")
    require(features >= 2, f"Generate at least 2 features, not {features}.")
    require(seed >= 0, f"The seed is a whole number from 0, not {seed}.")
    check_cells("The generated table", rows, features)
    return np.random.default_rng(seed)


def _dataset(name: str, X: np.ndarray, y: np.ndarray, classes: tuple[str, ...] = ()) -> Dataset:
    schema = Schema(tuple(f"feature{column + 1}" for column in range(X.shape[1])))
    return Dataset(name, X, y, schema, "class" if classes else "target", classes)


@dataclass(frozen=True)
class Parameter:
    """One argument of a generator: a number between `min` and `max`, or one of `choices`."""

    name: str
    label: str
    default: int | float | str | None
    """None for a whole number that follows from the other arguments, as `placeholder` says."""
    min: int | float | None = None
    max: int | float | None = None
    choices: tuple[str, ...] = ()
    placeholder: str = ""

    def parse(self, text: str) -> int | float | str:
        return int(text) if self.default is None else type(self.default)(text)


@dataclass(frozen=True)
class Generator:
    title: str
    description: str
    function: Callable[..., Dataset]
    parameters: tuple[Parameter, ...]


def _size(rows: int, features: int) -> tuple[Parameter, Parameter]:
    return (
        Parameter("rows", "Rows", rows, 30, 5000),
        Parameter("features", "Features", features, 2, 5000),
    )


_SEED = Parameter("seed", "Seed", 0, 0, 9999)

GENERATORS = {
    "mixture": Generator(
        "Gaussian mixture",
        "Three classes that differ a little in every feature, as in the RPE paper.",
        gaussian_mixture,
        (
            *_size(1000, 1000),
            Parameter("separation", "Gap between class means", 0.5, 0.0, 2.0),
            _SEED,
        ),
    ),
    "collinear": Generator(
        "Collinear regression",
        "A number to predict from features of which many move together, as in the RTDR paper.",
        collinear_regression,
        (
            *_size(1000, 1000),
            Parameter("collinear", "Collinear features", None, 0, 5000, (), "200, or a fifth"),
            Parameter("target", "Signal", "spread", choices=("spread", "concentrated")),
            Parameter("noise", "Noise in the target", 1.0, 0.0, 10.0),
            _SEED,
        ),
    ),
    "off-axis": Generator(
        "Signal off the main axis",
        "Two classes about which the directions of greatest variance, PCA's first, say nothing.",
        off_axis,
        (
            *_size(400, 100),
            Parameter("stretch", "Stretch of the main axes", 3.0, 1.0, 10.0),
            Parameter("separation", "Gap between class means", 5.0, 0.0, 10.0),
            _SEED,
        ),
    ),
}


PREFIX = "sample:"


def name_of(key: str, **parameters: object) -> str:
    return ",".join([PREFIX + key, *(f"{name}={value}" for name, value in parameters.items())])


def key_of(name: str) -> str:
    return name.removeprefix(PREFIX).partition(",")[0]


def load_named(
    name: str, exclude: Sequence[str] = (), no_target: bool = False, independent: bool = False
) -> Dataset:
    dataset = _whole(name)
    if no_target:
        y, schema = targets.no_target(len(dataset.y)), replace(dataset.schema, targets=())
        dataset = replace(dataset, y=y, schema=schema, target=None, classes=())
    dataset = without_samples(dataset, exclude)
    return with_copies(dataset) if independent else with_related_rows(dataset)


def _whole(name: str) -> Dataset:
    key, given = key_of(name), name.split(",")[1:]
    known = ", ".join([*SAMPLES, *GENERATORS])
    require(
        key in SAMPLES or key in GENERATORS, f"There is no sample {key!r}. Choose from {known}."
    )
    if key in SAMPLES:
        require(not given, f"The sample {key} takes no parameters.")
        return load_sample(key)
    parameters = {parameter.name: parameter for parameter in GENERATORS[key].parameters}
    defaults = {label: parameter.default for label, parameter in parameters.items()}
    try:
        pairs = (part.split("=") for part in given)
        values = {label: parameters[label].parse(text) for label, text in pairs}
    except (KeyError, ValueError):
        example = {
            label: 10 if parameter is None else parameter for label, parameter in defaults.items()
        }
        raise InputError(f"Write the parameters as in {name_of(key, **example)}") from None
    return GENERATORS[key].function(**defaults | values)
