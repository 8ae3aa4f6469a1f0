"""What a comparison without a target tries: its dimensions, and the rows that serve as queries."""

from collections.abc import Sequence
from dataclasses import replace

from rpcore.data.dataset import Dataset
from rpcore.data.limits import MAX_CELLS
from rpcore.engine.axes import LEADING_AXES
from rpcore.engine.sampling import derive, sample_rows
from rpcore.engine.sparse import is_sparse
from rpcore.errors import require
from rpcore.evaluation.settings import GRID, MAX_DIMENSION, Settings
from rpcore.evaluation.splits import Split
from rpcore.messages import Message, mention

_BEYOND = tuple(step * 2**octave for octave in range(4, 11) for step in (4, 5, 6, 7))
"""64, 80, 96, 112, 128, 160, …: the widths that embeddings come in, and some between."""
_ROOMY_CELLS = 2**25
_FULL_ROWS, _FULL_WIDTH = 20_000, 384
"""Up to the work of cross-validating a table of this size, every held-out row is a query."""
_SAMPLED_QUERIES = 2000
"""They give a recall to within about 0.01."""


def dimensions_for(
    dataset: Dataset, settings: Settings, splits: Sequence[Split]
) -> tuple[int, ...]:
    """By default 1 to 100 and then a grid, which takes in the last dimension that PCA can have."""
    n, width = dataset.X.shape[0], width_of(dataset)
    # A projection has a row for each feature, and the reduced table one for each row.
    longest = max(n, width) if is_sparse(dataset.X) else width
    if settings.dims is not None:
        most = MAX_CELLS // longest
        require(
            all(d <= most or d > width for d in settings.dims),
            Message("On a table of this size, {} can go up to {:,}.", mention("dims"), most),
        )
        return settings.dims
    top = min(width, MAX_DIMENSION, max(_ROOMY_CELLS // longest, GRID[-1]))
    rank = min(len(split.train) for split in splits) - 1
    rank = min(rank, LEADING_AXES) if is_sparse(dataset.X) else rank
    dims = {*range(1, GRID[-1] + 1), *_BEYOND, width, rank}
    return tuple(sorted(d for d in dims if d <= top))


def width_of(dataset: Dataset) -> int:
    """The table's columns, once each category is one."""
    return dataset.X.shape[1] + sum(len(own) - 1 for own in dataset.schema.levels.values())


def with_sampled_queries(
    dataset: Dataset, splits: Sequence[Split], settings: Settings
) -> list[Split]:
    """The splits, each with a share of its held-out rows if all would take long."""
    held = sum(len(split.test) for split in splits) // settings.repeats
    work = held * dataset.X.shape[0] * max(width_of(dataset), _FULL_WIDTH)
    if work <= _FULL_ROWS**2 * _FULL_WIDTH:
        return list(splits)

    def sampled(split: Split) -> Split:
        seed = derive(settings.seed, "queries", split.repeat, split.fold)
        size = max(1, round(len(split.test) * _SAMPLED_QUERIES / held))
        return replace(split, test=split.test[sample_rows(len(split.test), size, seed)])

    return list(map(sampled, splits))
