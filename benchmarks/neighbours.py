"""Recall against bytes, beside faiss's quantisers, on two embedding models and on MNIST.

python -m benchmarks.neighbours [TABLE.npy | mnist.npz ...] [--sizes 16 32 48 96 192]

All learn from the same rows, and search them for the same 1,000 held-out queries. rpcore chooses
its dimension and bits without those queries, and each family of faiss gets its best setting on
them. Embeddings go by cosine. All run on one thread, and times are CPU seconds.
"""

import argparse
import io
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import faiss
import numpy as np
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import rpcore
from rpcore.api.model import Model
from rpcore.cli import main as command_line
from rpcore.evaluation.settings import settings_for
from rpcore.evaluation.size_search import quantiser_for
from rpcore.evaluation.sizes import Code
from rpcore.model.fitting import fit_reduction
from rpcore.reading.arrays import dataset_from_arrays

QUERIES, NEIGHBOURS, IMAGES = 1000, 10, 8000
OPQ_ROUNDS = 8
"""Of faiss's 50, which take minutes for each size."""
OPQ_MOST = 96
"""Bytes. Its time grows with them, so it is left out beyond."""
FAMILIES = ("SQ", "PQ", "OPQ", "RaBitQ")


class Task:
    def __init__(self, path: Path) -> None:
        self.cosine = path.suffix == ".npy"
        X = normalize(np.load(path)) if self.cosine else np.load(path)["X_test"][:IMAGES]
        X = np.random.default_rng(0).permutation(X.reshape(len(X), -1).astype(np.float32))
        self.queries, self.rows = X[:QUERIES], X[QUERIES:]
        self.true = self.nearest(self.rows, self.queries)

    def nearest(self, rows: np.ndarray, queries: np.ndarray) -> np.ndarray:
        return faiss.knn(queries, normalize(rows) if self.cosine else rows, NEIGHBOURS)[1]

    def recall(self, found: np.ndarray) -> float:
        return float((self.true[:, :, None] == found[:, None]).any(axis=2).mean())


def factories(width: int, size: int) -> Iterator[tuple[str, str]]:
    """Yield each family's settings that fit in `size` bytes. PCAR is PCA with a random rotation."""
    padded = -(-width // size) * size
    yield "PQ", f"Pad{padded},PQ{size}np"
    if size <= OPQ_MOST:
        yield "OPQ", f"Pad{padded},OPQ{size},PQ{size}np"
    for bits in (4, 6, 8):
        dimension = 8 * size // bits
        yield "SQ", f"SQ{bits}" if dimension >= width else f"PCAR{dimension},SQ{bits}"
    for bits in (1, 2, 3, 4):
        fitting = [
            dimension
            for dimension in range(32, width + 1, 8)
            if faiss.index_factory(dimension, f"RaBitQ{bits}").sa_code_size() <= size
        ]
        if fitting:
            yield "RaBitQ", f"PCAR{fitting[-1]},RaBitQ{bits}"


def rival(task: Task, factory: str) -> tuple[float, float]:
    """Return the recall, by the index's search or among its decoded rows, and the time to fit."""
    index = faiss.index_factory(task.rows.shape[1], factory)
    if "PQ" in factory:
        faiss.downcast_index(index.index).pq.cp.min_points_per_centroid = 1  # only a warning
    if "OPQ" in factory:
        rotation = faiss.downcast_VectorTransform(index.chain.at(1))
        rotation.niter, rotation.niter_pq_0 = OPQ_ROUNDS, 10
        inner = faiss.ProductQuantizer(rotation.d_out, rotation.M, 8)
        inner.cp.min_points_per_centroid, rotation.pq = 1, inner
    started = time.process_time()
    index.train(task.rows)
    seconds = time.process_time() - started
    index.add(task.rows)
    recall = task.recall(index.search(task.queries, NEIGHBOURS)[1])
    if task.cosine and "RaBitQ" not in factory:
        decoded = index.reconstruct_n(0, index.ntotal)
        recall = max(recall, task.recall(task.nearest(decoded, task.queries)))
    return recall, seconds


def index_recall(task: Task, model: Model) -> float:
    """Return the recall of the index that rpcore writes, by faiss's own search."""
    with tempfile.TemporaryDirectory() as folder:
        saved, rows, index = (str(Path(folder, name)) for name in ("model", "X.npy", "X.faiss"))
        model.save(saved)
        np.save(rows, task.rows)
        with redirect_stdout(None), redirect_stderr(io.StringIO()):
            command_line(["encode", saved, rows, "--out", index, "--jobs", "1"])
        return task.recall(faiss.read_index(index).search(task.queries, NEIGHBOURS)[1])


def learning_time(task: Task, distance: str, code: Code) -> float:
    """Time what corresponds to faiss's `train`: a fit without its held-out scores."""
    table, settings = dataset_from_arrays(task.rows, None), settings_for(None, distance=distance)
    started = time.process_time()
    model = fit_reduction(table, settings, code.method, code.dimension, jobs=1)
    quantiser_for(settings, code, Model(model).transform(task.rows))
    return time.process_time() - started


def lines(task: Task, sizes: list[int]) -> Iterator[dict[str, object]]:
    distance = "cosine" if task.cosine else "euclidean"
    run = rpcore.compare(
        task.rows, methods="pca,pca-rotated", distance=distance, holdout=0.2, jobs=1
    )
    for size in sizes:
        choice = run.sizes[run.sizes["bytes"] <= size].sort_values("recall").iloc[-1]
        code = Code(choice["method"], int(choice["dimension"]), int(choice["bits"]))
        started = time.process_time()
        model = run.fit(*code)
        seconds = time.process_time() - started
        decoded = model.decode(model.encode(task.rows))
        ours = task.recall(task.nearest(decoded, model.transform(task.queries)))
        recalls, times = {}, {}
        for family, factory in factories(task.rows.shape[1], size):
            recall, times[family] = rival(task, factory)
            recalls[family] = max(recall, recalls.get(family, 0))
        yield {
            "bytes": size,
            "rpcore": ours,
            "index": index_recall(task, model),
            **{family: recalls.get(family) for family in FAMILIES},
            "lead": ours - max(recalls.values()),
            "learn, s": learning_time(task, distance, code),
            "fit, s": seconds,
            "OPQ, s": times.get("OPQ"),
            "choice": "{} {} x {}".format(*code),
        }


def cell(value: object) -> str:
    return f"{value:8.3f}" if isinstance(value, float) else f"{value or ''!s:>8}"


def main() -> None:
    usual = [Path(".venv/minilm.npy"), Path(".venv/e5.npy")]
    if folder := os.environ.get("RPCORE_DATA"):
        usual.append(Path(folder, "mnist.npz"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path, default=usual)
    parser.add_argument("--sizes", nargs="+", type=int, default=[16, 32, 48, 96, 192])
    arguments = parser.parse_args()
    if not folder and arguments.tables is usual:
        print("Set RPCORE_DATA to a folder with mnist.npz to include MNIST.")
    with threadpool_limits(1):
        for path in arguments.tables:
            task = Task(path)
            print("\n{}: {:,} rows x {}".format(path.name, *task.rows.shape), flush=True)
            for number, line in enumerate(lines(task, arguments.sizes)):
                if number == 0:
                    print(*map(cell, line))
                print(*map(cell, line.values()), flush=True)


if __name__ == "__main__":
    main()
