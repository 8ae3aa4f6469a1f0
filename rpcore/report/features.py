"""Which features matter to a model: bars, or a spectrum when the names are wavelengths."""

from typing import Any

import numpy as np

from rpcore.data.spectra import wavelengths_of
from rpcore.model.model import FittedModel
from rpcore.report import style
from rpcore.report.cards import Chart
from rpcore.report.style import GREY

_BARS, _BARS_BESIDE = 20, 5


def importance_chart(model: FittedModel) -> Chart:
    bands = wavelengths_of(model.schema.features)
    return _bars(model) if bands is None else _spectrum(model, bands)


def _bars(model: FittedModel) -> Chart:
    importance = model.require_predictor().importance
    top = np.argsort(-importance.shares, kind="stable")[:_BARS]
    names = [model.schema.features[column] for column in top]
    colour, spans = style.colour_of(model.method), _whiskers(model, top)
    return Chart(
        "Which features matter",
        "The longer the bar, the more the predictions move with that column; whiskers span the "
        "folds.",
        style.bars(names, importance.shares[top], colour, "Share of importance", error_x=spans),
    )


def _spectrum(model: FittedModel, bands: np.ndarray) -> Chart:
    """Columns that are not wavelengths stand beside it as bars, on the same scale."""
    importance, colour = model.require_predictor().importance, style.colour_of(model.method)
    order = np.argsort(bands)[: np.count_nonzero(~np.isnan(bands))]
    traces = [
        style.band(bands[order], importance.low[order], importance.high[order], colour, 0.2),
        style.line(bands[order], importance.shares[order], "Importance", colour),
    ]
    y = style.axis("Share of importance", tickformat=".2~%", rangemode="tozero")
    figure = style.figure(traces, style.axis("Wavelength"), y, showlegend=False)
    reading = (
        "Peaks are the wavelengths that the predictions move with most; the band spans the folds."
    )
    others = [column for column in np.argsort(-importance.shares) if np.isnan(bands[column])]
    if not others:
        return Chart("Which wavelengths matter", reading, figure)
    others = others[
        : max(_BARS_BESIDE, int(np.sum(importance.shares[others] > importance.shares[order].max())))
    ]
    others = others[:_BARS]
    names = [style.plain(style.short(model.schema.features[column])) for column in others]
    bars = {"type": "bar", "y": style.listed(importance.shares[others]), "xaxis": "x2", "name": ""}
    traces.append(bars | {"marker": {"color": colour}, "error_y": _whiskers(model, others)})
    split = 1 - min(0.06 + 0.07 * len(others), 0.5)
    figure["layout"]["xaxis"]["domain"] = [0, split - 0.04]
    figure["layout"]["xaxis2"] = style.axis(
        "Other columns",
        domain=[split, 1],
        tickvals=list(range(len(names))),
        ticktext=names,
        tickangle=-40,
        ticklabeloverflow="allow",
    )
    return Chart("Which wavelengths and other columns matter", reading, figure)


def _whiskers(model: FittedModel, columns: Any) -> dict[str, Any]:
    importance = model.require_predictor().importance
    return {
        "array": style.listed((importance.high - importance.shares)[columns]),
        "arrayminus": style.listed((importance.shares - importance.low)[columns]),
        "color": GREY,
        "thickness": 1,
    }
