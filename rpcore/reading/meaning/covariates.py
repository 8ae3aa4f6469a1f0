"""Reads the covariates, from the table or its labels, for training rows and for new ones."""

from dataclasses import replace

import numpy as np

from rpcore.data.dataset import Dataset, Schema
from rpcore.errors import require
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import Cells, spelled
from rpcore.reading.formats.table import match_names
from rpcore.reading.meaning.columns import (
    category_labels,
    check_finite,
    holds_numbers,
    level_codes,
    levels_of,
    unify_spellings,
)
from rpcore.reading.meaning.selection import Selection
from rpcore.reading.meaning.sentinels import find_sentinels
from rpcore.reading.options import ReadOptions

_ROWS_PER_COLUMN = 4


def with_covariates(
    dataset: Dataset, samples: Selection, options: ReadOptions, account: Account
) -> Dataset:
    """Add the covariates that the user named to the table's design."""
    if not options.covariates:
        return dataset
    require(dataset.target, Message("{} need a target.", mention("covariates")))
    covariates, sentinels = dict[str, tuple[str, ...]](), dict(dataset.schema.sentinels)
    for name, column in (samples.column(name, "covariates") for name in options.covariates):
        require(
            name not in (dataset.target, *dataset.schema.targets),
            Message("{} is a target, so it cannot be in {}.", quoted(name), mention("covariates")),
        )
        is_coded = match_names([name], options.categorical)[0] >= 0 or samples.has_categories(name)
        if holds_numbers(column) and not is_coded:
            numbers, covariates[name] = column.numbers[:, None], ()
            sentinels |= find_sentinels(numbers, Schema((name,)), options.keep, (), account)
            varies = bool(np.fmin.reduce(numbers) < np.fmax.reduce(numbers))
        else:
            covariates[name] = levels_of(unify_spellings(name, category_labels(column), account))
            varies = len(covariates[name]) > 1
        require(varies, f"The covariate {quoted(name)} does not vary. Leave it out.")
    schema = replace(dataset.schema, covariates=covariates, sentinels=sentinels)
    require(
        _ROWS_PER_COLUMN * schema.covariate_width <= len(dataset.y),
        f"The covariates and their categories make {schema.covariate_width:,} columns, too many "
        f"for {len(dataset.y):,} rows. Name fewer, or coarser ones.",
    )
    design = replace(dataset.design, covariates=read_covariates(samples, schema, account))
    return replace(dataset, schema=schema, design=design)


def read_covariates(samples: Selection, schema: Schema, account: Account) -> np.ndarray | None:
    """Return the rows' covariates as `Design.covariates` holds them; None if there are none."""
    absent = [name for name in schema.covariates if not samples.has(name)]
    require(not absent, f"{samples.table.name} lacks the covariates {listed(absent)}. Add them.")
    parts = []
    for name, levels in schema.covariates.items():
        column = samples.column(name, "covariates")[1]
        column = column.without([spelled(code) for code in schema.sentinels.get(name, ())])
        parts.append(values := _indicators(column, levels) if levels else column.numbers[:, None])
        check_finite(values[:, :1], [name], samples.place)
        if (gaps := np.flatnonzero(np.isnan(values[:, 0]))).size:
            account.warnings.append(
                f"The covariate {quoted(name)} is blank or unknown in {listed(gaps, samples.place)}"
                ", so the training rows' mean stands in."
            )
    return np.hstack(parts) if parts else None


def _indicators(column: Cells, levels: tuple[str, ...]) -> np.ndarray:
    codes = level_codes(category_labels(column), levels)[:, None]
    return np.where(codes < 0, np.nan, codes == np.arange(1, len(levels)))
