"""The files of a command: its table's flags and reading, and which files it may write."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable
from pathlib import Path

from rpcore.cli.flags import add_settings, chosen, declared
from rpcore.cli.output import say, warn
from rpcore.data import samples
from rpcore.data.dataset import Dataset
from rpcore.errors import require
from rpcore.reading import inspection
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.formats.table import Table
from rpcore.reading.options import FURTHER_FILES, ReadOptions
from rpcore.reading.read import build_dataset, files_of, read_table
from rpcore.report.command import as_flag
from rpcore.storage.writing import require_replaceable, require_writable

_OF_A_SAMPLE = ("exclude", "no_target", "independent")


def add_table(parser: ArgumentParser, omitted: Collection[str] = ()) -> None:
    """FILE, and the flags for reading it, less the `omitted` groups."""
    parser.add_argument("file", metavar="FILE", help="A table, or sample:NAME.")
    parser.add_argument(
        "--labels", metavar="FILE", help="A table that holds the target, joined by sample name."
    )
    add_settings(
        parser, (setting for setting in declared(ReadOptions) if setting.group not in omitted)
    )


def options_of(given: Namespace) -> ReadOptions:
    """A flag for the layout of a file that is not there would be ignored in silence."""
    choices = chosen(given, ReadOptions)
    files = {name: getattr(given, name, None) for name in FURTHER_FILES}
    files["test_labels"] = files["test"] and (files["test_labels"] or files["labels"])
    for name, group in FURTHER_FILES.items():
        for setting in declared(ReadOptions):
            require(
                files[name] or setting.group != group or setting.name not in choices,
                f"{setting.flag} needs a table in {as_flag(name, None)}.",
            )
    return ReadOptions(**choices)


def read(given: Namespace, options: ReadOptions, seed: int = 0) -> tuple[Dataset, Table | None]:
    """`seed` picks the sample of a file that is too large to read whole."""
    if given.file.startswith(samples.PREFIX):
        return _sample(given, options), None
    table = read_table(InputFile.from_path(given.file), options, seed)
    return build_dataset(table, options, file_at(given.labels)), table


def file_at(path: str | None) -> InputFile | None:
    return None if path is None else InputFile.from_path(path)


def introduce(dataset: Dataset) -> None:
    say(inspection.in_brief(dataset), *dataset.notes)
    say(*(f"Set aside {text}" for text in inspection.set_aside(dataset)))
    warn(dataset.warnings)


def _sample(given: Namespace, options: ReadOptions) -> Dataset:
    allowed = {name: getattr(options, name) for name in _OF_A_SAMPLE}
    dataset = samples.load_named(given.file, **allowed)
    ready = ReadOptions(**allowed), ReadOptions(**allowed, target=dataset.first_target)
    require(
        options in ready and not given.labels,
        f"{given.file} comes ready, with its own target. Omit the flags for layout and columns.",
    )
    return dataset


def check_outputs(
    outputs: Iterable[tuple[Path | None, str | None]], inputs: Iterable[str | Path | None]
) -> None:
    """Refuse, before the work, any output that would cost the work or another file.

    Each output comes with its kind, as `require_replaceable` takes it.
    """
    taken = {os.path.realpath(file) for path in inputs if path for file in files_of(Path(path))}
    for path, kind in outputs:
        if path is None:
            continue
        require(
            os.path.realpath(path) not in taken,
            f"Writing {path} would overwrite another file of this command. Choose another name.",
        )
        require_writable(path)
        require_replaceable(path, kind)
        taken.add(os.path.realpath(path))
