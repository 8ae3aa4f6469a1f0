"""Which features matter to a model: bars, or a spectrum when the names are wavelengths."""

import numpy as np

from rpcore.data.spectra import wavelengths_of
from rpcore.evaluation.methods import METHODS
from rpcore.models.importance import importance_table
from rpcore.models.model import FittedModel
from rpcore.views import style
from rpcore.views.style import GREY, Chart

_BARS = 20


def describe_model(model: FittedModel) -> str:
    at = f" at dimension {model.dimension}" if model.dimension else ""
    return (
        f"{METHODS[model.method].title}{at}, predicting {model.target} from "
        f"{len(model.schema.features):,} features; fitted on {model.rows:,} rows of {model.name}"
    )


def importance_chart(model: FittedModel) -> Chart:
    bands = wavelengths_of(model.schema.features)
    return _bars(model) if bands is None else _spectrum(model, bands)


def _bars(model: FittedModel) -> Chart:
    top = importance_table(model).head(_BARS)
    whiskers = {
        "array": style.listed(top["importance_high"] - top["importance"]),
        "arrayminus": style.listed(top["importance"] - top["importance_low"]),
        "color": GREY,
        "thickness": 1,
    }
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": style.listed(top["importance"]),
        "error_x": whiskers,
        "marker": {"color": style.colour_of(model.method)},
        "hovertemplate": "%{x:.2%}<extra></extra>",
    }
    names = [style.plain(style.short(name)) for name in top["feature"]]
    y = style.axis("", tickvals=list(range(len(top))), ticktext=names, autorange="reversed")
    return Chart(
        "Which features matter",
        "The longer the bar, the more the predictions move with that column; whiskers span the "
        "folds.",
        style.figure([bars], style.axis("Share of importance", tickformat=".2~%"), y),
    )


def _spectrum(model: FittedModel, bands: np.ndarray) -> Chart:
    order = np.argsort(bands)[: np.count_nonzero(~np.isnan(bands))]
    own, colour = model.importance, style.colour_of(model.method)
    traces = [
        style.band(bands[order], own.low[order], own.high[order], colour, 0.2),
        style.line(bands[order], own.shares[order], "Importance", colour),
    ]
    y = style.axis("Share of importance", tickformat=".2~%", rangemode="tozero")
    return Chart(
        "Which wavelengths matter",
        "Peaks are the wavelengths that the predictions move with most; the band spans the folds.",
        style.figure(traces, style.axis("Wavelength"), y, showlegend=False),
    )
