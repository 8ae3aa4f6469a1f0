from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.cli.flags import add_jobs, add_settings, chosen, declared
from rpcore.cli.inputs import add_table, introduce, options_of, read
from rpcore.cli.output import check_outputs, progress_bar, say
from rpcore.data.preprocessing import Preprocessing
from rpcore.errors import require
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import Settings, settings_for, settings_from
from rpcore.models.fitting import fit_model
from rpcore.models.importance import importance_table, stability_sentence
from rpcore.models.transforming import coordinate_table
from rpcore.storage.files import model_bytes
from rpcore.storage.writing import write_together
from rpcore.views.command import VALIDATION_GROUPS
from rpcore.views.export import csv_bytes


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--method",
        required=True,
        choices=METHODS,
        metavar="M",
        help=f"One of {', '.join(METHODS)}.",
    )
    add("--dim", type=int, metavar="D", help="For the methods that reduce.")
    add("--out", required=True, type=Path, metavar="MODEL")
    add("--importance", type=Path, metavar="CSV", help="Also write the ranking of the features.")
    add("--coordinates", type=Path, metavar="CSV", help="Also write the reduced coordinates.")
    add_table(parser, VALIDATION_GROUPS)
    add_settings(parser, declared(Preprocessing, Settings))
    add_jobs(parser)


def run(given: Namespace) -> None:
    reduces = METHODS[given.method].reduces
    require(given.dim is not None or not reduces, f"{given.method} needs --dim, such as --dim 10.")
    require(
        reduces or not given.coordinates, f"{given.method} does not reduce. Omit --coordinates."
    )
    options, choices = options_of(given), chosen(given, Settings, Preprocessing)
    settings_from(**choices)  # a mistyped flag is refused before a large table is read
    check_outputs([given.out, given.importance, given.coordinates], [given.file, given.labels])
    dataset = read(given, options)[0]
    settings = settings_for(dataset.task, **choices)
    introduce(dataset)
    with progress_bar() as watch:
        model = fit_model(dataset, settings, given.method, given.dim, jobs=given.jobs, watch=watch)
    ranking, contents = importance_table(model), {given.out: model_bytes(model)}
    if given.importance:
        contents[given.importance] = csv_bytes(ranking)
    if given.coordinates:
        coordinates = coordinate_table(model, dataset.X, dataset.sample_names)
        contents[given.coordinates] = csv_bytes(coordinates)
    write_together(contents)
    say(*model.notes, f"Features that matter most: {', '.join(ranking['feature'][:5])}.")
    say(stability_sentence(model), f"Wrote {', '.join(map(str, contents))}.")
