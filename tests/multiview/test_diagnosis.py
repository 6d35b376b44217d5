"""Mistakes made on purpose in a description of the real Terrace rig."""

import cv2
import numpy as np
import pytest
from helpers import describe_as_own_rig, editing

from mvgeo_plugin.cli import main
from mvgeo_plugin.multiview.datasets import MultiviewXDataset, SceneDataset, WildtrackDataset
from mvgeo_plugin.multiview.diagnosis import contradictions


@pytest.fixture
def terrace(real_data, tmp_path):
    return describe_as_own_rig(real_data / "multiview/Terrace", tmp_path)


def findings(scene_file):
    return "\n".join(SceneDataset(scene_file, lazy_init=True).diagnose())


def rename_columns(scene_file, header):
    path = scene_file.with_name("positions.csv")
    path.write_text(path.read_text().replace("frame,x,y", header))


def test_right_scenes_have_no_findings(terrace, scene_file, real_data):
    assert findings(terrace) == ""
    assert MultiviewXDataset(real_data / "multiview/MultiviewX", lazy_init=True).diagnose() == []
    assert all(
        "has no images" in fault
        for fault in WildtrackDataset(real_data / "multiview/Wildtrack", lazy_init=True).diagnose()
    )
    with editing(terrace) as scene:
        scene["area"] = {"x": [0, 4000], "y": [0, 5000]}
    assert findings(terrace) == ""


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (dict(calibration_unit="m"), "Wrong unit: the cameras would hang"),
        (dict(calibration_unit="cm"), "Camera C1 sees none of the area"),
        (dict(area={"x": [-5e4, 7e5], "y": [-1.5e5, 9.5e5]}), "Wrong unit or area"),
        (dict(unit="cm"), "Wrong unit: the images agree better with all lengths 10 times smaller"),
        (dict(area={"x": [50000, 57000], "y": [-91000, -80000]}), "Camera C1 sees none of the area"),
    ],
)
def test_a_wrong_unit_or_area(terrace, change, expected):
    with editing(terrace) as scene:
        scene.update(change)
    with pytest.raises(SystemExit) as stop:
        main(["browse", str(terrace), "--count", "1", "--output-dir", str(terrace.parent / "pictures")])
    assert stop.value.code == 1 and len(list(terrace.parent.glob("pictures/*.jpg"))) == 1
    assert expected in findings(terrace)


@pytest.mark.parametrize(
    ("header", "expected"), [("frame,y,x", "Swapped axes"), ("frame,x_cm,y_cm", "Wrong unit.*10 times smaller")]
)
def test_training_refuses_contradicted_positions(terrace, header, expected):
    rename_columns(terrace, header)
    with pytest.raises(ValueError, match=expected):
        SceneDataset(terrace)


def test_swapped_axes_on_a_square_area_show_in_the_images(terrace):
    rename_columns(terrace, "frame,y,x")
    with editing(terrace) as scene:
        scene["area"]["x"] = scene["area"]["y"]
    assert "Swapped axes: the images agree better" in findings(terrace)


def test_exchanged_cameras_show_in_the_images(terrace):
    with editing(terrace) as scene:
        first, second = scene["cameras"][:2]
        first["images"], second["images"] = second["images"], first["images"]
    assert "images of camera C1 agree better with the calibration of C2" in findings(terrace)


def test_shrunk_images_need_their_calibrated_size(scene_file, tmp_path):
    (tmp_path / "small").mkdir()
    cv2.imwrite(str(tmp_path / "small/0.png"), np.zeros((144, 180, 3), np.uint8))
    with editing(scene_file) as scene:
        scene["cameras"][0]["images"] = "small"
    assert "calibrated for about 360 x 288 pixels" in findings(scene_file)
    with editing(scene_file) as scene:
        scene["cameras"][0]["image_size"] = [360, 288]
    assert findings(scene_file) == ""


def test_a_camera_whose_frames_are_numbered_otherwise_or_absent(scene_file, tmp_path):
    (tmp_path / "stamps").mkdir()
    cv2.imwrite(str(tmp_path / "stamps/1700000003.png"), np.zeros((288, 360, 3), np.uint8))
    with editing(scene_file) as scene:
        scene["cameras"][0]["images"], scene["cameras"][1]["images"] = "stamps", "typo"
    with pytest.raises(ValueError, match=r"(?s)C2 has no images.*C1 has frames 1700000003 to .* 0 in common"):
        SceneDataset(scene_file)


def test_boxes_that_miss_their_positions(real_data):
    dataset = MultiviewXDataset(real_data / "multiview/MultiviewX", lazy_init=True)
    labels = {
        frame: people._replace(boxes=people.boxes[:, [1, 0, 2, 3, 4, 5]]) for frame, people in dataset.labels.items()
    }
    assert [fault[:17] for fault in contradictions(dataset.scene, labels)] == ["In camera Camera1", "In camera Camera2"]
