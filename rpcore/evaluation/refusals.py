"""Settings that cannot work on a table are refused before the run."""

from collections.abc import Sequence

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.axes import LEADING_AXES
from rpcore.engine.execution.local import free_bytes
from rpcore.engine.learners.registry import SECOND_LEVELS
from rpcore.engine.sparse import is_sparse
from rpcore.errors import InputError, require
from rpcore.evaluation.fold import shown_rows
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import Split
from rpcore.messages import Message, mention

_COPIES_OF_ROWS = 3
"""The training rows, their preprocessed values, and those centred."""
_COPIES_OF_OUTPUTS = 5
_ROOMY = 2**31
_MOST_WAITING = 2**28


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


def check_search(settings: Settings) -> None:
    """Refuse a search that is bounded to panels, which it skips if all columns are read anyway."""
    mixing = settings.preprocessing.mixing
    if settings.auto and mixing and all(METHODS[name].keeps_columns for name in settings.methods):
        raise InputError(
            Message(
                "With {}, a panel would still need all columns, so {} has nothing to try. Switch "
                "one of them off, or add to {}.",
                mention(mixing[0]),
                mention("auto"),
                mention("methods"),
            )
        )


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
    rivals = [METHODS[name] for name in settings.methods if METHODS[name].fits_as_asked]
    if settings.dims is None or not rivals:
        return
    columns = dataset.schema.width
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


def can_wait_in_memory(dataset: Dataset, folds: int) -> bool:
    """Tell whether it costs little to hold so many more folds' rows and axes."""
    n, p = dataset.X.shape
    rows = 12 * dataset.X.nnz if dataset.is_sparse else 8 * n * p
    axes = 4 * p * (LEADING_AXES if dataset.is_sparse else min(n, p))
    return folds * (rows + axes) <= min(_MOST_WAITING, free_bytes() // 4)


def folds_in_memory(
    dataset: Dataset, settings: Settings, splits: Sequence[Split], workers: int
) -> int:
    """Return how many folds of learners fit at once, judged by their few large arrays."""
    n, m = len(splits[0].train), max(len(split.test) for split in splits)
    p, K = dataset.X.shape[1], dataset.kind.outputs
    rows = 12 * dataset.X.nnz if dataset.is_sparse else 8 * (n + m) * p
    decomposition = 0 if dataset.is_sparse else 32 * min(n, p) ** 2
    scored, outputs, kept = m + shown_rows(n), 0, 0
    for name in settings.methods:
        dims = np.minimum(settings.dims_for(name, dataset.kind, p), p)
        size = _COPIES_OF_OUTPUTS * len(dims) * K * scored
        recipe = METHODS[name].recipe(settings, dataset.kind)
        if recipe.combiner.rule.keeps_members:
            size += recipe.members * int(dims.max()) * (scored + min(n, 10_000))
        outputs, kept = max(outputs, 4 * size), kept + 8 * len(dims) * m * len(splits)
    fold, free = _COPIES_OF_ROWS * rows + decomposition + outputs, 0.9 * free_bytes()
    require(
        kept + fold <= free,
        Message(
            "This run needs about {:,.1f} GiB of memory and {:,.1f} GiB is free. Lower {}, the "
            "members or the repeats, or use fewer rows or columns.",
            (kept + fold) / 2**30,
            free / 2**30,
            mention("dims"),
        ),
    )
    most = 1 if dataset.is_sparse and n * p > _ROOMY // 8 else max(2, _ROOMY // fold)
    return int(max(1, min(workers + 1, most, (free - kept) // fold)))
