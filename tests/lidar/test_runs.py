"""Whole runs, through the commands."""

import os
import re
import shutil
import sys

import cv2
import numpy as np
import pytest
from helpers import REPOSITORY, free_port, load_config, mvgeo, run, scores_in
from lidar_data import dump, write_kitti_infos, write_nuscenes

from mvgeo_plugin import config_path
from mvgeo_plugin.cli.options import build_runner
from mvgeo_plugin.geometry.boxes import footprints, shared_areas
from mvgeo_plugin.lidar.box_file import read_boxes
from mvgeo_plugin.paths import CONFIGS

ONE_STEP = ["train_cfg.max_epochs=1", "train_dataloader.batch_size=1", "train_dataloader.num_workers=1"]


@pytest.fixture(scope="module")
def nuscenes(tmp_path_factory):
    root = tmp_path_factory.mktemp("nuscenes")
    write_nuscenes(root)
    return root


# Those that differ from another only in a grid's size or in a part left out.
VARIANTS = ("504x504", "200x1256", "bev-only", "no-consistency")
NUSCENES = [
    pytest.param(path.name, marks=[pytest.mark.slow] * any(variant in path.name for variant in VARIANTS))
    for path in sorted(CONFIGS.glob("hcs/*_nus.py"))
]


@pytest.mark.parametrize("name", NUSCENES)
def test_nuscenes_configs_train_and_test(name, nuscenes, tmp_path):
    config, data = f"hcs/{name}", ["--data-root", nuscenes]
    # Class balancing would repeat the one sample ten times.
    one_batch = ["train_dataloader.num_batch_per_epoch=1"]
    mvgeo(
        "train",
        config,
        *data,
        "--work-dir",
        tmp_path,
        "--cfg-options",
        *ONE_STEP,
        *one_batch,
        "val_cfg=None",
        "val_dataloader=None",
        "val_evaluator=None",
    )
    decoding = "model.test_cfg" if name.startswith("cvcnet") else "model.test_cfg.pts"
    few = [
        "--cfg-options",
        "test_dataloader.dataset.metainfo.version=v1.0-mini",
        f"{decoding}.nms_pre=20",
        f"{decoding}.score_thr=0",
    ]
    mvgeo(
        "test", config, tmp_path / "epoch_1.pth", *data, "--work-dir", tmp_path / "test", "--show-dir", tmp_path, *few
    )
    assert 0 <= scores_in(tmp_path / "test")["NuScenes metric/pred_instances_3d_NuScenes/NDS"] <= 1
    assert cv2.imread(str(tmp_path / "val.pcd.jpg")) is not None
    if name.startswith(("centerpoint", "cvcnet_nus")):
        mvgeo(
            "infer",
            config,
            nuscenes / "samples/LIDAR_TOP",
            "--checkpoint",
            tmp_path / "epoch_1.pth",
            "--out-dir",
            tmp_path,
        )
        assert read_boxes(tmp_path / "boxes/val.pcd.txt")[0].shape[1] == 7


def test_nuscenes_refuses_a_head_without_velocity_at_once(nuscenes, tmp_path):
    options = ["--cfg-options", "model.pts_bbox_head.coder.velocity=False"]
    with pytest.raises(SystemExit, match="NuScenesMetric needs velocities"):
        mvgeo("train", "hcs/hotspot_hcs-pillar_nus.py", "--data-root", nuscenes, "--work-dir", tmp_path, *options)


def test_a_truncated_sweep_and_an_info_file_with_code_stop_the_run(nuscenes, tmp_path):
    root = shutil.copytree(nuscenes, tmp_path / "nuscenes")
    arguments = ["train", "hcs/pointpillars_hcs-200x784_nus.py", "--data-root", root, "--work-dir", tmp_path]
    (root / "sweeps/LIDAR_TOP/train.pcd.bin").write_bytes(bytes(30))
    with pytest.raises(SystemExit, match=r"sweeps/LIDAR_TOP/train\.pcd\.bin is truncated"):
        mvgeo(*arguments)
    dump(root / "nuscenes_infos_train.pkl", {"data_list": os.getcwd})
    with pytest.raises(SystemExit, match=r"carries code \(posix\.getcwd\)"):
        mvgeo(*arguments)


@pytest.mark.parametrize("name", ["pointpillars_hcs_kitti", "pointpillars_hcs_kitti-infos", "cvcnet_kitti"])
def test_kitti_trains_from_its_folder_and_from_info_files(name, streets, tmp_path):
    root = shutil.copytree(streets, tmp_path / "kitti")
    write_kitti_infos(root)
    small = [
        "model.data_preprocessor.grid.bins=(64,64,1)",
        "train_dataloader.num_batch_per_epoch=1",
        "train_cfg.val_interval=1",
    ]
    mvgeo("train", f"hcs/{name}.py", "--data-root", root, "--work-dir", tmp_path, "--cfg-options", *ONE_STEP, *small)
    assert "kitti/Cyclist/3D40/moderate" in next(tmp_path.glob("*/*.log")).read_text()


def test_a_head_with_other_classes_than_the_dataset_is_refused(streets, tmp_path):
    more = "train_dataloader.dataset.metainfo.classes=[Van,Car]"
    with pytest.raises(SystemExit, match="The head has 1 classes, but the dataset has 2"):
        mvgeo("train", "hcs/demo.py", "--data-root", streets, "--work-dir", tmp_path, "--cfg-options", more)


def test_a_head_with_the_classes_in_another_order_is_refused(streets, tmp_path):
    swapped = ["train_dataloader.dataset.metainfo.classes=[Van,Car]", "model.bbox_head.classes=[Car,Van]"]
    with pytest.raises(SystemExit, match="classes are Car, Van, but the dataset's are Van, Car"):
        mvgeo("train", "hcs/cvcnet_demo.py", "--data-root", streets, "--work-dir", tmp_path, "--cfg-options", *swapped)


@pytest.mark.parametrize("name", ["demo", "cvcnet_demo"])
def test_two_ranks_train_resume_and_score_like_one(name, streets, tmp_path):
    tools, config = REPOSITORY / "tools", config_path(f"hcs/{name}.py")
    common = [
        "--data-root",
        streets,
        "--cfg-options",
        "train_cfg.max_epochs=40",
        "val_dataloader.dataset.split=train",
        "test_dataloader.dataset.split=train",
    ]
    run(tools / "dist_train.sh", config, 2, "--work-dir", tmp_path, *common, cwd=tmp_path, PORT=free_port())
    (tmp_path / "epoch_40.pth").unlink()
    resumed = run(
        tools / "dist_train.sh", config, 2, "--resume", "--work-dir", tmp_path, *common, cwd=tmp_path, PORT=free_port()
    )
    assert "resumed epoch: 39" in resumed
    checkpoint = tmp_path / "epoch_40.pth"
    run(
        tools / "dist_test.sh",
        config,
        checkpoint,
        2,
        "--work-dir",
        tmp_path / "two",
        *common,
        cwd=tmp_path,
        PORT=free_port(),
    )
    run(sys.executable, tools / "test.py", config, checkpoint, "--work-dir", tmp_path / "one", *common)
    assert scores_in(tmp_path / "one") == scores_in(tmp_path / "two") and any(scores_in(tmp_path / "one").values())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["kitti_cpu", "cvcnet_kitti_cpu"])
def test_overfitting_four_real_scans(name, real_data, tmp_path):
    config = load_config(f"hcs/{name}.py", real_data / "kitti")
    dataset = config.train_dataloader.dataset
    dataset.update(
        indices=[2, 4, 5, 6], pipeline=[*config.load, dict(type="LoadAnnotations3D"), *dataset.pipeline[-2:]]
    )
    config.merge_from_dict(
        {"train_cfg.max_epochs": 100, "train_dataloader.batch_size": 2, "default_hooks.checkpoint.interval": 999}
    )
    config.update(work_dir=str(tmp_path), val_cfg=None, val_dataloader=None, val_evaluator=None, log_level="ERROR")
    runner = build_runner(config)
    model, best = runner.train().eval(), []
    for batch in runner.train_dataloader:
        for sample in model.test_step(batch):
            confident = sample.pred_instances_3d[sample.pred_instances_3d.scores_3d > 0.3]
            cars, found = (
                footprints(boxes.bboxes_3d.detach().cpu().numpy()) for boxes in (sample.gt_instances_3d, confident)
            )
            shared = shared_areas(cars, found)
            best += list((shared / (cars[:, 2:4].prod(1)[:, None] + found[:, 2:4].prod(1) - shared)).max(1, initial=0))
    print(f"Found {np.greater(best, 0.7).sum()} of {len(best)} cars at a BEV IoU of 0.7: {np.round(best, 2)}")
    assert len(best) >= 10 and np.greater(best, 0.7).mean() >= 0.9


def test_the_demo_learns_and_its_model_serves_browse_and_infer(tmp_path, capsys):
    mvgeo("demo", "hcs", "--work-dir", tmp_path)
    assert float(re.search(r"BEV40@0\.5/moderate +(\S+)\n", capsys.readouterr().out)[1]) > 70
    scans = tmp_path / "data/training/velodyne_reduced"
    (tmp_path / "empty.bin").touch()
    mvgeo(
        "infer",
        "hcs/demo.py",
        scans / "000160.bin",
        tmp_path / "empty.bin",
        "--checkpoint",
        tmp_path / "epoch_12.pth",
        "--out-dir",
        tmp_path / "out",
    )
    assert (
        "Car" in read_boxes(tmp_path / "out/boxes/000160.txt")[1]
        and read_boxes(tmp_path / "out/boxes/empty.txt")[1] == []
    )
    from mmdet3d.apis import inference_detector, init_model

    model = init_model(config_path("hcs/demo.py"), str(tmp_path / "epoch_12.pth"), device="cpu")
    found = inference_detector(model, str(scans / "000160.bin"))[0].pred_instances_3d.bboxes_3d.tensor
    np.testing.assert_allclose(found, read_boxes(tmp_path / "out/boxes/000160.txt")[0], atol=1e-3)
    with pytest.raises(SystemExit, match="trained_on_CartesianGrid"):
        mvgeo(
            "infer",
            "hcs/demo.py",
            scans,
            "--checkpoint",
            tmp_path / "epoch_12.pth",
            "--cfg-options",
            "model.data_preprocessor.grid=None",
        )
    mvgeo("browse", "hcs/demo.py", "--data-root", tmp_path / "data", "--count", 3, "--output-dir", tmp_path / "browse")
    assert [len(list((tmp_path / folder).glob("*.jpg"))) for folder in ("pictures", "out/pictures", "browse")] == [
        40,
        2,
        3,
    ]


@pytest.mark.slow
def test_the_cvcnet_demo_learns_and_its_model_serves_mmdet3ds_own_interfaces(tmp_path, capsys):
    from mmdet3d.apis import LidarDet3DInferencer, inference_detector, init_model

    mvgeo("demo", "cvcnet", "--work-dir", tmp_path)
    printed = capsys.readouterr().out
    assert float(re.search(r"BEV40@0\.5/moderate +(\S+)\n", printed)[1]) > 80 and "boxes_outside_grid" in printed
    config, checkpoint = config_path("hcs/cvcnet_demo.py"), str(tmp_path / "epoch_10.pth")
    scan = str(tmp_path / "data/training/velodyne_reduced/000160.bin")
    mvgeo("infer", config, scan, "--checkpoint", checkpoint, "--out-dir", tmp_path / "out")
    expected, _ = read_boxes(tmp_path / "out/boxes/000160.txt")
    found, _ = inference_detector(init_model(config, checkpoint, device="cpu"), scan)
    np.testing.assert_allclose(found.pred_instances_3d.bboxes_3d.tensor, expected, atol=1e-3)
    stock = LidarDet3DInferencer(config, checkpoint, "cpu")({"points": scan}, out_dir=str(tmp_path / "stock"))
    np.testing.assert_allclose(stock["predictions"][0]["bboxes_3d"], expected, atol=1e-3)
    # The scan is at most 1000 high. The two views' strips lie below it.
    assert len(expected) and 1000 < cv2.imread(str(tmp_path / "out/pictures/000160.jpg")).shape[0] <= 1533
