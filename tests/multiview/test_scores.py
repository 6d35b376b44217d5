from itertools import permutations

import numpy as np
import pytest
import torch

from mvgeo_plugin.multiview import localization_scores
from mvgeo_plugin.multiview.scores import match_positions


@pytest.fixture
def known(real_data):
    detections, truth = (np.loadtxt(real_data / "multiview/evaluation" / f"{name}-demo.txt") for name in ("test", "gt"))
    return detections, truth[truth[:, 0] >= 1800]


def test_known_answers(known):
    scores = localization_scores(*known, threshold=20)
    expected = dict(moda=88.4454, modp=75.6048, precision=93.5818, recall=94.9580, f1=100 * 1808 / 1918)
    assert scores == pytest.approx(expected, abs=1e-4)
    for threshold, moda, modp in [(16, 87.3950, 69.9454), (24, 88.8655, 79.5125)]:
        scores = localization_scores(*known, threshold)
        assert (scores["moda"], scores["modp"]) == pytest.approx((moda, modp), abs=1e-4)


def test_frames_without_detections_count(known):
    detections, truth = known
    assert localization_scores(detections[detections[:, 0] >= 1900], truth, 20)["moda"] == pytest.approx(
        52.21, abs=0.01
    )


def test_matching_equals_brute_force():
    for _ in range(60):
        detections, truth = np.random.rand(np.random.randint(5), 2), np.random.rand(4, 2)
        options = (
            np.linalg.norm(detections - truth[list(order)], axis=1) for order in permutations(range(4), len(detections))
        )
        count, total = max(((lengths < 0.4).sum(), -lengths[lengths < 0.4].sum()) for lengths in options)
        distances = match_positions(detections, truth, 0.4)[2]
        assert (len(distances), distances.sum()) == pytest.approx((count, -total))


def test_empty_input_and_negative_moda():
    person = torch.tensor([[0, 1.0, 1.0]])
    assert localization_scores([], [], 0.5)["moda"] == 100
    assert localization_scores([], person, 0.5) == dict(moda=0, modp=0, precision=0, recall=0, f1=0)
    assert localization_scores([[1, 0, 0], [2, 0, 0]], person, 0.5)["moda"] == -200


@pytest.mark.parametrize(("rows", "cause"), [([[0, np.nan, 1]], "NaN"), ([[0, 1]], r"\(frame, x, y\)")])
def test_bad_rows_are_refused(rows, cause):
    with pytest.raises(ValueError, match=cause):
        localization_scores(rows, [[0, 1, 1]], 0.5)
