"""Every choice that can change a score. The dashboard, the command line and Python share them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from rpcore.data.preprocessing import Preprocessing
from rpcore.declarations import SUPERVISED, check, declares, setting, settings_of
from rpcore.engine.learners.registry import LEARNERS, SECOND_LEVELS, learner_for
from rpcore.engine.quantiser import BITS, SINGLE
from rpcore.engine.targets import TargetKind
from rpcore.errors import require
from rpcore.evaluation.methods import CHOOSABLE, METHODS
from rpcore.evaluation.metrics import METRICS
from rpcore.messages import Message, mention

GRID = (1, 2, 3, 5, 10, 25, 50, 100)
"""Where every dimension would cost a fit of its own."""
MAX_DIMENSION = 5000
NO_DIMENSION = 0
"""Where a method that does not reduce keeps its one score."""


def parse_dims(text: str) -> tuple[int, ...]:
    """From "1-100", "100,50,25" or a mixture."""
    dims: set[int] = set()
    for part in re.sub(r"\s*(-|–|\.\.+|…)\s*", "-", text).replace(",", " ").split() or [""]:
        require(
            re.fullmatch(r"\d{1,9}(-\d{1,9})?", part),
            f"Write dimensions as a range, 1-100, or a list, 100,50,25; not {text!r}.",
        )
        ends = [int(end) for end in part.split("-")]
        require(
            min(ends) >= 1 and max(ends) <= MAX_DIMENSION,
            f"Dimensions go from 1 to {MAX_DIMENSION}.",
        )
        dims.update(range(min(ends), max(ends) + 1))
    return tuple(sorted(dims))


def format_dims(dims: Sequence[int]) -> str:
    """The reverse of `parse_dims`."""
    runs = [[d for _, d in run] for _, run in groupby(enumerate(dims), lambda at: at[1] - at[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


DEFAULT_METHODS = ("pca", "rpe", "rtdr", "pls", "distilled", "pca-budget", "none")
MAX_MEMBERS = 10_000
USUAL_FOLDS = 5
MAX_SPLITS = 1000
LEAVE_ONE_OUT = "loo"
SEARCH_ONLY = ("methods", "dims", "auto", "prefer")
"""The settings that say what to choose among, of no use once method and dimension are named."""
SEARCHED = ("methods", "rpe_members", "rtdr_members")
"""The settings that bound a search if they are given, and are otherwise its own to choose."""

_TITLES = {name: method.title for name, method in CHOOSABLE.items()}
_METHODS, _VALIDATION, _SEARCH, _NEIGHBOURS = "Methods", "Validation", "Search", "No target"
_MEMBERS = {"group": _METHODS, "least": 1, "most": MAX_MEMBERS, "tasks": SUPERVISED}


@declares
@dataclass(frozen=True)
class Settings:
    methods: tuple[str, ...] = setting(
        DEFAULT_METHODS,
        "Methods",
        "The methods to compare.",
        group=_METHODS,
        choices=_TITLES,
        parse=lambda text: text.lower().replace(",", " ").split(),
        spell=",".join,
        metavar="A,B",
    )
    learner: Any = setting(
        "linear",
        "Learner",
        "What is fitted on the reduced numbers.",
        group=_METHODS,
        choices={name: learner.title for name, learner in LEARNERS.items()},
        tasks=SUPERVISED,
    )
    """A name, or from Python any scikit-learn estimator."""
    dims: tuple[int, ...] | None = setting(
        None,
        "Dimensions",
        "Such as 1-100 or 100,50,25. By default 1 to 100, or a grid of them for slow learners.",
        group=_METHODS,
        least=1,
        most=MAX_DIMENSION,
        parse=parse_dims,
        spell=format_dims,
    )
    rpe_members: int = setting(
        100, "RPE members", "Members of each kind of RPE, and of random rotation.", **_MEMBERS
    )
    rtdr_members: int = setting(
        30, "RTDR members", "Also the multiple of d that PCA at equal budget reads.", **_MEMBERS
    )
    candidates: int = setting(
        20,
        "Candidates per selected member",
        "Projections from which selected RPE picks each member.",
        **_MEMBERS,
    )
    rtdr_width: int | None = setting(
        None,
        "RTDR transform width",
        "Columns of the random matrix; square by default. Narrower is faster and more varied.",
        group=_METHODS,
        least=1,
        most=10**6,
    )
    rtdr_explicit: bool = setting(
        False,
        "Form RTDR's matrix in full",
        "As the paper does. It is slow on wide tables.",
        group=_METHODS,
    )
    second_level: str = setting(
        "auto",
        "RTDR second level",
        "The learner that stacks RTDR's members.",
        group=_METHODS,
        choices={"auto": "What suits the learner"}
        | {name: learner.title for name, learner in SECOND_LEVELS.items()},
        tasks=SUPERVISED,
    )
    folds: int | str = setting(
        USUAL_FOLDS,
        "Folds",
        "Of the cross-validation; loo leaves out one row, or one group, at a time.",
        group=_VALIDATION,
        least=2,
        most=MAX_SPLITS,
        words={LEAVE_ONE_OUT: LEAVE_ONE_OUT},
        metavar="N|loo",
    )
    repeats: int = setting(
        1,
        "Repeats",
        "How often the rows are dealt into folds.",
        group=_VALIDATION,
        least=1,
        most=MAX_SPLITS // 2,
    )
    holdout: float | None = setting(
        None,
        "Hold-out share",
        "One held-out share of the rows, such as 0.25, in place of folds.",
        group=_VALIDATION,
        least=0,
        most=1,
        metavar="SHARE",
    )
    ordered: bool = setting(
        False,
        "The rows are in time order",
        "Train on earlier rows and test on later ones. A time column implies it.",
        group=_VALIDATION,
        tasks=SUPERVISED,
    )
    metric: str | None = setting(
        None,
        "Judge by",
        "What the verdict goes by. By default, what suits the target.",
        group=_VALIDATION,
        choices={name: metric.title for name, metric in METRICS.items()},
        tasks=SUPERVISED,
    )
    seed: int = setting(
        0, "Seed", "Fixes the folds and the members.", group=_METHODS, least=0, most=2**63 - 1
    )
    auto: bool = setting(
        False,
        "Choose for me",
        "Try the preprocessing and learners that suit the table, and recommend among all.",
        group=_SEARCH,
        tasks=SUPERVISED,
    )
    prefer: str = setting(
        "small",
        "Prefer",
        "The fewest numbers that are level with the best, or the best score.",
        group=_SEARCH,
        choices={"small": "Fewest numbers", "accurate": "Best score"},
        tasks=SUPERVISED,
    )
    distance: str = setting(
        "euclidean",
        "Distance",
        "By which rows are neighbours.",
        group=_NEIGHBOURS,
        choices={"euclidean": "Euclidean", "cosine": "Cosine"},
        tasks=(None,),
    )
    neighbours: int = setting(
        10,
        "Neighbours",
        "How many of each row's nearest rows should be kept.",
        group=_NEIGHBOURS,
        least=1,
        most=1000,
        tasks=(None,),
    )
    min_recall: float = setting(
        0.9,
        "Minimum recall",
        "The share of those neighbours that a reduction must keep.",
        group=_NEIGHBOURS,
        least=0,
        most=1,
        metavar="SHARE",
        tasks=(None,),
    )
    bits: tuple[int, ...] = setting(
        BITS,
        "Bits a number",
        "Those to compare, where 32 is plain floats. A model takes one, by default 32.",
        group=_NEIGHBOURS,
        choices={bits: str(bits) for bits in BITS},
        parse=lambda text: [int(w) if w.isdecimal() else w for w in text.replace(",", " ").split()],
        spell=lambda bits: ",".join(map(str, bits)),
        metavar="A,B",
        tasks=(None,),
    )
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    given: frozenset[str] = field(default=frozenset(), compare=False)
    """The names of the settings that the user gave, even if at their defaults."""

    def __post_init__(self) -> None:
        check(self)
        require(self.methods, f"Choose at least one method of {', '.join(_TITLES)}.")
        object.__setattr__(self, "methods", tuple(dict.fromkeys(self.methods)))
        learner_for(self.learner)
        require(self.bits, Message("Give {} at least one number, such as 32.", mention("bits")))
        object.__setattr__(self, "bits", tuple(sorted(set(self.bits), reverse=True)))
        if self.dims is not None:
            require(self.dims, f"Dimensions go from 1 to {MAX_DIMENSION}.")
            object.__setattr__(self, "dims", tuple(sorted(set(self.dims))))
        most = MAX_SPLITS // self.folds if isinstance(self.folds, int) else 1
        require(
            self.repeats <= most,
            Message(
                "With {}, {} is at most {:,}, not {:,}.",
                mention("folds", self.folds),
                mention("repeats"),
                most,
                self.repeats,
            ),
        )
        require(
            self.holdout not in (0, 1),
            Message(
                "{} lies between 0 and 1, such as 0.25, not {}.", mention("holdout"), self.holdout
            ),
        )

    @property
    def left_to_search(self) -> list[str]:
        """The names of the settings that a search will choose, since the user did not give them."""
        return [name for name in SEARCHED if self.auto and name not in self.given]

    @property
    def rounded_bits(self) -> list[int]:
        return [bits for bits in self.bits if bits != SINGLE]

    @property
    def model_bits(self) -> int:
        """Return the bits of a model: floats, unless a single choice was made."""
        return self.bits[0] if len(self.bits) == 1 else SINGLE

    def dims_for(self, name: str, kind: TargetKind, n_features: int) -> tuple[int, ...]:
        """The dimensions asked of a method, before the training rank cuts them short."""
        if not METHODS[name].reduces:
            return (NO_DIMENSION,)
        if self.dims is not None:
            return self.dims
        recipe, top = METHODS[name].recipe(self, kind), min(n_features, GRID[-1])
        if recipe.learner.nested and recipe.candidates == 1:
            return tuple(range(1, top + 1))
        return (*(d for d in GRID if d < top), top)


def defaults_for(task: str | None) -> dict[str, Any]:
    """The defaults of a task that differ from the declared ones."""
    methods = "pca", "pca-rotated", "rpe", "rtdr", "truncate"
    return {} if task else {"methods": methods, "scale": "none"}


def settings_for(task: str | None, /, **choices: Any) -> Settings:
    """Build a table's settings from flat names, as flags and keywords give them.

    None leaves the default of the table's task.
    """
    given = {name: value for name, value in choices.items() if value is not None}
    values = defaults_for(task) | given
    steps = {name: values.pop(name) for name in settings_of(Preprocessing) if name in values}
    return Settings(**values, preprocessing=Preprocessing(**steps), given=frozenset(given))


def flat_settings(settings: Settings, omitted: Collection[str] = ()) -> dict[str, Any]:
    """Return the flat names and values from which `settings_for` builds these settings again."""
    parts = ((settings, Settings), (settings.preprocessing, Preprocessing))
    values = {name: getattr(part, name) for part, kind in parts for name in settings_of(kind)}
    return {name: value for name, value in values.items() if name not in omitted}
