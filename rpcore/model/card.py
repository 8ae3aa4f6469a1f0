"""What a model is, in a line and as a card."""

from rpcore.evaluation import search
from rpcore.evaluation.methods import METHODS
from rpcore.messages import counted, listed
from rpcore.model.model import FittedModel
from rpcore.model.predicting import decision_notes
from rpcore.model.transforming import numbers_read


def describe(model: FittedModel) -> str:
    source = counted(len(model.used), "feature")
    job = (
        f"reducing {source}" if model.target is None else f"predicting {model.target} from {source}"
    )
    steps, learner = search.describe(model.settings.preprocessing), model.settings.learner
    if model.target is not None and not METHODS[model.method].has_own_learner:
        name = learner if isinstance(learner, str) else type(learner).__name__
        steps = f"the {name} learner and {steps}"
    return f"{_method(model)}, {job}; fitted on {model.rows:,} rows of {model.name}, with {steps}"


def card(model: FittedModel) -> dict[str, str]:
    """Labels with their text. The model's notes and warnings go beside it."""
    purpose = _on_target(model) if model.predictor else _on_distance(model)
    used, features = model.features_used, model.schema.features
    share = f"All {len(used):,}" if used == features else f"{len(used):,} of {len(features):,}"
    return {
        "Method": _method(model),
        **purpose,
        "Preprocessing": " ".join(model.settings.preprocessing.describe()),
        "Columns needed": f"{share}: {listed(used)}",
        **(
            {"Covariates": listed(list(model.schema.covariates))} if model.schema.covariates else {}
        ),
        "Numbers read": f"{numbers_read(model):,} for each row",
        "Fitted on": f"{model.rows:,} rows of {model.name}, with seed {model.settings.seed}",
    }


def _method(model: FittedModel) -> str:
    at = f" at dimension {model.dimension}" if model.dimension else ""
    members = len(model.reduction.projections)
    if model.quantiser:
        at += f" in {counted(model.quantiser.bits, 'bit')}"
    return METHODS[model.method].title + at + (f" ({members:,} members)" if members > 1 else "")


def _on_target(model: FittedModel) -> dict[str, str]:
    learner = METHODS[model.method].recipe(model.settings, model.kind).learner
    values = "each a number." if model.schema.targets else "a number."
    if model.kind.has_probabilities:
        values = f"one of {listed(model.classes)}."
    return {
        "Learner": ": ".join(filter(None, [learner.title, learner.describe(model.kind)])),
        "Predicts": " ".join([f"{model.target}, {values}", *decision_notes(model)]),
    }


def _on_distance(model: FittedModel) -> dict[str, str]:
    if model.settings.distance == "cosine":
        return {"Distance": "Cosine, for the reduced rows too. They are not of unit length."}
    return {"Distance": "Euclidean"}
