from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.cli.choices import add_choices, choices_of, settings_of_task
from rpcore.cli.flags import add_jobs, add_names, add_scheduler
from rpcore.cli.inputs import add_table, check_outputs, file_at, introduce, options_of, read
from rpcore.cli.output import progress_bar, say, say_table, warn
from rpcore.errors import require
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.verdict.fewest_bytes import size_table
from rpcore.evaluation.verdict.tables import (
    curve_table,
    held_out_table,
    run_notes,
    score_table,
    summary,
)
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import FURTHER_FILES
from rpcore.reading.read import read_test
from rpcore.report.command import as_flag, with_commands
from rpcore.report.document import report_bytes
from rpcore.report.export import csv_bytes, json_bytes
from rpcore.report.readouts import method_table, tried_table
from rpcore.storage.archive import RUN
from rpcore.storage.files import run_bytes
from rpcore.storage.writing import TABLE, write_together

_FILES = {
    "scores.csv": TABLE,
    "curves.csv": TABLE,
    "held-out-predictions.csv": TABLE,
    "summary.json": None,
    "report.html": None,
    "run.rpcore": RUN,
}


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="The folder for the results.")
    add_table(parser)
    add("--test", metavar="FILE", help="A validation table, in place of folds.")
    add("--test-labels", metavar="FILE", help="Its labels, if they are not in --labels.")
    add_choices(parser)
    add_names(parser)
    add_jobs(parser)
    add_scheduler(parser)


def run(given: Namespace) -> None:
    require(given.test or not given.test_labels, "--test-labels needs a table in --test.")
    options, choices = options_of(given), choices_of(given)
    files = {name: getattr(given, name) for name in FURTHER_FILES}
    paths = [given.out / name for name in _FILES]
    check_outputs(zip(paths, _FILES.values(), strict=True), [given.file, *files.values()])

    dataset, test = read(given, options, given.seed or 0)[0], None
    if given.test:
        labels = file_at(given.test_labels or given.labels)
        test = read_test(InputFile.from_path(given.test), dataset, options, labels)
    sizes = [] if dataset.task else [given.out / "sizes.csv"]
    check_outputs(((path, TABLE) for path in sizes), [given.file, *files.values()])
    introduce(dataset)
    settings = settings_of_task(dataset.task, choices)
    with progress_bar() as watch:
        done = run_comparison(
            dataset, settings, test, jobs=given.jobs, scheduler=given.scheduler, watch=watch
        )
    done = with_commands(done, given.file, options, settings, dataset.excluded, **files)
    _show(done)  # first, so that a full disk does not cost the verdict too
    contents = dict(zip(paths, _contents(done, given.names), strict=True))
    contents |= {path: csv_bytes(size_table(done.result)) for path in sizes}
    write_together(contents)
    say(f"Wrote {', '.join(path.name for path in contents)} in {given.out}.")


def _contents(done: RunResult, names: bool) -> tuple[bytes, ...]:
    focus = done.verdict.focus
    return (
        csv_bytes(score_table(done.result)),
        csv_bytes(curve_table(done.result)),
        csv_bytes(held_out_table(done.result, focus.method, focus.dimension)),
        json_bytes(summary(done, as_flag)),
        report_bytes(done, names=names),
        run_bytes(done),
    )


def _show(done: RunResult) -> None:
    result, verdict = done.result, done.verdict
    if verdict.tried:
        say("", "Tried:")
        say_table(tried_table(result, verdict))
    say("")
    say_table(method_table(result, verdict).iloc[:, :5])
    say(*run_notes(done), "", verdict.headline, *verdict.sentences)
    warn(caution.text for caution in verdict.cautions)
    if done.fit_command:
        say("", "To fit the recommendation on all rows:", "  " + done.fit_command)
    say("")
