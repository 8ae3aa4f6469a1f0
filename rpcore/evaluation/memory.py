"""Whether a sweep fits in memory, from the few arrays that make up most of it."""

from collections.abc import Sequence

import numpy as np

from rpcore.data.dataset import Dataset
from rpcore.engine.ensembles.stacking import Stacking
from rpcore.engine.execution.local import free_bytes
from rpcore.errors import require
from rpcore.evaluation.fold import shown_rows
from rpcore.evaluation.methods import METHODS
from rpcore.evaluation.settings import Settings
from rpcore.evaluation.splits import Split
from rpcore.messages import Message, mention

_COPIES_OF_ROWS = 3
"""The training rows, their preprocessed values, and those centred."""
_COPIES_OF_OUTPUTS = 5
_ROOMY = 2**31


def folds_at_once(
    dataset: Dataset, settings: Settings, splits: Sequence[Split], workers: int
) -> int:
    """As many as keep the workers busy and fit in memory. Refuses a run that cannot fit."""
    n, m = len(splits[0].train), max(len(split.test) for split in splits)
    p, K = dataset.X.shape[1], dataset.kind.outputs
    rows = 12 * dataset.X.nnz if dataset.is_sparse else 8 * (n + m) * p
    decomposition = 0 if dataset.is_sparse else 32 * min(n, p) ** 2
    scored, outputs, kept = m + shown_rows(n), 0, 0
    for name in settings.methods:
        dims = np.minimum(settings.dims_for(name, dataset.kind, p), p)
        own = _COPIES_OF_OUTPUTS * len(dims) * K * scored
        recipe = METHODS[name].recipe(settings, dataset.kind)
        if isinstance(recipe.combiner, Stacking):
            own += recipe.members * int(dims.max()) * (scored + min(n, 10_000))
        outputs, kept = max(outputs, 4 * own), kept + 8 * len(dims) * m * len(splits)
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
