"""The detector and its tools under ceiling fisheyes."""

import json
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
import torch
import yaml
from helpers import editing, load_config, mvgeo

from mvgeo_plugin.cli.options import build_runner
from mvgeo_plugin.geometry import GroundGrid, PinholeCamera, Rig, looking_down
from mvgeo_plugin.multiview import synthetic_overhead
from mvgeo_plugin.multiview.augmentation import RandomViewAffine
from mvgeo_plugin.multiview.bodies import body_boxes, is_side_view, on_ground
from mvgeo_plugin.multiview.costs import RayCost
from mvgeo_plugin.multiview.datasets import SceneDataset
from mvgeo_plugin.multiview.diagnosis import contradictions
from mvgeo_plugin.multiview.layouts import TERRACE
from mvgeo_plugin.multiview.losses import MVOTLoss
from mvgeo_plugin.multiview.positions_file import read_positions
from mvgeo_plugin.multiview.projection import GroundProjector
from mvgeo_plugin.multiview.scene_file import read_scene_file
from mvgeo_plugin.multiview.synthetic import corner_rig
from mvgeo_plugin.multiview.synthetic_overhead import IMAGE_SIZE, ROOM, ceiling_rig, write_overhead_scene
from mvgeo_plugin.multiview.transforms import LoadViews, PackViews
from mvgeo_plugin.multiview.view_heads import part_points

RIG = ceiling_rig()
TEST_FRAMES = range(220, 224)
# Right under the first camera, and all round it.
AROUND = RIG[0].centre[:2].numpy() + np.array([[0, 0], [1.5, 0], [0, 1.5], [-1.5, 0], [0, -1.5], [1, 1]])


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    root = tmp_path_factory.mktemp("room")
    write_overhead_scene(root, (*range(12), 200, *TEST_FRAMES))
    return root


@pytest.fixture
def room_file(room, tmp_path):
    """The scene file of a copy that may be changed."""
    return shutil.copytree(room, tmp_path / "room") / "scene.yaml"


@contextmanager
def editing_cameras(room_file):
    content = json.loads(room_file.with_name("cameras.json").read_text())
    yield content["cameras"]
    room_file.with_name("cameras.json").write_text(json.dumps(content))


def findings(room_file):
    return SceneDataset(room_file, lazy_init=True).diagnose()


def assert_same_camera(found, expected):
    np.testing.assert_allclose(found.project(on_ground(AROUND))[0], expected.project(on_ground(AROUND))[0])


def test_the_demos_dataset_renders_once_and_reads_as_a_scene(tmp_path, monkeypatch):
    monkeypatch.setattr(
        synthetic_overhead, "write_overhead_scene", lambda root: write_overhead_scene(root, (0, 1, 220))
    )
    assert len(synthetic_overhead.SyntheticOverheadDataset(tmp_path / "data")) == 2
    monkeypatch.setattr(synthetic_overhead, "write_overhead_scene", None)
    for root in (tmp_path / "data", tmp_path / "data/scene.yaml"):
        assert len(synthetic_overhead.SyntheticOverheadDataset(root, "test")) == 1


def test_cameras_are_picked_from_one_file_by_name(room_file):
    with editing(room_file) as scene:
        scene.update(calibration_unit="mm", cameras=[{"name": "DESK"}, {"name": "door"}])
    scene = read_scene_file(room_file)
    assert [camera.name for camera in scene.rig] == ["DESK", "door"] and list(scene.image_sizes) == [IMAGE_SIZE] * 2
    assert_same_camera(scene.rig[0], RIG[2])
    assert_same_camera(scene.rig[1], RIG[0])


@pytest.mark.parametrize("source", ["inline", "kalibr"])
def test_a_cameras_own_fisheye_calibration_wins_over_the_shared_file(room_file, source):
    pose = {"R": RIG[1].rotation.tolist(), "t": RIG[1].translation.tolist()}
    lens = {"K": RIG[1].camera_matrix.tolist(), "D": RIG[1].distortion[:4].tolist(), "xi": 1.5}
    block = {"camera_model": "omni", "distortion_model": "radtan", "distortion_coeffs": lens["D"]}
    chain = {f"cam{k}": block | {"intrinsics": [xi, 276, 276, 191.5, 191.5]} for k, xi in enumerate((1.1, 1.5))}
    room_file.with_name("chain.yaml").write_text(yaml.safe_dump(chain))
    room_file.with_name("pose.yaml").write_text(yaml.safe_dump(pose))
    with editing(room_file) as scene:
        calibration = lens | pose if source == "inline" else ["chain.yaml", "pose.yaml"]
        scene["cameras"][1].update(name="cam1", calibration=calibration)
    assert_same_camera(read_scene_file(room_file).rig[1], RIG[1])

    with editing(room_file) as scene:
        scene["cameras"][1]["calibration"] = lens if source == "inline" else "chain.yaml"
    with pytest.raises(ValueError, match="camera 2: the calibration needs a pose"):
        read_scene_file(room_file)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda scene: scene["cameras"][1].update(name="hall"), r"camera 2: .*door, window, desk.*got 'hall'"),
        (lambda scene: scene.pop("calibration"), "camera 1: 'calibration' is missing"),
        (lambda scene: scene.update(calibration=["cameras.json"] * 2), "give it alone"),
    ],
)
def test_mistakes_with_the_shared_file_are_named(room_file, change, cause):
    with editing(room_file) as scene:
        change(scene)
    with pytest.raises(ValueError, match=cause):
        read_scene_file(room_file)


def test_the_calibrations_size_serves_unless_its_principal_point_contradicts_it(room_file):
    with editing_cameras(room_file) as (door, window, _):
        door.update(image_size=[768, 768], camera_matrix=[[552, 0, 383.5], [0, 552, 383.5], [0, 0, 1]])
        window.update(image_size=[768, 768])
    assert list(read_scene_file(room_file).image_sizes) == [(768, 768), None, IMAGE_SIZE]
    assert findings(room_file) == []


def test_browsing_raises_no_false_alarm(room, tmp_path, capsys):
    mvgeo("browse", room, "--count", 2, "--output-dir", tmp_path)
    assert "No contradiction was found" in capsys.readouterr().out and len(list(tmp_path.glob("*.jpg"))) == 2


def test_a_wrong_yaw_shows_in_the_images(room_file):
    with editing_cameras(room_file) as (door, _, _):
        door.update(rotation=None, yaw_deg=-20)
    (finding,) = findings(room_file)
    assert "camera door agree better with it turned by about +40 degrees" in finding


def test_exchanged_cameras_show_in_the_images(room_file):
    with editing_cameras(room_file) as (door, window, _):
        door["name"], window["name"] = "window", "door"
    assert "images of camera door agree better with the calibration of window" in findings(room_file)[0]


def test_a_fisheye_that_looks_up_is_refused(room_file):
    with editing_cameras(room_file) as (door, _, _):
        door["rotation"] = np.eye(3).tolist()
    with pytest.raises(ValueError, match="Camera door looks up"):
        SceneDataset(room_file)


def test_labelled_boxes_may_have_their_feet_anywhere(room):
    scene = read_scene_file(room)

    def faults(order):
        boxed = {
            frame: people._replace(boxes=body_boxes(RIG, people.positions, scene.image_sizes)[:, order])
            for frame, people in scene.read_labels().items()
        }
        return [fault.partition(",")[0] for fault in contradictions(scene, boxed)]

    assert faults([0, 1, 2]) == [] and faults([1, 0, 2]) == ["In camera door", "In camera window"]


def test_only_upright_pinholes_are_side_views():
    ceiling_pinhole = PinholeCamera(np.eye(3), None, looking_down(0), [0, 0, 3])
    assert all(map(is_side_view, corner_rig(TERRACE))) and not any(map(is_side_view, [*RIG, ceiling_pinhole]))


def test_boxes_hold_the_whole_body_wherever_it_points():
    boxes = body_boxes(RIG, AROUND, [IMAGE_SIZE] * 3).swapaxes(0, 1)[:, :, None]
    inside = np.random.uniform((-0.15, -0.15, 0), (0.15, 0.15, 1.8), (2000, 3))
    pixels, _ = RIG.project(on_ground(AROUND)[:, None] + inside)
    assert ((pixels >= boxes[..., :2]) & (pixels <= boxes[..., 2:])).all()


def packed(positions, images, augment=lambda results: results):
    results = dict(rig=Rig(RIG[:1]), area=ROOM, camera_ids=[0], image_sizes=[IMAGE_SIZE], positions=positions)
    return PackViews()(augment(LoadViews()(results | {"images": images})))


@pytest.mark.parametrize(("part", "height"), [("foot", 0), ("head", 1.8)])
def test_view_heads_aim_at_the_parts_themselves(device, part, height):
    sample = packed(AROUND, [np.zeros((*IMAGE_SIZE, 3), np.uint8)])["data_samples"].to(device)
    ((points, sizes),) = part_points(sample, part, IMAGE_SIZE)
    np.testing.assert_allclose(points.cpu(), RIG[0].project(on_ground(AROUND, height))[0], atol=1e-3)
    assert (sizes > 10).all()


def test_the_warp_and_the_view_heads_follow_any_turn_and_flip():
    grid, cell, augment = GroundGrid(ROOM, 0.25), (10, 9), RandomViewAffine(shift=0.1, fill=0, turn_deg=180)
    position = grid.to_metres([cell])
    offsets = np.stack(np.meshgrid(*map(np.arange, IMAGE_SIZE)), -1) - RIG[0].project(on_ground(position))[0]
    image = np.uint8(255 * np.exp(-np.square(offsets).sum(-1) / 18))[..., None].repeat(3, 2)
    kinds = set()
    for _ in range(30):
        inputs, sample = packed(position, [image], augment).values()
        features, linear = inputs[:, :1].float(), sample.affines[0, :, :2]
        kinds.add((np.linalg.det(linear) > 0, linear[1, 1] > 0))
        (ground,) = GroundProjector()(features, sample, grid).maps
        assert divmod(int(ground.argmax()), grid.shape[1])[::-1] == cell
        ((foot, size),) = part_points(sample, "foot", IMAGE_SIZE)
        assert (features[0, 0] == features.max()).nonzero().flip(1).sub(foot).abs().max() < 1
        corners = sample.gt_instances.boxes[0, 0].numpy()[[[0, 1], [0, 3], [2, 1], [2, 3]]] @ linear.T
        np.testing.assert_allclose(size[0], np.ptp(corners, axis=0), rtol=1e-5)
    assert len(kinds) == 4


@pytest.mark.parametrize("offset", [(0, 0), (1e-4, 0), (-1e-3, 1e-3)])
def test_the_cost_is_round_and_the_loss_steady_under_a_camera(offset):
    people, cameras = torch.tensor([[10.0, 8], [25, 15]]), torch.tensor([[10.0, 8], [28, 3]])
    moved = people + torch.tensor(offset)
    whitening = RayCost("M", 1.0, (1, 1)).whitening(moved[:, None] - cameras)[0, 0]
    torch.testing.assert_close(whitening.T @ whitening, torch.eye(2))
    density = torch.rand(1, 20, 30, requires_grad=True)
    loss, exactly_under = (MVOTLoss(alpha=1.0)(density, [where], [cameras]) for where in (moved, people))
    assert loss.item() == pytest.approx(exactly_under.item(), rel=1e-3)
    assert torch.autograd.grad(loss, density)[0].isfinite().all()


def test_the_demo_learns_and_its_model_serves_infer(room, tmp_path):
    config = load_config("mvot/overhead_demo.py", room)
    config.merge_from_dict({"model.cell_size": 0.25, "train_cfg.max_epochs": 15, "work_dir": str(tmp_path)})
    config.merge_from_dict({"train_cfg.val_interval": 15, "default_hooks.checkpoint.interval": 15})
    config.test_evaluator.out_file = str(tmp_path / "tested.csv")
    config.dump(tmp_path / "config.py")
    runner = build_runner(config)
    runner.train()
    assert runner.test()["ground/moda@0.5m"] > 50

    options = ("--checkpoint", tmp_path / "epoch_15.pth", "--out-dir", tmp_path, "--picture-interval", 0)
    mvgeo("infer", tmp_path / "config.py", room / "scene.yaml", *options)
    inferred, tested = read_positions(tmp_path / "detections.csv"), read_positions(tmp_path / "tested.csv")
    for frame in TEST_FRAMES:
        np.testing.assert_allclose(inferred[frame].positions, tested[frame].positions, atol=1e-3)
