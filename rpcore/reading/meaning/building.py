"""Builds a dataset from a table and the user's choices, and screens it for leaks."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rpcore.data.dataset import Dataset, Register, Schema, each_target
from rpcore.engine.sparse import is_sparse, settled
from rpcore.errors import require
from rpcore.messages import Message, listed, mention, quoted
from rpcore.reading.account import Account
from rpcore.reading.formats.cells import ID_NAME
from rpcore.reading.formats.table import TARGET, Table, match_names
from rpcore.reading.meaning.features import find_sentinels, read_features, without_sentinels
from rpcore.reading.meaning.leaks import (
    near_leaks,
    other_outcomes,
    without_leaks,
    without_other_quantities,
)
from rpcore.reading.meaning.lineages import at_one_rank, without_strata
from rpcore.reading.meaning.long import widened
from rpcore.reading.meaning.roles import (
    DATE_OR_TIME,
    GROUP,
    ID,
    ROW_NUMBER,
    Roles,
    assign_roles,
    name_column,
)
from rpcore.reading.meaning.selection import Selection, select
from rpcore.reading.meaning.study import repeated_names, with_covariates, with_design
from rpcore.reading.meaning.target import Target, guess_target, read_quantities, read_target
from rpcore.reading.options import SEPARATOR_NAMES, ReadOptions


def dataset_from_table(table: Table, options: ReadOptions, labels: Table | None = None) -> Dataset:
    table, long = widened(table, options)
    _check_width(table)
    account = Account()
    samples = select(table, labels, options, account)
    if not options.plain:
        samples = at_one_rank(without_strata(samples), options.matrix, account)
    if not (options.target or options.no_target):
        options = replace(options, target=guess_target(samples, options, account))
    _check_sampling(table, options)
    settled: dict[int, str] = {}
    if options.exclude:
        # A counter is still a counter when rows are taken out of it.
        roles = assign_roles(samples, options, {})
        settled = {c: roles.aside[c] for c in roles.columns(ID, ROW_NUMBER, DATE_OR_TIME)}
        samples = not_excluded(samples, roles, options, account)
    target = _read_target(samples, options, account)
    samples = samples.narrowed(target.rows)
    first, further = (*target.several, target.name)[0], target.several[1:]
    roles = assign_roles(samples, replace(options, target=first, more_targets=further), settled)

    dataset = dataset_of(samples, roles, target, options, account)
    schema = replace(dataset.schema, decimal_comma=table.format.decimal == ",", long=long)
    schema = replace(schema, units=table.matrix.units if table.matrix else ())
    dataset = replace(dataset, schema=schema)
    return screened(dataset, samples, roles, options, account)


def not_excluded(
    samples: Selection, roles: Roles, options: ReadOptions, account: Account
) -> Selection:
    """Return the samples that `options.exclude` leaves."""
    named = name_column(samples, roles)
    names = None if named is None else samples.cells(named).text()
    aliases = [samples.cells(column).text() for column in roles.columns(ID) if column != named]
    if samples.labels and samples.labels.id_column is not None:
        aliases.append(samples.labels.cells(samples.labels.id_column).text())
    if options.group:
        aliases.append(samples.column(options.group, "group")[1].text())
    register = Register(samples.table.name, samples.noun, samples.numbers, names, aliases)
    rows, note = register.without(options.exclude)
    account.notes.append(note)
    gone = np.setdiff1d(np.arange(len(samples.rows)), rows)
    return replace(samples.narrowed(rows), excluded=tuple(map(samples.place, gone)))


def dataset_of(
    samples: Selection, roles: Roles, target: Target, options: ReadOptions, account: Account
) -> Dataset:
    """Return the features, the target and the names, as yet without a design or an account."""
    account.include(roles.account)
    named = name_column(samples, roles)
    positions, schema = _features(samples, roles)
    subjects = (c for c in roles.columns(GROUP) if ID_NAME.fullmatch(samples.columns[c]))
    if (remembered := next(subjects, None) if named is None else named) is not None:
        schema = replace(schema, name_column=samples.columns[remembered])
    features = read_features(samples, positions, schema, account, allow_single=target.name is None)
    X = settled(features.X)
    codes = tuple(dict.fromkeys(code for some in target.sentinels.values() for code in some))
    sentinels = find_sentinels(X, schema, options.keep, codes, account) | target.sentinels
    schema = replace(
        schema, sentinels=sentinels, censored=features.censored, targets=target.several
    )
    return Dataset(
        samples.table.name,
        without_sentinels(X, schema),
        target.y,
        schema,
        target.name,
        target.classes,
        sample_names=None if named is None else tuple(samples.cells(named).text()),
        ignored=_ignored(samples, roles, (target.name, *target.several, *options.covariates)),
        row_numbers=samples.numbers,
        row_noun=samples.noun,
        sampled_from=samples.table.sampled_from,
        positions=np.searchsorted(samples.given_rows, samples.rows),
        given_rows=len(samples.given_rows),
        stored_entries=features.X.nnz if is_sparse(features.X) else None,
        excluded=samples.excluded,
        label_type=target.label_type,
    )


def screened(
    dataset: Dataset, samples: Selection, roles: Roles, options: ReadOptions, account: Account
) -> Dataset:
    """Add the design, set leaks aside, and close the account with every warning."""
    dataset = with_covariates(dataset, samples, options, account)
    dataset = with_design(dataset, samples, roles, options, account)
    dataset = without_leaks(dataset, options.keep, account)
    dataset = without_other_quantities(dataset, options.keep, account)
    if dataset.schema.levels:
        text = (
            "One-hot encoded as categories: {}. These methods are meant for quantities, so "
            "consider leaving categories out with {}."
        )
        account.notes.append(Message(text, listed(list(dataset.schema.levels)), mention("drop")))
    at = samples.position(dataset.first_target) if dataset.first_target else -1
    beside_target = samples.columns[max(0, at - 1) : at + 2] if at >= 0 else ()
    beside_target = tuple(name for name in beside_target if name not in options.keep)
    if dataset.target is not None:
        account.warnings += [text for alone in each_target(dataset) for text in near_leaks(alone)]
        account.warnings += other_outcomes(dataset, beside_target)
    warnings = (*account.warnings, *repeated_names(dataset))
    return replace(dataset, notes=tuple(account.notes), warnings=warnings)


def _check_width(table: Table) -> None:
    cure = "It needs a target and at least one feature."
    if table.format.kind == "text":
        names = ", ".join(SEPARATOR_NAMES.values())
        cure += Message(" Set {} to {}, or a character.", mention("separator"), names)
    require(
        table.matrix or len(table.columns) > 1,
        Message("{} was read as one column. {}", table.name, cure),
    )


def _check_sampling(table: Table, options: ReadOptions) -> None:
    require(
        not (table.sampled_from and options.target),
        Message(
            "{} has {:,} rows, above the limit for a comparison with a target. Keep fewer rows, "
            "or set {}.",
            table.name,
            table.sampled_from or 0,
            mention("no_target", True),
        ),
    )


def _read_target(samples: Selection, options: ReadOptions, account: Account) -> Target:
    if options.target is None:
        return Target.absent(len(samples.rows))
    named = dict(samples.column(name, "target") for name in (options.target, *options.more_targets))
    coded = [
        name for name in named if samples.has_categories(name) and options.task != "regression"
    ]
    if len(named) > 1:
        return read_quantities(named, options.task, samples.place, account, options.keep, coded)
    ((name, column),) = named.items()
    table = (samples.labels or samples).table
    task = options.task or (table.task if table.roles.get(name) == TARGET else None)
    literal = match_names([name], options.categorical)[0] >= 0
    return read_target(
        name, column, task, literal, samples.place, account, options.keep, bool(coded)
    )


def _features(samples: Selection, roles: Roles) -> tuple[np.ndarray, Schema]:
    names = samples.columns
    positions = [column for column in range(len(names)) if column not in roles.aside]
    reasons = [f"{quoted(names[column])} ({reason})" for column, reason in roles.aside.items()]
    require(
        positions,
        Message(
            "{} has no feature left beside {}. Add rows and columns of measurements. To use a "
            "column anyway, set {}.",
            samples.table.name,
            listed(reasons, str),
            mention("keep"),
        ),
    )
    levels = {names[c]: levels for c, levels in roles.levels.items() if c not in roles.aside}
    schema = Schema(tuple(names[column] for column in positions), levels, samples.missing)
    return np.array(positions), schema


def _ignored(samples: Selection, roles: Roles, used: Collection[str | None]) -> dict[str, str]:
    ignored = {samples.columns[c]: why for c, why in sorted(roles.aside.items()) if why != TARGET}
    if labels := samples.labels:
        for column, name in enumerate(labels.table.columns):
            if column != labels.id_column and name not in used and name not in samples.columns:
                ignored[name] = "in the labels file"
    return ignored
