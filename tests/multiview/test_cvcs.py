"""On generated files: no sample of CVCS itself was at hand."""

import argparse
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import load_config

from mvgeo_plugin.cli import browse
from mvgeo_plugin.cli.options import build_runner
from mvgeo_plugin.geometry import GroundArea, in_image
from mvgeo_plugin.multiview.cvcs import CVCSDataset, SceneFrameSampler
from mvgeo_plugin.multiview.layouts import TERRACE
from mvgeo_plugin.multiview.synthetic import corner_rig

RIG = corner_rig(replace(TERRACE, cameras=8, image_size=(96, 54), area=GroundArea(10, 16, -4, 0)))
HEADS = np.array([[12.5, -3, 1.7], [13, -2, 1.7], [14, -1, 1.7], [12, -1.5, 1.7]])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("cvcs")
    scenes = ["train/scene_01", "train/scene_02", "train/scene_10", "test/scene_80"]
    for frame in (f"{scene}/{number}" for scene in scenes for number in range(3)):
        (root / frame / "jpgs").mkdir(parents=True)
        (root / "labels" / frame / "json_paras").mkdir(parents=True)
        for index, camera in enumerate(RIG):
            pixels = camera.project(HEADS)[0]
            # The last person is hidden from all cameras but the first.
            seen = in_image(pixels, (96, 54)) & [True, True, True, index == 0]
            label = {
                "cameraMatrix": camera.camera_matrix.tolist(),
                "distCoeffs": camera.distortion[:5].tolist(),
                "rvec": cv2.Rodrigues(camera.rotation.numpy())[0].tolist(),
                "tvec": camera.translation.tolist(),
                "wld_map_paras": [1, 8, 4, 8, 12, 14, 0, 1.7, 10, -4],
                "image_info": [
                    {
                        "idx": person,
                        "world": head.tolist(),
                        "pixel": pixels[person, ::-1].tolist() if seen[person] else None,
                    }
                    for person, head in enumerate(HEADS)
                ],
            }
            (root / "labels" / frame / f"json_paras/{index}.json").write_text(json.dumps(label))
            cv2.imwrite(
                str(root / frame / f"jpgs/{index}.jpg"), np.random.randint(256, size=(54, 96, 3), dtype=np.uint8)
            )
    return root


def test_a_sample_holds_whom_its_cameras_see_at_their_labelled_pixels(root):
    counts = set()
    for sample in CVCSDataset(root, cameras=3, split="test"):
        assert sample["area"] == GroundArea(5, 21, -9, 5) and len(sample["rig"]) == 3
        assert len(sample["positions"]) == 3 + any(path.stem == "0" for path in sample["image_paths"])
        counts.add(len(sample["positions"]))
        for path, boxes in zip(sample["image_paths"], sample["boxes"].swapaxes(0, 1), strict=True):
            labels = json.loads((root / f"labels/test/scene_80/0/json_paras/{path.stem}.json").read_text())
            expected = sorted(person["pixel"][::-1] for person in labels["image_info"] if person["pixel"])
            np.testing.assert_allclose(sorted(boxes[np.isfinite(boxes[:, 0]), :2].tolist()), expected)
    assert counts == {3, 4}


def test_training_draws_anew_and_testing_does_not(root):
    train, test = (CVCSDataset(root, split=split) for split in ("train", "test"))
    assert (len(train), len(CVCSDataset(root, split="val")), len(test)) == (15, 30, 15)
    assert train[0]["image_paths"] != train[0]["image_paths"]
    assert test[0]["image_paths"] == test[0]["image_paths"] != test[1]["image_paths"]


def test_the_sampler_takes_whole_frames_of_every_scene_and_shares_them_among_ranks(root, monkeypatch):
    dataset, epochs = CVCSDataset(root, split="trainval"), []
    for epoch in range(4):
        indices = []
        for rank in range(2):
            monkeypatch.setattr("mmengine.dataset.sampler.get_dist_info", lambda rank=rank: (rank, 2))
            sampler = SceneFrameSampler(dataset, frames_per_scene=2, seed=1)
            sampler.set_epoch(epoch)
            assert len(sampler) == 15
            indices += sampler
        frames = {(dataset.data_list[index]["scene"], dataset.data_list[index]["frame"]) for index in indices}
        assert len(set(indices)) == 30 and sorted(scene for scene, _ in frames) == [1, 1, 2, 2, 10, 10]
        epochs.append(frozenset(frames))
    assert len(set(epochs)) > 1


def test_the_recipe_pretrains_then_trains_and_tests_when_shrunk(root, tmp_path):
    def runner(name, **changes):
        config = load_config(f"mvot/{name}.py", root)
        config.merge_from_dict({"model.backbone.pretrained": False, "train_cfg.max_epochs": 1, **changes})
        config.work_dir, config.train_dataloader.sampler.frames_per_scene = str(tmp_path / name), 1
        for loader in filter(None, (config.train_dataloader, config.val_dataloader, config.test_dataloader)):
            loader.dataset.update(draws=1, cameras=2)
            loader.dataset.pipeline[-2].size, loader.num_workers = (96, 54), 1
        config.train_dataloader.dataset.pipeline[0].size = (4, 4)
        return build_runner(config)

    pretrained = runner("cvcs_pretrain").train()
    joint = runner("cvcs", load_from=str(tmp_path / "cvcs_pretrain/epoch_1.pth"), **{"model.cell_size": 0.5})
    moved = (joint.train().backbone.model.conv1.weight - pretrained.backbone.model.conv1.weight).abs().max()
    assert 0 < moved < 1e-3
    assert "ground/moda@0.5m" in joint.test()


def test_browse_claims_no_check_of_the_calibration(root, tmp_path, capsys):
    parser = argparse.ArgumentParser()
    browse.add_arguments(parser)
    browse.run(parser.parse_args(["mvot/cvcs.py", f"--data-root={root}", f"--out-dir={tmp_path}", "--count=1"]))
    assert "contradict" not in capsys.readouterr().out and any(tmp_path.glob("*.jpg"))
