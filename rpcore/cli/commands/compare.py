from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from rpcore.cli.flags import add_jobs, add_scheduler, add_settings, chosen, declared
from rpcore.cli.inputs import add_table, file_at, introduce, options_of, read
from rpcore.cli.output import check_outputs, progress_bar, say, say_table
from rpcore.comparison.running import run_comparison
from rpcore.data.preprocessing import Preprocessing
from rpcore.errors import require
from rpcore.evaluation.settings import Settings, settings_for, settings_from
from rpcore.reading.options import FURTHER_FILES
from rpcore.reading.read import InputFile, read_test
from rpcore.storage.files import run_bytes
from rpcore.storage.writing import write_together
from rpcore.verdict.judging import judge
from rpcore.verdict.tables import run_notes, score_table, summary
from rpcore.views.command import command_for
from rpcore.views.export import csv_bytes, json_bytes
from rpcore.views.readouts import method_table
from rpcore.views.report import report_bytes

_FILES = ("scores.csv", "summary.json", "report.html", "run.rpcore")


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="The folder for the results.")
    add_table(parser)
    add("--test", metavar="FILE", help="A validation table, in place of folds.")
    add("--test-labels", metavar="FILE", help="Its labels, if they are not in --labels.")
    add_settings(parser, declared(Preprocessing, Settings))
    add_jobs(parser)
    add_scheduler(parser)


def run(given: Namespace) -> None:
    require(given.test or not given.test_labels, "--test-labels needs a table in --test.")
    options, choices = options_of(given), chosen(given, Settings, Preprocessing)
    settings_from(**choices)  # a mistyped flag is refused before a large table is read
    files = {name: getattr(given, name) for name in FURTHER_FILES}
    paths = [given.out / name for name in _FILES]
    check_outputs(paths, [given.file, *files.values()])

    dataset, test = read(given, options)[0], None
    if given.test:
        labels = file_at(given.test_labels or given.labels)
        test = read_test(InputFile.from_path(given.test), dataset, options, labels)
    settings = settings_for(dataset.task, **choices)
    introduce(dataset)
    with progress_bar() as watch:
        result = run_comparison(
            dataset, settings, test, jobs=given.jobs, scheduler=given.scheduler, watch=watch
        )
    command = command_for(given.file, options, settings, dataset.task, **files)
    result = replace(result, command=command)
    verdict = judge(result)
    contents = (
        csv_bytes(score_table(result)),
        json_bytes(summary(result, verdict)),
        report_bytes(result, verdict),
        run_bytes(result),
    )
    write_together(dict(zip(paths, contents, strict=True)))
    say("", verdict.headline, *verdict.sentences, "")
    say_table(method_table(result, verdict).iloc[:, :4])
    say(*run_notes(result), f"Wrote {', '.join(_FILES)} in {given.out}.")
