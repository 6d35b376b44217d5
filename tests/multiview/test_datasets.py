import json
import shutil

import cv2
import numpy as np
import pytest

from mvgeo_plugin.multiview.bodies import body_boxes, on_ground
from mvgeo_plugin.multiview.datasets import MultiviewXDataset, TerraceDataset
from mvgeo_plugin.multiview.layouts import MULTIVIEWX, TERRACE, WILDTRACK, read_layout
from mvgeo_plugin.multiview.synthetic import SyntheticTerraceDataset

PIPELINE = [dict(type="LoadViews"), dict(type="PackViews")]


def real_labels(real_data, layout):
    scene = read_layout(real_data / "multiview" / layout.name, layout)
    positions, boxes = map(np.concatenate, zip(*scene.read_labels().values(), strict=True))
    return scene, positions, boxes


@pytest.mark.parametrize(
    ("layout", "median", "percentile_95"),
    [(WILDTRACK, 6.65, 30.9), (MULTIVIEWX, 4.25, 17.6), (TERRACE, 2.77, 14.8)],
)
def test_real_positions_project_onto_the_feet_of_real_boxes(real_data, layout, median, percentile_95):
    scene, positions, boxes = real_labels(real_data, layout)
    pixels, valid = (values.swapaxes(0, 1) for values in scene.rig.project(on_ground(positions)))
    feet = np.stack([boxes[..., [0, 2]].mean(-1), boxes[..., 3]], -1)
    labelled = np.isfinite(boxes[..., 0])
    errors = np.where(valid, np.linalg.norm(pixels - feet, axis=-1), 1e9)[labelled]
    assert np.median(errors) == pytest.approx(median, abs=0.02)
    assert np.percentile(errors, 95) == pytest.approx(percentile_95, abs=0.1)


@pytest.mark.parametrize("layout", [WILDTRACK, MULTIVIEWX])
def test_real_boxes_are_our_body_boxes(real_data, layout):
    scene, positions, boxes = real_labels(real_data, layout)
    errors = np.abs(body_boxes(scene.rig, positions, scene.image_sizes) - boxes)[np.isfinite(boxes[..., 0])]
    assert errors[:, :3].max() <= 1.01 and np.percentile(errors[:, 3], 99) <= 1.85


def test_wildtrack_equals_the_benchmarks_truth(real_data):
    scene, positions, boxes = real_labels(real_data, WILDTRACK)
    truth = np.loadtxt(real_data / "multiview/evaluation/gt-demo.txt")
    np.testing.assert_allclose((positions - (-3, -9)) * 40, truth[:, 1:], atol=1e-9)
    assert np.isfinite(boxes[..., 0]).sum() == 42721
    (test,) = scene.splits["test"]
    assert sum(len(people.positions) for frame, people in scene.read_labels().items() if frame in test) == 952


@pytest.mark.parametrize(("split", "frames", "people"), [("trainval", 293, 1369), ("test", 189, 1119)])
def test_terrace_splits(real_data, split, frames, people):
    dataset = TerraceDataset(real_data / "multiview/Terrace", split)
    assert (len(dataset), sum(len(sample["positions"]) for sample in dataset)) == (frames, people)


def test_validation_frames_are_held_out_of_training(real_data):
    train, val = (
        {sample["frame"] for sample in TerraceDataset(real_data / "multiview/Terrace", split)}
        for split in ("train", "val")
    )
    assert (len(train), len(val)) == (253, 40) and max(train) < min(val) and max(val) == 2515


def test_multiviewx_loads_through_a_pipeline(real_data):
    pipeline = [dict(type="LoadViews", size=(320, 180)), dict(type="PackViews")]
    packed = MultiviewXDataset(real_data / "multiview/MultiviewX", pipeline=pipeline)[5]
    assert packed["inputs"].shape == (6, 3, 180, 320)
    assert packed["data_samples"].frame == 5 and 20 <= len(packed["data_samples"].gt_instances) <= 22


@pytest.fixture
def root(small_scene, tmp_path):
    return shutil.copytree(small_scene, tmp_path / "scene")


def test_a_camera_can_be_missing_but_not_all(root):
    (root / "Image_subsets/C2/3.jpg").unlink()
    packed = TerraceDataset(root, pipeline=PIPELINE)[3]
    sample = packed["data_samples"]
    assert sample.camera_ids == [0, 2, 3] and len(packed["inputs"]) == sample.gt_instances.boxes.shape[1] == 3
    assert [camera.name for camera in sample.rig] == ["Camera1", "Camera3", "Camera4"]
    for path in root.glob("Image_subsets/*/3.jpg"):
        path.unlink()
    with pytest.raises(ValueError, match="frame 3 is labelled, but no camera"):
        TerraceDataset(root)


def test_shrunk_images_keep_their_calibration_and_cropped_ones_are_refused(root):
    for path in root.glob("Image_subsets/*/0.jpg"):
        cv2.imwrite(str(path), cv2.resize(cv2.imread(str(path)), (180, 144)))
    cv2.imwrite(str(root / "Image_subsets/C1/1.jpg"), np.zeros((200, 360, 3), np.uint8))
    dataset = TerraceDataset(root, pipeline=PIPELINE)
    np.testing.assert_allclose(dataset[0]["data_samples"].affines[0] @ (359.5, 287.5, 1), (179.5, 143.5))
    with pytest.raises(ValueError, match="Camera1 is calibrated for 360 x 288"):
        dataset[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{", "not valid JSON"),
        ("{}", "a list of people"),
        (json.dumps([{"views": []}]), "person 0: no 'positionID'"),
        (json.dumps([{"positionID": 1320, "views": []}]), "not on Terrace's grid"),
        (json.dumps([{"positionID": 1, "views": [{"viewNum": 4}]}]), "none of 4 cameras"),
    ],
)
def test_bad_labels_are_named(root, text, cause):
    (root / "annotations_positions/2.json").write_text(text)
    with pytest.raises(ValueError, match=rf"2\.json.*{cause}"):
        TerraceDataset(root)


def test_a_damaged_image_is_named(root):
    (root / "Image_subsets/C1/0.jpg").write_bytes(b"")
    with pytest.raises(ValueError, match=r"0\.jpg: not an image"):
        TerraceDataset(root, pipeline=PIPELINE)[0]


def test_the_synthetic_scene_never_overwrites_a_folder(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileNotFoundError, match="no calibrations/"):
        SyntheticTerraceDataset(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
