"""Fitting a model from the pages, which Compare and Predict both do."""

from rpcore.dashboard import session
from rpcore.dashboard.inputs import Inputs
from rpcore.dashboard.jobs import Job
from rpcore.dashboard.runs import Run, run_inputs
from rpcore.dashboard.workspace import Loaded
from rpcore.evaluation.settings import Settings
from rpcore.execution.watch import Watch

_OF_A_COMPARISON = ("methods", "dims", "auto", "prefer")
"""Settings that do not reach a model."""


def model_inputs(data: Loaded, settings: Settings, method: str, dimension: int | None) -> Inputs:
    inputs = run_inputs(data, settings)
    own = {name: value for name, value in inputs.items() if name not in _OF_A_COMPARISON}
    return {"method": method, "dim": dimension} | own


def start_fit(
    data: Loaded, settings: Settings, method: str, dimension: int | None, run: Run | None = None
) -> None:
    """`run` is the comparison that `settings` come from, if there is one."""

    def work(watch: Watch) -> object:
        from rpcore.models.fitting import fit_model

        return fit_model(data.dataset, settings, method, dimension, watch=watch)

    models, inputs = session.workspace().models, model_inputs(data, settings, method, dimension)
    if earlier := models.made_from(inputs):
        models.pick(earlier.number)
    else:
        session.start(models, Job(f"Fitting a model on {data.dataset.name}", work, inputs))
