"""What each command does. Its docstring is its help, and it imports only what it needs."""

import json
from argparse import Namespace
from dataclasses import fields, replace
from typing import Any

from rpcore.cli.output import folder_for, progress_bar, say, say_table, target_for
from rpcore.comparison.running import run_comparison
from rpcore.data import named
from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.errors import require
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import Settings, settings_from
from rpcore.papers import registry
from rpcore.reading import inspection
from rpcore.reading.read import (
    InputFile,
    ReadOptions,
    Table,
    build_dataset,
    read_rows,
    read_table,
    read_test,
)
from rpcore.storage import files
from rpcore.verdict.judging import judge
from rpcore.verdict.tables import run_notes, score_table, summary
from rpcore.views.command import command_for
from rpcore.views.export import csv_bytes, json_bytes
from rpcore.views.readouts import method_table
from rpcore.views.report import report_bytes
from rpcore.wording import counted


def app(given: Namespace) -> None:
    """Serve the dashboard."""
    from rpcore.dashboard.launch import serve

    serve(given.port, given.address, not given.no_browser, given.scheduler)


def inspect(given: Namespace) -> None:
    """Show what is understood of a table."""
    dataset, table = _read(given)
    if given.json:
        print(json.dumps(inspection.inspect(dataset, table), indent=2))
    else:
        say(*inspection.describe(dataset, table).split("\n"))


def compare(given: Namespace) -> None:
    """Score every method at every dimension; write scores, summary, report and saved run."""
    options, settings = _options(given), _settings(given)
    require(given.test or not given.test_labels, "--test-labels needs a table in --test.")
    dataset, test = _read(given)[0], None
    if given.test:
        labels = _source(given.test_labels or given.labels)
        test = read_test(InputFile.from_path(given.test), dataset, options, labels)
    names = "scores.csv", "summary.json", "report.html", "run.rpcore"
    inputs = given.file, given.labels, given.test, given.test_labels
    paths = [target_for(given.out / name, *inputs) for name in names]
    _introduce(dataset)
    with progress_bar() as watch:
        result = run_comparison(
            dataset, settings, test, jobs=given.jobs, scheduler=given.scheduler, watch=watch
        )
    sources = {name: getattr(given, name) for name in ("labels", "test", "test_labels")}
    result = replace(result, command=command_for(given.file, options, settings, **sources))
    verdict = judge(result)
    files.write_atomically(paths[0], csv_bytes(score_table(result)))
    files.write_atomically(paths[1], json_bytes(summary(result, verdict)))
    files.write_atomically(paths[2], report_bytes(result, verdict))
    files.write_atomically(paths[3], files.run_bytes(result))
    say("", verdict.headline, *verdict.sentences, "")
    say_table(method_table(result, verdict).iloc[:, :4])
    say(*run_notes(result), f"Wrote {', '.join(names)} in {given.out}.")


def report(given: Namespace) -> None:
    """Write the report of a saved run at any dimension, without refitting."""
    result = files.read_run(InputFile.from_path(given.run))
    other = files.read_run(InputFile.from_path(given.overlay)) if given.overlay else None
    page = report_bytes(result, judge(result), given.dim, other=other)
    files.write_atomically(target_for(given.out, given.run, given.overlay), page)
    say(f"Wrote {given.out}.")


def fit(given: Namespace) -> None:
    """Fit one method at one dimension on all rows, and save the model."""
    from rpcore.models.fitting import fit_model
    from rpcore.models.importance import importance_table, stability_sentence
    from rpcore.models.predicting import coordinate_table

    reduces = METHODS[given.method].reduces
    require(given.dim is not None or not reduces, f"{given.method} needs --dim, such as --dim 10.")
    require(
        reduces or not given.coordinates, f"{given.method} does not reduce. Omit --coordinates."
    )
    settings, dataset = _settings(given), _read(given)[0]
    outputs = [path for path in (given.out, given.importance, given.coordinates) if path]
    for position, path in enumerate(outputs):
        target_for(path, given.file, given.labels, *outputs[:position])
    _introduce(dataset)
    with progress_bar() as watch:
        model = fit_model(dataset, settings, given.method, given.dim, jobs=given.jobs, watch=watch)
    files.write_atomically(given.out, files.model_bytes(model))
    ranking = importance_table(model)
    if given.importance:
        files.write_atomically(given.importance, csv_bytes(ranking))
    if given.coordinates:
        coordinates = coordinate_table(model, dataset.X, dataset.sample_names)
        files.write_atomically(given.coordinates, csv_bytes(coordinates))
    say(*model.notes, f"Features that matter most: {', '.join(ranking['feature'][:5])}.")
    say(stability_sentence(model), f"Wrote {', '.join(map(str, outputs))}.")


def predict(given: Namespace) -> None:
    """Predict for the rows of a new table."""
    from rpcore.models.predicting import prediction_table

    model = files.read_model(InputFile.from_path(given.model))
    rows = read_rows(InputFile.from_path(given.file), model.schema, _options(given))
    table = prediction_table(model, rows)
    files.write_atomically(target_for(given.out, given.model, given.file), csv_bytes(table))
    say(
        *rows.notes,
        f"Wrote {counted(len(table), 'prediction')} to {given.out}; "
        f"{table['unusual'].sum():,} flagged as unlike the training rows.",
    )


def reproduce(given: Namespace) -> None:
    """Run a published experiment, and show the published figures beside the measured ones."""
    require(
        registry.PAPERS[given.name].takes_data or not (given.data or given.download),
        f"{given.name} generates its data. Omit --data and --download.",
    )
    data = _source(given.data)
    folder_for(given.out)
    with progress_bar() as watch:
        done = registry.reproduce(
            given.name,
            full=given.full,
            data=data,
            download=given.download,
            jobs=given.jobs,
            watch=watch,
        )
    tables = {"scores": done.scores, **done.files, **{e.key: e.table for e in done.exhibits}}
    for stem, table in tables.items():
        files.write_atomically(given.out / f"{stem}.csv", csv_bytes(table))
    say(registry.PAPERS[given.name].title, done.setting, "")
    for exhibit in done.exhibits:
        if exhibit.chart is None:
            say(exhibit.title)
            say_table(exhibit.table)
    say(*done.findings, f"Wrote scores.csv and {len(tables) - 1} more tables in {given.out}.")


def _read(given: Namespace) -> tuple[Dataset, Table | None]:
    options = _options(given)
    if given.file.startswith(named.PREFIX):
        dataset = named.load_named(given.file)
        require(
            options in (ReadOptions(), ReadOptions(target=dataset.target)) and not given.labels,
            f"{given.file} comes ready, with the target {dataset.target!r}. Omit the flags for "
            "layout and columns.",
        )
        return dataset, None
    table = read_table(InputFile.from_path(given.file), options)
    return build_dataset(table, options, _source(given.labels)), table


def _introduce(dataset: Dataset) -> None:
    say(inspection.in_brief(dataset), *dataset.notes)
    say(*(f"Set aside {text}" for text in inspection.set_aside(dataset)))
    say(*(f"Warning: {warning}" for warning in dataset.warnings))


def _source(path: str | None) -> InputFile | None:
    return None if path is None else InputFile.from_path(path)


def _options(given: Namespace) -> ReadOptions:
    turned = None if given.samples_in is None else given.samples_in == "columns"
    return ReadOptions(**_taken(given, ReadOptions), samples_in_columns=turned)


def _settings(given: Namespace) -> Settings:
    return settings_from(**_taken(given, Settings), **_taken(given, Preprocessing))


def _taken(given: Namespace, by: Any) -> dict[str, Any]:
    return {field.name: getattr(given, field.name) for field in fields(by) if field.name in given}
