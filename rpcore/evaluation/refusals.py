"""Settings that cannot work on a table are refused before the run."""

from collections.abc import Sequence

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.learners.registry import SECOND_LEVELS
from rpcore.engine.sparse import is_sparse
from rpcore.errors import require
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import Split
from rpcore.messages import Message, mention


def check_methods(dataset: Dataset, settings: Settings) -> None:
    suitable = [name for name, method in METHODS.items() if dataset.task in method.tasks]
    for name in settings.methods:
        require(
            name in suitable,
            Message(
                "{} is not for a table {} a target. Choose {} from {}.",
                name,
                "with" if dataset.task else "without",
                mention("methods"),
                ", ".join(suitable),
            ),
        )
        require(
            METHODS[name].recipe(settings, dataset.kind).source.runs_sparse
            or not is_sparse(dataset.X),
            Message(
                "{} cannot run on a sparse table of this size. Leave it out of {}.",
                name,
                mention("methods"),
            ),
        )
    settings.preprocessing.check(dataset)


def check_learners(dataset: Dataset, settings: Settings) -> None:
    for name in ("learner", "second_level"):
        choice = getattr(settings, name)
        if isinstance(choice, str) and choice in SECOND_LEVELS:
            require(
                dataset.task in SECOND_LEVELS[choice].tasks,
                Message(
                    "{} is not a learner for {}. Choose another {}.",
                    choice,
                    dataset.task,
                    mention(name),
                ),
            )


def check_dimensions(dataset: Dataset, settings: Settings, splits: Sequence[Split]) -> None:
    rivals = [METHODS[name] for name in settings.methods]
    rivals = [method for method in rivals if method.reduces and not method.at_budget]
    if settings.dims is None or not rivals:
        return
    levels = dataset.schema.levels.values()
    columns = dataset.X.shape[1] + sum(len(own) - 1 for own in levels)
    rank = min(columns, min(len(split.train) for split in splits) - 1)
    sources = [method.recipe(settings, dataset.kind).source for method in rivals]
    most = max(columns if source.spans_features else rank for source in sources)
    require(
        settings.dims[0] <= most,
        Message(
            "These methods can give at most {:,} dimensions on this table, and none that low was "
            "asked for. Lower {}.",
            most,
            mention("dims"),
        ),
    )


def check_metric(metric: str, y: np.ndarray, splits: Sequence[Split]) -> None:
    for repeat in {split.repeat for split in splits}:
        held = y[np.concatenate([split.test for split in splits if split.repeat == repeat])]
        require(
            METRICS[metric].is_defined_on(held),
            Message(
                "All held-out rows have the same target, so {} has no meaning. Hold out more "
                "rows, or choose another {}.",
                METRICS[metric].title,
                mention("metric"),
            ),
        )
