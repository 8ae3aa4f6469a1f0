from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpcore.cli.choices import add_choices, choices_of, settings_of_task
from rpcore.cli.flags import add_jobs
from rpcore.cli.inputs import add_table, check_outputs, introduce, options_of, read
from rpcore.cli.output import progress_bar, say, warn
from rpcore.errors import require
from rpcore.evaluation.methods import CHOOSABLE, METHODS
from rpcore.evaluation.settings import SEARCH_ONLY, settings_for
from rpcore.messages import anonymous
from rpcore.model.card import describe
from rpcore.model.fitting import fit_auto, fit_model
from rpcore.model.importance import importance_table, stability_sentence
from rpcore.model.model import FittedModel
from rpcore.report.command import VALIDATION_GROUPS, as_flag
from rpcore.report.export import csv_bytes
from rpcore.storage.archive import MODEL
from rpcore.storage.files import model_bytes
from rpcore.storage.writing import TABLE, write_together


def add_flags(parser: ArgumentParser) -> None:
    add, methods = parser.add_argument, ", ".join(CHOOSABLE)
    add("--method", choices=CHOOSABLE, metavar="M", help=f"One of {methods}. --auto can choose.")
    add("--dim", type=int, metavar="D", help="For the methods that reduce. --auto can choose.")
    add("--out", required=True, type=Path, metavar="MODEL")
    add("--importance", type=Path, metavar="CSV", help="Also write the ranking of the features.")
    add_table(parser, VALIDATION_GROUPS)
    add_choices(parser)
    add_jobs(parser)


def run(given: Namespace) -> None:
    _check_request(given)
    options, choices = options_of(given), choices_of(given)
    require(
        given.auto or len(settings_for(None, **choices).bits) == 1 or not given.bits,
        "A model takes one number of bits, such as --bits 4. Add --auto to have it chosen.",
    )
    check_outputs([(given.out, MODEL), (given.importance, TABLE)], [given.file, given.labels])
    dataset = read(given, options, given.seed or 0)[0]
    require(
        dataset.target is not None or not given.importance,
        "Features are ranked by what they say of a target, and there is none. Omit --importance.",
    )
    introduce(dataset)
    fit = fit_auto if choices.pop("auto", False) else fit_model
    settings = settings_of_task(dataset.task, choices)
    with progress_bar() as watch:
        model = fit(dataset, settings, given.method, given.dim, jobs=given.jobs, watch=watch)
    contents = _contents(given, model)
    write_together(contents)
    say(f"{describe(model)}.", *model.remarks)
    said = set(map(anonymous, dataset.warnings))
    warn([*model.fit_warnings, *(text for text in model.table_warnings if text not in said)])
    if model.predictor:
        leading = ", ".join(importance_table(model).query("importance > 0")["feature"][:5])
        say(f"Features that matter most: {leading}.", stability_sentence(model))
    say(f"Wrote {', '.join(map(str, contents))}.")


def _check_request(given: Namespace) -> None:
    require(given.method or given.auto, "Give --method and --dim, or --auto to have them chosen.")
    reduces = not given.method or METHODS[given.method].reduces
    if given.auto:
        return
    require(given.dim is not None or not reduces, f"{given.method} needs --dim, such as --dim 10.")
    for name in SEARCH_ONLY:
        flag = as_flag(name, None)
        require(getattr(given, name) is None, f"{flag} steers a search. Omit it, or add --auto.")


def _contents(given: Namespace, model: FittedModel) -> dict[Path, bytes]:
    contents = {given.out: model_bytes(model)}
    if given.importance:
        contents[given.importance] = csv_bytes(importance_table(model))
    return contents
