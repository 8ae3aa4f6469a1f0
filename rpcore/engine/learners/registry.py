"""Finds the learners by name."""

from rpcore.engine.learners.base import Learner
from rpcore.engine.learners.kernel_ridge import KernelRidge
from rpcore.engine.learners.knn import KNN
from rpcore.engine.learners.linear import Linear, Ridge
from rpcore.engine.learners.mlp import MLP
from rpcore.engine.learners.quadratic import QDA, Quadratic
from rpcore.engine.learners.tree import Tree
from rpcore.errors import require

LEARNERS: dict[str, Learner] = {
    "linear": Linear(),
    "qda": QDA(),
    "quadratic": Quadratic(),
    "kernel": KernelRidge(),
    "knn": KNN(),
    "tree": Tree(),
    "mlp": MLP(),
}
PAPER_MLP = MLP(updates=3000)
"""The RTDR paper's second level, which reads the members' outputs as they are.

They differ only slightly, so it needs all the updates that ten epochs of MNIST give it.
"""
SECOND_LEVELS: dict[str, Learner] = {"ridge": Ridge(), **LEARNERS, "paper-mlp": PAPER_MLP}


def learner_for(choice: object, known: dict[str, Learner] = LEARNERS) -> Learner:
    """Make a learner from a name or a scikit-learn estimator, unless it is one already."""
    if isinstance(choice, Learner):
        return choice
    if isinstance(choice, str) and choice in known:
        return known[choice]
    require(
        hasattr(choice, "fit") and hasattr(choice, "get_params"),
        f"There is no learner {choice!r}. Choose one of {', '.join(known)}.",
    )
    from rpcore.engine.learners.adapter import Adapter  # imports scikit-learn, which is slow

    return Adapter(choice)
