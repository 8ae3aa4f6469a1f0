"""The format stays as it is while the code around it changes."""

import ast
import sys
from dataclasses import dataclass, fields, is_dataclass, make_dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rpcore import load_model
from rpcore.declarations import check, setting
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.verdict.tables import score_table
from rpcore.reading.formats.input_file import InputFile
from rpcore.storage import migrations, records
from rpcore.storage.files import model_bytes, read_model, read_run
from rpcore.storage.records import SETTINGS, settings_record
from rpcore.storage.shapes import ArraysToWrite, Field, OneOf, Record
from tests.storage.write_fixtures import new_rows

FIXTURES = Path(__file__).parents[1] / "models" / "fixtures"
MODELS, RUNS = sorted(FIXTURES.glob("*/*.model")), sorted(FIXTURES.glob("*/*.rpcore"))
UNSTORED = {"Settings": {"given"}, "SweepResult": {"chosen_columns", "covariates"}}
FIXED = {"NEGLIGIBLE", "WORDS"}
"""The softmax's floor and the values of a byte: part of the format, and never tuned."""


def records_in(shape):
    if isinstance(shape, Record):
        yield shape
        inner = [field.shape for field in shape.fields.values()]
    elif isinstance(shape, OneOf):
        inner = shape.records.values()
    else:
        inner = [getattr(shape, name) for name in ("shape", "item") if hasattr(shape, name)]
    for own in inner:
        yield from records_in(own)


def test_no_field_of_a_stored_class_is_left_out():
    for record in {*records_in(records.MODEL), *records_in(records.RUN)}:
        kind = record.kind
        own = [field.name for field in fields(kind)] if is_dataclass(kind) else kind._fields
        assert {field.attribute for field in record.fields.values()} == set(own) - UNSTORED.get(
            kind.__name__, set()
        ), kind


def test_renaming_a_class_and_its_fields_changes_no_byte(monkeypatch):
    path = FIXTURES / "v1" / "rtdr-linear.model"
    model = read_model(InputFile.from_path(path))
    before, record = model_bytes(model), records.MODEL.fields["predictor"].shape.shape
    old = record.fields["importance"].shape
    renamed = make_dataclass("Ranking", [f"new_{name}" for name in old.fields])
    renamed.check = lambda *_: None
    new = {name: Field(own.shape, f"new_{name}") for name, own in old.fields.items()}
    monkeypatch.setitem(record.fields, "importance", Field(Record(renamed, **new), "importance"))
    again = read_model(InputFile.from_path(path))
    assert np.array_equal(again.predictor.importance.new_shares, model.predictor.importance.shares)
    assert model_bytes(again) == before


def test_a_new_setting_is_stored_by_itself_and_changes_no_file_that_does_not_use_it():
    @dataclass(frozen=True)
    class Later(Settings):
        jitter: float | None = setting(None, "Jitter", "Noise to add.", flag="--add-noise")

        __post_init__ = check

    record = settings_record(Later, **SETTINGS.fields)
    today = SETTINGS.write(Settings(seed=4), ArraysToWrite())
    assert record.read(today, {}) == Later(seed=4)
    assert record.write(Later(seed=4), ArraysToWrite()) == today
    used = record.write(Later(seed=4, jitter=0.5), ArraysToWrite())
    assert used == today | {"add_noise": 0.5}
    assert record.read(used, {}).jitter == 0.5


@pytest.mark.parametrize("path", RUNS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_new_metric_changes_no_saved_run(path, monkeypatch):
    before = score_table(read_run(InputFile.from_path(path)).result)
    for name in ("accuracy", "r2"):
        monkeypatch.setitem(METRICS, f"new_{name}", replace(METRICS[name], title="New"))
    pd.testing.assert_frame_equal(score_table(read_run(InputFile.from_path(path)).result), before)


def retuned(value):
    return value + max(1, value // 2) if isinstance(value, int) else 1.5 * value


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_retuning_every_constant_changes_no_prediction(monkeypatch):
    def predictions():
        tables = map(new_rows, MODELS)
        models = map(load_model, MODELS)
        return [
            (model.predict_table if path.with_suffix(".csv").exists() else model.transform)(rows)
            for path, model, rows in zip(MODELS, models, tables, strict=True)
        ]

    before, changed = predictions(), set()
    tuned = ("data", "engine", "evaluation", "model")
    for name, module in list(sys.modules.items()):
        if name.startswith(tuple(f"rpcore.{layer}." for layer in tuned)):
            for constant, value in vars(module).items():
                if constant.isupper() and type(value) in (int, float) and constant not in FIXED:
                    monkeypatch.setattr(module, constant, retuned(value))
                    changed.add(constant)
    assert {"CURVED", "POLYNOMIAL_DEGREE"} <= changed
    for path, old, new in zip(MODELS, before, predictions(), strict=True):
        pd.testing.assert_frame_equal(pd.DataFrame(new), pd.DataFrame(old), obj=str(path))


def test_migrations_know_nothing_of_the_classes():
    tree = ast.parse(Path(migrations.__file__).read_text(encoding="utf-8"))
    modules = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    own = {name for name in modules if name.startswith("rpcore")}
    assert own == {"rpcore.errors", "rpcore.storage.archive"}
