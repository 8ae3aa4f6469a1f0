"""One HTML file that opens offline and prints."""

import base64
from functools import cache
from importlib.resources import files

import jinja2

from rpcore.errors import require
from rpcore.evaluation.dimensions import format_dims
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.result import Result
from rpcore.verdict.diagnostics import EPS
from rpcore.verdict.judging import Verdict, in_a_sentence
from rpcore.verdict.tables import run_notes
from rpcore.views import readouts
from rpcore.views.checks import four_charts
from rpcore.views.export import csv_bytes
from rpcore.views.style import CONFIG
from rpcore.wording import counted

_LEARNERS = {
    "qda": "regularised quadratic discriminant analysis",
    "quadratic": "ridge regression on the coordinates and their products",
    "knn": "k-nearest neighbours",
    "tree": "a decision tree",
    "mlp": "a neural network with one hidden layer",
}
_SOURCES = {
    "rpe": "Phạm Xuân Cường 2015",
    "rtdr": "Wang and Xiao 2017",
    "rpe-selected": "Cannings and Samworth 2017",
    "rotation": "Blaser and Fryzlewicz 2016",
}
_SPELLED_OUT = {
    "rpe": "a random projection ensemble",
    "rtdr": "random transform dimensionality reduction",
}


def report_bytes(
    result: Result,
    verdict: Verdict,
    dimension: int | None = None,
    eps: float = EPS,
    other: Result | None = None,
) -> bytes:
    """The charts are drawn at `dimension`, by default the recommended one."""
    require(
        not dimension or dimension in result.dims,
        f"This run has no dimension {dimension}. It has {format_dims(result.dims) or 'none'}.",
    )
    require(
        other is None or other.task == result.task,
        "One run predicts classes and the other numbers, so their scores share no axis.",
    )
    dimension, about = dimension or readouts.opening_dimension(result, verdict), result.about
    tables = {
        "methods": readouts.method_table(result, verdict),
        "dimension": readouts.dimension_table(result, dimension),
        "pairs": readouts.pair_table(verdict),
        "classes": readouts.class_table(result.y[: about.rows], about.classes)
        if about.classes
        else None,
        "ignored": readouts.ignored_table(about.ignored),
    }
    page = _template().render(
        result=result,
        about=about,
        verdict=verdict,
        other=other and f"{other.about.name}: {describe_run(other)}",
        dimension=dimension,
        charts=four_charts(result, dimension, eps, other),
        config=CONFIG,
        tables={key: t for key, t in tables.items() if t is not None and len(t)},
        table_reading=readouts.METHOD_TABLE_READING,
        notes=run_notes(result),
        bounds=readouts.bound_sentences(result, eps),
        settings=_settings(result),
        paragraph=methods_paragraph(result),
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
    )
    return page.encode()


def describe_run(result: Result) -> str:
    members = [
        f"{outcome.members} {METHODS[name].title}"
        for name, outcome in result.outcomes.items()
        if outcome.members > 1
    ]
    parts = [f"{result.settings.learner} learner", result.validation]
    return ", ".join(parts + [f"{' and '.join(members)} members"] * bool(members))


def methods_paragraph(result: Result) -> str:
    about, settings = result.about, result.settings
    linear = "linear discriminant analysis" if about.classes else "least squares"
    learner = _LEARNERS.get(settings.learner, f"ridge-regularised {linear}")
    kind = f"{len(about.classes)} classes" if about.classes else "a numeric target"
    dims = f" at dimensions {format_dims(result.dims)}" if result.dims else ""
    return " ".join(
        [
            f"We predicted {about.target} ({kind}) from {counted(about.features, 'feature')} of "
            f"{counted(about.rows, 'sample')} with rpcore {result.versions.get('rpcore', '')}.",
            *settings.preprocessing.describe(),
            f"The methods were: {'; '.join(_cited(result, name) for name in result.outcomes)}.",
            f"The learner was {learner}. All methods were scored{dims} by "
            f"{in_a_sentence(result.metric)} on the same splits, using {result.validation} (seed "
            f"{settings.seed}); every fitted step saw training rows only.",
            "Each part of the held-out rows was scored at the dimension that the other parts "
            "found best. The recommended dimension is the smallest within one standard error of a "
            "method's best.",
            "Methods were compared by paired t-tests"
            + (", with Nadeau and Bengio's (2003) correction," if len(result.splits) > 1 else "")
            + " and Holm's adjustment, at the 5% level.",
        ]
    )


def _cited(result: Result, name: str) -> str:
    title, members = METHODS[name].title, result.outcomes[name].members
    details = [title if name in _SPELLED_OUT else "", _SOURCES.get(name)]
    details.append(f"{members} members" if members > 1 else "")
    inside = ", ".join(filter(None, details))
    return _SPELLED_OUT.get(name, title) + (f" ({inside})" if inside else "")


def _settings(result: Result) -> dict[str, object]:
    settings = result.settings
    shown: dict[str, object] = {
        "Run": describe_run(result),
        "Dimensions": format_dims(result.dims) or readouts.NONE,
        "Judged by": METRICS[result.metric].title,
        "Seed": settings.seed,
    }
    if "rtdr" in result.outcomes:
        width = settings.rtdr_width or "the number of features"
        shown["RTDR"] = f"second level: {settings.second_level}; width: {width}"
    if "rpe-selected" in result.outcomes:
        shown["Candidates per selected member"] = settings.candidates
    return shown | {"Versions": ", ".join(map(" ".join, result.versions.items()))}


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("rpcore.views", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters["csv"] = lambda table: base64.b64encode(csv_bytes(table)).decode()
    return environment.get_template("report.html")
