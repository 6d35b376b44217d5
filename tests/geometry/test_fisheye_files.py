"""Kalibr's, CamOdoCal's and cv2.omnidir's calibration files."""

import cv2
import numpy as np
import pytest
import yaml
from fisheye_data import reference_values, rotation_matrix

from mvgeo_plugin.geometry import PinholeCamera, UnifiedCamera, load_cameras

MATRIX, LENS = np.array([[530.0, 0, 320], [0, 520, 240], [0, 0, 1]]), [-0.06, 0.17, 7e-4, 6e-4]
EXPECTED = UnifiedCamera(MATRIX, 1.8, LENS)
OMNI = dict(
    camera_model="omni",
    intrinsics=[1.8, 530, 520, 320, 240],
    distortion_model="radtan",
    distortion_coeffs=LENS,
    resolution=[640, 480],
)
MEI = """%YAML:1.0
---
model_type: MEI
camera_name: image_02
image_width: 640
image_height: 480
mirror_parameters:
   xi: 1.8000000000000000e+00
distortion_parameters:
   k1: -6.0e-02
   k2: 0.17
   p1: 7.0e-04
   p2: 6.0e-04
projection_parameters:
   gamma1: 5.3e+02
   gamma2: 520.
   u0: 320
   v0: 240
"""
RESAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n\n" + text.replace("\n", "\n\n"),
    "no last newline": str.rstrip,
    "comment": lambda text: f"# the hall\n{text}",
    "upper case": str.upper,
    "lower case": str.lower,
}


def load_text(folder, text, name="camera.yaml", **options):
    (folder / name).write_bytes(text.encode())
    return load_cameras(folder / name, **options)


def described(cameras):
    return [(camera.name, camera.image_size, camera.key) for camera in cameras]


def step(rvec, translation):
    return np.vstack([np.column_stack([rotation_matrix(rvec), translation]), [0, 0, 0, 1]])


@pytest.fixture
def tum(real_data):
    return real_data / "fisheye/unified_model_calibrations"


def test_real_kalibr_and_mei_files_give_the_same_lenses_and_opencvs_pixels(real_data, tum):
    chain = load_cameras(tum / "tum_camchain-imucam-imucalib.yaml")
    (left,), (right,) = (load_cameras(tum / f"tum_{side}.yaml") for side in ("left", "right"))
    assert [camera.name for camera in chain] == ["cam0", "cam1"]
    assert {camera.image_size for camera in (*chain, left, right)} == {(512, 512)}
    assert chain[0].key == left.key and chain[1].with_pose(np.eye(3), np.zeros(3)).key == right.key
    vectors = reference_values(real_data)["projection_vectors"]["tum_left"]
    np.testing.assert_allclose(left.project(vectors["points"])[0], vectors["pixels"], atol=1e-9, rtol=0)


def test_the_real_chain_agrees_with_the_poses_against_the_imu(tum):
    path = tum / "tum_camchain-imucam-imucalib.yaml"
    first, second = (np.array(block["T_cam_imu"]) for block in yaml.safe_load(path.read_text()).values())
    camera = load_cameras(path)[1]
    np.testing.assert_allclose(
        np.c_[camera.rotation, camera.translation], (second @ np.linalg.inv(first))[:3], atol=1e-9
    )


@pytest.mark.parametrize("name", ["tum_camchain-imucam-imucalib.yaml", "tum_left.yaml"])
@pytest.mark.parametrize("how", RESAVED)
def test_real_files_as_people_save_them(tum, tmp_path, name, how):
    found = load_text(tmp_path, RESAVED[how]((tum / name).read_text()), name)
    assert described(found) == described(load_cameras(tum / name))


@pytest.mark.parametrize(
    "text",
    [MEI, MEI.replace("---\n", ""), MEI.partition("---\n")[2], yaml.safe_dump({"cam0": OMNI})],
    ids=["mei", "older opencv", "no header", "kalibr"],
)
@pytest.mark.parametrize("how", RESAVED)
def test_typed_files_as_people_save_them(tmp_path, text, how):
    (camera,) = load_text(tmp_path, RESAVED[how](text), "camera.YML")
    assert (camera.key, camera.image_size) == (EXPECTED.key, (640, 480))


@pytest.mark.parametrize("header", ["", "%YAML:1.0\n"])
def test_a_chain_of_three_models_listed_in_any_order(tmp_path, header):
    steps = step([0.1, 0.5, 0], [-0.1, 0, 0.02]), step([0, 0.2, -0.9], [0.3, 0.1, 0])
    pinhole = OMNI | dict(camera_model="pinhole", intrinsics=[530, 520, 320, 240], T_cn_cnm1=steps[0].tolist())
    plain = OMNI | dict(distortion_model="none", distortion_coeffs=[], T_cn_cnm1=steps[1].tolist())
    chain = {"cam2": plain, "cam0": OMNI, "cam1": pinhole}
    text = "".join(f"{name}:\n" + "".join(f"  {k}: {v}\n" for k, v in block.items()) for name, block in chain.items())
    cameras, point = load_text(tmp_path, header + text), np.array([0.2, -0.3, 2, 1])
    lenses = EXPECTED, PinholeCamera(MATRIX, LENS), UnifiedCamera(MATRIX, 1.8)
    for camera, lens, local in zip(
        cameras, lenses, (point, steps[0] @ point, steps[1] @ steps[0] @ point), strict=True
    ):
        assert type(camera) is type(lens)
        np.testing.assert_allclose(camera.project(point[:3])[0], lens.project(local[:3])[0])


@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json"])
@pytest.mark.parametrize("xi", [1.8, np.array([[1.8]])], ids=["number", "matrix"])
@pytest.mark.parametrize("how", ["clean", "windows", "blank lines"])
def test_omnidir_files(tmp_path, suffix, xi, how):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    values = dict(camera_matrix=MATRIX, distortion_coefficients=np.array([LENS]), xi=xi, rms=0.4)
    for key, value in (values | dict(extrinsic_parameters=np.ones((3, 6)), image_size=np.array([640.0, 480]))).items():
        storage.write(key, value)
    (camera,) = load_text(tmp_path, RESAVED[how](storage.releaseAndGetString()), f"camera{suffix}")
    assert (camera.key, camera.image_size) == (EXPECTED.key, (640, 480))


@pytest.mark.parametrize(
    ("line", "size"),
    [
        ("imageWidth: 640\nimageHeight: 480", (640, 480)),
        ("resolution: [640, 480]", (640, 480)),
        ("resolution: 1080p", None),
        ("image_width: 0\nimage_height: 0", None),
        ("width: 9\nheight: 6", None),
    ],
)
def test_a_pinhole_has_the_size_that_its_file_states(tmp_path, line, size):
    (camera,) = load_text(tmp_path, f"K: {MATRIX.tolist()}\nxi: 0\n{line}")
    assert type(camera) is PinholeCamera and camera.image_size == size


def test_a_fisheye_is_never_taken_for_one_of_negative_depth(tmp_path):
    # Upside down and looking at the sky, which marks a pinhole as calibrated in a left-handed world.
    text = f"K: {MATRIX.tolist()}\nrvec: [-1.2, 0, 0]\ntvec: [0, -3, -1]\n"
    (pinhole,), (fisheye,) = load_text(tmp_path, text), load_text(tmp_path, f"{text}xi: 1.8")
    assert pinhole.translation.tolist() == [0, 3, 1] and fisheye.translation.tolist() == [0, -3, -1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"cam0": OMNI | dict(camera_model="ds")}, "cam0: camera_model is ds.*not supported.*omni-radtan"),
        ({"cam0": OMNI | dict(camera_model="eucm")}, "eucm.*not supported"),
        ({"cam0": OMNI | dict(camera_model="pinhole", distortion_model="equidistant")}, "equidistant.*not supported"),
        ({"cam0": OMNI | dict(intrinsics=[530, 520, 320, 240])}, "cam0: intrinsics must hold 5"),
        ({"cam0": OMNI | dict(intrinsics=[-1, 530, 520, 320, 240])}, "cam0: xi must not be negative"),
        ({"cam0": OMNI | dict(distortion_model="none")}, "none, but distortion_coeffs"),
        ({"cam0": OMNI, "cam1": OMNI}, "cam1: 'T_cn_cnm1' is missing"),
        ({"cam0": OMNI, "cam2": OMNI}, "lacks cam1"),
        ({"cam0": OMNI, "cam1": "later"}, "cam1: expected camera_model"),
        (MEI.replace("MEI", "KANNALA_BRANDT"), "KANNALA_BRANDT.*not supported"),
        (MEI.replace("MEI", "scaramuzza"), "scaramuzza.*not supported"),
        (MEI.replace("xi:", "x:"), "MEI needs `xi`"),
        (MEI.replace("gamma2", "gamma"), "camera_matrix of 9 numbers"),
        (dict(K=MATRIX.tolist(), xi="wide"), "xi must hold numbers"),
        (dict(K=MATRIX.tolist(), xi=0.2, alpha=0.6), "double sphere"),
        (dict(K=MATRIX.tolist(), D=LENS, camera_model="OPENCV_FISHEYE"), "not supported"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=rf"camera\.yaml: .*{cause}"):
        load_text(tmp_path, content if isinstance(content, str) else yaml.safe_dump(content))
