"""Embeds the docstrings of Python's standard library with a small BERT model, as a .npy file.

pip install numpy scipy "tokenizers>=1" huggingface_hub safetensors
python benchmarks/embeddings.py docstrings.npy [--model e5]
"""

import argparse
import ast
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from scipy.special import ndtr, softmax
from tokenizers import Padding, Tokenizer, Truncation

MODELS = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", ""),
    "e5": ("intfloat/e5-small-v2", "query: "),
}
"""Each with the prefix that it wants before a text."""
WIDTH, HEADS = 384, 12
SKIPPED = {"site-packages", "dist-packages", "test", "tests", "idle_test"}
DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
BATCH = 32


def docstrings() -> Iterator[str]:
    """The first paragraph of each."""
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        if SKIPPED.isdisjoint(path.relative_to(root).parts):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, DOCUMENTED) and (text := ast.get_docstring(node)):
                    yield " ".join(text.split("\n\n")[0].split())


def bert(weights: dict[str, np.ndarray], ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the (texts, tokens, 384) last hidden states. NumPy spares installing a framework."""

    def linear(x: np.ndarray, name: str) -> np.ndarray:
        flat = x.reshape(-1, x.shape[-1]) @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:-1], -1)

    def norm(x: np.ndarray, name: str) -> np.ndarray:
        x = (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-12)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights["embeddings.word_embeddings.weight"][ids]
    x += weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    for number in range(sum(name.endswith("query.bias") for name in weights)):
        layer = f"encoder.layer.{number}"
        q, k, v = (
            linear(x, f"{layer}.attention.self.{part}")
            .reshape(*ids.shape, HEADS, -1)
            .swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = np.where(mask[:, None, None], q @ k.mT / (WIDTH // HEADS) ** 0.5, -np.inf)
        attended = (softmax(scores, axis=-1) @ v).swapaxes(1, 2).reshape(x.shape)
        x = norm(
            x + linear(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output"
        )
        hidden = linear(x, f"{layer}.intermediate.dense")
        x = norm(x + linear(hidden * ndtr(hidden), f"{layer}.output.dense"), f"{layer}.output")
    return x


def embed(texts: list[str], model: str) -> np.ndarray:
    """Return the (n, 384) mean over each text's tokens, at unit length."""
    repository, prefix = MODELS[model]
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = Padding(), Truncation(max_length=128)
    encoder = tokenizer.compile()
    weights = load_file(hf_hub_download(repository, "model.safetensors"))
    sums = np.empty((len(texts), WIDTH), np.float32)
    by_length = np.argsort([len(text) for text in texts])  # so that batches need little padding
    for start in range(0, len(texts), BATCH):
        batch = by_length[start : start + BATCH]
        tokens = encoder.encode_batch([prefix + texts[i] for i in batch])
        ids = np.array([text.ids for text in tokens])
        mask = np.array([text.attention_mask for text in tokens], bool)
        sums[batch] = (bert(weights, ids, mask) * mask[:, :, None]).sum(axis=1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", choices=MODELS, default="minilm")
    arguments = parser.parse_args()
    texts = list(dict.fromkeys(docstrings()))
    np.save(arguments.out, embed(texts, arguments.model))
    print(f"Wrote {len(texts):,} embeddings to {arguments.out}")
