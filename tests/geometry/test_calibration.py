import json

import cv2
import numpy as np
import pytest
import yaml

from mvgeo_plugin.geometry import Rig, load_cameras

VALUES = {
    "camera_matrix": np.array([[800.0, 0, 640], [0, 790, 350], [0, 0, 1]]),
    "distortion_coefficients": np.array([[-0.2, 0.08, 1e-3, -2e-3, -0.01]]),
    "rvec": np.array([[1.9], [0.3], [-0.2]]),
    "tvec": np.array([[-100.0], [150], [800]]),
}
POINT = np.array([[0.5, 1.0, 0.2]])
PIXEL = cv2.projectPoints(100 * POINT, *(VALUES[key] for key in ("rvec", "tvec")), *list(VALUES.values())[:2])[0][0]


def write(path, flags=0):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE | flags)
    for key, value in VALUES.items():
        storage.write(key, value)
    storage.release()
    return path


def assert_right(path):
    (camera,) = load_cameras(path, unit="cm")
    np.testing.assert_allclose(camera.project(POINT)[0], PIXEL)


@pytest.mark.parametrize("flags", [0, cv2.FILE_STORAGE_BASE64])
@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json"])
@pytest.mark.parametrize(
    "resave",
    [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: f"\n{text}\n\n"],
    ids=["clean", "windows", "blank lines"],
)
def test_opencv_files(tmp_path, suffix, flags, resave):
    path = write(tmp_path / f"camera{suffix}", flags)
    path.write_bytes(resave(path.read_text()).encode())
    assert_right(path)


@pytest.mark.parametrize(("name", "dump"), [("camera.JSON", json.dumps), ("camera.yaml", yaml.safe_dump)])
def test_plain_files_with_other_names_and_a_rotation_matrix(tmp_path, name, dump):
    matrix, distortion, rvec, tvec = VALUES.values()
    entries = {"K": matrix, "distCoeffs": distortion, "R": cv2.Rodrigues(rvec)[0], "t": tvec}
    (tmp_path / name).write_text(dump({key: value.tolist() for key, value in entries.items()}))
    assert_right(tmp_path / name)


def test_whole_numbers_in_a_matrix_of_doubles(tmp_path):
    def matrix(name, data):
        shape = f"<rows>{len(data.split()) // 3}</rows><cols>3</cols><dt>d</dt>"
        return f'<{name} type_id="opencv-matrix">{shape}<data>{data}</data></{name}>'

    values = matrix("K", "800 0 640 0 790 350 0 0 1") + matrix("rvec", "0 0 0") + matrix("tvec", "-2 0 5")
    (tmp_path / "typed.xml").write_text(f"<opencv_storage>{values}</opencv_storage>")
    (camera,) = load_cameras(tmp_path / "typed.xml", negative_depth=False)
    assert camera.project([0, 0, 0])[0].tolist() == [320, 350]


MATRIX, LENS, RVEC, TVEC = (value.squeeze().tolist() for value in VALUES.values())
ROTATION = cv2.Rodrigues(VALUES["rvec"])[0]


@pytest.mark.parametrize(
    "entries",
    [
        {"K": MATRIX, "dist_coefs": LENS, "rotation_vector": RVEC, "translation_vector": TVEC, "R": ROTATION.tolist()},
        {"intrinsics": {"K": MATRIX, "kc": LENS}, "extrinsics": {"rvecs": [RVEC], "tvecs": [TVEC]}, "D": None},
        {"mtx": MATRIX, "dist": LENS, "rvecs": [RVEC] * 3, "extrinsic_matrix": np.c_[ROTATION, TVEC].tolist()},
        dict(zip("fx fy cx cy k1 k2 p1 p2 k3 r t".split(), [800, 790, 640, 350, *LENS, RVEC, TVEC], strict=True)),  # noqa: SIM905
    ],
)
def test_other_programs_names(tmp_path, entries):
    (tmp_path / "camera.json").write_text(json.dumps(entries))
    assert_right(tmp_path / "camera.json")


def test_a_stereo_partner_is_not_turned_round(tmp_path):
    for _ in range(40):
        pose = {"R": np.random.normal(0, 0.03, 3).tolist(), "T": np.random.normal((-0.12, 0, 0), 0.01).tolist()}
        (tmp_path / "right.json").write_text(json.dumps({"K": MATRIX, **pose}))
        assert load_cameras(tmp_path / "right.json")[0].project([1, 0.5, 2])[1]


def test_tsai_files_give_terraces_opencv_cameras(real_data, tmp_path):
    folder, points = real_data / "multiview/Terrace/calibrations", np.random.uniform((2, 3, 0), (4, 5, 1), (50, 3))
    for index, entry in enumerate(json.loads((folder / "tsai.json").read_text())):
        lens = f'focal="{entry["focal_mm"]}" kappa1="{entry["kappa1"]}" cx="{entry["cx"]}" cy="{entry["cy"]}" sx="1"'
        pose = 'tx="{}" ty="{}" tz="{}" rx="{}" ry="{}" rz="{}"'.format(*entry["t_mm"], *entry["r_xyz_rad"])
        sensor = 'width="720" height="576" dpx="0.023" dpy="0.023"'
        (tmp_path / f"c{index}.xml").write_text(
            f"<Camera><Geometry {sensor}/><Intrinsic {lens}/><Extrinsic {pose}/></Camera>"
        )
    expected = Rig(load_cameras(folder, "mm")).project(points)[0]
    for path in (folder / "tsai.json", tmp_path):
        np.testing.assert_allclose(
            Rig(load_cameras(path, "mm", image_size=(360, 288))).project(points)[0], expected, atol=0.05
        )


def test_a_folder_comes_in_natural_order(tmp_path):
    for name in ("C10", "C2", "C1"):
        write(tmp_path / f"{name}.xml")
    assert [camera.name for camera in load_cameras(tmp_path)] == ["C1", "C2", "C10"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", "<opencv_storage><camera", "cannot be parsed"),
        ("a.json", "[1, 2]", "expected named entries"),
        ("a.yaml", "distortion_model: equidistant", "fisheye lens"),
        ("a.yaml", "camera_pose: [1, 2, 3]", "'camerapose' is not understood"),
        ("a.yaml", "rvec: [0, 0, 0]", "camera_matrix of 9 numbers"),
        ("a.yaml", "K: [1, 0, 0, 0, 1, 0, 0, 0, 1]\nrvec: [0, 0, 0]", "both rvec and tvec"),
        ("a.yaml", "K: &a0 [1]\n" + "".join(f"k{i}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)), "aliases"),
        ("a.yaml", "K: !!python/object/apply:os.getcwd []", "camera_matrix of 9 numbers"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        load_cameras(tmp_path / name)


def test_negative_depth_is_recognised(real_data):
    root, middle = real_data / "multiview" / "MultiviewX", [12.5, 8, 0]
    assert all(camera.project(middle)[1] for camera in load_cameras(root))
    assert not any(camera.project(middle)[1] for camera in load_cameras(root, negative_depth=False))
