"""Whole runs, through the commands."""

import json
import re
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest
import torch
from helpers import REPOSITORY, free_port, load_config, mvgeo, run, scores_in
from mmengine.registry import MODELS, init_default_scope
from mmengine.runner import load_checkpoint
from scipy.optimize import linear_sum_assignment as solve

from mvgeo_plugin import config_path
from mvgeo_plugin.cli.options import build_runner
from mvgeo_plugin.reid.inferencer import ReIDInferencer

DEMO = config_path("rptm/demo.py")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    printed = run(
        sys.executable, "-m", "mvgeo_plugin.cli", "demo", "rptm", "--work-dir", folder, XDG_CACHE_HOME=str(folder)
    )
    return folder, max(folder.glob("epoch_*.pth")), printed


def test_the_demo_learns_and_draws_right_and_wrong_matches(demo):
    folder, _, printed = demo
    assert float(re.search(r"reid/mAP +(\S+)\n", printed)[1]) > 60
    frames = np.array([cv2.imread(str(path))[3, 260::172] for path in (folder / "pictures").iterdir()], int)
    green = frames[..., 1] > frames[..., 2]
    # Six of a van's images are from other cameras.
    assert green.shape == (100, 10) and green[:, 0].mean() > 0.6 and green.sum(1).max() == 6


def test_sweep_and_browse(demo, tmp_path):
    folder, checkpoint, printed = demo
    mvgeo("sweep", DEMO, checkpoint, "--data-root", folder / "data", "--work-dir", tmp_path, "--k1", 4, "--k2", 1)
    own = re.search(r"\n8,3,0.3,([^,]+)", (tmp_path / "rerank_sweep.csv").read_text())
    assert float(own[1]) == pytest.approx(float(re.search(r"reranked_mAP +(\S+)\n", printed)[1]), abs=0.06)
    mvgeo("browse", DEMO, "--data-root", folder / "data", "--count", 3, "--output-dir", tmp_path / "browse")
    assert [cv2.imread(str(path)).shape[1] for path in (tmp_path / "browse").iterdir()] == [5 * 172] * 3


def test_a_gallery_is_embedded_once(demo, vans, tmp_path, monkeypatch):
    _, checkpoint, _ = demo
    gallery, embed, counts = shutil.copytree(vans / "image_test", tmp_path / "gallery"), ReIDInferencer.embed, []
    monkeypatch.setattr(ReIDInferencer, "embed", lambda self, images: counts.append(len(images)) or embed(self, images))
    query = min(gallery.iterdir())
    command = ["infer", DEMO, gallery, query, "--out-dir", tmp_path, "--checkpoint"]
    mvgeo(*command, checkpoint)
    (found,) = json.loads((tmp_path / "matches.json").read_text())
    assert Path(found["matches"][0]).name[:4] == query.name[:4] and str(query) not in found["matches"]
    assert len(found["matches"]) == 10 and found["distances"] == sorted(found["distances"])
    shutil.copy(min((vans / "image_train").iterdir()), gallery)
    mvgeo(*command, checkpoint)
    mvgeo(*command, min(checkpoint.parent.glob("epoch_*.pth")))
    inferencer = ReIDInferencer(DEMO, checkpoint)
    inferencer.set_gallery(vans / "image_test")
    answers = [inferencer(query, top_k=2)["predictions"][0]["distances"] for _ in range(2)]
    assert counts == [1, 40, 1, 1, 1, 41, 40, 1, 1] and len(list(tmp_path.glob("pictures/*.jpg"))) == 1
    assert answers == [pytest.approx([0, found["distances"][0]], abs=1e-4)] * 2


@pytest.mark.parametrize(
    "normalisation",
    [
        {},
        dict(mean=[103.5, 116.3, 123.7], std=[1, 1, 1], bgr_to_rgb=False),
        dict(mean=None, std=None, bgr_to_rgb=False),
    ],
    ids=["RGB", "Caffe", "raw"],
)
@torch.no_grad()
def test_deepsort_gets_the_models_own_embeddings(demo, vans, normalisation, monkeypatch):
    from mmdet.models.trackers import sort_tracker
    from mmdet.structures import DetDataSample, TrackDataSample
    from mmengine.structures import InstanceData

    # The tracker wants motmetrics only for its solver of assignments.
    monkeypatch.setattr(sort_tracker, "motmetrics", True)
    monkeypatch.setattr(
        sort_tracker, "linear_sum_assignment", lambda costs: solve(np.nan_to_num(costs, nan=1e6)), raising=False
    )
    config = load_config("rptm/deepsort_mot17.py").model
    config.reid.update(config=DEMO, checkpoint=str(min(demo[0].glob("epoch_*.pth"))))
    config.data_preprocessor.update(normalisation)
    config.tracker.reid.img_scale = (96, 96)
    init_default_scope("mmdet")
    model, paths = MODELS.build(config).eval(), sorted(vans.glob("image_query/*"))[:5:4]
    # As mmdet's `--reid` does.
    load_checkpoint(model.reid, str(demo[1]), strict=True)
    frame = torch.from_numpy(np.hstack([cv2.imread(str(path)) for path in paths])).permute(2, 0, 1)

    def detect(image, samples):
        count = 2 * (samples[0].frame_id != 3)
        boxes = torch.tensor([[0.0, 0, 96, 96], [96, 0, 192, 96]])[:count]
        samples[0].pred_instances = InstanceData(
            bboxes=boxes, labels=torch.zeros(count).long(), scores=torch.ones(count)
        )
        return samples

    monkeypatch.setattr(model.detector, "predict", detect)
    shapes = dict(img_shape=(96, 192), scale_factor=(1, 1))
    video = TrackDataSample(video_data_samples=[DetDataSample(metainfo=dict(shapes, frame_id=k)) for k in range(5)])
    batch = {"inputs": [frame.expand(5, -1, -1, -1)], "data_samples": [video]}
    (tracked,) = model.test_step(batch)
    # After the frame with no detections, only appearance can find the tracks again.
    assert [sample.pred_track_instances.instances_id.tolist() for sample in tracked][2:] == [[0, 1], [], [0, 1]]
    found = torch.cat([track.embeds[-1] for track in model.tracker.tracks.values()])
    np.testing.assert_allclose(found, ReIDInferencer(DEMO, demo[1]).embed(paths), atol=0.01)
    model.tracker.reid["img_norm_cfg"] = dict(mean=[0] * 3, std=[1] * 3)
    with pytest.raises(ValueError, match="img_norm_cfg=None"):
        model.test_step(batch)


def test_two_ranks_train_resume_and_score_like_one(vans, tmp_path, relation_cache):
    tools, common = REPOSITORY / "tools", ["--data-root", vans, "--cfg-options", "train_cfg.max_epochs=3"]
    train = [tools / "dist_train.sh", DEMO, 2, "--work-dir", tmp_path]
    run(*train, *common, cwd=tmp_path, PORT=free_port())
    assert len(list(relation_cache.iterdir())) == 8
    (checkpoint := tmp_path / "epoch_3.pth").unlink()
    assert "resumed epoch: 2" in run(*train, "--resume", *common, cwd=tmp_path, PORT=free_port())
    shown = ["--work-dir", tmp_path / "two", "--show-dir", tmp_path / "pictures"]
    run(tools / "dist_test.sh", DEMO, checkpoint, 2, *shown, *common, cwd=tmp_path, PORT=free_port())
    mvgeo("test", DEMO, checkpoint, "--work-dir", tmp_path / "one", "--show-dir", tmp_path / "alone", *common)
    assert scores_in(tmp_path / "one") == pytest.approx(scores_in(tmp_path / "two"))
    assert len(list(tmp_path.glob("pictures/*"))) == len(list(tmp_path.glob("alone/*"))) == 20


@pytest.mark.parametrize("name", ["veri", "duke"])
def test_the_papers_recipes_train_and_score(name, vans, tmp_path):
    changes = [
        "train_cfg.max_epochs=1",
        "model.backbone.pretrained=None",
        "model.backbone.depth=18",
        "model.head.in_channels=512",
    ]
    for loader in ("train", "val"):
        changes += [
            f"{loader}_dataloader.{key}" for key in ("dataset.type=VeRiDataset", "num_workers=0", "batch_size=8")
        ]
    mvgeo(
        "train",
        f"rptm/{name}.py",
        "--data-root",
        vans,
        "--work-dir",
        tmp_path,
        "--cfg-options",
        *changes,
        "train_dataloader.dataset.indices=12",
    )
    assert "reid/reranked_mAP" in next(tmp_path.glob("*/*.log")).read_text()


@pytest.mark.parametrize(
    ("folder", "sampler"), [("train", "rule=mean"), ("train", "rule=random"), ("test", "rule=mean")]
)
def test_an_unreadable_image_is_named_before_training(folder, sampler, vans, tmp_path):
    root = shutil.copytree(vans, tmp_path / "vans")
    path = max((root / f"image_{folder}").iterdir())
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(SystemExit, match=f"{path}: not an image"):
        mvgeo(
            "train",
            DEMO,
            "--data-root",
            root,
            "--work-dir",
            tmp_path,
            "--cfg-options",
            f"train_dataloader.sampler.{sampler}",
        )
    assert not list(tmp_path.glob("*.pth"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("model.head.num_classes=7", r"Set model\.head\.num_classes=8"),
        ("val_dataloader.dataset.holdout=2 val_dataloader.dataset.split=val", "Held-out images are being trained on"),
        ("val_dataloader.dataset.indices=[0,1,40,41]", "would end with no score"),
        ("train_dataloader.batch_size=200", "128 samples is less than one batch"),
        ("model.backbone.pretrained=resnet18.pth", "neither a model of timm nor a file"),
    ],
)
def test_mistakes_stop_the_run_at_once(options, cause, vans, tmp_path):
    with pytest.raises(SystemExit, match=cause):
        mvgeo(
            "train",
            DEMO,
            "--data-root",
            vans,
            "--work-dir",
            tmp_path,
            "--cfg-options",
            "train_dataloader.sampler.rule=random",
            *options.split(),
        )


def test_two_runs_of_one_name_each_get_their_scope(tmp_path):
    config = load_config("rptm/demo.py")
    config.update(work_dir=str(tmp_path), experiment_name="twice")
    with patch("time.time", lambda: 1e9):
        for _ in range(2):
            init_default_scope("mmengine")
            assert type(build_runner(config).model).__name__ == "ImageClassifier"
