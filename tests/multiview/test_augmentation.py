import numpy as np
import pytest
import torch

from mvgeo_plugin.geometry import GroundGrid
from mvgeo_plugin.multiview.augmentation import CropGround, RandomViewAffine, SampleCameras
from mvgeo_plugin.multiview.datasets import TerraceDataset
from mvgeo_plugin.multiview.projection import GroundProjector
from mvgeo_plugin.multiview.transforms import LoadViews, PackViews
from mvgeo_plugin.multiview.view_heads import part_points

CELL = (14, 23)


@pytest.fixture
def dataset(small_scene):
    return TerraceDataset(small_scene)


def test_a_marked_ground_point_reaches_the_same_cell_under_any_flip_scale_and_shift(dataset):
    grid, projector = GroundGrid(dataset.scene.area, 0.25), GroundProjector()
    position = grid.to_metres(CELL)
    pixels = np.stack(np.meshgrid(np.arange(360), np.arange(288)), -1)
    marks = dataset.scene.rig.project([*position, 0])[0]
    images = [np.uint8(255 * np.exp(-np.square(pixels - mark).sum(-1) / 18))[..., None].repeat(3, 2) for mark in marks]
    flips = set()
    for _ in range(25):
        results = {**dataset[0], "images": images, "positions": position[None], "boxes": np.tile(marks, 2)[None]}
        packed = PackViews()(RandomViewAffine(fill=0)(LoadViews(size=(320, 200))(results)))
        sample = packed["data_samples"]
        features = torch.nn.functional.avg_pool2d(packed["inputs"][:, :1].float(), 2)
        flips |= set(np.sign(sample.affines[:, 0, 0]))
        for ground in projector(features, sample, grid).maps:
            assert divmod(int(ground.argmax()), grid.shape[1])[::-1] == CELL
        # The view heads' targets follow too.
        for view, (foot, _) in zip(features[:, 0], part_points(sample, "foot", features.shape[2:]), strict=True):
            centre = (view.nonzero().flip(1) * view[view > 0][:, None]).sum(0) / view.sum()
            torch.testing.assert_close(foot[0], centre, atol=0.1, rtol=0)
    assert flips == {-1, 1}


def test_sampled_cameras_keep_their_own_images_and_boxes(dataset):
    whole = dataset[0]
    for _ in range(10):
        part = SampleCameras(drop=0.6, keep_at_least=1)(dataset[0])
        ids = part["camera_ids"]
        assert ids and list(part["rig"]) == [whole["rig"][index] for index in ids]
        assert part["image_paths"] == [whole["image_paths"][index] for index in ids]
        np.testing.assert_array_equal(part["boxes"], whole["boxes"][:, ids])


def test_a_crop_lies_in_the_area_and_holds_exactly_its_people(dataset):
    whole = dataset[0]
    for _ in range(30):
        part = CropGround(size=(99, 3))(dataset[0])
        area = part["area"]
        assert area.size == pytest.approx((7.5, 3)) and area.y_min >= -1.5 and area.y_max <= 9.5
        sample = PackViews()(LoadViews()(part))["data_samples"]
        assert len(sample.gt_instances) == area.contains(whole["positions"]).sum() > 0
        # The images still show everyone.
        assert max(len(feet) for feet, _ in part_points(sample, "foot", (36, 45))) > len(sample.gt_instances)
