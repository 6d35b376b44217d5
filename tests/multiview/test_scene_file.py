import re

import numpy as np
import pytest
import torch
from helpers import REPOSITORY, describe_as_own_rig, editing

from mvgeo_plugin.multiview.datasets import SceneDataset, TerraceDataset
from mvgeo_plugin.multiview.scene_file import read_scene_file

PIPELINE = [dict(type="LoadViews"), dict(type="PackViews")]


def assert_same_frames(own, built_in):
    assert len(own) == len(built_in)
    for index in range(len(own)):
        ours, theirs = own.get_data_info(index), built_in.get_data_info(index)
        assert all(ours[key] == theirs[key] for key in ("frame", "area", "image_paths"))
        np.testing.assert_allclose(ours["positions"], theirs["positions"], atol=1e-12)
    assert [camera.key for camera in own.scene.rig] == [camera.key for camera in built_in.scene.rig]
    assert torch.equal(own[0]["inputs"], built_in[0]["inputs"])


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_terrace_as_an_own_rig_equals_the_built_in_reader(real_data, tmp_path, split):
    root = real_data / "multiview/Terrace"
    assert_same_frames(
        SceneDataset(describe_as_own_rig(root, tmp_path), split, PIPELINE), TerraceDataset(root, split, PIPELINE)
    )


def test_a_folder_with_a_windows_scene_file(scene_file, small_scene):
    text = scene_file.read_text().replace("unit: mm", "Unit: MM").replace("- 2190", "- 002190").replace("\n", "\r\n")
    scene_file.write_bytes(b"\xef\xbb\xbf" + text.encode())
    assert_same_frames(SceneDataset(scene_file.parent, "val", PIPELINE), TerraceDataset(small_scene, "val", PIPELINE))


def test_without_splits_the_last_frames_are_held_out(scene_file):
    with editing(scene_file) as scene:
        del scene["splits"]
    frames = [[sample["frame"] for sample in SceneDataset(scene_file, split)] for split in ("train", "val", "test")]
    assert frames == [[*range(8), 2200, 2201], [2202, 2600], [2601, 2602, 2603, 2604]]


def test_inline_calibration_in_another_unit_with_z_down(scene_file):
    rig = read_scene_file(scene_file).rig
    with editing(scene_file) as scene:
        # Turned half round about x, so that y and z both flip.
        scene.update(calibration_unit="cm", area={"x": [-500, 7000], "y": [-9500, 1500]})
        for entry, camera in zip(scene["cameras"], rig, strict=True):
            pose = {"R": camera.rotation * torch.tensor([1, -1, -1]), "t": 100 * camera.translation}
            values = {"K": camera.camera_matrix, "D": camera.distortion, **pose}
            entry["calibration"] = {key: value.tolist() for key, value in values.items()}
    np.testing.assert_allclose(read_scene_file(scene_file).rig.project([2, -3, 1.5])[0], rig.project([2, 3, 1.5])[0])


def test_the_example_in_the_docs_reads(tmp_path, small_scene):
    text = re.search(r"```yaml\n(.*?)```", (REPOSITORY / "docs/own_rig.md").read_text(), re.DOTALL)[1]
    (tmp_path / "scene.yaml").write_text(text)
    (tmp_path / "calibration").mkdir()
    for part in ("intr", "extr"):
        (tmp_path / f"calibration/door_{part}.xml").symlink_to(
            next(small_scene.glob(f"calibrations/*/{part}_Camera1.xml"))
        )
    scene = read_scene_file(tmp_path)
    assert [camera.name for camera in scene.rig] == ["door", "window"] and scene.area.size == (12, 8)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda scene: scene.update(version=2), "version '2' is not known"),
        (lambda scene: scene.pop("unit"), "'unit' is missing"),
        (lambda scene: scene.update(unit="ft"), "unit must be one of"),
        (lambda scene: scene.update(postions="a.csv"), "unknown key 'postions'"),
        (lambda scene: scene["area"].update(x=[7, 0]), "area: .*x_min < x_max"),
        (lambda scene: scene["area"].update(y=5), r"area: expected \[least y"),
        (lambda scene: scene["splits"].update(val=[2189, 2515]), "splits: .* overlap"),
        (lambda scene: scene["cameras"][1].update(video="a.mp4"), "camera 2: give either"),
        (lambda scene: scene["cameras"][1]["calibration"].pop(), "camera 2: .*needs a pose"),
        (lambda scene: scene["cameras"][1].update(name="C1"), "the same name"),
    ],
)
def test_mistakes_are_named_with_the_file_and_the_key(scene_file, change, cause):
    with editing(scene_file) as scene:
        change(scene)
    with pytest.raises(ValueError, match=rf"scene\.yaml: .*{cause}"):
        SceneDataset(scene_file)
