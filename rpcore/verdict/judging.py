"""The result in plain words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.result import Result
from rpcore.verdict.significance import ALPHA
from rpcore.verdict.statistics import (
    Pair,
    Standing,
    against_chance,
    chance,
    contenders,
    lead,
    pairwise,
    picked_elsewhere,
    standings,
)
from rpcore.wording import counted

_MOST_GIVEN_UP = 0.1
"""Of the leader's gain over guessing. Without it, the less data, the more would be "as good"."""
_NEARLY_THE_BUDGET = 0.75


@dataclass(frozen=True, eq=False)
class Verdict:
    headline: str
    sentences: tuple[str, ...]
    winner: str | None
    beats_chance: bool
    standings: list[Standing]
    pairs: list[Pair]
    chance_p: dict[str, float]
    focus: Standing
    """The method to use, as far as the data can tell."""

    @property
    def text(self) -> str:
        return " ".join([self.headline, *self.sentences])


class _Lead(NamedTuple):
    """An ensemble that is ahead of PCA at equal dimension."""

    standing: Standing
    gap: float
    at_budget: str
    """The words that say how it fares at equal budget."""
    figures: str


_HOLDS, _UNTRIED = " and at equal budget", ", but equal budget was not tried"
_FAILS, _UNCLEAR = " but not at equal budget", " but not clearly at equal budget"


def judge(result: Result) -> Verdict:
    ranked = standings(result)
    pairs, chance_p = pairwise(result, ranked), against_chance(result, ranked)
    beating = [s for s in ranked if chance_p[s.method] < ALPHA]
    leader, rivals = ranked[0], contenders(ranked)
    behind = {p.worse for p in pairs if p.better == leader.method and p.adjusted < ALPHA}
    winner, focus, leads = None, leader, _leads(result, ranked) if beating else []

    if len(leader.units) < 2:
        headline, sentences = "Too few held-out folds to judge.", [_reaches(result, leader)]
    elif not beating:
        headline, sentences = "Nothing beats guessing.", [_like_guessing(result, rivals)]
    elif beating[0] not in rivals:
        headline, focus = f"Only {_name(beating[0])} beats guessing.", beating[0]
        sentences = [_reaches(result, focus), "Try higher dimensions."]
    elif len(rivals) == 1:
        headline = f"{_name(leader)} beats guessing; no rival was compared."
        sentences = [_reaches(result, leader)]
    elif len(behind) == len(rivals) - 1:
        costly = any(x.standing is leader and x.at_budget != _HOLDS for x in leads)
        winner, headline = leader.method, f"{_name(leader)} wins{' at equal dimension' * costly}."
        second = f"The next best, {_name(rivals[1])}, scores {number(rivals[1].score)}."
        sentences = [_reaches(result, leader), second]
    else:
        equals = [leader, *(s for s in rivals[1:] if s in beating and _as_good(result, s, leader))]
        equals.sort(key=lambda s: s.reads)
        focus = next((s for s in equals if s.method == "pca"), equals[0])
        if focus.method == "pca":
            headline, second = "PCA is as good and simpler.", _none_better(focus, equals[0])
        else:
            headline, second = "The data cannot tell them apart.", _level(rivals, equals, behind)
        sentences = [_reaches(result, focus), second]

    sentences = [*_cautions(result), *sentences, *_budget(leads, focus)]
    headline, *sentences = (text[0].upper() + text[1:] for text in (headline, *sentences))
    return Verdict(
        headline, tuple(sentences), winner, bool(beating), ranked, pairs, chance_p, focus
    )


def number(value: float) -> str:
    """Three decimals for ordinary scores, three or four digits for errors in any unit."""
    if value == 0 or 0.01 <= abs(value) < 10:
        return f"{value:z.3f}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def in_a_sentence(metric: str) -> str:
    title = METRICS[metric].title
    return title.lower() if "ccuracy" in title else title


def _as_good(result: Result, standing: Standing, leader: Standing) -> bool:
    """Not being found worse is too little, and more rivals must not make it easier."""
    gap, _, p = lead(result, leader.units, standing.units)
    gain = abs(leader.score - chance(result, result.metric).mean())
    return p >= ALPHA and gap <= min(leader.error + 1e-9 * gain, _MOST_GIVEN_UP * gain)


def _name(standing: Standing) -> str:
    return _title(standing.method)


def _title(method: str) -> str:
    return "using all features" if method == "none" else METHODS[method].title


def _names(some: list[Standing]) -> str:
    *first, last = map(_name, some)
    return f"{', '.join(first)} and {last}" if first else last


def _reaches(result: Result, standing: Standing) -> str:
    text = f"{_name(standing)} reaches {in_a_sentence(result.metric)} {number(standing.score)}"
    reads = f"{counted(standing.reads, 'number')} read per sample"
    if standing.dimension is None:
        return f"{text} ({reads})."
    outcome = result.outcomes[standing.method]
    if outcome.limit > standing.dimension == outcome.dims[-1]:
        return f"{text} at dimension {standing.dimension}, the highest tried ({reads})."
    return f"{text}; dimension {standing.dimension} is enough ({reads})."


def _like_guessing(result: Result, rivals: list[Standing]) -> str:
    guessing = chance(result, result.metric)
    text = (
        f"The best method, {_name(rivals[0])}, scores {in_a_sentence(result.metric)} "
        f"{number(rivals[0].score)} and guessing {number(guessing.mean())}"
    )
    is_ahead = lead(result, rivals[0].units, guessing)[0] > 1e-9 * abs(guessing.mean())
    return f"{text}: on these rows, that gap could be luck." if is_ahead else f"{text}."


def _none_better(pca: Standing, leanest: Standing) -> str:
    if 2 * leanest.reads > pca.reads:
        return "No other method is clearly better."
    reads = counted(leanest.reads, "number")
    return f"No other method is clearly better, though {_name(leanest)} needs only {reads}."


def _level(rivals: list[Standing], equals: list[Standing], behind: set[str]) -> str:
    """Who is level with `equals[0]` and who is behind. Those in between go unnamed."""
    worse = [s for s in rivals if s.method in behind]
    if len(equals) > 1:
        text = f"{_names(equals[1:])} {'do' if len(equals) > 2 else 'does'} as well"
    else:
        close = next(s for s in rivals[1:] if s not in worse)
        text = f"Luck could explain its lead over {_name(close)} ({number(close.score)})"
    if not worse:
        return f"{text}."
    return f"{text}; {_names(worse)} {'are' if len(worse) > 1 else 'is'} clearly behind."


def _leads(result: Result, ranked: list[Standing]) -> list[_Lead]:
    if "pca" not in result.outcomes:
        return []
    ensembles = [s for s in ranked if s.dimension and result.outcomes[s.method].members > 1]
    return [found for s in ensembles if (found := _lead_over_pca(result, s))]


def _lead_over_pca(result: Result, standing: Standing) -> _Lead | None:
    """Up to the recommended dimension. The other folds pick the widest gap, as for scores."""
    own, pca = result.outcomes[standing.method], result.outcomes["pca"]
    places = np.flatnonzero(np.isin(own.dims, pca.dims) & (own.dims <= (standing.dimension or 0)))
    if not places.size:
        return None
    theirs = pca.units[:, np.searchsorted(pca.dims, own.dims[places])]
    gaps = own.units[:, places] - theirs
    gap, _, p = lead(result, picked_elsewhere(result, gaps), np.zeros(1))
    if gap <= 0 or p >= ALPHA:
        return None
    shown = int(np.argmax(METRICS[result.metric].sign * gaps.mean(axis=0)))
    if _against_budget(result, standing, places[-1])[0] == _HOLDS:
        shown = len(places) - 1
    at = places[shown]
    at_budget, reads, score = _against_budget(result, standing, at)
    figures = (
        f"at dimension {own.dims[at]}, {_name(standing)} scores {number(own.units[:, at].mean())} "
        f"and PCA {number(theirs[:, shown].mean())}"
    )
    if at_budget != _UNTRIED:
        figures += f"; given up to {counted(reads, 'number')}, PCA scores {number(score)}"
    return _Lead(standing, gap, at_budget, figures)


def _against_budget(result: Result, standing: Standing, at: int) -> tuple[str, int, float]:
    """How an ensemble fares against the best PCA that reads no more, with its reads and score."""
    own, pca = result.outcomes[standing.method], result.outcomes["pca"]
    both = pca, result.outcomes.get("pca-budget", pca)
    reads, first = np.unique(np.concatenate([o.reads for o in both]), return_index=True)
    affordable = first[reads <= own.reads[at]]
    fair = picked_elsewhere(result, np.hstack([o.units for o in both])[:, affordable])
    most = int(reads[len(affordable) - 1])
    gain, _, p = lead(result, own.units[:, at], fair)
    if gain <= 0 or p >= ALPHA:
        return _UNCLEAR if gain > 0 else _FAILS, most, float(fair.mean())
    was_tried = most >= _NEARLY_THE_BUDGET * min(own.reads[at], pca.limit)
    return _HOLDS if was_tried else _UNTRIED, most, float(fair.mean())


def _budget(leads: list[_Lead], focus: Standing) -> list[str]:
    """One sentence for the ensembles that fare alike, and figures for one ensemble only."""
    alike: dict[str, list[_Lead]] = {}
    for found in sorted(leads, key=lambda x: (x.standing is not focus, -x.gap)):
        alike.setdefault(found.at_budget.replace(_UNCLEAR, _FAILS), []).append(found)
    sentences: list[str] = []
    for some in alike.values():
        who = f"{_names([x.standing for x in some])} lead{'s' * (len(some) == 1)}"
        figures = "" if sentences else f" ({some[0].figures})"
        sentences.append(f"{who} PCA at equal dimension{some[0].at_budget}{figures}.")
    return sentences


def _cautions(result: Result) -> list[str]:
    cautions, again = [], result.regrouped
    if again and not again.was_grouped:
        cautions.append(
            f"Rows look like replicates: grouped by {again.group}, {_title(again.method)} "
            f"scores {number(again.grouped)} instead of {number(again.ungrouped)}."
        )
    if not result.is_whole:
        cautions.append(f"This rests on {len(result.splits)} of {result.planned_splits} folds.")
    return cautions
