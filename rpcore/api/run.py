"""`compare` and its result, for Python callers."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from difflib import get_close_matches
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from rpcore.api.model import Model, warn_of
from rpcore.data.dataset import Dataset
from rpcore.data.preprocessing import Preprocessing
from rpcore.declarations import settings_of
from rpcore.engine.execution.threads import Watch
from rpcore.errors import InputError, require
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.settings import SEARCH_ONLY, Settings, flat_settings, settings_for
from rpcore.evaluation.verdict.fewest_bytes import size_table
from rpcore.evaluation.verdict.tables import (
    curve_table,
    held_out_table,
    score_table,
    summary,
    timing_table,
)
from rpcore.evaluation.verdict.verdict import RunResult
from rpcore.messages import as_keyword, worded
from rpcore.model.fitting import fit_model, fit_recommended
from rpcore.reading.arrays import dataset_from_arrays, validation_from_arrays
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.meaning.roles import BATCH, BESIDE_SPECTRUM, LEAK
from rpcore.reading.options import ReadOptions
from rpcore.storage.archive import RUN
from rpcore.storage.files import read_run, run_bytes
from rpcore.storage.writing import require_replaceable, write_atomically

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from rpcore.api.reducer import Recommendation


class Run:
    """What `compare` and `load_run` return. In a notebook it shows its verdict and charts."""

    def __init__(
        self,
        run: RunResult,
        dataset: Dataset | None = None,
        jobs: int | None = None,
        options: ReadOptions | None = None,
    ) -> None:
        self._run, self._dataset, self._jobs = run, dataset, jobs
        self._options = options or ReadOptions()

    @property
    def scores(self) -> pd.DataFrame:
        """The columns of scores.csv: method, dimension, repeat, fold, metric, value."""
        return score_table(self._run.result)

    @property
    def curves(self) -> pd.DataFrame:
        """The content of curves.csv: the pooled held-out scores that the charts show."""
        return curve_table(self._run.result)

    @property
    def sizes(self) -> pd.DataFrame:
        """Without a target, the columns of sizes.csv: method, dimension, bits, bytes, recall."""
        require(not self._run.result.task, "Bits are compared only on a table without a target.")
        return size_table(self._run.result)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json: the verdict, the recommendation, tests, failures."""
        return summary(self._run, as_keyword)

    @property
    def timings(self) -> pd.DataFrame:
        """Seconds of work by method, repeat and fold."""
        return timing_table(self._run.result)

    def predictions(self, method: str | None = None, dimension: int | None = None) -> pd.DataFrame:
        """Return the held-out predictions of a method; by default, of the recommendation.

        The columns are row, any sample name, method, dimension, repeat, fold, actual, prediction.
        """
        return held_out_table(self._run.result, *self._choice(method, dimension))

    def pipeline(self) -> "Recommendation":
        """Return the recommendation, preprocessing included, as an unfitted transformer.

        It can be cloned and cross-validated in scikit-learn. Without a recommendation, it is the
        best candidate.
        """
        from rpcore.api.reducer import Recommendation  # imports scikit-learn, which is slow

        focus, result = self._run.verdict.focus, self._run.result
        about, reasons = result.about, (BATCH, BESIDE_SPECTRUM, LEAK)
        subjects = about.design.get("groups")
        return Recommendation(
            focus.method,
            focus.dimension,
            result.task,
            flat_settings(result.settings, SEARCH_ONLY),
            keep=self._options.keep,
            drop=tuple(name for name, why in about.ignored.items() if why in reasons),
            independent=self._options.independent,
            covariates=about.covariates,
            subjects=subjects.column if subjects and not subjects.found else None,
            sentinels=about.sentinels,
            limited=about.limited,
        )

    def fit(
        self, method: str | None = None, dimension: int | None = None, bits: int | None = None
    ) -> Model:
        """Fit the recommendation on all rows; if there is none, the best candidate, with a warning.

        Name a `method` or a `dimension` to fit that instead, with this comparison's learner and
        preprocessing. A method that was compared defaults to its own recommended dimension.
        Without a target, `bits` sets the codes of `encode`; another choice than the recommended
        one keeps floats by default.
        """
        if self._dataset is None:
            raise InputError(
                "A saved run does not hold the table, so it cannot be fitted. Call compare on the "
                "table again, and fit that result."
            )
        if method is None and dimension is None and bits is None:
            model = fit_recommended(self._dataset, self._run, jobs=self._jobs)
        else:
            settings, choice = self._run.result.settings, self._choice(method, dimension)
            focus = self._run.verdict.focus
            if bits is None and choice == (focus.method, focus.dimension) and focus.is_rounded:
                bits = focus.bits
            settings = settings if bits is None else replace(settings, bits=(bits,))
            model = fit_model(self._dataset, settings, *choice, jobs=self._jobs)
        warn_of(model)
        return Model(model)

    def plot(self, dimension: int | None = None) -> "Figure":
        """The four charts as one Plotly figure, by default at the recommended dimension."""
        from rpcore.report.document import result_figure

        return result_figure(self._run.result, self._run.verdict, dimension)

    def report(self, path: str | Path, dimension: int | None = None, names: bool = False) -> None:
        """Write the HTML report, which opens offline. It names samples only with `names`."""
        from rpcore.report.document import report_bytes

        require_replaceable(Path(path), None)
        write_atomically(Path(path), report_bytes(self._run, dimension, names=names))

    def save(self, path: str | Path) -> None:
        """Write the run for `load_run`, `rpcore report` and the dashboard. The table stays out."""
        require_replaceable(Path(path), RUN)
        write_atomically(Path(path), run_bytes(self._run))

    def _choice(self, method: str | None, dimension: int | None) -> tuple[str, int | None]:
        """Fill in the recommended method, and that method's own recommended dimension."""
        verdict = self._run.verdict
        method = verdict.focus.method if method is None else method
        advised = {standing.method: standing.dimension for standing in verdict.standings}
        advised[verdict.focus.method] = verdict.focus.dimension
        return method, advised.get(method) if dimension is None else dimension

    def __repr__(self) -> str:
        return "<Run: " + worded(self._run.verdict.text, as_keyword) + ">"

    def _repr_html_(self) -> str:
        from rpcore.report.document import result_html

        return result_html(self._run.result, self._run.verdict)


def compare(
    X: Any,
    y: Any = None,
    *,
    methods: Iterable[str] | str | None = None,
    learner: Any = None,
    dims: Iterable[int] | str | None = None,
    task: str | None = None,
    groups: Any = None,
    batch: Any = None,
    covariates: Any = None,
    independent: bool = False,
    long: tuple[str, str, str] | None = None,
    exclude: Any = None,
    keep: Any = None,
    test: Any = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
    cancel: threading.Event | None = None,
    **settings: Any,
) -> Run:
    """Score every method at every dimension on the same folds, and recommend one.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n, p)
    y : array or Series of shape (n,), or (n, T) for several numeric targets, optional
        Without it, the score is the share of each row's neighbours that a reduction keeps.
    methods, learner, dims
        As the flags of `rpcore compare`. The learner may be any scikit-learn estimator.
    task : {"classification", "regression"}, optional
        Guessed from `y` if not given.
    groups : array of shape (n,), or the name of a column, optional
        Rows with one value stay on one side of every split.
    batch : array of shape (n,), or the name of a column, optional
        Each row's plate, run, site or instrument. A signal must reach beyond it.
    covariates : DataFrame or array of shape (n, c), or the names of columns of X, optional
        What is known anyway, such as age and sex. The table must add to these.
    independent : bool
        Take no groups, time order or batches unasked.
    long : (sample, feature, value), optional
        The three columns of a frame that has a row for each sample and feature. Then `y` may
        name a column, too.
    exclude : list, optional
        Rows to leave out, by the names or numbers that the messages use.
    keep : list, optional
        Columns to use as they are, although they look like ids, leaks or codes for "missing".
    test : (X, y), optional
        Validation rows, in place of folds. Without a target, X alone; a third item gives
        their covariates or, without any, their groups.
    jobs : int, optional
        Threads; all cores by default. The result does not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler, which is sent the data.
    progress : callable, optional
        Called with the share of the work that is done.
    cancel : threading.Event, optional
        Once set, the finished folds are returned; `InterruptedError` if there are none.
    **settings
        The other flags, with underscores: `auto`, `prefer`, `folds`, `scale`, `paired`, `seed`,
        `rpe_members`, `distance`, `min_recall`, `bits` and so on.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rpcore import compare
    >>> X, y = load_wine(return_X_y=True)
    >>> result = compare(X, y, methods=["pca", "pls"], dims=range(1, 6))
    >>> result.summary["beats_chance"]
    True
    >>> reduced = result.fit().transform(X)
    >>> reduced.shape == (178, result.summary["recommendation"]["numbers_read"])
    True

    Without a target:

    >>> compare(X, methods="pca", min_recall=0.95).summary["metric"]
    'recall'
    """
    _require_known(settings)
    by_name = batch if isinstance(batch, str) else None
    options = ReadOptions(
        exclude=exclude, keep=keep, independent=independent, batch=by_name, long=long or ()
    )
    dataset = dataset_from_arrays(
        X, y, task, groups, options, None if by_name else batch, covariates
    )
    chosen = settings_for(
        dataset.task, methods=methods, learner=_suited(learner, dataset), dims=dims, **settings
    )
    held = None if test is None else _validation(test, dataset)
    watch = Watch(progress, cancel=cancel or threading.Event())
    run = run_comparison(dataset, chosen, held, jobs=jobs, scheduler=scheduler, watch=watch)
    return Run(run, dataset, jobs, options)


def load_run(path: str | Path) -> Run:
    """Open a run that `rpcore compare`, the dashboard or `save` wrote. No code in it is run.

    It can do all but `fit`, since it does not hold the table. Raises `ValueError` if the file is
    missing, damaged, or from a newer rpcore.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rpcore import compare, load_run
    >>> result = compare(*load_wine(return_X_y=True), methods="pca", dims=[1, 2])
    >>> result.save("run.rpcore")
    >>> load_run("run.rpcore").curves.equals(result.curves)
    True
    """
    return Run(read_run(InputFile.from_path(path)))


def _require_known(settings: Iterable[str]) -> None:
    named = [name for name in signature(compare).parameters if name not in ("X", "y", "settings")]
    known = sorted({*named, *settings_of(Settings), *settings_of(Preprocessing)})
    for name in settings:
        if name not in known:
            close = get_close_matches(name, known, 1)
            advice = f"Did you mean {close[0]!r}?" if close else f"It takes {', '.join(known)}."
            raise InputError(f"compare has no keyword {name!r}. {advice}")


def _suited(learner: Any, dataset: Dataset) -> Any:
    if learner is None or isinstance(learner, str) or dataset.target is None:
        return learner
    from rpcore.api.user_estimators import for_members  # imports scikit-learn, which is slow

    return for_members("learner", learner, dataset.classes)


def _validation(test: Any, dataset: Dataset) -> Dataset:
    is_pair = isinstance(test, tuple | list) and len(test) == 2
    if dataset.target is None:
        return validation_from_arrays(test[0] if is_pair else test, None, dataset)
    is_triple = isinstance(test, tuple | list) and len(test) == 3
    require(
        is_pair or is_triple, "test is a pair of the validation rows and their targets: (X, y)."
    )
    return validation_from_arrays(test[0], test[1], dataset, *test[2:])
