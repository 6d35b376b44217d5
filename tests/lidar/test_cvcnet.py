import math

import numpy as np
import pytest
import torch
from helpers import load_config
from lidar_data import BOXES, build_detector
from mmdet3d.structures import Det3DDataSample, LiDARInstance3DBoxes
from mmengine.registry import PARAM_SCHEDULERS
from mmengine.structures import InstanceData

from mvgeo_plugin.lidar import HCSGrid, voxelize
from mvgeo_plugin.lidar.box_coder import rotate
from mvgeo_plugin.lidar.cross_view import CrossViewTransformer
from mvgeo_plugin.lidar.scans import read_scan
from mvgeo_plugin.lidar.score_maps import ScoreMap

NARROW = {
    "data_preprocessor.grid.bins": (100, 256, 40),
    "middle_encoder.channels": (4, 8, 8, 8),
    "middle_encoder.blocks": 1,
    "bev_branch": dict(fold_channels=(8,), channels=8, blocks=1),
    "range_branch": dict(fold_channels=(4, 4), channels=4, blocks=1),
}


def narrow(**changes):
    return build_detector("cvcnet_nus", **NARROW | changes)


def scene(count=10):
    points = np.random.normal(0, 0.4, (10, 100, 5)) + np.pad(BOXES[:, None, :3], ((0, 0), (0, 0), (0, 2)))
    boxes = LiDARInstance3DBoxes(np.pad(BOXES[:count], ((0, 0), (0, 2))), box_dim=9, origin=(0.5, 0.5, 0.5))
    truth = InstanceData(bboxes_3d=boxes, labels_3d=torch.arange(count))
    return torch.tensor(points).float().flatten(0, 1), Det3DDataSample(gt_instances_3d=truth)


def batch(*scenes):
    clouds, samples = map(list, zip(*scenes, strict=True))
    return {"inputs": {"points": clouds}, "data_samples": samples}


def losses_of(model, *scenes):
    losses = model(**model.data_preprocessor(batch(*scenes), True), mode="loss")
    return {name: value for name, value in losses.items() if name.startswith("loss")}


@pytest.mark.parametrize("steps", [50, 400])
def test_the_recipes_schedule_is_pytorchs_one_cycle(steps):
    config = load_config("hcs/cvcnet_nus.py")
    ours, theirs = (torch.optim.AdamW([torch.zeros(1)], 0.04, config.optim_wrapper.optimizer.betas) for _ in range(2))
    schedulers = [PARAM_SCHEDULERS.build(dict(part, optimizer=ours, end=steps)) for part in config.param_scheduler]
    schedulers.append(torch.optim.lr_scheduler.OneCycleLR(theirs, 0.04, steps, pct_start=0.4, div_factor=10))
    for _ in range(steps - 1):
        found, expected = ((side.param_groups[0]["lr"], *side.param_groups[0]["betas"]) for side in (ours, theirs))
        assert found[0] == pytest.approx(expected[0]) and found[1:] == pytest.approx(expected[1:], abs=0.4 / steps)
        for part in (ours, theirs, *schedulers):
            part.step()


def test_the_full_model_has_the_papers_widths():
    model = build_detector("cvcnet_nus")
    assert [branch.fine[0][0].out_channels for branch in (model.bev_branch, model.range_branch)] == [128, 64]
    assert model.to_range.weight.shape == (1, 64, 21) and model.to_bev.weight.shape == (1, 21, 64)


@pytest.mark.parametrize(
    ("changes", "more"),
    [
        ({"range_branch": None, "consistency": None}, set()),
        ({"consistency": None}, {"loss_range_cls"}),
        ({}, {"loss_range_cls", "loss_consistency"}),
        (
            {
                "range_branch": dict(NARROW["range_branch"], boxes=True),
                "consistency": dict(per_class=True, inputs="logits"),
                "local_frame": True,
            },
            {"loss_range_cls", "loss_range_bbox", "loss_consistency"},
        ),
    ],
)
def test_every_weight_learns_on_any_batch(changes, more, device):
    model, (points, sample) = narrow(**changes).to(device), scene()
    awkward = [[(points[:0], sample)], [(points[:1], sample)], [scene(0)], [(points * torch.nan, sample), scene()]]
    for scenes in (*awkward, [scene(), (points[:0], sample), scene(3)]):
        model.zero_grad()
        losses = losses_of(model, *scenes)
        assert losses.keys() == {"loss_cls", "loss_bbox"} | more
        sum(losses.values()).backward()
        # Distributed training needs a gradient for each.
        assert all(weight.grad.isfinite().all() for weight in model.parameters())
    assert all(weight.grad.any() for weight in model.parameters())


def test_mixed_precision_keeps_the_losses(device):
    model, example = narrow().to(device), scene()
    expected = losses_of(model, example)
    with torch.autocast(device.type, torch.bfloat16):
        found = losses_of(model, example)
    sum(found.values()).backward()
    torch.testing.assert_close(found, expected, rtol=0.05, atol=0)


def test_consistency_trains_both_views_and_follows_its_weight():
    model, example = narrow(), scene()
    loss = losses_of(model, example)["loss_consistency"]
    scores = [model.bbox_head.layers.score.weight, model.range_layers.score.weight]
    assert all(gradient.any() for gradient in torch.autograd.grad(loss, scores))
    heavier = narrow(**{"consistency.weight": 3})
    heavier.load_state_dict(model.state_dict())
    torch.testing.assert_close(losses_of(heavier, example)["loss_consistency"], 3 * loss)


@pytest.mark.parametrize(("per_class", "inputs"), [(False, "probabilities"), (True, "logits")])
def test_a_transformer_is_a_1x1_convolution_over_the_collapsed_axis(per_class, inputs):
    transformer, logits = CrossViewTransformer(5, 3, 2, per_class, inputs), torch.randn(4, 2, 7, 5)
    weight, bias = (torch.nn.init.normal_(values).expand(2, -1, -1) for values in transformer.parameters())
    votes = logits if inputs == "logits" else logits.sigmoid()
    expected = [torch.conv1d(votes[:, k].mT, weight[k].T[..., None], bias[k, 0]).mT for k in range(2)]
    torch.testing.assert_close(transformer(logits), torch.stack(expected, 1))


def test_both_views_put_an_object_at_its_azimuth_and_elevation():
    model, (points, sample) = narrow(), scene()
    samples = [scene(0)[1], sample]
    truths, voxels = model.bbox_head.truths(samples), voxelize([points[:50], points], model.grid)
    views = [model.bbox_head.targets(truths, (32, 13)), model._range_targets(truths, voxels, 32, 5)]
    bev, range_view = (targets.scores.unflatten(2, (32, -1)) for targets in views)
    assert not bev[0].any() and not range_view[0].any()
    for label, (x, y, *_) in enumerate(BOXES):
        row = int((math.atan2(y, x) + math.pi) / (2 * math.pi) * 32)
        assert bev[1, label, row, 3] and range_view[1, label, row, 2] and not range_view[1, label, row - 3].any()


def predict(model, points):
    return model.test_step(batch((points, Det3DDataSample())))[0].pred_instances_3d


def alive(model, points):
    """Gives the norms one scan's statistics, so that a model with random weights answers to its input."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
            layer.momentum = 1.0
    model.extract_feat(model.data_preprocessor({"inputs": {"points": [points]}})["inputs"])
    return model.eval()


def test_a_cloud_gets_the_same_boxes_in_any_batch(device):
    (points, _), (other, _) = scene(), scene()
    model = alive(narrow(test_cfg=dict(score_thr=0, nms_pre=5)).to(device), points)
    together = model.test_step(
        batch(*((cloud, Det3DDataSample()) for cloud in (other, points[:0], points, points[:0])))
    )
    alone = predict(model, points)
    torch.testing.assert_close(
        together[2].pred_instances_3d.bboxes_3d.tensor, alone.bboxes_3d.tensor, atol=1e-3, rtol=0
    )
    assert alone.bboxes_3d.box_dim == 9 and [len(sample.pred_instances_3d) for sample in together[1::2]] == [0, 0]


@pytest.mark.parametrize(("local_frame", "cells"), [(True, 1), (True, 2), (True, 131), (False, 2)])
@torch.no_grad()
def test_a_scan_turned_by_whole_cells_gives_turned_boxes(real_data, local_frame, cells):
    points = torch.from_numpy(read_scan(min((real_data / "nuscenes/samples/LIDAR_TOP").iterdir()), 5))
    changes = {"data_preprocessor.grid.bins": (506, 2096, 168), "test_cfg": dict(score_thr=0, nms_pre=30)}
    model, angle = narrow(local_frame=local_frame, **changes), torch.tensor(cells * 2 * math.pi / 262)
    # Rounding could move a point that lies on a voxel's face to the next voxel.
    voxels = voxelize([points], model.grid)
    points = voxels.features[3:].T[((voxels.places.frac() - 0.5).abs() < 0.499).all(0)]
    turned = torch.cat([rotate(points[:, :2], angle), points[:, 2:]], 1)
    expected, found = (predict(alive(model, points), cloud) for cloud in (points, turned))
    expected.bboxes_3d.rotate(angle)
    values = [
        torch.column_stack([side.bboxes_3d.corners.flatten(1), side.bboxes_3d.tensor[:, 7:], side.labels_3d])
        for side in (expected, found)
    ]
    worst = torch.cdist(*values, p=torch.inf).amin(1).max()
    print(f"{len(found)} boxes after {cells} cells, worst corner {worst:.1e} m")
    assert len(expected) > 30 and (worst < 0.005 and len(found) == len(expected)) == local_frame


@pytest.mark.parametrize("from_above", [True, False])
@pytest.mark.parametrize("azimuth", [1.0, math.pi])
def test_a_boxs_outline_lies_on_its_cell_in_the_picture(from_above, azimuth):
    grid, scores = HCSGrid((0, 40), (40, 60, 40), elevation=(-0.4, 0.4)), torch.zeros(60, 40)
    box = np.array([[30.5 * math.cos(azimuth), 30.5 * math.sin(azimuth), 5.9, 1, 1, 1, 0]])
    scores[int(30 + azimuth / math.pi * 30) % 60, 30] = 1
    picture = ScoreMap(scores, grid, 1, from_above).draw([(box, (0, 0, 255))], 600)[25:].astype(int)
    cell, outline = np.argwhere(picture.min(2) > 200), np.argwhere(picture[..., 2] > picture[..., 0] + 100)
    offsets = np.abs(outline - cell.mean(0))
    assert len(outline) > 10 and np.minimum(offsets, 600 - offsets).max() < 10


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data_preprocessor.grid.bins": (100, 264, 40)}, "multiple of the stride 16"),
        ({"range_branch": None}, "set consistency=None too"),
        ({"data_preprocessor": dict(_delete_=True, type="Det3DDataPreprocessor")}, "needs HCSDataPreprocessor"),
        ({"consistency.inputs": "scores"}, "'probabilities' or 'logits'"),
        ({"bev_branch.norm_cfg": dict(type="GN", num_groups=2)}, "a kind of batch norm"),
        ({"middle_encoder.blocks": (1, 2)}, "the same stages"),
    ],
)
def test_mistakes_are_named_when_the_model_is_built(changes, cause):
    with pytest.raises(ValueError, match=cause):
        build_detector("cvcnet_nus", **changes)
