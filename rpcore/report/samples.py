"""Draws a table's samples: their spectra or heat map, a PCA map, and their influence.

Every point carries its sample's name and, as `customdata`, the position by which it is selected.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rpcore.data.dataset import Dataset, target_columns
from rpcore.data.overview import Overview, heat_of, overview_of, spectrum_of, values_of
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.search import describe
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.messages import counted, listed
from rpcore.report import style
from rpcore.report.cards import Chart
from rpcore.report.style import GREY, PALETTE, Trace

_MOST_POINTS, _MOST_LINES, _MOST_BANDS = 2000, 100, 400
_HEAT_ROWS, _HEAT_COLUMNS, _MOST_TICKS = 150, 60, 12
_MOST_IN_A_LEGEND = 12
_SYMBOLS = ("circle", "diamond", "square", "x")
_SCALE = ("#46327E", "#31688E", "#21918C", "#4AC16D", "#D8C21A")
"""After Viridis, without the ends that vanish on a dark or a white page."""


@dataclass(frozen=True, eq=False)
class Names:
    """What the rows of a table or a result are called."""

    positions: np.ndarray
    names: Sequence[str] | None
    selectable: int
    """So many rows can be excluded. Those of a validation table follow them."""

    @classmethod
    def of_table(cls, dataset: Dataset, named: bool = True) -> "Names":
        return cls(dataset.given_positions, dataset.sample_names if named else None, len(dataset.y))

    @classmethod
    def of_result(cls, result: SweepResult) -> "Names":
        if result.samples is None:
            return cls(np.arange(len(result.y)), None, 0)
        return cls(result.samples.positions, result.samples.names, result.about.rows)

    def of(self, row: int) -> str:
        """Name a row, with its place where the name is blank or is another row's too."""
        name, place = self.names[row] if self.names else "", f"sample {self.positions[row] + 1}"
        return f"{name} ({place})" if name and self._counts[name] > 1 else name or place

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.names or ())

    def marks(self, rows: np.ndarray, hover: str = "") -> dict[str, Any]:
        """Return what makes a trace's points name these rows, above the `hover` line."""
        return {
            "text": [style.plain(self.of(row)) for row in rows],
            "customdata": [
                int(self.positions[row]) if row < self.selectable else None for row in rows
            ],
            "hovertemplate": f"<b>%{{text}}</b><br>{hover}<extra></extra>",
        }


@dataclass(frozen=True, eq=False)
class Colouring:
    title: str
    values: np.ndarray
    """For each row, a position in `labels` or, without labels, a number."""
    labels: Sequence[str] = ()

    def colours(self, rows: np.ndarray) -> list[str]:
        if self.labels:
            return [PALETTE[code % len(PALETTE)] for code in self.values[rows]]
        stops = np.linspace(np.nanmin(self.values), np.nanmax(self.values), len(_SCALE))
        channels = np.array([list(bytes.fromhex(colour[1:])) for colour in _SCALE]).T
        mixed = np.array([np.interp(self.values[rows], stops, channel) for channel in channels])
        return [
            GREY if np.isnan(colour).any() else "#" + bytes(map(round, colour)).hex()
            for colour in mixed.T
        ]

    def words(self, rows: np.ndarray) -> list[str]:
        shown = (
            self.labels[value] if self.labels else f"{value:.4g}" for value in self.values[rows]
        )
        return [style.plain(f"{style.short(self.title)}: {style.short(text)}") for text in shown]


def colourings(dataset: Dataset) -> dict[str, Colouring]:
    """Return the ways to colour a table's samples, by the titles of their buttons."""
    found = {}
    for name, values in target_columns(dataset).items():
        title = f"Target: {style.short(name, 20)}" if dataset.schema.targets else "Target"
        found[title] = Colouring(name, values, dataset.classes)
    design = dataset.design
    for title, factor in (("Group", design.subjects), ("Batch", design.batch)):
        if factor:
            labels = factor.labels or [str(code + 1) for code in range(factor.values.max() + 1)]
            found[title] = Colouring(factor.name or title.lower(), factor.values, labels)
    if design.time and design.time.name:
        ranks = np.unique(design.time.values, return_inverse=True)[1] + 1
        found["Time"] = Colouring(f"order by {design.time.name}", ranks)
    return found | {"Order in the file": Colouring("position", dataset.given_positions + 1)}


def dots(
    x: np.ndarray, y: np.ndarray, rows: np.ndarray, names: Names, colouring: Colouring | None
) -> list[Trace]:
    """Draw (m,) points for these rows. A few labels get a trace each, and so a legend."""
    size = 8 if len(rows) <= 300 else 5

    def trace(where: Any, name: str, colour: Any, **marker: Any) -> Trace:
        marks = names.marks(rows[where], "%{hovertext}" if colouring else "")
        if colouring:
            marks["hovertext"] = colouring.words(rows[where])
        marker |= {"opacity": 0.85}
        shown = {"showlegend": bool(name), "marker": marker}
        return style.points(x[where], y[where], name, colour, size, **shown, **marks)

    everyone = slice(None)
    if colouring is None:
        return [trace(everyone, "", style.BLUE)]
    values = colouring.values[rows]
    if not colouring.labels:
        title = {"text": style.plain(style.short(colouring.title)), "side": "right"}
        scale = [[step / (len(_SCALE) - 1), colour] for step, colour in enumerate(_SCALE)]
        bar = {"title": title, "thickness": 10, "outlinewidth": 0}
        blank = np.isnan(values)
        known = trace(~blank, "", style.listed(values[~blank]), colorscale=scale, colorbar=bar)
        return [known, trace(blank, "", GREY)] if blank.any() else [known]
    symbols = [_SYMBOLS[code // len(PALETTE) % len(_SYMBOLS)] for code in values]
    if len(colouring.labels) > _MOST_IN_A_LEGEND:
        return [trace(everyone, "", colouring.colours(rows), symbol=symbols)]
    return [
        trace(
            values == code,
            style.short(colouring.labels[code]),
            PALETTE[code % len(PALETTE)],
            symbol=symbols[first],
        )
        for code, first in zip(*np.unique(values, return_index=True), strict=True)
    ]


def table_charts(dataset: Dataset, overview: Overview, colouring: Colouring) -> list[Chart]:
    """Draw the Data page's first look."""
    names, spectrum = Names.of_table(dataset), spectrum_of(dataset)
    return [
        _heat_chart(dataset, overview, names, colouring)
        if spectrum is None
        else _spectra_chart(dataset, overview, names, colouring, *spectrum),
        _map_chart(overview, names, colouring),
        _influence_chart(overview, names, colouring),
    ]


def influence_charts(run: RunResult, dataset: Dataset, named: bool = True) -> list[Chart]:
    """Draw the influence of a run's training rows under its preprocessing, if they vary at all."""
    overview = overview_of(dataset, run.result.settings.preprocessing)
    names = Names.of_table(dataset, named)
    colouring = next(iter(colourings(dataset).values())) if dataset.target else None
    return [_influence_chart(overview, names, colouring)] if overview else []


def _influence_chart(overview: Overview, names: Names, colouring: Colouring | None) -> Chart:
    rows, outliers = overview.rows_to_draw(_MOST_POINTS), overview.outliers
    floors = np.maximum(np.quantile(overview.distances, 0.02, axis=1), 1e-6 * overview.limits)
    drawn = np.maximum(overview.distances[:, rows], floors[:, None] / 10)
    across, up = style.significant(drawn)
    traces = dots(across, up, rows, names, colouring)
    rule = {"color": GREY, "width": 1, "dash": "dot"}
    hotelling, residual = overview.limits.tolist()
    level = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": residual, "y1": residual}
    titles = "T²: far along the usual patterns", "Q: unlike the usual patterns"
    x, y = (
        _log_axis(title, values, limit)
        for title, values, limit in zip(titles, drawn, overview.limits, strict=True)
    )
    found = "No sample stands out."
    if len(outliers):
        verb = "stands" if len(outliers) == 1 else "stand"
        found = f"{counted(len(outliers), 'sample')} {verb} out: {listed(outliers, names.of, 8)}."
    return Chart(
        "Influence: T² against Q",
        f"{found} Those beyond a dotted line are worth checking. It uses "
        f"{counted(overview.components, 'robust component')} and {describe(overview.steps)}.",
        style.figure(
            traces, x, y, shapes=[style.upright(hotelling, "dot"), level | {"line": rule}]
        ),
    )


def _log_axis(title: str, values: np.ndarray, limit: float) -> dict[str, Any]:
    low, high = float(np.log10(values.min())) - 0.2, float(np.log10(max(values.max(), limit))) + 0.2
    steps, powers = (1, 2, 5) if high - low < 2.5 else (1,), range(int(low) - 1, int(high) + 1)
    ticks = [step * 10.0**power for power in powers[:: 1 + len(powers) // 8] for step in steps]
    return style.axis(title, type="log", range=[low, high], tickvals=ticks, tickformat="~g")


def _map_chart(overview: Overview, names: Names, colouring: Colouring) -> Chart:
    rows = overview.rows_to_draw(_MOST_POINTS)
    x, y = (style.axis(f"PC {k + 1} ({share:.0%})") for k, share in enumerate(overview.shares))
    across, up = style.significant(overview.scores[rows].T)
    traces = dots(across, up, rows, names, colouring)
    return Chart(
        "PCA map",
        "Samples that are alike lie together. Clusters that do not follow the target may be "
        f"batches.{_on_sampling(rows, overview)}",
        style.figure(traces, x, y),
    )


def _spectra_chart(
    dataset: Dataset,
    overview: Overview,
    names: Names,
    colouring: Colouring,
    columns: np.ndarray,
    wavelengths: np.ndarray | None,
) -> Chart:
    rows, step = overview.rows_to_draw(_MOST_LINES), -(-len(columns) // _MOST_BANDS)
    across = (columns + 1 if wavelengths is None else wavelengths)[::step]
    spectra = style.significant(values_of(dataset, rows, columns[::step]))
    traces = []
    for row, values, colour in zip(rows, spectra, colouring.colours(rows), strict=True):
        line = style.line(across, values, "", colour, hoverinfo="text", opacity=0.7)
        line["line"]["width"] = 1
        traces.append(line | {"hovertext": style.plain(names.of(row))})
    x = style.axis("Column" if wavelengths is None else "Wavelength")
    return Chart(
        "Spectra",
        f"Each line is a sample, as it was read.{_on_sampling(rows, overview)}",
        style.figure(traces, x, style.axis("Value"), showlegend=False),
    )


def _heat_chart(dataset: Dataset, overview: Overview, names: Names, colouring: Colouring) -> Chart:
    rows = overview.rows_to_draw(_HEAT_ROWS)
    rows = rows[np.argsort(colouring.values[rows], kind="stable")]
    columns, heat = heat_of(dataset, overview, rows, _HEAT_COLUMNS)
    cells = {
        "type": "heatmap",
        "z": style.rounded(heat, 1),
        "zmin": -3,
        "zmax": 3,
        "colorscale": [[0, "#14639B"], [0.5, "#F3F5F8"], [1, style.RED]],
        "showscale": False,
        "hoverongaps": False,
        "hovertemplate": "<b>%{y}</b><br>%{x}: %{z} deviations<extra></extra>",
    }

    def axis(labels: list[str], **more: Any) -> dict[str, Any]:
        aliases = {str(k): style.plain(style.short(text, 20)) for k, text in enumerate(labels)}
        ticks = {"labelalias": aliases, "dtick": -(-len(labels) // _MOST_TICKS), "tick0": 0}
        return style.axis("", showgrid=False, **ticks, **more)

    x = axis([dataset.schema.features[column] for column in columns], tickangle=-45)
    y = axis([names.of(row) for row in rows], autorange="reversed")
    which = "columns" if len(columns) == dataset.X.shape[1] else "most variable columns"
    return Chart(
        f"Heat map of the {len(columns)} {which}",
        f"Each line is a sample, sorted by {style.short(colouring.title)}: red is high for its "
        f"column, blue is low.{_on_sampling(rows, overview)}",
        style.figure([cells], x, y),
    )


def _on_sampling(rows: np.ndarray, overview: Overview) -> str:
    total = len(overview.scores)
    return f" It shows {len(rows):,} of the {total:,}." if len(rows) < total else ""
