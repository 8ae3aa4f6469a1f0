"""Says what is shown for each kind of target. A further kind is one more class here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import ClassVar

from rpcore.engine.targets import Classes, NoTarget, Numbers, SeveralNumbers, TargetKind
from rpcore.evaluation.methods import BASELINE
from rpcore.evaluation.metrics import METRICS
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.verdict.recall import HOW_RECALL_IS_JUDGED
from rpcore.evaluation.verdict.targets import of_each_target, of_target
from rpcore.evaluation.verdict.words import how_it_is_judged
from rpcore.messages import counted
from rpcore.report import details
from rpcore.report.cards import Chart
from rpcore.report.curves import error_chart
from rpcore.report.samples import Colouring
from rpcore.report.style import short

_MOST_CLOSE_UPS = 6
"""Of several targets, so many get a chart of their own."""
CloseUp = Callable[[SweepResult, str, Collection[int]], Chart | None]


@dataclass(frozen=True)
class Presentation(ABC):
    result: SweepResult
    picked: str | None = None
    """Of several targets, the one to look at closely; None for all."""

    usual_score: ClassVar[str]
    close_ups: ClassVar[tuple[CloseUp, ...]]
    residual_reading: ClassVar[str | None] = None
    """For the table of residuals; None if there are none."""

    @property
    def judging(self) -> str:
        return how_it_is_judged(self.result)

    @property
    def score(self) -> str:
        """Name the first chart's metric, for which higher is better."""
        metric = self.result.metric
        return metric if METRICS[metric].sign > 0 else self.usual_score

    @property
    def subject(self) -> str:
        """Return what follows the table's size in a heading."""
        return f"predicting {self.result.about.target}"

    @property
    @abstractmethod
    def aim(self) -> str:
        """Begin a methods paragraph, up to "… 100 features of 50 samples"."""

    @abstractmethod
    def error_chart(self, other: SweepResult | None) -> Chart: ...

    @abstractmethod
    def pp_chart(self) -> Chart: ...

    @property
    def colouring(self) -> Colouring | None:
        about = self.result.about
        return Colouring(about.target, self.result.y, about.classes) if about.target else None

    def method_charts(self, method: str, needed: Collection[int]) -> list[Chart]:
        return [chart for make in self.close_ups if (chart := make(self.result, method, needed))]

    def nearest_map(self, method: str) -> list[Chart]:
        """Draw the method's map. If it has none, PCA's or else any other stands in."""
        mapped = details.mapped_methods(self.result)
        names = [name for name in (method, BASELINE, *mapped) if name in mapped]
        return list(map(self.map_chart, names[:1]))

    def map_chart(self, method: str) -> Chart:
        return details.map_chart(self.result, method, self.colouring)


class _OfClasses(Presentation):
    usual_score = "accuracy"
    close_ups = (details.true_class_chart, details.confusion_chart, details.roc_chart)
    residual_reading = (
        "Quantile residuals of the true class: honest probabilities give 1, 0 and 0 (kurtosis is "
        "in excess of a bell curve's)."
    )

    @property
    def aim(self) -> str:
        about = self.result.about
        return f"We predicted {about.target} ({len(about.classes)} classes) from"

    def error_chart(self, other: SweepResult | None) -> Chart:
        of = "the predicted probabilities"
        return error_chart(self.result, "brier", "MSE (Brier score)", of, other)

    def pp_chart(self) -> Chart:
        reading = "On the diagonal, probabilities are honest; above it too timid, below too bold."
        return details.residual_pp_chart(self.result, reading)


class _OfNumbers(Presentation):
    usual_score = "r2"
    close_ups = (details.prediction_chart, details.residual_chart)
    residual_reading = (
        "Actual less predicted. A bell curve has skewness 0 and, counted as here, kurtosis 0."
    )

    @property
    def aim(self) -> str:
        return f"We predicted {self.result.about.target} (a numeric target) from"

    def error_chart(self, other: SweepResult | None) -> Chart:
        metric = "rmse" if self.result.metric == "rmse" else "mse"
        title = METRICS[metric].title
        return error_chart(self.result, metric, title, "the predicted values", other)

    def pp_chart(self) -> Chart:
        reading = "On the diagonal, the errors follow a bell curve; bends mean skew or outliers."
        return details.residual_pp_chart(self.result, reading)


class _OfSeveralNumbers(_OfNumbers):
    residual_reading = (
        "Actual less predicted, standardised for each target. A bell curve has skewness 0 and, "
        "counted as here, kurtosis 0."
    )

    @property
    def aim(self) -> str:
        return f"With one reduction, we predicted {self.result.about.target} from"

    def error_chart(self, other: SweepResult | None) -> Chart:
        of = "the standardised predictions"
        return error_chart(self.result, "mse", "Relative MSE", of, other)

    def method_charts(self, method: str, needed: Collection[int]) -> list[Chart]:
        return [
            chart.about(short(one.about.target or ""))
            for one in self._alone[:_MOST_CLOSE_UPS]
            for chart in presented(one).method_charts(method, needed)
        ]

    def map_chart(self, method: str) -> Chart:
        return presented(self._alone[0]).map_chart(method)

    @property
    def _alone(self) -> list[SweepResult]:
        return [of_target(self.result, self.picked)] if self.picked else of_each_target(self.result)


class _OfNeighbours(Presentation):
    usual_score = "recall"
    close_ups = (details.recall_chart,)

    @property
    def judging(self) -> str:
        return HOW_RECALL_IS_JUDGED

    @property
    def subject(self) -> str:
        return f"keeping each row's {counted(self.result.settings.neighbours, 'nearest neighbour')}"

    @property
    def aim(self) -> str:
        settings = self.result.settings
        return (
            f"We measured how many of a held-out row's {settings.neighbours} nearest training rows "
            f"({settings.distance.capitalize()} distance) stay its nearest after reducing"
        )

    def error_chart(self, other: SweepResult | None) -> Chart:
        title = METRICS["distance_error"].title
        return error_chart(self.result, "distance_error", title, "the reduced distances", other)

    def pp_chart(self) -> Chart:
        return details.distance_pp_chart(self.result)


_PRESENTATIONS: dict[type[TargetKind], type[Presentation]] = {
    Classes: _OfClasses,
    Numbers: _OfNumbers,
    SeveralNumbers: _OfSeveralNumbers,
    NoTarget: _OfNeighbours,
}


def presented(result: SweepResult, picked: str | None = None) -> Presentation:
    return _PRESENTATIONS[type(result.kind)](result, picked)
