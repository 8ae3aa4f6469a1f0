"""Matches names that stand for the same thing although a pipeline has changed them.

R's `make.names` turns 1A-L into X1A.L, and tools head a sample's column with the path of its file
or with words of their own, as in results/S01.bam and LFQ intensity S01. One of the two names must
survive whole within the other: S01 is never taken for P01.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice, product
from os.path import commonprefix

import numpy as np

from rpcore.reading.formats.table import match_names

Names = Sequence[str] | np.ndarray
COUNTER_NAME = re.compile(
    r"|unnamed: 0|_*index(_level_0__)?|idx|#|n[or]?\.?|num(ber)?|row( ?(no\.?|nr|number))?|x"
    r"|\.\.\.1|lfd\.? ?nr\.?|s\.? ?no\.?",
    re.IGNORECASE,
)
_PUNCTUATION = re.compile(r"[\W_]")
_LEGAL_IN_R = re.compile(r"[\w.]+")
_X_OF_R = re.compile(r"^x(?=[\d.])")
_NEEDLESS_ZEROS = re.compile(r"(?<=\d)[.,]0+(?![\d.,])")
_LONGEST = 400
_SEARCHED_CHARACTERS = 20_000_000
_FEWEST_WITH_AFFIXES = 3
_MOST_FAMILIES = 12
_MOST_WORDS = 30


@dataclass(frozen=True, eq=False)
class Pairing:
    found: np.ndarray
    """For each name, its position among the known ones, or -1."""
    affixes: str = ""
    """What stands around the shorter names."""
    rivals: list[str] = field(default_factory=list)
    """Other affixes with which as many names match, as where each sample has several columns."""
    unlike: np.ndarray | None = None
    """For each name, whether it lacks the affixes or has other ones."""

    @property
    def count(self) -> int:
        return len(np.unique(self.found[self.found >= 0]))


def heading_words(heading: str) -> str:
    """Spell a heading as lower-case words, so that one pattern fits Gene_ID and gene.id."""
    return re.sub(r"[\W_]+", " ", heading).strip().lower()


def match_respelled(wanted: Names, present: Names) -> np.ndarray:
    """Match as `match_names` does, but also across R's `make.names`, and 900.0 with 900."""
    found = match_names(wanted, present)
    if (found >= 0).all():
        return found
    taken = {present[position] for position in found[found >= 0].tolist()}
    position = {name: index for index, name in enumerate(present)}
    for spell in (_key, lambda name: _key(_NEEDLESS_ZEROS.sub("", name))):
        open_rows = np.flatnonzero(found < 0).tolist()
        free = _unambiguous((name for name in present if name not in taken), spell)
        asked = _unambiguous((wanted[row] for row in open_rows), spell)
        pairs = {name: free[key] for key, name in asked.items() if key in free}
        # CD4+ and CD4- share a key, but neither is what R would make of the other.
        pairs = {name: other for name, other in pairs.items() if _may_be_respelled(name, other)}
        found[open_rows] = [
            position[pairs[wanted[r]]] if wanted[r] in pairs else -1 for r in open_rows
        ]
        taken |= set(pairs.values())
    return found


def pair_with_affixes(names: Names, known: Names, prefer: str | None = None) -> Pairing:
    """Pair the most names that match once a path, or one prefix and suffix, is allowed for.

    Where several would do, those that contain `prefer` come first, and then the shortest.
    """
    families = [*_families(names, known)]
    for turned in _families(known, names):
        rows = np.flatnonzero(turned.found >= 0)
        position = {names[turned.found[row]]: row for row in rows}
        found = np.array([position.get(name, -1) for name in names], dtype=np.int64)
        families.append(Pairing(found, turned.affixes))
    is_paired = np.any([one.found >= 0 for one in families], axis=0)
    preferred = [one for one in families if prefer and prefer.lower() in one.affixes.lower()]
    families = sorted(preferred or families, key=lambda one: (-one.count, len(one.affixes)))
    nearly_all = 0.9 * min(len(set(names)), len(set(known)))
    if not families or families[0].count < nearly_all:
        contained = _contained(names, known)
        families = [contained] if contained.count >= nearly_all else families
    if not families or families[0].count < _FEWEST_WITH_AFFIXES:
        return Pairing(np.full(len(names), -1))
    best = families[0]
    rivals = [
        other.affixes
        for other in families
        if other.count >= 0.9 * best.count
        and not ((other.found == best.found) & (best.found >= 0)).any()
    ]
    unlike = None if best.unlike is None else best.unlike | (is_paired & (best.found < 0))
    return Pairing(best.found, best.affixes, [] if preferred else [*dict.fromkeys(rivals)], unlike)


def _key(name: str) -> str:
    return _X_OF_R.sub("", _PUNCTUATION.sub(".", name).lower())


def _may_be_respelled(name: str, other: str) -> bool:
    plain = (_NEEDLESS_ZEROS.sub("", text) for text in (name, other))
    return any(map(_LEGAL_IN_R.fullmatch, (name, other))) or len(set(plain)) == 1


def _may_be_within(core: str, name: str) -> bool:
    return core.lower() in name.lower() or _may_be_respelled(core, name)


def _unambiguous(names: Iterable[str], spell: Callable[[str], str]) -> dict[str, str]:
    """Map each key that only one of the names has to that name."""
    keys = {name: spell(name) for name in names}
    counts = Counter(keys.values())
    return {key: name for name, key in keys.items() if counts[key] == 1 and key.strip(".")}


def _families(longer: Names, shorter: Names) -> Iterator[Pairing]:
    """Yield, for each likely prefix and suffix, which shorter name is within each longer one."""
    for outer, inner in product(_forms(longer, _file_names), _forms(shorter, _bare)):
        spelled = dict(zip(shorter, inner, strict=True))
        cores = _unambiguous(spelled.values(), _key)
        counts = Counter(spelled.values())
        position = {core: index for index, core in enumerate(inner) if counts[core] == 1}
        keys = [_key(name[:_LONGEST]) for name in outer]
        for pattern in _patterns(keys, list(cores)):
            matches = [pattern.fullmatch(key) for key in keys]
            inside = [_core(name, match, cores) for name, match in zip(outer, matches, strict=True)]
            claims = Counter(core for _, core in set(zip(longer, inside, strict=True)))
            found = np.array([position.get(c, -1) if claims[c] == 1 else -1 for c in inside])
            if (rows := np.flatnonzero(found >= 0)).size and (match := matches[rows[0]]):
                prefix, _, suffix = _parts(outer[rows[0]], match)
                affixes = max(prefix, suffix, key=len).strip(" ._-")
                yield Pairing(found, affixes, unlike=np.array([not match for match in matches]))


def _contained(names: Names, known: Names) -> Pairing:
    """Pair names like GSM12_liver.CEL with the one known name that they hold as whole words."""
    cores = _unambiguous((name for name in known if not name.isdecimal()), _key)
    inside = {}
    for name in set(names):
        key = _key(name[:_LONGEST])
        cuts = [-1, *(mark.start() for mark in re.finditer(r"\.", key)), len(key)]
        spans = [
            (a + 1, b) for a, b in combinations(cuts[:_MOST_WORDS], 2) if key[a + 1 : b] in cores
        ]
        held = {cores[key[start:stop]] for start, stop in spans}
        if len(held) == 1 and _may_be_within(core := held.pop(), name):
            inside[name] = core
    claims, position = Counter(inside.values()), {name: n for n, name in enumerate(known)}
    paired = {name: position[core] for name, core in inside.items() if claims[core] == 1}
    return Pairing(np.array([paired.get(name, -1) for name in names], dtype=np.int64))


def _core(name: str, match: re.Match[str] | None, cores: dict[str, str]) -> str:
    """Return the shorter name that stands within `name`, or ""."""
    if not match or not (core := cores.get(match[1])):
        return ""
    return core if _may_be_respelled(_parts(name, match)[1].lower(), core.lower()) else ""


def _forms(names: Names, shorten: Callable[[Names], list[str]]) -> list[list[str]]:
    shortened = shorten(names)
    return [shortened] if shortened == list(names) else [list(names), shortened]


def _file_names(names: Names) -> list[str]:
    return [name[max(name.rfind("/"), name.rfind("\\")) + 1 :] for name in names]


def _bare(names: Names) -> list[str]:
    """Remove folders, and the words and the extension that all of the names have."""
    bare = _file_names(names)
    filled = [name for name in bare if name]
    start = commonprefix(filled)  # noqa: RUF071 - these are names, and no paths
    end = commonprefix([name[::-1] for name in filled])[::-1]  # noqa: RUF071
    ending = re.search(r"(\.[a-zA-Z]| ).*", end)
    prefix, suffix = start[: start.rfind(" ") + 1], ending[0] if ending else ""
    bare = [name.removeprefix(prefix).removesuffix(suffix) for name in bare]
    # Of Mouse 1 only a number would be left, and that is also in Rat 1.
    return list(names) if any(map(str.isdecimal, bare)) else bare


def _patterns(keys: list[str], cores: list[str]) -> list[re.Pattern[str]]:
    """Return the commonest surroundings of `cores` in `keys`, as they are and with any numbers."""
    text = "\n" + "\n".join(keys) + "\n"
    searched = cores[:: 1 + len(cores) // max(20, _SEARCHED_CHARACTERS // len(text))]
    exact, numbered = Counter[str](), Counter[str]()
    for core in islice((core for core in searched if core in text), 30):
        for hit in islice(re.finditer(re.escape(core), text), 200):
            prefix = text[text.rfind("\n", 0, hit.start()) + 1 : hit.start()]
            suffix = text[hit.end() : text.find("\n", hit.end())]
            if _stands_alone(prefix, core, suffix):
                pattern = f"{re.escape(prefix)}(.+){re.escape(suffix)}"
                exact[pattern] += 1
                if not core.isdecimal():
                    numbered[re.sub(r"\d+", r"\\d+", pattern)] += 1
    common = [*exact.most_common(_MOST_FAMILIES), *numbered.most_common(_MOST_FAMILIES)]
    return [re.compile(pattern) for pattern in dict(common)]


def _stands_alone(prefix: str, core: str, suffix: str) -> bool:
    """Tell whether `core` is a name by itself, as S1 is in neither S12 nor NS1.

    STAR writes ctrlAligned.out, so a long suffix may touch it.
    """
    before, after = prefix[-1:] + core[0], core[-1] + suffix[:1]
    joined_before = bool(prefix) and (before.isdecimal() or before.isalpha())
    joined_after = bool(suffix) and (after.isdecimal() or (after.isalpha() and len(suffix) < 7))
    return not (joined_before or joined_after)


def _parts(name: str, match: re.Match[str]) -> tuple[str, str, str]:
    """Return the prefix, the core and the suffix of a key, as `name` spells them."""
    name = name[:_LONGEST][-len(match.string) :]
    return name[: match.start(1)], name[match.start(1) : match.end(1)], name[match.end(1) :]
