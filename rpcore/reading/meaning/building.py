"""A table and the user's choices to a dataset."""

from dataclasses import replace

import numpy as np

from rpcore.data.dataset import Dataset, Schema
from rpcore.errors import require
from rpcore.reading.account import Account
from rpcore.reading.formats.notation import TARGET_NAME
from rpcore.reading.formats.table import Table, match_names
from rpcore.reading.meaning.columns import encode
from rpcore.reading.meaning.grouping import find_replicates, read_groups
from rpcore.reading.meaning.roles import ID, MANY_VALUES, ROW_NUMBER, Roles, assign_roles
from rpcore.reading.meaning.screening import screen
from rpcore.reading.meaning.selection import Selection, select
from rpcore.reading.meaning.target import guess_target, read_target
from rpcore.reading.meaning.times import read_times
from rpcore.reading.options import SEPARATOR_NAMES, ReadOptions
from rpcore.wording import listed, quoted


def dataset_from_table(table: Table, options: ReadOptions, labels: Table | None = None) -> Dataset:
    _check_width(table)
    account = Account()
    samples = select(table, labels, options, account)
    wanted = options.target or _guess_target(samples, options, account)
    target, column = samples.column(wanted, "--target")
    literal = match_names([target], options.categorical)[0] >= 0
    known, y, classes = read_target(target, column, options.task, literal, samples.place, account)
    samples = samples.narrowed(known)

    roles = _roles(samples, replace(options, target=target))
    account.include(roles.account)
    positions, schema = _features(samples, roles, options, account)
    X = encode(samples.body, positions, schema, samples.place, account)
    dataset = Dataset(
        table.name,
        X,
        y,
        schema,
        target,
        classes,
        sample_names=_sample_names(samples, roles),
        ignored=_ignored(samples, roles, target),
    )
    dataset = _with_structure(dataset, samples, roles, options, account)
    account.warnings += screen(dataset, samples.place)
    return replace(dataset, notes=tuple(account.notes), warnings=tuple(account.warnings))


def _check_width(table: Table) -> None:
    cure = "It needs a target and at least one feature."
    if table.format.kind == "text":
        cure += f" Name its --separator ({', '.join(SEPARATOR_NAMES.values())}, or a character)."
    require(len(table.columns) > 1, f"{table.name} was read as one column. {cure}")


def _roles(samples: Selection, options: ReadOptions) -> Roles:
    taken = {samples.table.find(name, "--drop"): "dropped" for name in options.drop}
    require(
        options.target is None or samples.position(options.target) not in taken,
        f"{quoted(options.target)} is the target, so it cannot be given to --drop.",
    )
    if samples.id_column is not None:
        taken[samples.id_column] = ID
    for role in ("time", "group", "target"):
        if (name := getattr(options, role)) and (position := samples.position(name)) >= 0:
            taken[position] = role
    if samples.labels:  # these may name the target, which is not in this table
        own = [name for name in options.categorical if samples.labels.position(name) < 0]
        options = replace(options, categorical=tuple(own))
    return assign_roles(samples.table, samples.body, options, taken)


def _guess_target(samples: Selection, options: ReadOptions, account: Account) -> str:
    if samples.labels:
        samples, options = samples.labels, ReadOptions(group=options.group, time=options.time)
    roles = _roles(samples, options)
    # A class that never varies, or varies too much, is still the target and gets its own message.
    usable = [
        column
        for column, name in enumerate(samples.table.columns)
        if roles.aside.get(column, "constant") == "constant"
        or (TARGET_NAME.fullmatch(name) and roles.aside[column].startswith(MANY_VALUES))
    ]
    require(
        usable, f"No column of {samples.table.name} looks like a target. Name it with --target."
    )
    names = [samples.table.columns[column] for column in usable]
    first = samples.table.format.samples_in_columns
    name = names[guess_target(names, [column in roles.levels for column in usable], first)]
    account.notes.append(
        f"The target was guessed to be {quoted(name)}. Name another with --target."
    )
    return name


def _features(
    samples: Selection, roles: Roles, options: ReadOptions, account: Account
) -> tuple[np.ndarray, Schema]:
    names = samples.table.columns
    positions = [column for column in range(len(names)) if column not in roles.aside]
    reasons = [f"{quoted(names[column])} ({reason})" for column, reason in roles.aside.items()]
    require(
        positions,
        f"{samples.table.name} has no feature left beside {listed(reasons, str)}. "
        "Add rows and columns of measurements, or use a column anyway with --keep.",
    )
    levels = {names[column]: levels for column, levels in roles.levels.items()}
    if levels:
        account.notes.append(
            f"One-hot encoded as categories: {listed(list(levels))}. These methods are meant for "
            "quantities, so consider leaving categories out with --drop."
        )
    schema = Schema(tuple(names[column] for column in positions), levels, options.missing)
    return np.array(positions), schema


def _ignored(samples: Selection, roles: Roles, target: str) -> dict[str, str]:
    reasons = {
        "group": "groups the rows",
        "time": "orders the rows",
        "dropped": "dropped on request",
    }
    ignored = {
        samples.table.columns[column]: reasons.get(reason, reason)
        for column, reason in sorted(roles.aside.items())
        if reason != "target"
    }
    if labels := samples.labels:
        for column, name in enumerate(labels.table.columns):
            if column != labels.id_column and name != target and name not in samples.table.columns:
                ignored[name] = "in the labels file"
    return ignored


def _sample_names(samples: Selection, roles: Roles) -> tuple[str, ...] | None:
    ids = [c for role in (ID, "group", ROW_NUMBER) for c, why in roles.aside.items() if why == role]
    for column in ids:
        names = tuple(samples.body[:, column].text())
        if roles.aside[column] != "group" or len(set(names)) == len(names):
            return names
    return None


def _with_structure(
    dataset: Dataset, samples: Selection, roles: Roles, options: ReadOptions, account: Account
) -> Dataset:
    """Add the order in time, and the groups that were asked for or are on offer."""
    if options.time:
        name, column = samples.column(options.time, "--time")
        dataset = replace(dataset, order=read_times(name, column, samples.place))
    if options.group:
        name, column = samples.column(options.group, "--group")
        require(
            name != dataset.target, f"{quoted(name)} is the target, so it cannot be the --group."
        )
        groups = read_groups(name, column, samples.place, account)
        return replace(dataset, groups=groups, group_name=name)
    ids = {
        samples.table.columns[column]: samples.body[:, column]
        for column, reason in roles.aside.items()
        if reason == ID or reason.startswith(MANY_VALUES)
    }
    replicates, offered = find_replicates(ids, dataset.y, len(dataset.classes), account)
    return replace(dataset, replicates=replicates, replicate_name=offered)
