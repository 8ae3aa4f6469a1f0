"""Older content, brought to the current version one step at a time.

A step sees only JSON and names nothing in the rest of the package. Each value that it supplies
is one that the older rpcore had in its code, so none of them may ever change.
"""

from collections.abc import Callable
from typing import Any

from rpcore.errors import require_intact
from rpcore.storage.archive import MODEL, RUN, VERSION, Archive

Content = dict[str, Any]


def current(kind: str, archive: Archive) -> Any:
    """The archive's content, changed in place into that of `VERSION`."""
    try:
        for version in range(archive.version, VERSION):
            _STEPS[kind, version](archive.content)
    except (AttributeError, KeyError, TypeError):  # it is not laid out as its version says
        require_intact(False)
    return archive.content


def _model_from_1(model: Content) -> None:
    model.update(kind="predictor", warnings=[])
    model["envelope"].update(most_lost=0.25, columns=None)
    model["schema"].update(name_column=None)
    model["preprocessor"].update(degree=2, limits=None)
    _settings_from_1(model["settings"])
    ensemble = model["ensemble"]
    rule = ensemble["rule"]
    if rule["kind"] == "ballot":
        rule.update(kind="vote")
    if rule["kind"] == "stack":
        rule.update(subensembles=rule.pop("teams"))
    for part in (*ensemble["members"], *rule.get("levels", ())):
        if part["fitted"]["kind"] == "trees":
            part["fitted"].update(nodes=part["fitted"].pop("groves"))


def _run_from_1(run: Content) -> None:
    _settings_from_1(run["settings"])


def _settings_from_1(settings: Content) -> None:
    settings.update(auto=False, prefer="small", distance="euclidean", neighbours=10, min_recall=0.9)


_STEPS: dict[tuple[str, int], Callable[[Content], None]] = {
    (MODEL, 1): _model_from_1,
    (RUN, 1): _run_from_1,
}
