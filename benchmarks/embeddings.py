"""Embeds the docstrings of Python's standard library with all-MiniLM-L6-v2, as a .npy file.

pip install numpy onnxruntime "tokenizers>=1" huggingface_hub
python benchmarks/embeddings.py docstrings.npy
"""

import argparse
import ast
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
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


def embed(texts: list[str], threads: int) -> np.ndarray:
    """(n, 384) the mean over each text's tokens, at unit length."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = Padding(), Truncation(max_length=128)
    encoder = tokenizer.compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
    sums = np.empty((len(texts), 384), np.float32)
    by_length = np.argsort([len(text) for text in texts])  # so that batches need little padding
    for start in range(0, len(texts), BATCH):
        batch = by_length[start : start + BATCH]
        tokens = encoder.encode_batch([texts[i] for i in batch])
        ids = np.array([own.ids for own in tokens], np.int64)
        mask = np.array([own.attention_mask for own in tokens], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums[batch] = (model.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--threads", type=int, default=0, help="by default, all cores")
    arguments = parser.parse_args()
    texts = list(dict.fromkeys(docstrings()))
    np.save(arguments.out, embed(texts, arguments.threads))
    print(f"Wrote {len(texts):,} embeddings to {arguments.out}")
