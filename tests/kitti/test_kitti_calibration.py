import numpy as np
import pytest

from mvgeo_plugin import kitti
from mvgeo_plugin.kitti.folder import KittiFrame


@pytest.fixture
def frames(real_data):
    names = kitti.read_frame_list(real_data / "kitti/ImageSets/train_with_scans.txt")
    return [KittiFrame(real_data / "kitti/training", name) for name in names]


def test_lidar_boxes_equal_mmdet3ds_and_lead_back_to_the_labels(frames):
    from mmdet3d.structures import Box3DMode, CameraInstance3DBoxes

    box_errors, angle_errors = [], []
    for frame in frames:
        labels, calibration = frame.labels(), frame.calibration()
        labels = labels[labels.named("Car")]
        boxes = calibration.lidar_boxes(labels)
        theirs = CameraInstance3DBoxes(labels.values[:, [10, 11, 12, 9, 7, 8, 13]])
        np.testing.assert_allclose(
            boxes, theirs.convert_to(Box3DMode.LIDAR, np.linalg.inv(calibration.lidar_to_camera)).tensor, atol=1e-4
        )
        again = calibration.objects(boxes, labels.names, labels.scores)
        np.testing.assert_allclose(again.values[:, 7:], labels.values[:, 7:], atol=1e-9)
        box_errors += list(np.abs(again.image_boxes - labels.image_boxes).max(1))
        angle_errors += list(np.abs(again.alphas - labels.alphas))
    assert np.median(box_errors) < 1 and np.median(angle_errors) < 0.01


def test_the_cameras_view_of_a_full_scan_is_a_fifth_of_it_and_ahead(real_data):
    scan = next((real_data / "kitti/training/velodyne").iterdir())
    points = np.fromfile(scan, np.float32).reshape(-1, 4)[:, :3]
    seen = points[KittiFrame(scan.parents[1], scan.stem).calibration().in_view(points)]
    assert 0.1 < len(seen) / len(points) < 0.2 and np.abs(np.arctan2(seen[:, 1], seen[:, 0])).max() < 0.73


def test_a_missing_matrix_is_named(tmp_path):
    (tmp_path / "calib.txt").write_text("P2: " + "1 " * 12 + "\nR0_rect: 1 0 0\n")
    with pytest.raises(ValueError, match=r"calib\.txt: expected a line `R0_rect:` with 9"):
        kitti.read_calibration(tmp_path / "calib.txt")
