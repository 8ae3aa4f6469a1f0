"""Draws closer looks at one dimension or one method: residuals, distances, maps and members."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rpcore.engine.projections.gaussian import share_below
from rpcore.engine.sampling import sample_rows
from rpcore.evaluation.methods import BASELINE, METHODS, Role
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.results import FALSE_POSITIVES, MethodResult, SweepResult
from rpcore.evaluation.verdict.diagnostics import (
    EPS,
    confusion,
    of_true_class,
    pp_curve,
    roc_curves,
    share_inside,
)
from rpcore.evaluation.verdict.pooling import pooled
from rpcore.evaluation.verdict.words import number
from rpcore.report import style
from rpcore.report.cards import ByDimension, Chart, affordable, by_dimension, where_measured
from rpcore.report.samples import Colouring, Names, dots
from rpcore.report.style import GREY, PALETTE, colour_of

_EXPECTED = np.linspace(0, 1, 51)
_EDGES = np.linspace(0, 2.5, 51)
_BLANK = [None]
_TALLEST_BIN = 0.25
"""PCA near full rank puts every pair in one bin, which would flatten the other methods."""


def residual_pp_chart(result: SweepResult, reading: str) -> Chart:
    curves = {
        name: [pp_curve(result, scored, at, _EXPECTED) for at in range(len(scored.dims))]
        for name, scored in result.by_method.items()
    }
    return Chart("Residual P-P plot", reading, _pp_figure(result, curves))


def distance_pp_chart(result: SweepResult) -> Chart:
    curves = {
        name: list(map(_against_chi_squared, scored.ratios, scored.dims))
        for name, scored in _with_distances(result).items()
    }
    return Chart(
        "Distance P-P plot",
        "On the diagonal, squared distances change as the χ² law says, as RPE's should; above it "
        "they shrink.",
        _pp_figure(result, curves),
    )


def distortion_chart(result: SweepResult, eps: float = EPS) -> Chart:
    traces, shares, dims = [], [], result.dims
    for name, scored in _with_distances(result).items():
        title, ratios = METHODS[name].title, scored.ratios
        bins = where_measured(scored.dims, style.bin_shares(ratios, _EDGES), dims, _BLANK)
        traces.append(style.histogram(_EDGES, bins, title, colour_of(name)) | {"of": [name]})
        inside = (f"{title} {share_inside(row, eps):.0%}" for row in ratios)
        shares.append({"of": [name], "text": where_measured(scored.dims, inside, dims)})
    y = style.axis("Share of pairs", tickformat=".0%", range=[0, _TALLEST_BIN])
    reading = "No method here reduces, so no distance is changed."
    if traces:
        column: Any = np.array(dims)[:, None]
        theory = np.diff(share_below(_EDGES, column))
        middles, expected = (
            (_EDGES[1:] + _EDGES[:-1]) / 2,
            by_dimension(dims, style.rounded(theory)),
        )
        traces.append(style.line(middles, expected, "Theory for RPE", GREY, "dot") | style.SILENT)
        kept = np.diff(share_below(np.array([1 - eps, 1 + eps]), column))[:, 0]
        inside = (f"theory {share:.0%}" for share in kept)
        shares.append({"text": by_dimension(dims, inside)})
        y["range"] = [0, max(_TALLEST_BIN, 1.2 * float(theory.max()))]
        reading = (
            f"That many pairs of rows keep their squared distance within ±{eps:.0%}, the grey "
            "band. Dots are the theory for RPE; tall peaks are cut."
        )
    band = {"type": "rect", "x0": 1 - eps, "x1": 1 + eps, "yref": "paper", "y0": 0, "y1": 1}
    band |= {"fillcolor": style.faint(GREY, 0.16), "line": {"width": 0}, "layer": "below"}
    x = style.axis("Ratio of squared distances", range=[0, _EDGES[-1]])
    return Chart("JL distortion", reading, style.framed(traces, x, y, shapes=[band]), shares)


def _with_distances(result: SweepResult) -> dict[str, MethodResult]:
    by_method = result.by_method.items()
    return {
        name: scored for name, scored in by_method if scored.ratios.size and METHODS[name].reduces
    }


def _against_chi_squared(ratios: np.ndarray, dimension: int) -> np.ndarray:
    """Return the share of ratios observed below each expected share of χ²(d)/d."""
    shares = share_below(np.sort(ratios).astype(np.float64), dimension)
    return np.searchsorted(shares, _EXPECTED, side="right") / len(shares)


def _pp_figure(result: SweepResult, curves: dict[str, list[np.ndarray]]) -> dict[str, Any]:
    traces = [style.diagonal(0, 1)]
    for name, observed in curves.items():
        dims = result.by_method[name].dims
        y = where_measured(dims, style.rounded(np.array(observed)), result.dims, _BLANK)
        traces.append(style.method_line(_EXPECTED.round(2), y, name, yhoverformat=".0%"))
    x, y_axis = (style.axis(f"{side} share", **style.PERCENT) for side in ("Expected", "Observed"))
    return style.framed(traces, x, y_axis)


_MOST_POINTS = 1000
_MOST_LABELLED = 15
_WORST_POINTS = 20


def confusion_chart(result: SweepResult, method: str, needed: Collection[int]) -> Chart:
    """Draw the confusion matrix, at the `needed` dimensions if it cannot afford them all."""
    scored, classes = result.by_method[method], result.about.classes
    places = affordable(scored.dims, len(classes) ** 2, needed)
    dims, colour = scored.dims[places], colour_of(method)
    cells = {
        "type": "heatmap",
        "z": by_dimension(dims, (confusion(result, scored, at).tolist() for at in places)),
        "zmin": 0,
        "colorscale": [[0, "#F3F5F8"], [1, colour]],
        "showscale": False,
        "hovertemplate": "%{y} taken for %{x}: %{z} rows<extra></extra>",
        "xgap": 1,
        "ygap": 1,
    }
    if len(classes) <= _MOST_LABELLED:
        cells["texttemplate"] = "%{z}"
    ticks = _class_ticks(classes)
    x, y = style.axis("Predicted", **ticks), style.axis("Actual", autorange="reversed", **ticks)
    return Chart(
        _titled("Confusion matrix", method, dims),
        "Held-out rows on the diagonal were right; any other cell shows what was taken for what.",
        style.figure([cells], x, y),
    )


def roc_chart(result: SweepResult, method: str, needed: Collection[int]) -> Chart | None:
    """Draw the ROC curves, unless the run holds no probabilities."""
    scored = result.by_method[method]
    if result.sampled is None:
        return None
    places = affordable(scored.dims, result.kind.outputs * len(result.sampled), needed)
    if (curves := roc_curves(result, scored, places)) is None:
        return None
    dims, rates = scored.dims[places], curves.rates
    names = [style.short(name) for name in curves.classes] or ["Mean of the classes"]
    traces = [style.diagonal(0, 1)]
    for k, name in enumerate(names):
        x, y = np.r_[0, FALSE_POSITIVES].round(2), np.pad(rates[:, k], ((0, 0), (1, 0)))
        colour = PALETTE[k] if len(names) > 1 else colour_of(method)
        traces.append(style.line(x, by_dimension(dims, style.rounded(y)), name, colour))
    across, up = (style.axis(f"{kind} positives", **style.PERCENT) for kind in ("False", "True"))
    return Chart(
        _titled("ROC curve", method, dims),
        "Each class against the rest: the nearer the top left corner, the better it is told apart.",
        style.figure(traces, across, up, showlegend=True),
        [{"text": by_dimension(dims, (f"AUC {area:.3f}" for area in curves.areas))}],
    )


def prediction_chart(result: SweepResult, method: str, needed: Collection[int]) -> Chart:
    scored, (places, some) = result.by_method[method], _predictions_to_draw(result, method, needed)
    dims, actual = scored.dims[places], result.y[result.held_rows[some]]
    predicted = by_dimension(dims, _as_precise(scored.predicted[places][:, some], actual))
    marks = Names.of_result(result).marks(result.held_rows[some], "%{x:.4g}, predicted %{y:.4g}")
    points = style.points(actual, predicted, "", style.faint(colour_of(method), 0.7), **marks)
    target, name = style.short(result.about.target or ""), error_name(result)
    errors = (f"{name} {number(error)}" for error in pooled(result, scored, "rmse")[places])
    return Chart(
        _titled("Predicted against actual", method, dims),
        "Each dot is a held-out row; the nearer the diagonal, the better its prediction.",
        style.figure(
            [style.diagonal(actual.min(), actual.max()), points],
            style.axis(f"Actual {target}"),
            style.axis(f"Predicted {target}"),
            showlegend=False,
        ),
        [{"text": by_dimension(dims, errors)}],
    )


def residual_chart(result: SweepResult, method: str, needed: Collection[int]) -> Chart:
    scored, (places, some) = result.by_method[method], _predictions_to_draw(result, method, needed)
    dims, actual = scored.dims[places], result.y[result.held_rows[some]]
    predicted = scored.predicted[places][:, some]
    x, y = (
        by_dimension(dims, _as_precise(part, actual)) for part in (predicted, actual - predicted)
    )
    marks = Names.of_result(result).marks(result.held_rows[some], "%{y:+.4g} from its prediction")
    return Chart(
        _titled("Residuals", method, dims),
        "A dot far from zero was predicted badly. A bend or a funnel means that the errors depend "
        "on the level.",
        style.figure(
            [style.points(x, y, "", style.faint(colour_of(method), 0.7), **marks)],
            style.axis(f"Predicted {style.short(result.about.target or '')}"),
            style.axis("Actual less predicted", zeroline=True, zerolinecolor=GREY),
            showlegend=False,
        ),
    )


def _predictions_to_draw(
    result: SweepResult, method: str, needed: Collection[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Choose positions among the dimensions, and among the held-out rows with the worst of them."""
    scored, some = result.by_method[method], sample_rows(len(result.held_rows), _MOST_POINTS, 0)
    places = affordable(scored.dims, len(some), needed)
    errors = np.abs(scored.predicted[places] - result.y[result.held_rows])
    worst = np.argsort(-np.median(errors, axis=0))[:_WORST_POINTS]
    return places, np.union1d(some, worst)


def _as_precise(values: np.ndarray, actual: np.ndarray) -> list[Any]:
    return style.rounded(values, 4 - int(np.log10(np.ptp(actual) or 1)))


def true_class_chart(result: SweepResult, method: str, needed: Collection[int]) -> Chart | None:
    """Draw the probability that each held-out row's own class got, if the run holds any."""
    scored, classes = result.by_method[method], result.about.classes
    if (probabilities := of_true_class(result, scored)) is None or result.sampled is None:
        return None
    some = sample_rows(len(result.sampled), _MOST_POINTS, 0)
    places, rows = (
        affordable(scored.dims, len(some), needed),
        result.held_rows[result.sampled[some]],
    )
    dims, actual = scored.dims[places], result.y[rows]
    given = by_dimension(dims, style.rounded(probabilities[:, some][places]))
    spread = style.rounded(actual + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows)))
    colouring = Colouring(result.about.target or "", result.y, classes)
    marks = Names.of_result(result).marks(rows, "%{hovertext}<br>given %{y:.0%}")
    points = style.points(
        spread, given, "", colouring.colours(rows), hovertext=colouring.words(rows), **marks
    )
    return Chart(
        _titled("Residuals by sample", method, dims),
        "Each dot is a held-out row. One near the bottom was taken for another class with "
        "confidence: check its label.",
        style.figure(
            [points],
            style.axis("Actual", **_class_ticks(classes)),
            style.axis("Probability of its own class", **style.PERCENT),
            showlegend=False,
        ),
    )


def _class_ticks(classes: tuple[str, ...]) -> dict[str, Any]:
    names = {str(k): style.plain(style.short(name)) for k, name in enumerate(classes)}
    return {"labelalias": names, "dtick": -(-len(classes) // _MOST_LABELLED), "showgrid": False}


def error_name(result: SweepResult) -> str:
    """Name the error as chemometrics does, for a cross-validation or one set of new rows."""
    return "RMSECV" if result.planned_splits > 1 else "RMSEP"


def recall_chart(result: SweepResult, method: str, needed: Collection[int]) -> Chart:
    scored, steps = result.by_method[method], min(result.settings.neighbours, 20)
    edges = (np.arange(steps + 2) - 0.5) / steps
    shares = by_dimension(scored.dims, style.bin_shares(scored.predicted, edges))
    outline = style.histogram(edges, shares, METHODS[method].title, colour_of(method))
    x = style.axis("Neighbours kept", tickformat=".0%")
    y = style.axis("Share of rows", tickformat=".0%", rangemode="tozero")
    return Chart(
        _titled("Recall of each row", method, scored.dims),
        "A tail on the left is rows that lose their neighbours, which the mean hides.",
        style.figure([outline], x, y, showlegend=False),
    )


def mapped_methods(result: SweepResult) -> list[str]:
    """List the methods with a map of their own. A yardstick has the baseline's."""
    drawn = [name for name, scored in result.by_method.items() if scored.scatter is not None]
    return [
        name for name in drawn if METHODS[name].role is not Role.YARDSTICK or BASELINE not in drawn
    ]


def map_chart(result: SweepResult, method: str, colouring: Colouring | None) -> Chart:
    scored = result.by_method[method]
    assert scored.scatter is not None
    some = sample_rows(len(scored.scatter), _MOST_POINTS, 0)
    across, up = style.significant(scored.scatter[some].T)
    traces = dots(across, up, result.scatter_rows[some], Names.of_result(result), colouring)
    first = ", first member" if scored.members > 1 else ""
    return Chart(
        f"2-D map: {METHODS[method].title}{first}",
        "Held-out rows only, placed by a projection that never saw them.",
        style.figure(traces, style.axis("Dimension 1"), style.axis("Dimension 2")),
    )


def _titled(title: str, method: str, dims: np.ndarray) -> ByDimension:
    """Title a chart with its dimension, which is not the slider's where the method lacks that."""
    at = (f" at dimension {d}" if d else "" for d in dims)
    return by_dimension(dims, (f"{title}: {METHODS[method].title}{where}" for where in at))


def training_chart(result: SweepResult) -> Chart | None:
    key = f"train_{result.metric}"
    rows = {
        name: np.array([_over_folds(scored.scores[key]), pooled(result, scored, result.metric)])
        for name, scored in result.by_method.items()
        if key in scored.scores
    }
    return _rings_and_dots(
        result,
        rows,
        "Training against held-out score",
        "A wide gap between the ring (training rows) and the dot (held-out rows) is overfitting.",
    )


def members_chart(result: SweepResult) -> Chart | None:
    rows = {
        name: np.vstack([_over_folds(scored.alone), pooled(result, scored, result.metric)])
        for name, scored in result.by_method.items()
        if scored.alone.size
    }
    return _rings_and_dots(
        result,
        rows,
        "Single members against the ensemble",
        "Rings are the first members, each alone, and the dot is all of them together.",
    )


def growth_chart(result: SweepResult) -> Chart | None:
    ensembles = {
        name: scored for name, scored in result.by_method.items() if scored.growth_dims.size
    }
    if not ensembles:
        return None
    traces = []
    for name, scored in ensembles.items():
        title, dims = METHODS[name].title, scored.growth_dims
        scores = by_dimension(dims, style.listed(_over_folds(scored.growth).T))
        trace = style.line(scored.growth_members, scores, "", colour_of(name), mode="lines+markers")
        trace["name"] = by_dimension(dims, (f"{title} at {d}" if d else title for d in dims))
        traces.append(trace)
    x = style.log_axis("Members", [1, *(scored.members for scored in ensembles.values())])
    return Chart(
        "Score as members join",
        "Where a line flattens, more members stop helping. The legend names the dimension at "
        "which this was measured.",
        style.figure(traces, x, style.axis(METRICS[result.metric].title), showlegend=True),
    )


def _over_folds(scores: np.ndarray) -> np.ndarray:
    """Average the folds that define the metric. The mean is NaN if none does."""
    return np.ma.masked_invalid(scores).mean(axis=0).filled(np.nan)


def _rings_and_dots(
    result: SweepResult, rows: dict[str, np.ndarray], title: str, reading: str
) -> Chart | None:
    """Draw a line for each method's (marks, D) scores: the last as a dot, the others as rings."""
    rows = {name: scores for name, scores in rows.items() if np.isfinite(scores[-1]).any()}
    if not rows:
        return None
    traces = []
    for name, scores in rows.items():
        rings = len(scores) - 1
        marks = {"symbol": ["circle-open"] * rings + ["circle"], "size": [10] * rings + [14]}
        x = where_measured(result.by_method[name].dims, style.listed(scores.T), result.dims, [])
        y = [METHODS[name].title] * len(scores)
        traces.append(style.points(x, y, "", colour_of(name), marker=marks))
    across = style.axis(METRICS[result.metric].title)
    down = style.axis("", type="category", range=[len(rows) - 0.5, -0.5])
    down["categoryarray"] = [METHODS[name].title for name in rows]
    return Chart(title, reading, style.figure(traces, across, down, showlegend=False))
