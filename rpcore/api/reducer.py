"""Every method as a scikit-learn transformer: by itself, or with a comparison's preprocessing."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rpcore.api.estimators import ROWS, as_rows, lowered, seed_of
from rpcore.api.user_estimators import for_members
from rpcore.declarations import SUPERVISED
from rpcore.engine.ensembles.ensemble import draw_reduction
from rpcore.engine.execution.threads import one_blas_thread
from rpcore.engine.targets import Classes, NoTarget, Numbers, SeveralNumbers, TargetKind, no_target
from rpcore.engine.training import Training
from rpcore.errors import require, require_count
from rpcore.evaluation.methods import CHOOSABLE, METHODS
from rpcore.evaluation.settings import Settings, settings_for
from rpcore.messages import listed
from rpcore.model.crossfitting import (
    cross_fitted_coordinates,
    crossfit_splits,
    fingerprinted,
    fold_dimension,
    with_duplicates,
)
from rpcore.model.fitting import fit_reduction
from rpcore.model.transforming import reduce_rows, reduced_names
from rpcore.reading.account import Account
from rpcore.reading.arrays import column_names, dataset_from_arrays, rows_from_frame
from rpcore.reading.meaning.features import without_sentinels
from rpcore.reading.meaning.target import guess_task
from rpcore.reading.options import ReadOptions


class Reducer(TransformerMixin, BaseEstimator):
    """Reduces rows by any method of `compare`. It centres the features, but does not scale them.

    For a comparison's recommendation together with its preprocessing, use the result's `pipeline`.

    Parameters
    ----------
    method : str
        "distilled", "panel", "pls", "rpe-targeted" and "rpe-selected" learn from `y`. "pca",
        "rpe", "rtdr" and "truncate" ignore it. "panel" and "truncate" hand over original columns
        as they are, and a method that does not reduce, such as "none", all of them.
    n_components : int
        The dimension. One that the data cannot give is lowered, with a warning.
    task : {"classification", "regression"}, optional
        Guessed from `y` as `compare` does, if not given.
    random_state : int, RandomState or None
    n_estimators : int
        Members of an ensemble. Their coordinates stand side by side, so the result has
        `n_estimators * n_components` columns.
    estimator : str or a scikit-learn estimator
        The learner by whose errors "rpe-selected" picks its projections.
    n_candidates : int
        The projections from which "rpe-selected" picks each member.

    Attributes
    ----------
    n_components_ : int
        The dimension used.
    components_ : ndarray of shape (outputs, features)
    mean_ : ndarray of shape (features,)
        `transform(X)` is `(X - mean_) @ components_.T`. Zero where columns are kept as they are.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from rpcore import Reducer
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> steps = make_pipeline(StandardScaler(), Reducer("pls", 2)).set_output(transform="pandas")
    >>> reduced = steps.fit_transform(X, y)
    >>> reduced.shape, list(reduced)
    ((178, 2), ['pls_1', 'pls_2'])
    """

    def __init__(
        self,
        method: str = "distilled",
        n_components: int = 2,
        task: str | None = None,
        random_state: Any = None,
        *,
        n_estimators: int = 1,
        estimator: Any = "linear",
        n_candidates: int = 20,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.task = task
        self.random_state = random_state
        self.n_estimators = n_estimators
        self.estimator = estimator
        self.n_candidates = n_candidates

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn the projection.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, p)
        y : array of shape (n,), for the methods that learn from it
        groups : array of shape (n,), optional
            Rows with one value share every inner fold.

        Returns
        -------
        self
        """
        self._fit(X, y, groups)
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        """Fit, and return coordinates for these rows that did not see their own targets.

        A method that learns from `y` is cross-fitted, as in scikit-learn's `TargetEncoder`, so the
        result differs from `fit(X, y).transform(X)`, which is not safe to train on. The parameters
        are those of `fit`.

        Returns
        -------
        ndarray of shape (n, outputs)
        """
        cross_fit = self._fit(X, y, groups)
        return self.transform(X) if cross_fit is None else cross_fit()

    def _fit(self, X: Any, y: Any, groups: Any) -> Callable[[], np.ndarray] | None:
        """Return what cross-fits these rows, if the reduction calls for that."""
        require(
            self.method in tuple(CHOOSABLE),
            f"method is one of {', '.join(CHOOSABLE)}, not {self.method!r}.",
        )
        require(
            self.task in (None, *SUPERVISED),
            f"task is 'classification', 'regression' or None, not {self.task!r}.",
        )
        asked = require_count("n_components", self.n_components)
        if not METHODS[self.method].reduces:
            self.n_components_ = validate_data(self, X, **ROWS).shape[1]
            self._reduction = None
            return None
        X, y, kind, classes = self._validated(X, y)
        check_consistent_length(X, groups)
        X, seed = as_rows(X), seed_of(self.random_state)
        groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        method, settings = METHODS[self.method], self._settings(classes)
        recipe = method.recipe(settings, kind)
        with one_blas_thread():
            training = Training(X, y, kind, groups, seed)
            limit = recipe.source.limit(training)
            d = lowered(method.columns(asked, limit, settings), limit, f"n_components={asked}")
            self.n_components_ = d
            self._reduction = reduction = draw_reduction(recipe, training, d)

        def project(rows: np.ndarray) -> np.ndarray:
            part = Training(X[rows], y[rows], kind, None if groups is None else groups[rows], seed)
            columns = min(fold_dimension(d, kind), recipe.source.limit(part))
            return draw_reduction(recipe, part, columns).by_member(X)

        def cross_fit() -> np.ndarray:
            units = with_duplicates(groups, fingerprinted(X, seed))
            splits = crossfit_splits(kind.strata(y), units, None, seed, method.crossfit_folds)
            return cross_fitted_coordinates(reduction.by_member(X), project, splits)

        return cross_fit if recipe.reads_target and reduction.kept is None else None

    def transform(self, X: Any) -> Any:
        """(m, outputs) float64. Only a method that does not reduce leaves sparse rows sparse."""
        check_is_fitted(self, "_reduction")
        X = validate_data(self, X, reset=False, **ROWS)
        if self._reduction is None:
            return X.copy()
        if self._kept is None:
            return self._reduction.apply(as_rows(X))
        return X[:, self._kept].toarray() if sparse.issparse(X) else X[:, self._kept]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Original columns keep their names; others are such as "pca_1" or "member_2_rpe_1"."""
        check_is_fitted(self, "_reduction")
        features = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        if self._reduction is None or self._kept is not None:
            return features[self._kept]
        return np.array(self._reduction.names(self.method), dtype=object)

    @property
    def components_(self) -> np.ndarray:
        check_is_fitted(self, "_reduction")
        if self._reduction is None:
            return np.eye(self.n_features_in_)
        return np.hstack(list(self._reduction.matrices())).T

    @property
    def mean_(self) -> np.ndarray:
        check_is_fitted(self, "_reduction")
        if self._reduction is None or self._kept is not None:
            return np.zeros(self.n_features_in_)
        return self._reduction.mean.astype(np.float64)

    @property
    def _kept(self) -> np.ndarray | None:
        return np.arange(self.n_features_in_) if self._reduction is None else self._reduction.kept

    def _needs_target(self) -> bool:
        method = METHODS.get(str(self.method))
        return method is not None and method.reduces and None not in method.tasks

    def _validated(self, X: Any, y: Any) -> tuple[Any, np.ndarray, TargetKind, list[Any]]:
        """The rows, the target as the engine takes it, its kind, and any class labels."""
        if not self._needs_target():
            X = validate_data(self, X, ensure_min_samples=2, **ROWS)
            return X, no_target(X.shape[0]), NoTarget(), []
        is_labels = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        if np.asarray(y).shape[1:] > (1,):
            X = validate_data(self, X, ensure_min_samples=2, **ROWS)
            y = check_array(y, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y")
            check_consistent_length(X, y)
            return X, y, SeveralNumbers(y.shape[1]), []
        X, y = validate_data(self, X, y, ensure_min_samples=2, **ROWS)
        is_numeric = pd.api.types.is_any_real_numeric_dtype(pd.Series(y).infer_objects())
        task = self.task
        if task is None and is_numeric and not is_labels:
            task = guess_task("y", y.astype(np.float64), Account())
        if task == Numbers.task:
            require(is_numeric, "y holds labels, not numbers. Pass task='classification'.")
            require(np.ptp(y) > 0, "y does not vary, so there is nothing to learn from.")
            return X, y.astype(np.float64), Numbers(), []
        classes, codes = np.unique(y, return_inverse=True)
        require(len(classes) > 1, "y has one class only; two or more are needed.")
        return X, codes, Classes(len(classes)), classes.tolist()

    def _settings(self, classes: list[Any]) -> Settings:
        members = require_count("n_estimators", self.n_estimators)
        is_used = self._needs_target()
        return Settings(
            learner=for_members("estimator", self.estimator, classes) if is_used else "linear",
            rpe_members=members,
            rtdr_members=members,
            candidates=require_count("n_candidates", self.n_candidates),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = self._needs_target()
        # scikit-learn's one way to say that `fit_transform` differs from `fit` and `transform`.
        tags.non_deterministic = self._needs_target() and not METHODS[self.method].keeps_columns
        return tags


class Recommendation(TransformerMixin, BaseEstimator):
    """A method together with its preprocessing, as a comparison's `pipeline` returns it.

    It takes raw rows, with blanks and text columns, and gives what a fitted model's `transform`
    gives. So the rows that it was fitted on get cross-fitted coordinates.

    Parameters
    ----------
    method : str
    n_components : int or None
        The dimension; None for a method that does not reduce.
    task : {"classification", "regression"} or None
        None for a table without a target.
    settings : dict, optional
        Keywords of `compare`, such as `scale`, `log` or `seed`.
    keep, drop : tuple of str
        Columns to use whatever they look like, and columns to leave out.
    independent : bool
        As in `compare`.
    covariates : tuple of str
        Columns of X that the reduction should add to, and that it does not read.
    subjects : str, optional
        The column of X that names each row's subject, if X has it.
    sentinels : dict, optional
        For each column, the numbers that stand for "missing".
    limited : tuple of str
        Columns to limit to the range of their ordinary values. The rows of one fold may lack the
        sentinel or the wild cell that the whole table showed, so the comparison hands both on.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn.pipeline import make_pipeline
    >>> from rpcore import compare
    >>> X, y = load_wine(return_X_y=True)
    >>> reduce = compare(X, y, methods="pls", dims=[2]).pipeline()
    >>> bool(cross_val_score(make_pipeline(reduce, LogisticRegression()), X, y).mean() > 0.9)
    True
    """

    def __init__(
        self,
        method: str = "pca",
        n_components: int | None = 2,
        task: str | None = None,
        settings: dict[str, Any] | None = None,
        keep: tuple[str, ...] = (),
        drop: tuple[str, ...] = (),
        independent: bool = False,
        covariates: tuple[str, ...] = (),
        subjects: str | None = None,
        sentinels: dict[str, tuple[float, ...]] | None = None,
        limited: tuple[str, ...] = (),
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.task = task
        self.settings = settings
        self.keep = keep
        self.drop = drop
        self.independent = independent
        self.covariates = covariates
        self.subjects = subjects
        self.sentinels = sentinels
        self.limited = limited

    def fit(self, X: Any, y: Any = None, groups: Any = None, covariates: Any = None) -> Self:
        """Learn the steps and the projection from X (n, p) and y (n,), and return self.

        Rows with one value of `groups` share every inner fold. `covariates` gives their values,
        if they are no columns of X.
        """
        require(y is not None or self.task is None, "This reduction learns from y. Pass it.")
        columns = column_names(X)
        if groups is None and self.subjects in columns:
            groups = self.subjects
        if covariates is None and {*self.covariates} <= {*columns}:
            covariates = self.covariates or None
        elif covariates is None:
            text = f"X lacks the covariates {listed(self.covariates)}, so they are not allowed for."
            warnings.warn(text, stacklevel=2)
        keep, drop = (tuple(filter(columns.__contains__, some)) for some in (self.keep, self.drop))
        options = ReadOptions(keep=keep, drop=drop, independent=self.independent)
        dataset = dataset_from_arrays(
            X, y if self.task else None, self.task, groups, options, None, covariates
        )
        settings = settings_for(dataset.task, **self.settings or {})
        require(
            dataset.design.subjects or not settings.preprocessing.paired,
            "Paired rows must name their subjects. Pass groups or, inside a scikit-learn pipeline, "
            "put them in a column of X and give its name to compare as groups.",
        )
        schema = replace(
            dataset.schema, sentinels=dataset.schema.sentinels | (self.sentinels or {})
        )
        dataset = replace(dataset, X=without_sentinels(dataset.X, schema), schema=schema)
        self.model_ = fit_reduction(dataset, settings, self.method, self.n_components, self.limited)
        self.n_features_in_ = np.shape(X)[1]
        return self

    def fit_transform(
        self, X: Any, y: Any = None, groups: Any = None, covariates: Any = None
    ) -> np.ndarray:
        """Fit, and return these rows' cross-fitted coordinates."""
        return self.fit(X, y, groups, covariates).transform(X, groups)

    def transform(self, X: Any, groups: Any = None) -> np.ndarray:
        """Return the reduced rows, of shape (m, outputs). A frame's columns match by name.

        Paired rows name their subjects in a column of X, or else in `groups`.
        """
        check_is_fitted(self)
        model = self.model_
        return reduce_rows(
            model, rows_from_frame(X, model.schema, model.needs_to_reduce, groups=groups)
        ).values

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the reduced numbers."""
        check_is_fitted(self)
        return np.array(reduced_names(self.model_), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = self.task is not None
        return tags
