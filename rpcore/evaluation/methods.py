"""The methods that can be compared. A new one needs a recipe and a line in `METHODS`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, Protocol

from rpcore.declarations import SUPERVISED
from rpcore.engine.ensembles.blend import Blend
from rpcore.engine.ensembles.combining import Averaging, Voting
from rpcore.engine.ensembles.distilled import Distilled
from rpcore.engine.ensembles.recipe import Recipe
from rpcore.engine.ensembles.stacking import Stacking
from rpcore.engine.learners.registry import learner_for
from rpcore.engine.learners.tree import Forest, Tree
from rpcore.engine.projections.columns import Panel, Truncation
from rpcore.engine.projections.gaussian import Gaussian, Targeted
from rpcore.engine.projections.principal import (
    AllAxes,
    AllFeatures,
    NoFeatures,
    PartialLeastSquares,
    Principal,
)
from rpcore.engine.projections.random_transform import ExplicitTransform, RandomTransform
from rpcore.engine.projections.rotated_axes import RotatedAxes
from rpcore.engine.projections.rotation import Rotation
from rpcore.engine.targets import Classes, TargetKind


class RecipeSettings(Protocol):
    """What recipes read of the settings."""

    @property
    def learner(self) -> Any: ...
    @property
    def rpe_members(self) -> int: ...
    @property
    def rtdr_members(self) -> int: ...
    @property
    def candidates(self) -> int: ...
    @property
    def rtdr_width(self) -> int | None: ...
    @property
    def rtdr_explicit(self) -> bool: ...
    @property
    def second_level(self) -> str: ...


class Role(Enum):
    """The part that a method plays in a verdict and in its charts."""

    RIVAL = auto()
    BASELINE = auto()
    """What the ensembles are measured against, and the choice among equals."""
    PAPER = auto()
    """One of the two published ensembles."""
    VARIANT = auto()
    """It stands in for the published ensembles if neither was run."""
    YARDSTICK = auto()
    """The baseline at an ensemble's budget. It is shown, but enters no test between rivals."""
    UNREDUCED = auto()
    """The learner on all features: what a reduction gives up, if anything."""
    COVARIATES = auto()
    """The learner on the covariates alone. It runs whenever there are any, and is no candidate."""
    STEADY = auto()
    """Preferred for accuracy whenever it is level with the best."""


@dataclass(frozen=True)
class Method:
    title: str
    description: str
    recipe: Callable[[RecipeSettings, TargetKind], Recipe]
    role: Role = Role.RIVAL
    tasks: tuple[str | None, ...] = SUPERVISED
    """Those that it suits. None stands for a table without a target."""
    keeps_columns: bool = False
    """Whether it chooses among the table's own columns, so that no others need be measured."""
    has_own_learner: bool = False
    """Whether it ignores the learner in the settings."""
    settings: tuple[str, ...] = ()
    """Those that only this method reads, which a report lists when it ran."""
    full_name: str = ""
    """What a title stands for, where a report should spell it out."""
    crossfit_folds: int | None = None
    """How many folds cross-fit its training rows, if not as many as their number suggests."""
    citation: str = ""
    rotates: str = ""
    """The method whose coordinates it only rotates, so that the two differ only once rounded."""

    reduces: ClassVar[bool] = True
    fits_as_asked: ClassVar[bool] = True
    """Whether it fits the very dimension asked for, so that its curve ends at its limit."""

    def columns(self, dimension: int, limit: int, settings: RecipeSettings) -> int:
        """Return the dimension that is fitted when `dimension` is asked for."""
        return dimension


class Unreduced(Method):
    """A method that reads all features, and so has no dimension."""

    reduces = fits_as_asked = False

    def columns(self, dimension: int, limit: int, settings: RecipeSettings) -> int:
        return limit


class AtBudget(Method):
    """A method for which dimension d stands for as many numbers as all RTDR members read at d."""

    fits_as_asked = False

    def columns(self, dimension: int, limit: int, settings: RecipeSettings) -> int:
        return min(dimension * settings.rtdr_members, limit)


def _pca(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(Principal(), learner_for(settings.learner))


def _pca_rotated(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(RotatedAxes(), learner_for(settings.learner))


def _pls(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(PartialLeastSquares(), learner_for(settings.learner))


def _distilled(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(Distilled(), learner_for(settings.learner))


def _panel(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(Panel(), learner_for(settings.learner))


def _rpe(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(Gaussian(), learner_for(settings.learner), members=settings.rpe_members)


def _targeted(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(Targeted(), learner_for(settings.learner), members=settings.rpe_members)


def _selected(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    combiner = Voting() if kind == Classes(2) else Averaging()
    learner = learner_for(settings.learner)
    return Recipe(Gaussian(), learner, combiner, settings.rpe_members, settings.candidates)


def _rtdr(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    transform = ExplicitTransform if settings.rtdr_explicit else RandomTransform
    learner = learner_for(settings.learner)
    stacking = Stacking(learner, settings.second_level)
    return Recipe(transform(settings.rtdr_width), learner, stacking, settings.rtdr_members)


def _none(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    learner = learner_for(settings.learner)
    return Recipe(AllAxes() if learner.nested else AllFeatures(), learner)


def _covariates(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(NoFeatures(), learner_for(settings.learner))


def _forest(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(AllFeatures(), Forest())


def _average(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(AllFeatures(), Blend())


def _rotation(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(Rotation(), Tree(), members=settings.rpe_members)


def _truncate(settings: RecipeSettings, kind: TargetKind) -> Recipe:
    return Recipe(Truncation(), learner_for(settings.learner))


_ANY_TASK = (*SUPERVISED, None)
METHODS = {
    "pca": Method(
        "PCA", "Keeps the directions of greatest variance.", _pca, Role.BASELINE, _ANY_TASK
    ),
    "rpe": Method(
        "RPE",
        "Averages many learners, each on its own random projection.",
        _rpe,
        Role.PAPER,
        tasks=_ANY_TASK,
        full_name="a random projection ensemble",
        citation="Phạm Xuân Cường 2015",
    ),
    "rtdr": Method(
        "RTDR",
        "Stacks learners, each on PCA of a randomly transformed table.",
        _rtdr,
        Role.PAPER,
        settings=("rtdr_width", "second_level"),
        tasks=_ANY_TASK,
        full_name="random transform dimensionality reduction",
        citation="Wang and Xiao 2017",
    ),
    "distilled": Method(
        "Distilled",
        "One matrix learned from an ensemble: it keeps what predicts this target, and little else.",
        _distilled,
        full_name="a projection distilled from an ensemble's gradients",
    ),
    "panel": Method(
        "Panel",
        "Keeps d of the original columns, each chosen for what it adds to the others.",
        _panel,
        keeps_columns=True,
        full_name="a panel of columns chosen by forward selection",
    ),
    "rpe-targeted": Method(
        "Targeted RPE",
        "RPE that leans towards features associated with the target.",
        _targeted,
        Role.VARIANT,
        crossfit_folds=3,  # with 20, a row's absence moves the weights enough to tell its target
    ),
    "rpe-selected": Method(
        "Selected RPE",
        "RPE whose members are each the best of several projections.",
        _selected,
        Role.VARIANT,
        settings=("candidates",),
        citation="Cannings and Samworth 2017",
    ),
    "pls": Method("PLS", "Keeps the directions that covary most with the target.", _pls),
    "pca-budget": AtBudget(
        "PCA at equal budget",
        "PCA with as many numbers as all RTDR members read together, up to the rank.",
        _pca,
        Role.YARDSTICK,
    ),
    "none": Unreduced("No reduction", "The learner on all features.", _none, Role.UNREDUCED),
    "forest": Unreduced(
        "Random forest", "200 trees on all features.", _forest, has_own_learner=True
    ),
    "rotation": Unreduced(
        "Random rotation",
        "Trees on random rotations of all features.",
        _rotation,
        has_own_learner=True,
        citation="Blaser and Fryzlewicz 2016",
    ),
    "average": Unreduced(
        "Average",
        "A fixed average of three strong predictors that err differently.",
        _average,
        Role.STEADY,
        has_own_learner=True,
        full_name="an average of three predictors",
    ),
    "covariates": Unreduced(
        "Covariates alone", "The learner without the features.", _covariates, Role.COVARIATES, ()
    ),
    "truncate": Method("Truncation", "Keeps the first d columns.", _truncate, tasks=(None,)),
    "pca-rotated": Method(
        "Rotated PCA",
        "PCA, then a random rotation: the same distances, and less lost to rounding.",
        _pca_rotated,
        tasks=(None,),
        full_name="PCA followed by a random rotation",
        rotates="pca",
    ),
}


def unrotated(name: str) -> str:
    """Return the name of the method that gives the same distances without a rotation."""
    return METHODS[name].rotates or name


CHOOSABLE = {name: method for name, method in METHODS.items() if method.tasks}
"""The methods that a user can name."""


def in_role(role: Role, among: Iterable[str] = METHODS) -> list[str]:
    """Return the names of those methods that play this part."""
    return [name for name in among if METHODS[name].role is role]


(BASELINE,) = in_role(Role.BASELINE)
(COVARIATES_ALONE,) = in_role(Role.COVARIATES)
