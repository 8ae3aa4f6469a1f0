"""A result as small tables and sentences, ready to show."""

import numpy as np
import pandas as pd

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS, metrics_for
from rpcore.evaluation.result import Result
from rpcore.projections.bounds import empirical_dimension, proven_dimension
from rpcore.verdict.diagnostics import at_dimension, residuals, shape_of, share_inside
from rpcore.verdict.judging import Verdict, number
from rpcore.verdict.significance import ALPHA
from rpcore.wording import counted

NONE = "–"


def opening_dimension(result: Result, verdict: Verdict) -> int:
    """The recommended dimension of the method to use, or of the best one that has any."""
    return next((s.dimension for s in (verdict.focus, *verdict.standings) if s.dimension), 0)


def method_table(result: Result, verdict: Verdict) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Method": METHODS[s.method].title,
            f"{METRICS[result.metric].title}, corrected": _with_error(s.score, s.error),
            "Recommended dimension": str(s.dimension or NONE),
            "Numbers read per sample": f"{s.reads:,}",
            "Score there": number(s.at_dimension),
            "Beats guessing": "yes" if verdict.chance_p.get(s.method, 1) < ALPHA else "not clearly",
            "Seconds of work": f"{result.outcomes[s.method].seconds.sum():.1f}",
        }
        for s in verdict.standings
    )


METHOD_TABLE_READING = (
    "The corrected score allows for having picked among dimensions, ± one standard error. The "
    "recommended dimension is the smallest within one standard error of the method's best. An "
    "ensemble reads members × dimension numbers."
)


def method_descriptions(result: Result) -> list[str]:
    return [f"{METHODS[name].title}: {METHODS[name].description}" for name in result.outcomes]


def pair_table(verdict: Verdict) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Ahead": METHODS[pair.better].title,
            "Behind": METHODS[pair.worse].title,
            "By": number(pair.difference),
            "p, adjusted": f"{pair.adjusted:.2g}",
            "Clear": "yes" if pair.adjusted < ALPHA else "no",
        }
        for pair in verdict.pairs
    )


def dimension_table(result: Result, dimension: int) -> pd.DataFrame:
    """Every held-out metric at one dimension."""
    return pd.DataFrame(
        {
            "Method": METHODS[name].title,
            "Numbers read per sample": f"{outcome.reads[at]:,}",
            **{METRICS[key].title: _mean(outcome.scores[key][:, at]) for key in metrics},
        }
        for metrics in [metrics_for(result.task)]
        for name, outcome, at in at_dimension(result, dimension)
    )


def residual_table(result: Result, dimension: int) -> pd.DataFrame:
    rows = []
    for name, outcome, at in at_dimension(result, dimension):
        deviation, skewness, kurtosis = shape_of(residuals(result, outcome, at))
        rows.append((METHODS[name].title, number(deviation), f"{skewness:.2f}", f"{kurtosis:.2f}"))
    return pd.DataFrame(rows, columns=["Method", "Standard deviation", "Skewness", "Kurtosis"])


def residual_reading(result: Result) -> str:
    if result.about.classes:
        return (
            "Quantile residuals of the true class: honest probabilities give 1, 0 and 0 (kurtosis "
            "is in excess of a bell curve's)."
        )
    return "Actual less predicted. A bell curve has skewness 0 and, counted as here, kurtosis 0."


def distance_table(result: Result, dimension: int, eps: float) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Method": METHODS[name].title,
            f"Pairs within ±{eps:.0%}": f"{share_inside(outcome.ratios[at], eps):.1%}",
            "Median ratio": f"{np.median(outcome.ratios[at]):.2f}",
            "Pairs": f"{outcome.ratios.shape[1]:,}",
        }
        for name, outcome, at in at_dimension(result, dimension)
        if outcome.ratios.size
    )


def bound_sentences(result: Result, eps: float) -> list[str]:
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
            "the scores: predicting often needs far fewer dimensions than keeping every distance."
        )
    if skipped := sum(split.identical_pairs for split in result.splits):
        sentences.append(f"{counted(skipped, 'pair')} of identical rows had no distance to keep.")
    return sentences


def class_table(y: np.ndarray, classes: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame({"Class": classes, "Rows": np.bincount(y, minlength=len(classes))})


def ignored_table(ignored: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(ignored.items(), columns=["Column set aside", "Reason"])


def _with_error(score: float, error: float) -> str:
    return f"{number(score)} ± {f'{error:.3f}' if 0.1 <= abs(score) < 10 else number(error)}"


def _mean(scores: np.ndarray) -> str:
    known = scores[~np.isnan(scores)]
    return number(known.mean()) if known.size else NONE
