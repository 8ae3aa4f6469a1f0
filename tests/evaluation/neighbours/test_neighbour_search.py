import numpy as np
import pytest
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from rpcore.evaluation.neighbour_search import nearest

DIMS = np.array([2, 3, 4, 7, *range(10, 29), 35, 40])


def found(points, queries, k, metric, dims=DIMS):
    blocks = nearest(points, queries, dims, k, metric == "cosine")
    return np.sort(np.hstack([positions for _, positions in blocks]), axis=2)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("rows", "k"), [(600, 10), (256, 1), (30, 29)])
def test_every_dimension_equals_a_brute_force_search(metric, rows, k):
    X = np.random.default_rng(0).standard_normal((rows + 140, 40))
    points, queries = X[:rows], X[rows:]
    for d, own in zip(DIMS, found(points, queries, k, metric), strict=True):
        search = NearestNeighbors(n_neighbors=k, metric=metric, algorithm="brute")
        reference = search.fit(points[:, :d]).kneighbors(queries[:, :d])[1]
        np.testing.assert_array_equal(own, np.sort(reference, axis=1))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_ties_and_empty_rows_give_distinct_points_at_the_right_distances(metric):
    X = np.random.default_rng(0).poisson(0.3, (350, 40)).astype(np.float32)
    points, queries, dims = X[:300], X[300:], np.arange(1, 12)
    for d, own in zip(dims, found(points, queries, 5, metric, dims), strict=True):
        distances = pairwise_distances(queries[:, :d], points[:, :d], metric)
        chosen = np.sort(np.take_along_axis(distances, own, axis=1), axis=1)
        assert (np.diff(own, axis=1) > 0).all()
        np.testing.assert_allclose(chosen, np.sort(distances, axis=1)[:, :5], atol=1e-5)
