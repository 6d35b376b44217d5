import json
from dataclasses import replace
from itertools import permutations

import cv2
import numpy as np
import pytest
from helpers import mvgeo
from scipy.spatial.transform import Rotation

from mvgeo_plugin.fisheye.calibration import HandMeasurements, LampTrack, calibrate
from mvgeo_plugin.fisheye.calibration.homography import cross_correlate
from mvgeo_plugin.fisheye.calibration.synthetic import LampScene, ceiling_camera
from mvgeo_plugin.geometry import UnifiedCamera, load_cameras, save_cameras

A, B = ceiling_camera("A", (0, 0, 3), 20), ceiling_camera("B", (5, 0, 3), 130)
SCENE, HAND = LampScene([A, B], offsets=(0, 17)), HandMeasurements(3, 1.3)


def naive_project(camera, points):
    local = (points - camera.centre.numpy()) @ camera.rotation.numpy().T
    plane = local[:, :2] / (local[:, 2] + float(camera.xi) * np.linalg.norm(local, axis=1))[:, None]
    return plane * camera.camera_matrix.numpy().diagonal()[:2] + camera.camera_matrix.numpy()[:2, 2]


def transfer_error(truth, fitted, points):
    errors = [
        naive_project(fitted[to], fitted[source].lift_to_height(naive_project(truth[source], points), points[0, 2])[0])
        - naive_project(truth[to], points)
        for source, to in permutations(range(len(truth)), 2)
    ]
    return np.sqrt(np.square(errors).sum(-1).mean())


def fresh_points(height=1.3):
    return np.random.default_rng(7).uniform((-7.5, -4, height), (12.5, 4, height), (1000, 3))


def tracks_along(x, y):
    points, random = np.column_stack([x, y, np.full(len(x), 1.3)]), np.random.default_rng(0)
    return [
        LampTrack(one.name, np.arange(len(x)), random.normal(naive_project(one, points)), one.image_size)
        for one in (A, B)
    ]


def with_lens(camera, focal, xi):
    matrix = [[focal, 0, 1000], [0, focal, 1040], [0, 0, 1]]
    return UnifiedCamera(matrix, xi, None, camera.rotation, camera.translation, camera.name, camera.image_size)


@pytest.fixture(scope="module")
def usual():
    return calibrate(SCENE.tracks(), HAND)


def test_cameras_map_within_a_pixel(usual):
    assert transfer_error([A, B], usual.cameras, fresh_points()) < 1
    assert transfer_error([A, B], usual.cameras, fresh_points(0.85)) < 1
    assert np.allclose([camera.centre.numpy() for camera in usual.cameras], [[0, 0, 3], [5, 0, 3]], atol=0.05)
    assert usual.offsets == pytest.approx([0, 17], abs=0.02)
    assert usual.noise == pytest.approx(1, abs=0.15)
    assert not usual.warnings


def test_exactly_the_outliers_are_rejected(usual):
    fit = usual.fit
    points = SCENE.lamp_at(fit.sightings.frames.astype(float))[0]
    misses = np.linalg.norm(fit.sightings.pixels - [naive_project(one, points) for one in (A, B)], axis=-1)
    sound = misses.max(0) < 6
    assert 0.75 < sound.mean() < 0.85
    assert fit.kept[:, sound].mean() > 0.99
    # A miss in the nearer camera is worth a fraction of a pixel in the farther one, and cannot be told.
    assert fit.kept[:, ~sound].mean() < 0.15
    assert not fit.kept[:, misses.max(0) > 100].any()


def test_without_noise_the_rig_is_exact():
    truth = [ceiling_camera("A", (0, 0, 3), -100, (25, -10)), ceiling_camera("B", (5, 0, 3.8), 60, (-15, 20))]
    cameras = calibrate(LampScene(truth, noise=0, frames=150).tracks(), HandMeasurements([3, np.nan], 1.3)).cameras
    for camera, true in zip(cameras, truth, strict=True):
        assert np.abs(naive_project(camera, fresh_points(0)) - naive_project(true, fresh_points(0))).max() < 0.05


def test_a_chain_of_three_with_a_white_lamp_and_fractional_offsets():
    truth = [A, ceiling_camera("far", (13, 0, 3), -70), ceiling_camera("middle", (6.5, 1, 3), 130)]
    scene = LampScene(truth, (-3.5, 16.5, -4, 4), offsets=(0, -9.3, 17.5), reach=6.4, coloured=False)
    found = calibrate(scene.tracks(), HandMeasurements(3, 1.3, baseline=13))
    assert not (found.fit.kept[0] & found.fit.kept[1]).any()
    assert found.offsets == pytest.approx(scene.offsets, abs=0.05)
    assert np.allclose([one.centre.numpy() for one in found.cameras], [one.centre.numpy() for one in truth], atol=0.1)


def test_a_parked_lamp_does_not_mislead_the_pairing():
    found = calibrate(replace(SCENE, offsets=(0, -250), coloured=False).tracks(), HAND)
    assert found.offsets == pytest.approx([0, -250], abs=0.05)
    assert "with the lamp parked" in found.report()


def test_separate_lenses_far_from_the_first_guess():
    truth = [with_lens(A, 1400, 1.05), with_lens(B, 2300, 2.3)]
    found = calibrate(LampScene(truth).tracks(), HAND, separate_lenses=True, offsets=(0, 0))
    assert transfer_error(truth, found.cameras, fresh_points()) < 1


def test_a_slip_of_the_tape_matters_as_reported(usual):
    points = np.column_stack([usual.fit.places, np.full(len(usual.fit.places), 0.85)])[usual.fit.kept[0]]
    slips = {"all heights of cameras": HandMeasurements(3.05, 1.3), "height of the lamp": HandMeasurements(3, 1.35)}
    for name, hand in slips.items():
        slipped = calibrate(SCENE.tracks(), hand)
        assert slipped.noise == pytest.approx(usual.noise, rel=0.02)
        moved = transfer_error(usual.cameras, slipped.cameras, points)
        assert moved > 2 and usual.slip_effects[name].pixels == pytest.approx(moved, rel=0.1)


def test_a_baseline_exposes_a_wrong_height():
    warnings = calibrate(SCENE.tracks(), HandMeasurements(3.15, 1.3, baseline=5)).warnings
    assert "height of A was measured as 3.150 m" in warnings[0]


STEPS = np.linspace(0, 1, 150)


@pytest.mark.parametrize(
    ("x", "y", "offsets", "cause"),
    [
        (20 * STEPS - 7, 1 + 3 * STEPS, (0, 0), "along one line"),
        (2 + 3 * np.cos(6 * STEPS), 3 * np.sin(6 * STEPS), None, "leaves the pairing open"),
        (2.5 + np.cos(9 * STEPS), np.sin(14 * STEPS), (0, 0), "do not fix"),
        (STEPS[::10], STEPS[::10], None, "A saw the lamp 15 times"),
        (0 * STEPS, 0 * STEPS, None, "stands in a few places"),
        (9 * np.cos(19 * STEPS), 4 * np.sin(31 * STEPS**2), (0, 70), "Nothing joins B to A"),
    ],
    ids=["line", "circle", "small patch", "few", "parked", "wrong offset"],
)
def test_data_that_cannot_fix_the_rig_are_refused(x, y, offsets, cause):
    with pytest.raises(ValueError, match=cause):
        calibrate(tracks_along(x, y), HAND, offsets=offsets)


def test_mistakes_in_the_set_up():
    first, second = SCENE.tracks()
    cases = [
        ([first], {}, "2 to 16 cameras, got 1"),
        ([first, first], {}, "named 'A'"),
        ([first, second], dict(offsets=[0]), "an offset for each"),
        ([first, replace(second, image_size=None)], {}, "B: .* need the image size"),
        ([first, replace(second, image_size=(4000, 3000))], {}, "cannot share a lens"),
        ([first, second], dict(lenses=[ceiling_camera("A", (0, 0, 3), size=512)]), "known lens is for"),
        ([first, second], dict(lenses=[B, ceiling_camera("C", (0, 0, 3))]), "do not match"),
    ]
    for tracks, options, cause in cases:
        with pytest.raises(ValueError, match=cause):
            calibrate(tracks, HAND, **options)
    # Before any recording is opened.
    with pytest.raises(ValueError, match="one for each, got 3"):
        calibrate(["absent", "too"], HandMeasurements([3, 3, 3], 1))


def test_cross_correlation_agrees_with_numpy():
    first, second = np.random.default_rng(0).normal(size=(2, 9, 2))
    assert np.allclose(cross_correlate(first[:5], second)[:, 0, 1], np.correlate(second[:, 1], first[:5, 0], "full"))


def test_the_command_on_rendered_recordings(tmp_path, capsys):
    truth = [ceiling_camera("north", (0, 0, 3), 20, (5, 0), 640), ceiling_camera("south", (5, 0, 3.2), 130, size=640)]
    folders = LampScene(truth, (-3, 8, -3, 3), frames=150, offsets=(0, 6), noise=0.3).write(tmp_path)
    mvgeo("calibrate", *folders, "--height", 3, 3.2, "--lamp-height", 1.3, "--baseline", 5, "--out-dir", tmp_path)
    cameras = load_cameras(tmp_path / "cameras.json")
    assert [(one.name, one.image_size) for one in cameras] == [("north", (640, 640)), ("south", (640, 640))]
    assert transfer_error(truth, cameras, fresh_points()) < 0.5
    assert (tmp_path / "report.md").read_text() in capsys.readouterr().out
    assert cv2.imread(str(tmp_path / "residuals.png")).std() > 10


def test_the_command_on_points_with_a_known_lens(tmp_path):
    tracks = replace(SCENE, frames=100, offsets=None).tracks()
    np.savetxt(tmp_path / "pairs.csv", np.hstack([one.pixels for one in tracks]), delimiter=",", header="x1,y1,x2,y2")
    for start, track in zip((1, 501), tracks, strict=True):
        points = {f"{start + frame}.jpg": pixel for frame, pixel in enumerate(track.pixels.tolist())}
        (tmp_path / f"{track.name}.json").write_text(json.dumps(points))
    save_cameras(tmp_path / "lens.json", [B])
    options = ("--height", 3, "--lamp-height", 1.3, "--lens", tmp_path / "lens.json", "--level", "--out-dir", tmp_path)
    for names in (["pairs.csv"], ["A.json", "B.json"]):
        mvgeo("calibrate", *(tmp_path / name for name in names), *options)
        cameras = load_cameras(tmp_path / "cameras.json")
        assert all(one.camera_matrix.equal(B.camera_matrix) and one.rotation[2, 2] == -1 for one in cameras)
        assert transfer_error([A, B], cameras, fresh_points()) < 1


@pytest.mark.parametrize("view", [0, 2, 3])
def test_one_real_chessboard_gives_opencvs_stereo_pose(real_data, view):
    """The board is the lamp's plane. OpenCV's pose comes from 35 views, and from the corners' known places."""
    reference = json.loads((real_data / "fisheye/reference_values.json").read_text())["stereo"]["five_parameter"]
    storage = cv2.FileStorage(str(real_data / "fisheye/opencv_omnidir/omni_stereocalib_data.xml"), 0)
    tracks, lenses = [], []
    for number in (1, 2):
        corners = storage.getNode(f"imagePoints{number}").at(view).mat().reshape(-1, 2)
        tracks.append(LampTrack(f"C{number}", np.arange(len(corners)), corners, (704, 576)))
        lens = reference[f"camera{number}"]
        lenses.append(UnifiedCamera([[lens["fx"], 0, lens["cx"]], [0, lens["fy"], lens["cy"]], [0, 0, 1]], lens["xi"]))
    row = reference["views_used"].index(view)
    normal = Rotation.from_rotvec(reference["board_rvecs_in_camera1"][row]).as_matrix()[:, 2]
    height = abs(normal @ reference["board_tvecs_in_camera1"][row]) / 1000

    first, second = calibrate(tracks, HandMeasurements([height, np.nan], 0), lenses=lenses, offsets=(0, 0)).cameras
    rotation = (second.rotation @ first.rotation.T).numpy()
    turn = Rotation.from_matrix(rotation) * Rotation.from_rotvec(reference["rvec"]).inv()
    assert np.degrees(turn.magnitude()) < 1
    assert 1000 * (second.translation.numpy() - rotation @ first.translation.numpy()) == pytest.approx(
        reference["tvec"], abs=6
    )
