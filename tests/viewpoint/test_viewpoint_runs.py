"""Whole runs, through the commands."""

import json
import re
import shutil

import numpy as np
import pytest
import torch
from helpers import REPOSITORY, free_port, load_config, mvgeo, run, scores_in

from mvgeo_plugin import config_path, kitti

DEMO = config_path("viewpoint/demo.py")
SHORT = ["train_cfg.max_epochs=2", "train_dataloader.dataset.holdout=0.4", "model.test_cfg.score_thr=0"]


def stored_samples(checkpoint):
    weights = torch.load(checkpoint, weights_only=True)["state_dict"]
    return [len(weights[f"viewpoint_head.{part}.labels"]) for part in ("truth", "detections")]


def test_the_demo_learns_and_its_model_serves_every_interface(tmp_path, capsys):
    from mmdet.apis import DetInferencer, inference_detector, init_detector

    mvgeo("demo", "viewpoint", "--work-dir", tmp_path)
    assert float(re.search(r"AOS40/moderate +(\S+)\n", capsys.readouterr().out)[1]) > 80
    root, checkpoint = tmp_path / "data", str(tmp_path / "epoch_10.pth")
    export = ["--cfg-options", f"test_evaluator.out_dir={tmp_path / 'export'}"]
    mvgeo("test", DEMO, checkpoint, "--data-root", root, "--work-dir", tmp_path / "test", *export)
    official = kitti.score_results(root / "training/label_2", tmp_path / "export/data")["Car/AOS40/moderate"]
    assert scores_in(tmp_path / "test")["kitti/Car/AOS40/moderate"] == pytest.approx(official, abs=0.05)
    assert (tmp_path / "export/confusion_Car.png").is_file()

    expected, image = (
        kitti.read_objects(tmp_path / "export/data/000320.txt", True),
        root / "training/image_2/000320.png",
    )
    mvgeo("infer", DEMO, image, "--checkpoint", checkpoint, "--out-dir", tmp_path / "out")
    found = inference_detector(init_detector(DEMO, checkpoint, device="cpu"), str(image)).pred_instances
    for alphas in (found.alphas, json.loads((tmp_path / "out/json/000320.json").read_text())["alphas"]):
        np.testing.assert_allclose(alphas, expected.alphas, atol=1e-3)
    DetInferencer(str(DEMO), checkpoint, "cpu", show_progress=False)(str(image), out_dir=str(tmp_path / "stock"))
    mvgeo("browse", DEMO, "--data-root", root, "--count", 3, "--output-dir", tmp_path / "browse")
    folders = ("pictures", "out/pictures", "stock/vis", "browse")
    assert [len(list((tmp_path / folder).iterdir())) for folder in folders] == [80, 1, 1, 3]


def test_two_ranks_fit_resume_and_score_like_one(roads, tmp_path):
    tools, common = (
        REPOSITORY / "tools",
        ["--data-root", roads, "--cfg-options", *SHORT, "model.viewpoint_head.generator=hypotheses"],
    )
    train, checkpoint = [tools / "dist_train.sh", DEMO, 2, "--work-dir", tmp_path], tmp_path / "epoch_2.pth"
    run(*train, *common, cwd=tmp_path, PORT=free_port())
    checkpoint.unlink()
    assert "by 8 held-out frames" in run(*train, "--resume", *common, cwd=tmp_path, PORT=free_port())
    run(
        tools / "dist_test.sh",
        DEMO,
        checkpoint,
        2,
        "--work-dir",
        tmp_path / "two",
        *common,
        cwd=tmp_path,
        PORT=free_port(),
    )
    mvgeo("test", DEMO, checkpoint, "--work-dir", tmp_path / "one", *common)
    assert scores_in(tmp_path / "one") == scores_in(tmp_path / "two") and min(stored_samples(checkpoint)) > 30


@pytest.mark.parametrize("update_buffers", [False, True])
def test_the_fit_survives_an_average_of_weights(roads, tmp_path, update_buffers):
    config = load_config("viewpoint/demo.py", roads)
    config.custom_hooks = [dict(type="EMAHook", update_buffers=update_buffers, priority=49)]
    config.dump(tmp_path / "ema.py")
    for resume in ([], ["--resume", tmp_path / "epoch_1.pth"]):
        mvgeo("train", tmp_path / "ema.py", "--work-dir", tmp_path, *resume, "--cfg-options", *SHORT)
        assert min(stored_samples(tmp_path / "epoch_2.pth")) > 30
    mvgeo("test", tmp_path / "ema.py", tmp_path / "epoch_2.pth", "--work-dir", tmp_path)


def test_a_frozen_detector_without_appearance_gets_elongations_in_one_iteration(roads, tmp_path):
    config = load_config("viewpoint/demo.py", roads)
    config.merge_from_dict(
        {"model.freeze_detector": True, "model.viewpoint_head.appearance": None, "model.test_cfg.score_thr": 0}
    )
    config.train_cfg, config.param_scheduler = dict(type="IterBasedTrainLoop", max_iters=1), None
    config.default_hooks.checkpoint.by_epoch, config.train_dataloader.dataset.holdout = False, 0.4
    config.dump(tmp_path / "config.py")
    mvgeo("train", tmp_path / "config.py", "--work-dir", tmp_path)
    image = shutil.copy(roads / "training/image_2/000024.png", tmp_path)
    mvgeo("infer", tmp_path / "config.py", image, "--checkpoint", tmp_path / "iter_1.pth", "--out-dir", tmp_path)
    found = json.loads((tmp_path / "json/000024.json").read_text())
    assert (
        set(found["alphas"]) == {-10}
        and min(found["elongations"]) >= 0
        and min(stored_samples(tmp_path / "iter_1.pth"))
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("train_dataloader.dataset.pipeline.4.type=PackDetInputs", "PackDetInputs cannot keep an alpha"),
        ("model.viewpoint_head.fusion=published", "holdout=0.2"),
        ("model.viewpoint_head.classes=[Van]", "but the dataset's are"),
        ("train_dataloader.dataset.pipeline.1.type=LoadAnnotations", "needs LoadViewpointAnnotations"),
    ],
)
def test_mistakes_stop_the_run_at_once(options, cause, roads, tmp_path):
    with pytest.raises(SystemExit, match=cause):
        mvgeo(
            "train",
            DEMO,
            "--data-root",
            roads,
            "--work-dir",
            tmp_path,
            "--cfg-options",
            "train_dataloader.dataset.holdout=0",
            options,
        )
