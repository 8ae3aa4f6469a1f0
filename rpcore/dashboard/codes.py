"""Offers a model's packed codes, and a faiss index of them, as downloads."""

from collections.abc import Callable
from typing import Any

from rpcore.api.encoding import codes_bytes
from rpcore.dashboard.widgets import download
from rpcore.model.encoding import code_bytes
from rpcore.model.faiss_index import has_index
from rpcore.model.model import FittedModel
from rpcore.reading.meaning.matching import NewRows


def offer_codes(
    model: FittedModel, rows: Callable[[], NewRows], label: str = "Codes", **arguments: Any
) -> None:
    """Draw the buttons, if the model rounds its numbers. `arguments` go to the first."""
    if not model.quantiser:
        return
    text = f"{code_bytes(model):,} bytes a row. Keep the model too: it decodes them."
    download(label, "codes.npy", lambda: codes_bytes(model, rows(), "npy"), help=text, **arguments)
    if has_index(model):
        text = "Plain faiss opens it, and searches it with raw queries."
        download(
            "faiss index", "index.faiss", lambda: codes_bytes(model, rows(), "faiss"), help=text
        )
