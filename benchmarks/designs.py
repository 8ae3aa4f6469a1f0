"""The generated tables of the verdict's benchmark.

Each subject has one factor z. The features are z times their loadings plus noise, and the target
is z plus noise or, for classes, whether that is among the highest. Noise has no loadings.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rpcore.data.dataset import Dataset, Schema
from rpcore.data.design import Design as StudyDesign
from rpcore.data.design import Factor
from rpcore.evaluation.settings import DEFAULT_METHODS


@dataclass(frozen=True)
class Design:
    label: str
    subjects: int = 60
    replicates: int = 1
    features: int = 50
    loading: float = 0.0
    """Its standard deviation, beside a noise of 0.5."""
    classes: float | None = 0.5
    """The smaller class's share; None for a number."""
    wild: str = ""
    """The "cell" or the "target" gets one value of 500."""
    drifts: bool = False
    validation: int = 0
    choices: dict[str, Any] = field(default_factory=dict)
    share: float = 1.0
    """Of the usual number of tables, for a slow design."""
    least_power: float = 0.0

    def tables(self, seed: int, fresh: int) -> tuple[Dataset, Dataset | None, Dataset]:
        """The table, its validation table if it has one, and fresh rows from the same source."""
        rng = np.random.default_rng([seed, self.subjects, self.features])
        loadings = self.loading * rng.standard_normal(self.features)
        table = self._rows(rng, loadings, self.subjects, self.replicates)
        if self.wild == "cell":
            table.X[rng.integers(len(table.y)), rng.integers(self.features)] = 500
        if self.wild == "target":
            table.y[rng.integers(len(table.y))] = 500
        validation = self._rows(rng, loadings, self.validation, 1) if self.validation else None
        return table, validation, self._rows(rng, loadings, fresh, 1)

    def _rows(
        self, rng: np.random.Generator, loadings: np.ndarray, subjects: int, replicates: int
    ) -> Dataset:
        of = np.repeat(np.arange(subjects), replicates)
        z, noise = rng.standard_normal(subjects), rng.standard_normal((len(of), self.features))
        if self.drifts:
            z, noise = z.cumsum(), noise.cumsum(axis=0)
        if (
            replicates > 1 and not self.loading
        ):  # else there would be nothing for groups to keep apart
            noise = rng.standard_normal((subjects, self.features))[of] + 0.2 * noise
        y, names = z + 0.2 * rng.standard_normal(subjects), ()
        if self.classes is not None:
            y = (np.argsort(np.argsort(-y)) < round(self.classes * subjects)).astype(int)
            names = ("A", "B")
        schema = Schema(tuple(f"x{column + 1}" for column in range(self.features)))
        table = Dataset(
            "Generated", np.outer(z[of], loadings) + 0.5 * noise, y[of], schema, "y", names
        )
        return (
            replace(table, design=StudyDesign(Factor("subject", of))) if replicates > 1 else table
        )


_ALL = {"methods": DEFAULT_METHODS}
_NUMBER = {"classes": None}

NOISE = [
    Design("60 × 500, default methods", features=500, choices=_ALL, share=0.5),
    *(Design(f"{n} rows", n) for n in (10, 20, 60)),
    Design("500 rows", 500, share=0.5),
    *(Design(f"{n} rows, a number", n, **_NUMBER) for n in (10, 60)),
    Design("60 × 3", features=3),
    Design("60 × 2,000, panel", features=2000, choices={"methods": "panel", "dims": "1-10"}),
    Design("classes of 51 and 9", classes=0.15),
    Design("classes of 200 and 3, 3 folds", 203, classes=0.015, choices={"folds": 3}),
    *(Design(f"{n} subjects × 3", n, 3, choices={"folds": 4}) for n in (8, 20)),
    *(Design(f"{n} subjects × 3, a number", n, 3, **_NUMBER) for n in (8, 60)),
    Design("a wild cell", wild="cell", **_NUMBER),
    Design("a wild target", wild="target", **_NUMBER),
    Design("k-NN", choices={"learner": "knn"}),
    Design("by ROC AUC", choices={"metric": "roc_auc"}),
    Design("2 folds", choices={"folds": 2}),
    Design("3 repeats", choices={"repeats": 3}, share=0.5),
    Design("leave-one-out, 20 rows", 20, choices={"folds": "loo"}, share=0.5),
    Design("hold-out of 25%", choices={"holdout": 0.25}),
    Design("3 hold-outs", choices={"holdout": 0.25, "repeats": 3}),
    Design("validation table of 30", validation=30),
    Design("time order", choices={"ordered": True}),
    Design("time order, random walks", 100, drifts=True, choices={"ordered": True}, **_NUMBER),
    Design("--auto, 40 rows", 40, choices=_ALL | {"auto": True}, share=0.2),
]

_FEW = {"share": 0.25}
POWER = [
    *(
        Design(f"{n} subjects × 3", n, 3, loading=1, least_power=0.9 * (n >= 12), **_NUMBER, **_FEW)
        for n in (8, 12, 20, 60)
    ),
    Design("10 rows, a number", 10, loading=1, **_NUMBER, **_FEW),
    Design("10 rows", 10, loading=1, **_FEW),
    Design("20 rows, moderate", 20, loading=0.15, **_FEW),
    Design("60 rows, weak", loading=0.08, **_FEW),
    Design("60 rows, weak, a number", loading=0.07, **_NUMBER, **_FEW),
    Design("500 rows, faint", 500, loading=0.03, **_FEW),
    Design("classes of 51 and 9", loading=0.12, classes=0.15, **_FEW),
    Design("a wild cell", loading=0.15, wild="cell", least_power=0.9, **_NUMBER, **_FEW),
]

_HALF = {"share": 0.5}
TRUTH = [
    Design("10 rows, a number", 10, loading=1, **_NUMBER, **_HALF),
    Design("20 rows", 20, loading=0.25, **_HALF),
    Design("60 rows", loading=0.12, **_HALF),
    Design("60 rows, a number", loading=0.12, **_NUMBER, **_HALF),
    Design("60 rows, default methods", loading=0.12, choices=_ALL, share=0.2),
    Design("500 rows", 500, loading=0.08, **_HALF),
    Design("500 rows, a number", 500, loading=0.08, **_NUMBER, **_HALF),
    Design("classes of 85 and 15", 100, loading=0.15, classes=0.15, **_HALF),
    *(Design(f"{n} subjects × 3", n, 3, loading=1, **_NUMBER, **_HALF) for n in (8, 12, 60)),
    Design("20 subjects × 3, classes", 20, 3, loading=0.2, **_HALF),
    Design("a wild cell", loading=0.15, wild="cell", **_NUMBER, **_HALF),
    Design(
        "leave-one-out, 20 rows", 20, loading=0.25, choices={"folds": "loo"}, **_NUMBER, **_HALF
    ),
    Design("3 repeats", loading=0.12, choices={"repeats": 3}, **_HALF),
    Design("hold-out of 25%", 100, loading=0.15, choices={"holdout": 0.25}, **_HALF),
    Design("validation table of 30", loading=0.15, validation=30, **_HALF),
    Design("time order", 100, loading=0.15, choices={"ordered": True}, **_NUMBER, **_HALF),
]
