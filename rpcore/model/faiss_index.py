"""A model as an index that plain faiss opens, and searches with raw queries.

faiss holds levels as a product quantiser with one coordinate to a part, and a codebook as one with
a byte to a part. The index goes by Euclidean distance; for cosine, it brings reduced rows to unit
length first.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from rpcore.engine.quantiser import BYTE, HALF
from rpcore.engine.quantiser_codebook import WORDS
from rpcore.errors import InputError, require
from rpcore.messages import Message, concatenated, mention
from rpcore.model.encoding import quantiser_of
from rpcore.model.matrix import affine_map
from rpcore.model.model import FittedModel
from rpcore.model.transforming import steps_before

_NOT_LINEAR = ("log", "library_size", "snv")


def empty_index(model: FittedModel) -> Any:
    """Return an index without rows. Its `add_sa_codes` takes the model's codes as they are."""
    quantiser, steps = quantiser_of(model), steps_before(model)
    _require_possible(model)
    faiss = import_module("faiss")

    centre, weights = affine_map(model, steps)
    width, dimension = steps.n_features, weights.shape[1]
    mean, matrix = np.zeros(width, np.float32), np.zeros((dimension, width), np.float32)
    mean[steps.sources], matrix[:, steps.sources] = centre, weights.T

    def linear(values: np.ndarray) -> Any:
        transform = faiss.LinearTransform(values.shape[1], values.shape[0], False)
        faiss.copy_array_to_vector(values.astype(np.float32).ravel(), transform.A)
        transform.is_trained = True
        return transform

    def centring(values: np.ndarray) -> Any:
        transform = faiss.CenteringTransform(len(values))
        transform.train(values[None])
        return transform

    def product(size: int, parts: int, bits: int, centroids: np.ndarray) -> Any:
        index = faiss.IndexPQ(size, parts, bits)
        faiss.copy_array_to_vector(centroids.astype(np.float32).ravel(), index.pq.centroids)
        index.is_trained = True
        return index

    chain = [centring(mean), linear(matrix)]
    if model.settings.distance == "cosine":
        chain.append(faiss.NormalizationTransform(dimension))
    if book := quantiser.codebook:
        # Parts have one width, so those of fewer coordinates are filled up with zeros.
        is_used = np.arange(book.widths.max()) < book.widths[:, None]
        sources = np.full(is_used.shape, -1, np.int32)
        words = np.zeros((*is_used.shape, WORDS), np.float32)
        sources[is_used], words[is_used] = np.arange(dimension), book.words
        chain += [
            centring(book.centre),
            linear(book.axes.T / book.unit),
            faiss.RemapDimensionsTransform(dimension, sources.size, faiss.swig_ptr(sources)),
        ]
        stored = product(sources.size, len(book.widths), BYTE, words.mT)
    elif quantiser.levels is not None:
        stored = product(dimension, dimension, quantiser.bits, quantiser.levels)
    elif quantiser.bits == HALF:
        chain.append(linear(np.eye(dimension) / quantiser.unit))
        stored = faiss.IndexScalarQuantizer(dimension, faiss.ScalarQuantizer.QT_fp16)
    else:
        stored = faiss.IndexFlatL2(dimension)
    index = faiss.IndexPreTransform(stored)
    for transform in reversed(chain):
        index.prepend_transform(transform)
    return index


def has_index(model: FittedModel) -> bool:
    """Tell whether `empty_index` would give one."""
    try:
        _require_possible(model)
    except InputError:
        return False
    return True


def _require_possible(model: FittedModel) -> None:
    steps = [name for name in _NOT_LINEAR if getattr(model.settings.preprocessing, name)]
    require(
        not steps,
        Message(
            "A faiss index cannot apply {} to raw queries. Fit without that, or write .npy codes.",
            concatenated(map(mention, steps), " and "),
        ),
    )
    require(
        not model.preprocessor.text.size,
        "A faiss index takes only numbers, and this model reads text columns. Drop those, or "
        "write .npy codes.",
    )
    require(
        find_spec("faiss"),
        "Writing an index needs faiss. Run pip install faiss-cpu, or write .npy or .parquet.",
    )
