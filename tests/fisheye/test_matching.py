import tracemalloc
from collections import deque
from itertools import combinations, cycle, islice

import cv2
import numpy as np
import pytest
import torch
from fisheye_data import stereo_board_views
from scipy.optimize import least_squares, linear_sum_assignment
from scipy.stats import multivariate_t

from mvgeo_plugin.fisheye import GeometricMatcher, map_between, matching_scores
from mvgeo_plugin.fisheye.assignment import cheapest, fullest, greedy
from mvgeo_plugin.fisheye.options import DISTANCES
from mvgeo_plugin.fisheye.synthetic import level_rig, observe
from mvgeo_plugin.geometry import PinholeCamera, Rig, looking_down
from mvgeo_plugin.multiview.layouts import WILDTRACK, read_layout

LEVEL = level_rig([(0, 0, 3), (5, 1, 2.6), (2, 6, 3.4)], yaws=(0.0, 1.0, -2.0))
TILT = cv2.Rodrigues(np.array([0.15, -0.1, 0.0]))[0] @ looking_down(1.0)
RIG = Rig([LEVEL[0], LEVEL[1].with_pose(TILT, -TILT @ (5, 1, 2.6)), LEVEL[2]])
PAPER = dict(assignment="greedy", reject=False)
NOBODY = np.empty((0, 2))


def crowd(random, people=8, rig=RIG, **options):
    return observe(rig, random.uniform(-1, 6, (people, 2)), random, **options)


def naive_greedy(distances):
    distances, chosen = np.array(distances, float), np.full(len(distances), -1)
    while distances.size and np.isfinite(distances.min()):
        row, column = np.unravel_index(distances.argmin(), distances.shape)
        chosen[row], distances[row], distances[:, column] = column, np.inf, np.inf
    return chosen


def naive_distance(name, source, target, queries, gallery):
    heights = [1.7] if name == "ppd" else np.arange(128, 209, 4) / 100
    places = [target.project(source.lift_to_height(queries, height / 2)[0])[0] for height in heights]
    gaps = np.linalg.norm(np.array(places)[:, :, None] - gallery, axis=-1)
    if name == "cbd":
        return 21 - (gaps.argmin(2)[..., None] == np.arange(len(gallery))).sum(0)
    return gaps.sum(0) if name == "pstd" else gaps.min(0)


def test_assignments_agree_with_scipy_and_a_plain_loop(random):
    for trial in range(400):
        shape = random.integers(0, 8, 2)
        costs = random.normal(size=shape) if trial % 2 else random.integers(-3, 3, shape).astype(float)
        costs[random.random(shape) < 0.2] = np.inf
        assert greedy(costs).tolist() == naive_greedy(costs).tolist()
        for solve, worth in ((cheapest, costs), (fullest, costs - 1000)):
            chosen, capped = solve(costs), np.minimum(worth, 0)
            rows = np.flatnonzero(chosen >= 0)
            assert len(set(chosen[rows])) == len(rows)
            assert worth[rows, chosen[rows]].sum() == pytest.approx(capped[linear_sum_assignment(capped)].sum())


def test_a_centre_maps_to_where_the_other_camera_sees_that_person(random):
    points = np.column_stack([random.uniform(-2, 7, (30, 2)), np.full(30, 0.8)])
    pixels, _ = RIG.project(points)
    mapped = map_between(RIG[1], RIG[2], pixels[1], [1.6, 1.9])
    np.testing.assert_allclose(mapped[:, 0], pixels[2], atol=1e-6)
    assert np.linalg.norm(mapped[:, 1] - pixels[2], axis=1).min() > 1
    assert map_between(RIG[1], RIG[2], np.pad(pixels[1], ((0, 0), (0, 2)))).shape == (30, 1, 2)
    assert np.isnan(map_between(RIG[0], RIG[1], [[2040, 1023]])).all()


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("name", ["ppd", "psmd", "pstd", "cbd"])
def test_the_papers_distances_and_matches(name, both, random):
    instants = [crowd(random)[0] for _ in range(4)]
    matches = GeometricMatcher(name, both_directions=both, **PAPER).match_all(RIG, instants)
    for boxes, match in zip(instants, matches, strict=True):
        for a, b in combinations(range(3), 2):
            expected = naive_distance(name, RIG[a], RIG[b], boxes[a], boxes[b])
            if both:
                expected = expected + naive_distance(name, RIG[b], RIG[a], boxes[b], boxes[a]).T
            found = match.distances[match.edges[a] : match.edges[a + 1], match.edges[b] : match.edges[b + 1]]
            np.testing.assert_allclose(np.floor(found) if name == "cbd" else found, expected, rtol=1e-4, atol=2e-2)
            assert match.pairs(a, b).tolist() == [[i, j] for i, j in enumerate(naive_greedy(found)) if j >= 0]


def test_the_odds_are_students_density_of_the_gap(random):
    boxes, _ = crowd(random, 2, missed=0)
    places, covariance, slopes = [], np.zeros((2, 2)), []
    for camera, pixel in ((RIG[0], boxes[0][0]), (RIG[1], boxes[1][0])):
        point, centre = camera.lift_to_height(pixel, 0.85)[0], camera.centre.numpy()
        sight = point - centre
        across = np.linalg.svd(sight[None])[2][1:]
        moved = np.array([centre + (sight + 1e-6 * step) * sight[2] / (sight + 1e-6 * step)[2] for step in across])
        jacobian = (moved - point)[:, :2] / 1e-6
        covariance += jacobian.T @ jacobian * (np.radians(0.4) ** 2 * sight @ sight + 0.04**2)
        places.append(point[:2])
        slopes.append(sight[:2] / sight[2])
    covariance += 0.1**2 * np.outer(slopes[0] - slopes[1], slopes[0] - slopes[1])
    expected = np.log(0.01) - multivariate_t(places[0], covariance, df=4).logpdf(places[1])
    assert GeometricMatcher().match(RIG, boxes).distances[0, 2] == pytest.approx(expected, rel=1e-4)


def test_a_position_is_the_least_squares_point(random):
    boxes, _ = crowd(random, 1, missed=0, heights=np.array([1.95]))
    sights = [(camera.centre.numpy(), camera.lift(own[0])[0]) for camera, own in zip(RIG, boxes, strict=True)]

    def misses(point):
        errors = [
            np.cross(point - centre, ray) / np.hypot(np.radians(0.4) * (0.85 - centre[2]) / ray[2], 0.04)
            for centre, ray in sights
        ]
        return np.append(errors, (point[2] - 0.85) / 0.1)

    expected = least_squares(misses, np.zeros(3)).x[None, :2]
    np.testing.assert_allclose(GeometricMatcher().match(RIG, boxes).positions, expected, atol=1e-5)


@pytest.mark.parametrize("reject", [False, True])
@pytest.mark.parametrize("assignment", ["greedy", "optimal"])
@pytest.mark.parametrize("distance", DISTANCES)
def test_order_never_matters_and_nobody_has_two_boxes_of_a_camera(distance, assignment, reject, random):
    matcher, looks = GeometricMatcher(distance, assignment, reject=reject), random.normal(size=(30, 4))
    for people in (0, 1, 9, 30):
        boxes, ids = crowd(random, people, missed=0.3)
        # Coarse pixels make many ties, and a box that is there twice would have no order of its own.
        kept = [np.unique(own // 64 * 64, axis=0, return_index=True) for own in boxes]
        boxes, features = (
            [own for own, _ in kept],
            [looks[own[index]] for own, (_, index) in zip(ids, kept, strict=True)],
        )
        orders = [random.permutation(len(own)) for own in boxes]
        shuffled = ([own[order] for own, order in zip(part, orders, strict=True)] for part in (boxes, features))
        first, second = matcher.match(RIG, boxes, features), matcher.match(RIG, *shuffled)
        np.testing.assert_array_equal(first.positions, second.positions)
        assert set(first.people) == set(range(first.count))
        for before, after, order in zip(first.identities, second.identities, orders, strict=True):
            assert before[order].tolist() == after.tolist() and len(set(after)) == len(after)
        for a, b in combinations(range(3), 2):
            pairs = sorted([orders[a][i], orders[b][j]] for i, j in second.pairs(a, b))
            assert pairs == first.pairs(a, b).tolist() == sorted(first.pairs(b, a)[:, ::-1].tolist())
            if not reject and np.isfinite(first.positions).all():
                assert len(pairs) == min(len(boxes[a]), len(boxes[b]))


def test_many_instants_give_what_each_gives_alone(random):
    instants, matcher = [crowd(random, people)[0] for people in random.integers(0, 60, 150)], GeometricMatcher()
    for boxes, match in zip(instants, matcher.match_all(RIG, iter(instants)), strict=True):
        alone = matcher.match(RIG, [torch.from_numpy(own) for own in boxes])
        assert alone.partners.tolist() == match.partners.tolist() and alone.people.tolist() == match.people.tolist()


def test_memory_does_not_grow_with_the_frames(random):
    instants, matcher, peaks = [crowd(random, 20)[0] for _ in range(20)], GeometricMatcher(), []
    for count in (20, 500, 5000):
        tracemalloc.start()
        deque(matcher.match_all(RIG, islice(cycle(instants), count)), 0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize("distance", ["likelihood", "ppd", "cbd"])
def test_strangers_empty_views_and_the_horizon(distance):
    pixels, _ = RIG.project([[1, 1, 0.85], [4, 4, 0.85]])
    matcher, apart = GeometricMatcher(distance), [pixels[0, :1], pixels[1, 1:], []]
    assert matcher.match(RIG, apart).count == 2
    assert GeometricMatcher(distance, reject=False).match(RIG, apart).count == 1
    assert matcher.match(RIG, [NOBODY] * 3).count == 0 and matcher.match(RIG[:1], [pixels[0]]).count == 2
    # The second box is above the horizon, and the third outside the lens.
    boxes = [np.array([pixels[0, 0], [2040, 1023], [2, 2]]), pixels[1], NOBODY]
    match = GeometricMatcher(distance, reject=False).match(RIG, boxes)
    assert match.pairs(0, 1).tolist() == [[0, 0]] and match.count == 4
    assert np.isnan(match.positions[match.identities[0], 0]).tolist() == [False, True, True]


def test_a_person_taller_than_the_cameras():
    low = level_rig([(0, 0, 1.8), (4, 0, 1.8)])
    pixels, _ = low.project([[1, 1, 1.0], [3, -1, 1.0]])
    match = GeometricMatcher(prior=dict(person_height=2.0)).match(low, list(pixels))
    np.testing.assert_allclose(match.positions[match.identities[1]], [[1, 1], [3, -1]], atol=1e-6)
    with pytest.raises(ValueError, match=r"Camera_1.*is not above the middle of a person of 3\.7 m"):
        GeometricMatcher(prior=dict(person_height=3.7)).match(low, list(pixels))


def test_a_point_behind_a_pinhole_camera_is_far_from_every_box():
    sideways = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0.0]])
    rig = Rig([RIG[0], PinholeCamera([[500, 0, 320], [0, 500, 240], [0, 0, 1]], None, sideways, -sideways @ (0, 0, 2))])
    pixels, valid = rig.project([[-3, 0, 0.85], [4, 0, 0.85]])
    match = GeometricMatcher("pstd", **PAPER).match(rig, [pixels[0], pixels[1, valid[1]]])
    assert match.pairs(0, 1).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("options", "boxes", "cause"),
    [
        (dict(distance="euclid"), None, "distance must be one of"),
        (dict(prior=dict(person_height=170)), None, "in metres"),
        (dict(prior=dict(height_spread=0)), None, "must be positive"),
        (dict(stray_density=-1), None, "must be positive"),
        (dict(distance="fusion"), [NOBODY] * 3, "needs each box's features"),
        ({}, [NOBODY] * 2, "each of 3 cameras, got 2"),
        ({}, [[1, 2], [], []], "a row of two or more"),
        ({}, [[[np.nan, 2]], [], []], "must be finite"),
        ({}, [np.ones((5000, 2)), [], []], "at most 4096 boxes"),
    ],
)
def test_bad_input_is_named(options, boxes, cause):
    with pytest.raises(ValueError, match=cause):
        GeometricMatcher(**options).match(RIG, boxes)


def test_scores_pool_the_sums_and_skip_absent_queries():
    looks, rig = np.eye(4), RIG[:2]
    boxes = [[np.full((3, 2), 900) + np.arange(3)[:, None]] * 2, [[[900, 900]]] * 2]
    # Person 0 is found. Person 1 looks like 3, and so ranks second. Person 2 is not in the gallery.
    gallery = [looks[0], looks[2] + 0.5 * looks[1], looks[1]]
    matcher = GeometricMatcher("appearance", **PAPER)
    matches = list(matcher.match_all(rig, boxes, [[looks[:3], gallery], [looks[:1], looks[:1]]]))
    scores = matching_scores(matches, [[[0, 1, 2], [0, 1, 3]], [[7], [7]]])
    assert scores == pytest.approx({"QMS": 200 / 3, "mAP": 250 / 3, "precision": 50, "count_error": 20})
    with pytest.raises(ValueError, match="Person 1 has two boxes"):
        matching_scores(matches[:1], [[[0, 1, 1], [0, 1, 3]]])


def test_fitting_finds_the_people_and_looks_settle_a_dense_crowd(random):
    looks = random.normal(size=(25, 16))
    scenes = [
        observe(RIG, random.uniform(1, 2.5, (25, 2)), random, random.normal(1.3, 0.15, 25), noise=8) for _ in range(40)
    ]
    boxes, ids = zip(*scenes, strict=True)
    features = [[looks[own] + random.normal(0, 1, (len(own), 16)) for own in views] for views in ids]
    scores = {}
    for distance in ("likelihood", "appearance", "fusion"):
        matcher = GeometricMatcher(distance)
        prior = matcher.fit(RIG, boxes[:20], ids[:20], features[:20])
        scores[distance] = matching_scores(matcher.match_all(RIG, boxes[20:], features[20:]), ids[20:])["QMS"]
    assert prior.person_height == pytest.approx(1.3, abs=0.03) and 0.1 < prior.height_spread < 0.18
    assert scores["fusion"] > scores["likelihood"] + 5 and scores["fusion"] > scores["appearance"]
    restored = GeometricMatcher()
    restored.load_state_dict(matcher.state_dict())
    assert restored.prior == prior
    with pytest.raises(ValueError, match="needs 10 pairs"):
        matcher.fit(RIG, boxes[:1], [[np.full(len(own), -1) for own in ids[0]]])


def test_all_real_board_corners_are_matched(real_data):
    matched = 0
    for view in stereo_board_views(real_data):
        # In metres, with the board at half a person's height and the cameras above it.
        up = np.diag([1, 1, np.sign(float(view.cameras[0].centre[2]))])
        rig = [
            camera.with_pose(
                turned := camera.rotation.numpy() @ up, camera.translation.numpy() / 1000 - 0.85 * turned[:, 2]
            )
            for camera in view.cameras
        ]
        pairs = GeometricMatcher("ppd", both_directions=False, **PAPER).match(rig, view.corners).pairs(0, 1)
        matched += (pairs[:, 0] == pairs[:, 1]).sum()
    assert matched == 1680


def test_on_wildtracks_positions_the_default_beats_the_four_and_counts(real_data, random):
    rig = level_rig([(3, 0, 4), (3, 9, 4), (3, 18, 4)])
    labels = read_layout(real_data / "multiview/Wildtrack", WILDTRACK).read_labels()
    boxes, ids = zip(*(observe(rig, people.positions, random) for people in labels.values()), strict=True)

    def scores(*arguments, **options):
        return matching_scores(GeometricMatcher(*arguments, **options).match_all(rig, boxes), ids)

    assert scores(reject=False)["QMS"] > max(scores(name, **PAPER)["QMS"] for name in ("ppd", "psmd", "pstd", "cbd"))
    assert scores()["count_error"] < 1
