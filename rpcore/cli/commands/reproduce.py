from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.cli.flags import add_jobs
from rpcore.cli.inputs import check_outputs, file_at
from rpcore.cli.output import progress_bar, say, say_table
from rpcore.papers import registry
from rpcore.report.export import csv_bytes
from rpcore.storage.writing import TABLE, write_together


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", choices=registry.PAPERS)
    add("--out", required=True, type=Path, metavar="DIR", help="The folder for the results.")
    add("--data", metavar="FILE", help="MNIST: an npz of X_train, y_train, X_test and y_test.")
    add("--download", action="store_true", help="Fetch MNIST from OpenML.")
    add("--full", action="store_true", help="The paper's protocol, which can take hours.")
    add_jobs(parser)


def run(given: Namespace) -> None:
    paper = registry.PAPERS[given.name]
    check_outputs([(given.out / "scores.csv", TABLE)], [given.data])
    if given.full and not paper.has_full:
        say(f"{given.name} always runs the paper's whole protocol, so --full changes nothing.")
    with progress_bar() as watch:
        done = registry.reproduce(
            given.name,
            full=given.full,
            data=file_at(given.data),
            download=given.download,
            jobs=given.jobs,
            watch=watch,
        )
    tables = {"scores": done.scores, **done.files, **{e.key: e.table for e in done.exhibits}}
    write_together({given.out / f"{stem}.csv": csv_bytes(table) for stem, table in tables.items()})
    say(paper.title, done.setting, "")
    for exhibit in done.exhibits:
        if exhibit.chart is None:
            say(exhibit.title)
            say_table(exhibit.table)
    say(*done.findings, f"Wrote scores.csv and {len(tables) - 1} more tables in {given.out}.")
