"""Keeps one level of a table that lists parts beside their totals, such as taxa and ancestors."""

import re
from dataclasses import replace

import numpy as np

from rpcore.reading.account import Account
from rpcore.reading.formats.frames import choose_matrix
from rpcore.reading.formats.table import ANNOTATION, QUANTITY
from rpcore.reading.meaning.selection import Selection

_RANKS = {
    **{"s": "species", "g": "genus", "f": "family", "o": "order", "c": "class", "p": "phylum"},
    **{"k": "kingdom", "d": "domain", "t": "strain"},
}
"""By their prefixes, the most useful first."""
_LINEAGE = re.compile(r"(?=[kd]__)(?:(?P<parent>.*)[|;.] ?)?(?P<rank>[sgfocpkdt])__.*")
_STRATUM = re.compile(r"(?![kd]__)([^|]+)\|(g__.*|unclassified)")


def at_one_rank(samples: Selection, wanted: str | None, account: Account) -> Selection:
    """Set aside all but the wanted rank, or else the most useful one."""
    table = samples.table
    found = {at: _LINEAGE.fullmatch(name) for at, name in enumerate(table.columns) if "__" in name}
    lineages = {at: match for at, match in found.items() if match}
    places = {match.string: at for at, match in lineages.items()}
    parents = {at: places[m["parent"]] for at, m in lineages.items() if m["parent"] in places}
    if table.matrix or not parents:
        return samples
    # In QIIME's tables, a short lineage counts only the reads that were assigned no further.
    children, ancestors = (samples.body.numbers[:, list(at)] for at in (parents, parents.values()))
    is_qiime = any(";" in name for name in places)
    if is_qiime and np.mean((children > 1.01 * ancestors).any(axis=0)) > 0.1:
        return samples
    rank_of = {table.columns[at]: _RANKS[match["rank"]] for at, match in lineages.items()}
    ranks = [rank for rank in _RANKS.values() if rank in rank_of.values()]
    rank, notes = choose_matrix(table.name, ranks, None if table.format.matrix else wanted)
    account.notes += notes
    account.warnings.append(
        f"The table lists every rank, so it counts each read {len(ranks)} times. Only the rank "
        f"{rank} was kept."
    )
    others = {name: f"of another rank than {rank}" for name in rank_of if rank_of[name] != rank}
    # A row of ages among the taxa is no taxon.
    beside = {
        name: ANNOTATION
        for name, role in table.roles.items()
        if role == QUANTITY and name not in rank_of
    }
    return replace(
        samples, table=replace(table, aside=table.aside | others, roles=table.roles | beside)
    )


def without_strata(samples: Selection) -> Selection:
    """Set aside each taxon's part of a function whose total is listed too, as HUMAnN lists it."""
    table, names = samples.table, set(samples.table.columns)
    strata = (_STRATUM.fullmatch(name) for name in table.columns if "|" in name)
    parts = {one.string: "a part of a listed total" for one in strata if one and one[1] in names}
    return replace(samples, table=replace(table, aside=table.aside | parts)) if parts else samples
