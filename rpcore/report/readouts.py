"""Turns a result into small tables and sentences, ready to show."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rpcore.declarations import Setting, settings_of
from rpcore.engine.learners.registry import learner_for
from rpcore.engine.projections.gaussian import empirical_dimension, proven_dimension
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS, metrics_for
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.search import describe
from rpcore.evaluation.settings import defaults_for, format_dims
from rpcore.evaluation.verdict.diagnostics import residuals, shape_of, share_inside
from rpcore.evaluation.verdict.pooling import ALPHA, pooled
from rpcore.evaluation.verdict.verdict import Caution, Verdict
from rpcore.evaluation.verdict.words import extent, number
from rpcore.messages import counted
from rpcore.report.cards import TableCard, by_dimension
from rpcore.report.curves import baseline_name
from rpcore.report.sizes import in_bits

NONE = "–"
METHOD_TABLE_READING = (
    "The pooled score is that of all held-out predictions at the dimension shown, as on the chart. "
    "The score to expect allows for having picked among dimensions, ± one standard error. An "
    "ensemble reads members × dimension numbers."
)
PAIR_TABLE_READING = "Paired tests on the same held-out rows, adjusted for their number."
TRIED_TABLE_READING = (
    "Each line is one method's pick under one preprocessing and learner, all on the same folds. "
    "The verdict's score to expect allows for the whole search."
)
_DIMENSION, _READS = "Dimension", "Numbers read per row"


def key_figures(result: SweepResult, verdict: Verdict) -> list[tuple[str, str]]:
    """Return labels and values for the candidate that the headline names."""
    focus, title = verdict.focus, METRICS[result.metric].title
    if result.about.targets:
        title = f"Mean {title}"
    low, high = map(number, focus.interval)
    where = f" at dimension {focus.dimension}" if focus.dimension else ""
    where += in_bits(focus.bits)
    figures = [
        (f"{title} of {METHODS[focus.method].title}{where}, pooled", number(focus.pooled)),
        ("To expect on new rows (95% interval)", f"{number(focus.score)} ({low} to {high})"),
    ]
    if verdict.baseline is not None:
        figures.append((baseline_name(result).capitalize(), number(verdict.baseline)))
    elif not verdict.beats_chance:
        figures.append(("Guessing", number(verdict.chance)))
    return figures


def cautions(result: SweepResult, verdict: Verdict) -> list[Caution]:
    """List the verdict's cautions, and then the warnings from reading the table."""
    said = {caution.text for caution in verdict.cautions}
    return [*verdict.cautions, *(Caution(t) for t in result.about.warnings if t not in said)]


def method_table(result: SweepResult, verdict: Verdict) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Method": METHODS[s.method].title,
            _DIMENSION: str(s.dimension or NONE),
            _READS: f"{s.numbers_read:,}",
            f"{METRICS[result.metric].title}, pooled": _score(s.pooled),
            "To expect on new rows": _with_error(s.score, s.error),
            "Seconds of work": f"{result.by_method[s.method].seconds.sum():.1f}",
        }
        for s in verdict.standings
    )


def method_descriptions(result: SweepResult) -> list[str]:
    return [f"{METHODS[name].title}: {METHODS[name].description}" for name in result.by_method]


def pair_table(verdict: Verdict) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Ahead": METHODS[pair.better].title,
            "Behind": METHODS[pair.worse].title,
            "By": number(pair.difference),
            "p, adjusted": f"{pair.adjusted:.2g}" if pair.adjusted >= 0.001 else "below 0.001",
            "Clear": "yes" if pair.adjusted < ALPHA else "no",
        }
        for pair in verdict.pairs
    )


def tried_table(result: SweepResult, verdict: Verdict) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Preprocessing": trial.preprocessing,
            "Learner": trial.learner,
            "Method": METHODS[trial.method].title,
            _DIMENSION: str(trial.dimension or NONE),
            _READS: f"{trial.numbers_read:,}",
            f"{METRICS[result.metric].title}, pooled": _score(trial.pooled),
            "Chosen": "yes" if trial.chosen else "",
        }
        for trial in verdict.tried
    )


def dimension_table(result: SweepResult) -> pd.DataFrame:
    """Tabulate every pooled metric at every dimension."""
    return pd.DataFrame(
        {
            _DIMENSION: dimension,
            "Method": METHODS[name].title,
            _READS: f"{scored.reads[at]:,}",
            **{METRICS[key].title: _score(values[at]) for key, values in scores.items()},
        }
        for name, scored in result.by_method.items()
        for scores in [{key: pooled(result, scored, key) for key in metrics_for(result.task)}]
        for at, dimension in enumerate(scored.dims)
    )


def residual_table(result: SweepResult) -> pd.DataFrame:
    return pd.DataFrame(
        {
            _DIMENSION: dimension,
            "Method": METHODS[name].title,
            "Standard deviation": number(shape.deviation),
            "Skewness": f"{shape.skewness:.2f}",
            "Kurtosis": f"{shape.kurtosis:.2f}",
        }
        for name, scored in result.by_method.items()
        for at, dimension in enumerate(scored.dims)
        for shape in [shape_of(residuals(result, scored, at))]
    )


def distance_table(result: SweepResult, eps: float) -> pd.DataFrame:
    return pd.DataFrame(
        {
            _DIMENSION: dimension,
            "Method": METHODS[name].title,
            f"Pairs within ±{eps:.0%}": f"{share_inside(ratios, eps):.1%}",
            "Median ratio": f"{np.median(ratios):.2f}",
            "Pairs": f"{len(ratios):,}",
        }
        for name, scored in result.by_method.items()
        if scored.ratios.size
        for dimension, ratios in zip(scored.dims, scored.ratios, strict=True)
    )


def still(table: pd.DataFrame, title: str, reading: str = "") -> TableCard:
    return TableCard(title, reading, list(table.columns), table.to_numpy().tolist())


def sliding(table: pd.DataFrame, title: str, reading: str = "") -> TableCard | None:
    """Make a card that shows the rows of the slider's dimension, and those at dimension 0."""
    if table.empty:
        return None
    at, cells = table[_DIMENSION].to_numpy(), table.drop(columns=_DIMENSION)
    dims, rows = np.unique(at[at > 0]).tolist() or [0], cells.to_numpy()
    return TableCard(
        by_dimension(dims, (f"{title} at dimension {d}" if d else title for d in dims)),
        reading,
        list(cells.columns),
        by_dimension(dims, (rows[(at == d) | (at == 0)].tolist() for d in dims)),
    )


def bound_sentences(result: SweepResult, eps: float) -> list[str]:
    rows, features = result.about.rows, result.about.features
    rule, proven = empirical_dimension(rows, eps), proven_dimension(rows, eps)
    sentences = [
        f"For {rows:,} rows and ε = {eps:g}, the RPE paper's rule of thumb asks for {rule:,} "
        f"dimensions, and the proven Johnson-Lindenstrauss bound for {proven:,}."
    ]
    if proven > features:
        which = "Both exceed" if rule > features else "The proven bound exceeds"
        sentences.append(
            f"{which} this table's {features:,} features, so RPE stops there at the latest. Go by "
            "the scores: a good one often needs far fewer dimensions than keeping every distance."
        )
    if skipped := sum(split.identical_pairs for split in result.splits):
        sentences.append(f"{counted(skipped, 'pair')} of identical rows had no distance to keep.")
    return sentences


def class_table(y: np.ndarray, classes: tuple[str, ...]) -> pd.DataFrame:
    """Count the rows of each class. The table is empty for a target without classes."""
    return pd.DataFrame({"Class": classes, "Rows": [np.sum(y == k) for k in range(len(classes))]})


def ignored_table(ignored: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(ignored.items(), columns=["Column set aside", "Reason"])


def _with_error(score: float, error: float) -> str:
    if not np.isfinite(error):
        return _score(score)
    return f"{number(score)} ± {f'{error:.3f}' if 0.1 <= abs(score) < 10 else number(error)}"


def _score(score: float) -> str:
    return number(score) if np.isfinite(score) else NONE


_MOST_DIFFERENCES = 3


def run_names(results: Sequence[SweepResult]) -> list[str]:
    """Name the runs, no two alike. One that is alone with its table names what it changed."""
    facts = [_facts(result) for result in results]
    names: list[str] = []
    seen: Counter[str] = Counter()
    for result, known in zip(results, facts, strict=True):
        table = result.about.name
        peers = [f for r, f in zip(results, facts, strict=True) if r.about.name == table]
        differing = [key for key in known if any(peer.get(key) != known[key] for peer in peers)]
        if len(peers) == 1:
            differing = [key for key, (_, is_usual) in known.items() if not is_usual]
        words = _first_few([known[key] for key in differing])
        name = ", ".join([*words, *filter(None, [progress(result)])])
        name = f"{table}: {name}" if name else table
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def progress(result: SweepResult) -> str:
    """Say which folds and methods are done, or nothing for a whole run."""
    return "" if result.is_whole else f"only {extent(result)}"


def describe_run(result: SweepResult) -> str:
    members = [
        f"{scored.members} {METHODS[name].title}"
        for name, scored in result.by_method.items()
        if scored.members > 1
    ]
    parts = [
        f"{learner_for(result.settings.learner).title or 'your own'} learner"
        if result.task
        else "",
        describe(result.settings.preprocessing),
        result.validation + ("" if result.is_whole else f" ({progress(result)})"),
        f"{' and '.join(members)} members" if members else "",
    ]
    return ", ".join(filter(None, parts))


def dimensions_scored(result: SweepResult) -> str:
    """Say at which dimensions the methods were scored, for each if they differ. May be empty."""
    titles: dict[str, list[str]] = {}
    for name, scored in result.by_method.items():
        if METHODS[name].reduces:
            titles.setdefault(format_dims(scored.dims.tolist()), []).append(METHODS[name].title)
    if len(titles) <= 1:
        return "".join(titles)
    return "; ".join(f"{dims} ({', '.join(names)})" for dims, names in titles.items())


def _facts(result: SweepResult) -> dict[str, tuple[str, bool]]:
    """Word all in which runs of one table can differ, and tell whether each is the usual."""
    about, usual = result.about, defaults_for(result.task)
    facts = {"target": (f"predicting {about.target}" if about.target else "no target", True)}
    for choices in (result.settings, result.settings.preprocessing):
        kind: type = type(choices)
        for name, declared in settings_of(kind).items():
            value = getattr(choices, name)
            if declared.tasks is None or result.task in declared.tasks:
                facts[name] = _in_words(declared, value), value == usual.get(name, declared.default)
    facts["rows"] = counted(about.rows, "row"), True
    facts["features"] = counted(about.features, "feature"), True
    return facts


def _in_words(declared: Setting, value: Any) -> str:
    label = declared.label
    label = label[0].lower() + label[1:] if label[1:2].islower() else label
    if isinstance(value, bool):
        return label if value else f"{label} off"
    if value is None:
        return f"default {label}"
    if declared.choices:
        values = value if isinstance(value, tuple) else (value,)
        return f"{label} {'/'.join(declared.choices.get(item, str(item)) for item in values)}"
    if declared.spell:
        return f"{label} {declared.spell(value)}"
    return f"{label} {'–'.join(map(str, value)) if isinstance(value, tuple) else value}"


def _first_few(facts: list[tuple[str, bool]]) -> list[str]:
    """Keep a few facts, with what was changed before what was left alone."""
    words = [text for text, _ in sorted(facts, key=lambda fact: fact[1])]
    rest = len(words) - _MOST_DIFFERENCES
    return words if rest <= 1 else [*words[:_MOST_DIFFERENCES], f"{rest} more settings"]
