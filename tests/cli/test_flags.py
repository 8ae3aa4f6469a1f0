import os
import re
import shlex
import subprocess
import sys
from argparse import ArgumentParser
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import rpcore
from rpcore.cli import main
from rpcore.cli.flags import add_settings, chosen, declared
from rpcore.cli.inputs import options_of
from rpcore.cli.parsing import COMMANDS, parser
from rpcore.data.preprocessing import Preprocessing
from rpcore.declarations import check, setting
from rpcore.engine.targets import no_target
from rpcore.evaluation.settings import Settings, settings_for
from rpcore.reading.options import ReadOptions
from rpcore.report.command import with_commands
from rpcore.report.export import dataset_table

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*[a-z0-9]", text))


@pytest.fixture
def flags_of(capsys):
    def from_help(command):
        with pytest.raises(SystemExit):
            parser().parse_args([command, "--help"])
        lines = re.findall(r"^  (-\S.*?)(?:  |$)", capsys.readouterr().out, re.MULTILINE)
        return flags_in(" ".join(lines))

    return from_help


def test_the_reference_names_every_flag_and_no_other(flags_of):
    flags = {flag for usage in COMMANDS for flag in flags_of(usage.split()[0])}
    assert flags_in(REFERENCE) == flags | {"--version"}


def test_the_reference_names_every_command_choice_and_public_name():
    assert not [usage for usage in COMMANDS if f"`rpcore {usage}" not in REFERENCE]
    choices = [own.choices or () for own in declared(Settings, Preprocessing)]
    names = [name for own in choices for name in own if isinstance(name, str)]
    assert not [
        name for name in (*names, *rpcore.__all__) if not re.search(f"`{name}[`(]", REFERENCE)
    ]


def test_a_new_setting_needs_no_more_than_its_declaration():
    @dataclass(frozen=True)
    class Later:
        noise_level: float = setting(0.1, "Noise", "In % of the range.", group="New", least=0)
        bands: tuple[int, ...] = setting((), "Bands", "To leave out.", group="New")
        centred: bool = setting(True, "Centred", "Subtract the mean.", group="New")

        __post_init__ = check

    add_settings(own := ArgumentParser(), declared(Later))
    given = own.parse_args(shlex.split("--noise-level 2 --bands 3 --bands 5 --no-centred"))
    assert Later(**chosen(given, Later)) == Later(2.0, (3, 5), False)
    assert "In % of the range. Default: 0.1." in " ".join(own.format_help().split())


@pytest.fixture(scope="module")
def finished(table, judged):
    """A run of each task."""
    tables = table(), table(classes=0), replace(table(), y=no_target(60), target=None, classes=())
    return {dataset.task: judged(dataset, methods="pca") for dataset in tables}


def other_value(own):
    special = {"encoding": "cp1250", "separator": "\t", "wavelengths": (-2.5, 9), "window": 7}
    for ending, value in special.items():
        if own.name.endswith(ending):
            return value
    if own.choices:
        return next(value for value in reversed(own.choices) if value != own.default)
    if own.type is str:
        return ("-a b", "", "it's") if own.is_tuple else "-2 µg"
    return {bool: own.default is False, int: 3, float: 0.25}[own.type]


@pytest.mark.parametrize(
    "own", declared(ReadOptions, Settings, Preprocessing), ids=lambda s: s.name
)
def test_every_setting_comes_back_from_the_printed_command(own, finished):
    task, change = next(iter(own.tasks or [None])), {own.name: other_value(own)}
    change |= {own.continues: "first"} if own.continues else {}
    is_reading = own in declared(ReadOptions)
    options = ReadOptions(**change if is_reading else {})
    settings = settings_for(task, **{} if is_reading else change)
    files = {"labels": "l.csv", "test": "t.csv"}
    line = with_commands(finished[task], "-my table.csv", options, settings, **files).command
    given = parser(["compare"]).parse_args(shlex.split(line)[1:])
    assert (given.file, options_of(given)) == ("./-my table.csv", options)
    assert settings_for(task, **chosen(given, Settings, Preprocessing)) == settings


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("--version", "pandas scipy tqdm"),
        ("inspect t.csv", "scipy.linalg sklearn jinja2 plotly tqdm"),
        ("predict m t.csv --out p.csv", "sklearn jinja2 plotly numba distributed"),
        ("transform m t.csv --out r.csv", "sklearn jinja2 plotly numba distributed"),
        ("compare t.csv --out o --methods pca,rpe,pls", "sklearn streamlit numba distributed"),
    ],
)
def test_a_command_imports_only_what_it_needs(line, unneeded, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset_table(table()).to_csv("t.csv", index=False)
    assert main(shlex.split("fit t.csv --target y --method pls --dim 2 --out m")) == 0
    code = (
        "import atexit, sys; from rpcore.cli import main\n"
        "atexit.register(lambda: print('Loaded:', *sys.modules)); sys.exit(main())"
    )
    command, place = [sys.executable, "-c", code, *line.split()], {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, env=os.environ | place, capture_output=True, check=True)
    assert not set(unneeded.split()) & set(done.stdout.decode().split("Loaded:")[1].split())
