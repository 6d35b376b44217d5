import json

import numpy as np
import pytest
import torch
from fisheye_data import rotation_matrix
from helpers import REPOSITORY

from mvgeo_plugin.geometry import PinholeCamera, Rig, UnifiedCamera, load_cameras, looking_down, save_cameras

MATRIX = [[300, 0, 200], [0, 300, 200], [0, 0, 1]]
# Files like this are on users' disks. Never edit it: add another for a new version.
VERSION_1 = """{"format": "mvgeo cameras", "version": 1, "cameras": [
 {"name": "hall", "image_size": [400, 400], "camera_matrix": [[300, 0, 200], [0, 300, 200], [0, 0, 1]], "xi": 1.5,
  "position": [1, 2, 3], "rotation": [[1, 0, 0], [0, -1, 0], [0, 0, -1]]},
 {"name": "door", "camera_matrix": [[500, 0, 320], [0, 500, 240], [0, 0, 1]], "distortion": [0.1, 0, 0, 0],
  "position": [0, -8, 4], "rotation": [[1, 0, 0], [0, 0, -1], [0, 1, 0]]}]}
"""
TYPED = """format: mvgeo cameras
version: 1
cameras:
  - camera_matrix: [[300, 0, 200], [0, 300, 200], [0, 0, 1]]
    xi: 1.5
    distortion: null
    position: [1, 2, 3]  # by tape measure
    yaw_deg: 90
"""


def load_text(path, text, **options):
    path.write_bytes(text.encode())
    return load_cameras(path, **options)


@pytest.mark.parametrize("unit", ["m", "mm"])
def test_version_1_keeps_opening_and_is_in_metres(tmp_path, unit):
    hall, door = load_text(tmp_path / "cameras.json", VERSION_1, unit=unit)
    assert (hall.name, hall.image_size, door.name, door.image_size) == ("hall", (400, 400), "door", None)
    # 4 m along x and 3 m down is 5 m away.
    np.testing.assert_allclose(hall.project([5, 2, 0])[0], [200 + 300 * 4 / (3 + 1.5 * 5), 200])
    np.testing.assert_allclose(door.project([0, 0, 0])[0], [320, 240 + 500 * 0.5 * (1 + 0.1 * 0.25)])


@pytest.mark.parametrize("name", ["cameras.json", "cameras.yaml"])
def test_saved_cameras_come_back(tmp_path, name):
    rotation, xi = rotation_matrix([2.9, 0.3, -0.2]), torch.tensor(1.8, requires_grad=True)
    cameras = [
        UnifiedCamera(MATRIX, xi, [-0.06, 0.17, 7e-4, 6e-4], rotation, [1, 2, 3], "Küche", (400, 300)),
        PinholeCamera(MATRIX, np.linspace(1e-3, 1e-5, 12), rotation * [1, -1, 1], [0, 1, 4], "left-handed"),
        UnifiedCamera(MATRIX, 0, None, looking_down(1), [0, 0, 3]),
    ]
    save_cameras(tmp_path / name, cameras)
    found, points = load_cameras(tmp_path / name), np.random.rand(20, 3)
    assert [(type(camera), camera.name, camera.image_size) for camera in found] == [
        (UnifiedCamera, "Küche", (400, 300)),
        (PinholeCamera, "left-handed", None),
        (UnifiedCamera, "C3", None),
    ]
    np.testing.assert_allclose(Rig(found).project(points)[0], Rig(cameras).project(points)[0], atol=1e-10, rtol=0)


@pytest.mark.parametrize(
    "resave",
    [str, str.upper, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")],
    ids=["clean", "upper case", "windows"],
)
def test_a_typed_file_with_a_yaw(tmp_path, resave):
    (camera,) = load_text(tmp_path / "cameras.yaml", resave(TYPED))
    # Turned by 90 degrees, it shows the world's y to the right and x below.
    pixels, _ = camera.project([[1, 2, 0], [1, 6, 0], [5, 2, 0]])
    np.testing.assert_allclose(pixels, 200 + 300 * 4 / 10.5 * np.array([[0, 0], [1, 0], [0, 1]]))
    assert camera.name == "C1"


def test_the_example_in_the_docs_reads(tmp_path):
    text = (REPOSITORY / "docs/geometry.md").read_text().split("```yaml\n")[1].split("```")[0]
    assert [type(camera) for camera in load_text(tmp_path / "cameras.yaml", text)] == [UnifiedCamera, PinholeCamera]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file, door: file.update(version=2), "version 2 is not known"),
        (lambda file, door: file.pop("version"), "version None is not known"),
        (lambda file, door: file.update(unit="cm"), "unknown key 'unit'"),
        (lambda file, door: file.update(cameras=[]), "list of one or more"),
        (lambda file, door: file["cameras"].append(3), "camera 3: expected the keys"),
        (lambda file, door: door.update(tvec=[0, 0, 1]), "camera 2: unknown key 'tvec'"),
        (lambda file, door: door.update(Position=[0, 0, 1]), "'Position' is given twice"),
        (lambda file, door: door.update(yaw_deg=0), "give either"),
        (lambda file, door: door.pop("rotation"), "give either"),
        (lambda file, door: door.update(rotation=None, yaw_deg=float("inf")), "yaw_deg must hold 1 finite"),
        (lambda file, door: door.pop("position"), "'position' is missing"),
        (lambda file, door: door.update(position=[1, 2]), "position must hold 3"),
        (lambda file, door: door.update(xi="1,5"), "xi must hold 1"),
        (lambda file, door: door.update(rotation=MATRIX), "orthonormal"),
        (lambda file, door: door.update(name="hall"), "named 'hall' too"),
    ],
)
def test_mistakes_are_named_with_the_file_and_the_camera(tmp_path, change, cause):
    content = json.loads(VERSION_1)
    change(content, content["cameras"][1])
    with pytest.raises(ValueError, match=rf"cameras\.json: .*{cause}"):
        load_text(tmp_path / "cameras.json", json.dumps(content))


class OtherLens(PinholeCamera):
    pass


@pytest.mark.parametrize(
    ("cameras", "cause"),
    [([], "one or more"), ([PinholeCamera(MATRIX, name="a")] * 2, "named 'a' too"), ([OtherLens(MATRIX)], "OtherLens")],
)
def test_what_could_not_be_read_back_is_not_saved(tmp_path, cameras, cause):
    with pytest.raises(ValueError, match=cause):
        save_cameras(tmp_path / "cameras.json", cameras)
    assert not list(tmp_path.iterdir())
