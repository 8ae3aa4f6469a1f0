"""Runs in a few words: the table, and what sets one run apart from the others."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rpcore.declarations import Setting, settings_of
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.result import Result
from rpcore.evaluation.settings import defaults_for
from rpcore.wording import counted

_MOST_DIFFERENCES = 3


def run_names(results: Sequence[Result]) -> list[str]:
    """One for each, and no two alike. A run that is alone with its table names what it changed."""
    facts = [_facts(result) for result in results]
    names: list[str] = []
    seen: Counter[str] = Counter()
    for result, own in zip(results, facts, strict=True):
        table = result.about.name
        peers = [f for r, f in zip(results, facts, strict=True) if r.about.name == table]
        differing = [key for key in own if any(peer.get(key) != own[key] for peer in peers)]
        if len(peers) == 1:
            differing = [key for key, (_, is_usual) in own.items() if not is_usual]
        words = _first_few([own[key] for key in differing])
        name = ", ".join([*words, *filter(None, [progress(result)])])
        name = f"{table}: {name}" if name else table
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def progress(result: Result) -> str:
    """Empty for a whole run."""
    return "" if result.is_whole else f"only {len(result.splits)} of {result.planned_splits} folds"


def describe_run(result: Result) -> str:
    members = [
        f"{outcome.members} {METHODS[name].title}"
        for name, outcome in result.outcomes.items()
        if outcome.members > 1
    ]
    parts = [
        f"{result.settings.learner} learner" if result.task else "",
        result.validation + ("" if result.is_whole else f" ({progress(result)} done)"),
        f"{' and '.join(members)} members" if members else "",
    ]
    return ", ".join(filter(None, parts))


def _facts(result: Result) -> dict[str, tuple[str, bool]]:
    """All in which runs of one table can differ: its words, and whether that is the usual."""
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
    if declared.spell:
        return f"{label} {declared.spell(value)}"
    return f"{label} {'–'.join(map(str, value)) if isinstance(value, tuple) else value}"


def _first_few(facts: list[tuple[str, bool]]) -> list[str]:
    """What was changed comes before what was left alone."""
    words = [text for text, _ in sorted(facts, key=lambda fact: fact[1])]
    rest = len(words) - _MOST_DIFFERENCES
    return words if rest <= 1 else [*words[:_MOST_DIFFERENCES], f"{rest} more settings"]
