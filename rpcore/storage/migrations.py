"""Older content, brought to the current version one step at a time.

A step sees only JSON and arrays, and names nothing in the rest of the package. Each value that it
supplies is one that the older rpcore had in its code, so none of them may ever change.
"""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from rpcore.errors import require_intact
from rpcore.storage.archive import MODEL, RUN, VERSION, Archive

Content = dict[str, Any]
Arrays = dict[str, np.ndarray]


def current(kind: str, archive: Archive) -> Archive:
    """`archive` is used up."""
    content = archive.content
    try:
        for version in range(archive.version, VERSION):
            content = _STEPS[kind, version](content, archive.arrays)
    except (
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
    ):  # it is not laid out as its version says
        require_intact(False)
    return Archive(content, archive.arrays)


def _model_from_1(model: Content, arrays: Arrays) -> Content:
    model.update(kind="predictor", warnings=[])
    model["envelope"].update(most_lost=0.25, columns=None)
    model["schema"].update(name_column=None)
    model["preprocessor"].update(degree=2, limits=None, stencil=None)
    _settings_from_1(model["settings"])
    ensemble = model["ensemble"]
    ensemble.update(calibration=None)
    rule = ensemble["rule"]
    if rule["kind"] == "ballot":
        rule.update(kind="vote")
    if rule["kind"] == "stack":
        rule.update(subensembles=rule.pop("teams"))
    for part in (*ensemble["members"], *rule.get("levels", ())):
        if part["fitted"]["kind"] == "trees":
            part["fitted"].update(nodes=part["fitted"].pop("groves"))
    return model


def _run_from_1(result: Content, arrays: Arrays) -> Content:
    _settings_from_1(result["settings"])
    result["about"].update(sampled_from=None, stored_entries=None)
    for split in result["splits"]:
        split.update(prior=None)

    def held_out(entry: str) -> str:
        """The map went on with training rows, which even noise separates."""
        arrays[f"{entry}, held out"] = arrays[entry][: len(arrays[result["splits"][0]["rows"]])]
        return f"{entry}, held out"

    for outcome in result["outcomes"].values():
        del outcome["units"]
        outcome.update(
            probabilities=None, scatter=outcome["scatter"] and held_out(outcome["scatter"])
        )
    result.update(
        from_version_1=True,
        scatter_rows=held_out(result["scatter_rows"]),
        ordered="time-ordered " in result["validation"].partition(", grouped by")[0],
        fit_command="",
        groups=None,
        sampled=None,
        refitted=None,
        ranking=None,
        selections={},
        selections_at=None,
        notes=[],
    )
    return {"result": result, "verdict": None}


def _settings_from_1(settings: Content) -> None:
    settings.update(auto=False, prefer="small", distance="euclidean", neighbours=10, min_recall=0.9)


def _model_from_2(model: Content, arrays: Arrays) -> Content:
    """Version 2 had two kinds of model, and one record for all of the preprocessing."""
    _split_marks(model, "notes", "warnings")
    _steps_from_2(model["preprocessor"])
    model["schema"].update(sentinels={}, censored={})
    model.update(label_type="text", training_rows=None, held_out="")
    if model.pop("kind") == "reducer":
        mean, projections = model.pop("mean"), [model.pop("projection")]
        reduction = {"mean": mean, "projections": projections, "dimension": model["dimension"]}
        return model | {"target": None, "classes": [], "reduction": reduction, "predictor": None}
    count, ensemble = len(model["classes"]), model.pop("ensemble")
    _name_target(ensemble, {"kind": "classes", "count": count} if count else {"kind": "numbers"})
    model["reduction"] = {
        "mean": ensemble["mean"],
        "projections": [member["projection"] for member in ensemble["members"]],
        "dimension": ensemble["dimension"],
    }
    model["predictor"] = {
        "learners": [member["fitted"] for member in ensemble["members"]],
        **{name: ensemble[name] for name in ("rule", "units", "calibration")},
        **{
            name: model.pop(name) for name in ("margin", "envelope", "importance", "beats_guessing")
        },
    }
    return model


def _steps_from_2(record: Content) -> None:
    names = (
        "limits medians library_size log bands snv derivative window degree stencil centre factor"
    )
    old, steps = {name: record.pop(name) for name in names.split()}, list[Content]()
    if old["limits"] is not None:
        steps.append({"kind": "blank-outside", "limits": old["limits"]})
    steps.append({"kind": "fill", "fills": old["medians"]})
    if old["log"] or old["library_size"] is not None:
        steps.append({"kind": "non-negative"})
    if old["library_size"] is not None:
        steps.append({"kind": "library-size", "total": old["library_size"]})
    if old["log"]:
        steps.append({"kind": "log"})
    if old["snv"]:
        steps.append({"kind": "snv", "bands": old["bands"]})
    if old["derivative"]:
        fields = {name: old[name] for name in ("bands", "window", "degree", "stencil")}
        steps.append({"kind": "derivative", "order": old["derivative"], **fields})
    record["steps"] = [*steps, {"kind": "scale", "centre": old["centre"], "factor": old["factor"]}]


def _name_target(ensemble: Content, target: Content) -> None:
    """Version 2 took more than one output to mean classes."""
    ensemble.update(target=target)
    for part in (*ensemble["members"], *ensemble["rule"].get("levels", ())):
        fitted = part["fitted"]
        fitted.pop("n_classes", None)
        fitted.pop("classify", None)
        if fitted["kind"] in ("linear", "ridge", "kernel", "knn", "mlp"):
            fitted.update(target=target)
        for quadric in fitted.get("quadrics", ()):
            quadric["planes"].update(target=target)
        for inner in fitted.get("ensembles", ()):
            _name_target(inner, target)


def _run_from_2(run: Content, arrays: Arrays) -> Content:
    result, verdict = run["result"], run["verdict"]
    if result["about"]["target"] is None:
        arrays["no target"] = np.empty((len(arrays[result["y"]]), 0))
        result.update(y="no target")
    _split_marks(result, "notes", "failures")
    _split_marks(result["about"], "notes", "warnings", "ignored")
    result["about"].update(label_type="text")
    result.update(samples=None)
    run.update(regrouped=result.pop("regrouped"))
    run.update({name: _mark_folders(result.pop(name)) for name in ("command", "fit_command")})
    shares, dimension = result.pop("selections"), result.pop("selections_at")
    if verdict:
        verdict.update(selections={"dimension": dimension, "shares": shares} if shares else None)
        _split_marks(verdict, "headline", "sentences")
        for caution in verdict["cautions"]:
            _split_marks(caution, "text")
    return run


_FILE_IN_COMMAND = re.compile(
    r"""((?:^rpcore \w+|--labels|--test|--test-labels) ["']?)((?<=["'])[^"']*/|[^ "']*/)"""
)


def _mark_folders(command: str) -> list[Any]:
    """Make the folders of a command's files private, so that a report leaves them out."""
    first, *rest = _FILE_IN_COMMAND.split(command)
    parts: list[Any] = [first]
    for flag, folder, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        parts += [flag, {"private": "folders", "text": folder, "stand_in": ""}, after]
    return parts


_MARK = re.compile("\ufdd0(\\w+)=([ -~]*)\ufdd1")
"""Version 2 wrote a mention into the text, as the setting and its value in JSON."""


def _split_marks(record: Content, *names: str) -> None:
    """Turn the messages in these fields into lists of text and mentions."""

    def split(stored: Any) -> Any:
        if isinstance(stored, list):
            return [split(item) for item in stored]
        if isinstance(stored, dict):
            return {key: split(item) for key, item in stored.items()}
        first, *rest = _MARK.split(stored)
        parts = [first]
        for setting, value, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            try:
                parts += [{"setting": setting, "value": json.loads(value)}, text]
            except (ValueError, RecursionError):  # a table's own text may look like a mark
                parts += [setting, text]
        return parts if rest else first

    record.update({name: split(record[name]) for name in names})


_STEPS: dict[tuple[str, int], Callable[[Content, Arrays], Content]] = {
    (MODEL, 1): _model_from_1,
    (RUN, 1): _run_from_1,
    (MODEL, 2): _model_from_2,
    (RUN, 2): _run_from_2,
}
