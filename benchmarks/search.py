"""The whole curve of recall, against a projection and a brute-force search at each dimension.

python -m benchmarks.search [--rows 20000] [--holdout 0.1] [--distance cosine] [--every 4]

Both use all cores, the same rows and the same queries. To save time, scikit-learn searches at only
every few dimensions, and each of those stands for the ones around it.
"""

import argparse
import time

import numpy as np
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from rpcore.data.dataset import Dataset, Schema
from rpcore.engine.targets import no_target
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.results import SweepResult
from rpcore.evaluation.settings import settings_for

WIDTH = 384


def embeddings(rows: int) -> Dataset:
    """Unit vectors about 200 topics, with less variance in each further direction."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, WIDTH))[rng.integers(200, size=rows)]
    X = (X + rng.standard_normal(X.shape)) / np.sqrt(10 + np.arange(WIDTH))
    X = normalize(X @ np.linalg.qr(rng.standard_normal((WIDTH, WIDTH)))[0]).astype(np.float32)
    return Dataset("embeddings", X, no_target(rows), Schema(tuple(map(str, range(WIDTH)))), None)


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def plain_script(X: np.ndarray, result: SweepResult, every: int) -> tuple[np.ndarray, float]:
    """Its wall and CPU time for all methods, and the largest gap to the result's recall of PCA.

    Every method's search costs alike, so PCA's stands for each. Fitting counts once.
    """
    metric, pca, held = result.settings.distance, result.by_method["pca"], result.splits[0].rows
    points, queries = np.delete(X, held, axis=0), X[held]
    search = NearestNeighbors(n_neighbors=10, metric=metric, algorithm="brute")
    started = clocks()
    true = search.fit(points).kneighbors(queries, return_distance=False)
    reducer = PCA() if metric == "euclidean" else TruncatedSVD(WIDTH, random_state=0)
    axes = reducer.fit(points).components_
    fitted, gaps = clocks(), []
    for at in range(every // 2, len(pca.dims), every):
        matrix = axes[: pca.dims[at]].T
        found = search.fit(points @ matrix).kneighbors(queries @ matrix, return_distance=False)
        recall = (found[:, :, None] == true[:, None]).sum(axis=2).mean()
        gaps.append(abs(recall - pca.scores["recall"][0, at]))
    searches = sum(len(s.dims) for name, s in result.by_method.items() if name != "pca-rotated")
    return fitted - started + (clocks() - fitted) * searches / len(gaps), max(gaps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--holdout", type=float, default=0.1)
    parser.add_argument("--distance", choices=["euclidean", "cosine"], default="euclidean")
    parser.add_argument("--every", type=int, default=4)
    arguments = parser.parse_args()
    settings = settings_for(None, holdout=arguments.holdout, distance=arguments.distance, bits=32)
    run_comparison(embeddings(2000), settings)  # compiles the search
    dataset, started = embeddings(arguments.rows), clocks()
    result = run_comparison(dataset, settings).result
    ours = clocks() - started
    plain, gap = plain_script(dataset.X, result, arguments.every)
    print(f"{arguments.rows:,} x {WIDTH}, {len(result.held_rows):,} queries, {settings.distance}")
    for name, own, theirs in zip(("wall", "CPU"), ours, plain, strict=True):
        print(f"{name}: {own:.1f} s against {theirs:.0f} s, {theirs / own:.1f} times as fast")
    print(f"PCA's recalls differ by at most {gap:.4f}")


if __name__ == "__main__":
    main()
