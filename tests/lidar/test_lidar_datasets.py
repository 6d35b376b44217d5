import shutil

import numpy as np
import pytest
import torch
from mmengine.registry import init_default_scope

from mvgeo_plugin.geometry.boxes import footprints, points_in_boxes, shared_areas
from mvgeo_plugin.lidar.box_file import read_boxes, write_boxes
from mvgeo_plugin.lidar.datasets import KittiLidarDataset, LidarFolderDataset
from mvgeo_plugin.lidar.metrics import KittiLidarMetric, LidarBoxMetric

LOAD = [dict(type="LoadPointsFromFile", coord_type="LIDAR", load_dim=4, use_dim=4), dict(type="KeepCameraView")]


@pytest.fixture(autouse=True)
def mmdet3d_scope(repeatable):
    init_default_scope("mmdet3d")


def perfect_scores(dataset, metric):
    metric.dataset_meta = dataset.metainfo
    for info in map(dataset.get_data_info, range(len(dataset))):
        boxes, labels = info["eval_ann_info"].values()
        found = {"bboxes_3d": boxes, "labels_3d": torch.from_numpy(labels), "scores_3d": torch.rand(len(labels))}
        metric.process(None, [{**info, "pred_instances_3d": found}])
    return metric.evaluate(len(dataset))


def test_real_labels_hold_points_and_score_100_through_the_lidar_frame(real_data):
    splits = [
        KittiLidarDataset(real_data / "kitti", f"{name}_with_scans", pipeline=LOAD, test_mode=True)
        for name in ("train", "val")
    ]
    samples = [sample for dataset in splits for sample in dataset]
    assert np.bincount(np.concatenate([sample["eval_ann_info"]["gt_labels_3d"] for sample in samples])).tolist() == [
        112,
        57,
        763,
    ]
    counts = [
        points_in_boxes(sample["points"].numpy(), sample["eval_ann_info"]["gt_bboxes_3d"].numpy()).sum(1)
        for sample in samples
    ]
    assert np.median(np.concatenate(counts)) > 50
    scores = perfect_scores(splits[1], KittiLidarMetric())
    assert (
        scores["kitti/Car/3D40/moderate"] == scores["kitti/Car/BEV40/hard"] == 100
        and scores["kitti/Car/AOS40/moderate"] > 97
    )


def test_pasted_objects_bring_their_points_and_touch_nothing(streets):
    dataset = KittiLidarDataset(
        streets, pipeline=[*LOAD, dict(type="LoadAnnotations3D"), dict(type="PasteObjects", turn=0.5)]
    )
    for index, sample in enumerate(dataset):
        boxes = sample["gt_bboxes_3d"].numpy()
        assert len(boxes) == len(sample["gt_labels_3d"]) > len(dataset.get_data_info(index)["ann_info"]["gt_labels_3d"])
        assert np.count_nonzero(shared_areas(footprints(boxes), footprints(boxes))) == len(boxes)
        above_ground = sample["points"].numpy()[sample["points"].numpy()[:, 2] > -1.6]
        assert points_in_boxes(above_ground, boxes).sum(1).min() >= 9


def test_a_full_scan_is_cut_to_the_cameras_view_and_a_truncated_one_is_named(streets, tmp_path):
    root = shutil.copytree(streets, tmp_path / "kitti")
    scan = (root / "training/velodyne_reduced").rename(root / "training/velodyne") / "000000.bin"
    np.array([[10, 0, -1, 0], [-10, 0, -1, 0], [1, 10, -1, 0]], np.float32).tofile(scan)
    assert KittiLidarDataset(root, pipeline=LOAD)[0]["points"].tensor.tolist() == [[10, 0, -1, 0]]
    scan.write_bytes(scan.read_bytes()[:-6])
    with pytest.raises(ValueError, match=r"000000\.bin is truncated"):
        KittiLidarDataset(root)


def test_the_test_split_gives_a_submission(streets, tmp_path):
    root = shutil.copytree(streets, tmp_path / "kitti")
    shutil.rmtree((root / "training").rename(root / "testing") / "label_2")
    (root / "ImageSets/val.txt").rename(root / "ImageSets/test.txt")
    assert perfect_scores(KittiLidarDataset(root, "test", test_mode=True), KittiLidarMetric(tmp_path / "out")) == {}
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["000006.txt", "000007.txt", "000008.txt"]


def test_a_folder_of_ones_own(tmp_path):
    for folder in ("points", "labels", "ImageSets"):
        (tmp_path / folder).mkdir()
    for frame in range(3):
        (tmp_path / f"points/{frame}.bin").touch()
        (tmp_path / f"labels/{frame}.txt").write_bytes(
            b"\xef\xbb\xbf-5 1 0 2 1 1.5 0.3 forklift\r\n\r\n9 9 0 1 1 1 0 bin\r\n"
        )
    (tmp_path / "ImageSets/val.txt").write_text("\n".join(map(str, range(3))))
    dataset = LidarFolderDataset(tmp_path, "val", dict(classes=["Forklift"]), test_mode=True)
    np.testing.assert_allclose(
        dataset[0]["eval_ann_info"]["gt_bboxes_3d"].tensor, [[-5, 1, -0.75, 2, 1, 1.5, 0.3]], atol=1e-6
    )
    assert perfect_scores(dataset, LidarBoxMetric([0.7])) == {
        "lidar/Forklift/BEV40@0.7": 100,
        "lidar/Forklift/3D40@0.7": 100,
    }


def test_written_boxes_read_back_and_a_bad_line_is_named(tmp_path):
    boxes, path = np.array([[1, 2, -1.5, 4, 2, 1, 0.5]]), tmp_path / "a.txt"
    write_boxes(path, boxes, ["Car"], [0.9])
    assert path.read_text().split()[2] == "-1.0000" and read_boxes(path)[0].tolist() == boxes.tolist()
    path.write_text("\nCar 1 2 3 4 5 6 7")
    with pytest.raises(ValueError, match=r"a\.txt, line 2: expected"):
        read_boxes(path)
