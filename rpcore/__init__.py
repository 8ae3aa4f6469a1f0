"""See how far a wide table can be reduced, and by which method, and take the reduced table.

The names in `__all__` are the public interface. Every module inside the package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rpcore.api.estimators import (
        RotationClassifier,
        RotationRegressor,
        RPEClassifier,
        RPERegressor,
        RTDRClassifier,
        RTDRRegressor,
    )
    from rpcore.api.model import load_model
    from rpcore.api.reducer import Reducer
    from rpcore.api.run import compare, load_run

__version__ = "0.1.0"
__all__ = [
    "RPEClassifier",
    "RPERegressor",
    "RTDRClassifier",
    "RTDRRegressor",
    "Reducer",
    "RotationClassifier",
    "RotationRegressor",
    "compare",
    "load_model",
    "load_run",
]

# Imported on first use: the command line starts seconds sooner without scikit-learn.
_HOMES = {
    "RPEClassifier": "api.estimators",
    "RPERegressor": "api.estimators",
    "RTDRClassifier": "api.estimators",
    "RTDRRegressor": "api.estimators",
    "RotationClassifier": "api.estimators",
    "RotationRegressor": "api.estimators",
    "Reducer": "api.reducer",
    "compare": "api.run",
    "load_model": "api.model",
    "load_run": "api.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rpcore' has no attribute {name!r}")
    return getattr(import_module(f"rpcore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
