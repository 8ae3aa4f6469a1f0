"""`compare`, for Python callers."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from rpcore.comparison.running import run_comparison
from rpcore.evaluation.result import Result
from rpcore.evaluation.settings import settings_from
from rpcore.execution.watch import Watch
from rpcore.reading.arrays import dataset_from_arrays, validation_from_arrays
from rpcore.verdict.judging import judge
from rpcore.verdict.tables import prediction_table, score_table, summary, timing_table


class Comparison:
    """What `compare` returns."""

    def __init__(self, result: Result) -> None:
        self._result = result

    @property
    def scores(self) -> pd.DataFrame:
        """The columns of scores.csv: method, dimension, repeat, fold, metric, value."""
        return score_table(self._result)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json: the verdict, recommended dimensions, tests, failures."""
        return summary(self._result, judge(self._result))

    @property
    def timings(self) -> pd.DataFrame:
        """Seconds of work by method, repeat and fold."""
        return timing_table(self._result)

    def predictions(self, method: str, dimension: int | None = None) -> pd.DataFrame:
        """Held-out predictions: row, repeat, fold, actual, prediction."""
        return prediction_table(self._result, method, dimension)

    def __repr__(self) -> str:
        return f"<Comparison: {judge(self._result).text}>"


def compare(
    X: Any,
    y: Any,
    *,
    methods: Iterable[str] | str | None = None,
    learner: Any = None,
    dims: Iterable[int] | str | None = None,
    task: str | None = None,
    groups: Any = None,
    test: tuple[Any, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
    cancel: threading.Event | None = None,
    **settings: Any,
) -> Comparison:
    """Score every method at every dimension on the same folds.

    Parameters
    ----------
    X : array or DataFrame of shape (n, p)
    y : array or Series of shape (n,)
    methods, learner, dims
        As the flags of `rpcore compare`. The learner may be any scikit-learn estimator.
    task : {"classification", "regression"}, optional
        Guessed from `y` if not given.
    groups : array of shape (n,), optional
        Rows with one value stay on one side of every split.
    test : (X, y), optional
        Validation rows, in place of folds.
    jobs : int, optional
        Threads; all cores by default. The result does not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler, which is sent the data.
    progress : callable, optional
        Called with the share of the work that is done.
    cancel : threading.Event, optional
        Once set, the finished folds are returned; `InterruptedError` if there are none.
    **settings
        The other model, validation and preprocessing flags, with underscores: `rpe_members`,
        `folds`, `scale`, `seed` and so on.
    """
    chosen = settings_from(
        methods=methods if methods is None or isinstance(methods, str) else tuple(methods),
        learner=learner,
        dims=dims,
        **settings,
    )
    dataset = dataset_from_arrays(X, y, task, groups)
    held = None if test is None else validation_from_arrays(*test, dataset)
    watch = Watch(progress, cancel=cancel or threading.Event())
    return Comparison(
        run_comparison(dataset, chosen, held, jobs=jobs, scheduler=scheduler, watch=watch)
    )
