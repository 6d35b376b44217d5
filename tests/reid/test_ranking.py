"""Scores and re-ranking, beside dense versions that follow their definitions."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from mvgeo_plugin.reid import neighbours, ranking_scores, rerank
from mvgeo_plugin.reid.metrics import ReIDRankingMetric
from mvgeo_plugin.reid.sweep import RerankSweepMetric
from mvgeo_plugin.reid.trials import Embedded


def rerank_naive(query, gallery, k1, k2, lambda_value):
    points = np.vstack([query, gallery])
    distances = cdist(points, points, "sqeuclidean")
    distances /= distances.max(1, keepdims=True)
    order = distances.argsort(1)

    def reciprocal(point, k):
        return {other for other in order[point, : k + 1] if point in order[other, : k + 1]}

    weights = np.zeros_like(distances)
    for point in range(len(points)):
        own = reciprocal(point, k1)
        theirs = [reciprocal(other, int(np.around(k1 / 2))) for other in own]
        members = list(own.union(*(part for part in theirs if len(part & own) > 2 / 3 * len(part))))
        weights[point, members] = np.exp(-distances[point, members]) / np.exp(-distances[point, members]).sum()
    weights = weights[order[:, :k2]].mean(1)
    shared = np.minimum(weights[: len(query), None], weights[len(query) :]).sum(2)
    return (1 - lambda_value) * (1 - shared / (2 - shared)) + lambda_value * distances[: len(query), len(query) :]


def scores_naive(distances, query_ids, gallery_ids, query_cameras, gallery_cameras):
    rows = []
    for row, identity, camera in zip(distances, query_ids, query_cameras, strict=True):
        kept = [
            i
            for i in row.argsort(kind="stable")
            if gallery_ids[i] != -1 and (gallery_ids[i], gallery_cameras[i]) != (identity, camera)
        ]
        if len(ranks := 1 + np.flatnonzero(gallery_ids[kept] == identity)):
            precision = np.mean([found / rank for found, rank in enumerate(ranks, 1)])
            rows.append([precision, ranks[0] <= 1, ranks[0] <= 5, ranks[0] <= 10, len(ranks) / ranks[-1]])
    return dict(zip(["mAP", "rank1", "rank5", "rank10", "mINP"], 100 * np.mean(rows, 0), strict=True))


def clusters(count, identities=20):
    ids = np.random.randint(identities, size=count)
    return np.random.default_rng(0).normal(size=(identities, 12))[ids] + 0.7 * np.random.randn(count, 12), ids


@pytest.mark.parametrize("settings", [(20, 6, 0.3), (60, 15, 0.2), (5, 1, 0), (7, 12, 0.5), (1, 1, 1)], ids=str)
@pytest.mark.parametrize(("queries", "gallery"), [(40, 210), (3, 9), (1, 1)])
def test_reranking_equals_the_dense_algorithm(settings, queries, gallery, monkeypatch):
    monkeypatch.setattr(neighbours, "_TILE", 70)
    # Far from the origin, where single precision would lose the distances.
    sides = [(clusters(count)[0] + 100).astype(np.float32) for count in (queries, gallery)]
    np.testing.assert_allclose(rerank(*sides, *settings), rerank_naive(*sides, *settings), atol=1e-5, rtol=0)


def test_reranking_takes_tensors_and_degenerate_features(device):
    query, gallery = (torch.randn(count, 4, device=device, requires_grad=True) for count in (5, 30))
    kept = gallery.detach().clone()
    assert (rerank(query, gallery) == rerank(query.tolist(), gallery.tolist())).all() and torch.equal(gallery, kept)
    assert rerank(query.bfloat16(), gallery.half()).shape == (5, 30)
    assert [rerank(query[:q], gallery[:g]).shape for q, g in ((0, 3), (2, 0), (0, 0))] == [(0, 3), (2, 0), (0, 0)]
    assert np.isfinite(rerank(np.ones((3, 4)), np.ones((50, 4)))).all()
    assert (rerank(gallery[:5], gallery).argmin(1) == range(5)).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[np.nan]], [[1]]), "NaN or infinite"),
        (([[1, 2]], [[1]]), r"\(1, 2\) and \(1, 1\)"),
        (([[1]], [[1]], 0), "whole numbers"),
        (([[1]], [[1]], 20, 6, 30), "from 0 to 1"),
    ],
)
def test_reranking_names_mistakes(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        rerank(*arguments)


@pytest.mark.parametrize("seed", range(6))
def test_scores_equal_a_full_sort_with_ties_and_junk(seed):
    random = np.random.default_rng(seed)
    distances = random.random((60, 150)).round(1 + 4 * (seed % 2))
    distances[distances > 0.97] = np.inf
    ids, cameras = (
        [random.integers(low, high, count) for count in (60, 150)] for low, high in ((-1, 8 + 12 * seed), (0, 3))
    )
    expected = scores_naive(distances, *ids, *cameras)
    assert ranking_scores(distances, *ids, *cameras) == pytest.approx(expected)
    assert ranking_scores(*map(torch.as_tensor, (distances, *ids, *cameras))) == pytest.approx(expected)
    assert ranking_scores(distances, *(side.astype(str) for side in ids), *cameras) == pytest.approx(expected)
    assert ranking_scores(distances, *ids) == pytest.approx(scores_naive(distances, *ids, np.zeros(60), np.ones(150)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, 2]], ["a"], ["a", "b"], [0], [0, 0]), "from a single camera, give no cameras"),
        ((np.empty((0, 0)), [], []), "No query has a match"),
        (([[1, np.nan]], [1], [1, 2]), "NaN"),
        (([[1, 2]], [1, 2], [1]), "do not fit"),
        (([[1, 2]], [1], [1, 2], [0]), "do not fit .* cameras"),
    ],
)
def test_scoring_names_mistakes(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ranking_scores(*arguments)


def test_the_metric_and_the_sweep_average_the_functions_over_trials(tmp_path):
    (features, ids), cameras = clusters(200), np.random.randint(3, size=200)
    in_gallery = np.random.randint(4, size=200).tolist()
    items = [
        Embedded(f, "", str(i), str(c), 3 - bits, bits)
        for f, i, c, bits in zip(features, ids, cameras, in_gallery, strict=True)
    ]

    def expected(distance, *settings):
        sides = [(np.bitwise_and(in_gallery, bit) == 0, np.bitwise_and(in_gallery, bit) > 0) for bit in (1, 2)]
        return np.mean(
            [
                scores_naive(distance(features[q], features[g], *settings), ids[q], ids[g], cameras[q], cameras[g])[
                    "mAP"
                ]
                for q, g in sides
            ]
        )

    scores = ReIDRankingMetric(dict(k1=10)).compute_metrics(items)
    assert [scores["mAP"], scores["reranked_mAP"]] == pytest.approx([expected(cdist), expected(rerank, 10)])
    RerankSweepMetric(tmp_path, dict(k1=[4, 30], k2=[1], lambda_value=[0.9]), rerank=dict(k1=10)).compute_metrics(items)
    rows = np.loadtxt(tmp_path / "rerank_sweep.csv", delimiter=",", skiprows=1)
    assert len(rows) == 5 and (tmp_path / "rerank_sweep.png").is_file()
    for k1, k2, share, found, _ in rows:
        assert found == pytest.approx(expected(rerank, int(k1), int(k2), share), abs=1e-3)
