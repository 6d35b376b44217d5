"""The hotspot head by itself: its coder, targets, losses and decoding."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import torch
from mmdet.models.losses.focal_loss import py_sigmoid_focal_loss
from mmdet3d.structures import Det3DDataSample, LiDARInstance3DBoxes
from mmengine.structures import InstanceData
from scipy.optimize import linear_sum_assignment

from mvgeo_plugin.engine.checkpoints import require_all_weights
from mvgeo_plugin.geometry.boxes import points_in_boxes
from mvgeo_plugin.kitti import read_frame_list
from mvgeo_plugin.kitti.folder import KittiFrame
from mvgeo_plugin.lidar import HCSGrid
from mvgeo_plugin.lidar.box_coder import BINNED, BoxCoder
from mvgeo_plugin.lidar.heads import HotspotHead
from mvgeo_plugin.lidar.hotspots import bev_hotspots, range_view_hotspots

NUSCENES_GRID, NUSCENES_MAP = HCSGrid((0.5, 51.1), (506, 2096, 168)), (262, 64)
GRID, MAP = HCSGrid((1, 33), (128, 256, 1)), (64, 32)
CAR = [10, 0, -1.5, 4, 2, 1.5, 0.3]


def head_on(grid, classes=("car", "van", "cone"), **options):
    head = HotspotHead(options.pop("in_channels", 4), classes, **options)
    head.use_grids(SimpleNamespace(grid=grid))
    return head


def sample_of(boxes, labels):
    boxes = torch.tensor(np.array(boxes), dtype=torch.float32)
    truth = LiDARInstance3DBoxes(boxes, box_dim=boxes.shape[-1] or 7)
    return Det3DDataSample(gt_instances_3d=InstanceData(bboxes_3d=truth, labels_3d=torch.tensor(labels).long()))


def random_boxes(count, reach=20):
    return torch.tensor(
        np.random.uniform((-reach, -reach, -2, 0.3, 0.3, 1, -4), (reach, reach, 0, 8, 3, 3, 4), (count, 7))
    ).float()


def perfect_outputs(coder, values):
    """Logits that share each value between its two nearest bins."""
    shares = [
        (1 - (value[:, None] - torch.linspace(low, high, count)).abs() * (count - 1) / (high - low)).clamp(min=1e-12)
        for value, (low, high, count) in zip(values.T, coder.bins, strict=False)
    ]
    return torch.cat([*(share.log() for share in shares), values[:, BINNED:].nan_to_num()], 1)


def round_trip(head, shape, boxes, labels):
    """The boxes in the grid, and what `predict` makes of a map that holds their targets, in the same order."""
    samples = [sample_of(boxes, labels)]
    (truth,) = head.truths(samples)
    targets = head.targets([truth], shape)
    _, group, cell = targets.places
    # The map's one channel names the cell, and the box layer looks up that cell's outputs.
    cells, row = cell.unique(return_inverse=True)
    outputs = torch.zeros(len(cells), head.layers.group_count, sum(head.coder.widths))
    outputs[row, group] = perfect_outputs(head.coder, targets.values)
    head.layers.box.forward = lambda names: outputs[torch.searchsorted(cells, names[:, 0].long())].flatten(1)
    head.layers.logits = lambda maps: (20 * targets.scores - 10).unflatten(2, shape)
    (found,) = head.predict([torch.arange(math.prod(shape)).float().view(1, 1, *shape)], samples)
    distances = torch.cdist(truth.boxes[:, :3].double(), found.bboxes_3d.tensor[:, :3].double())
    wanted, matched = linear_sum_assignment(distances + 99 * (truth.labels[:, None] != found.labels_3d))
    assert len(wanted) == len(truth.boxes) == len(found) and torch.equal(truth.labels, found.labels_3d[matched])
    return LiDARInstance3DBoxes(truth.boxes, box_dim=9), found.bboxes_3d[torch.as_tensor(matched)]


def worst_corner(truth, found):
    return float((truth.corners - found.corners).norm(dim=2).max()) if len(truth) else 0


# Labels overlap at times, which the usual NMS would forbid.
ONLY_DUPLICATES = dict(nms_thr=0.9, max_num=999, nms_pre=9999)


@pytest.mark.parametrize("local_frame", [False, True])
def test_real_nuscenes_boxes_come_back(real_data, local_frame):
    infos = json.loads((real_data / "nuscenes/nuscenes_minival_boxes_only.json").read_text())
    classes = list(infos["metainfo"]["categories"])
    groups = [classes[:1], classes[1:5:3], classes[2:4], classes[5:7], classes[7:9], classes[9:]]
    options = dict(coder=dict(velocity=True), local_frame=local_frame, test_cfg=ONLY_DUPLICATES)
    head, worst, on_seam, outside = head_on(NUSCENES_GRID, classes, groups=groups, **options), 0, 0, 0
    for info in infos["data_list"]:
        boxes = np.array([item["bbox_3d"] + item["velocity"] for item in info["instances"]])
        boxes[:, 2] -= boxes[:, 5] / 2
        labels = np.array([item["bbox_label_3d"] for item in info["instances"]])
        truth, found = round_trip(head, NUSCENES_MAP, boxes, labels)
        assert (truth.tensor[:, 7:] - found.tensor[:, 7:]).nan_to_num().abs().max() < 1e-3
        worst, y = max(worst, worst_corner(truth, found)), truth.corners[..., 1]
        on_seam += int(((truth.center[:, 0] < 0) & (y.amin(1) < 0) & (y.amax(1) > 0)).sum())
        outside += (np.hypot(*boxes[labels >= 0, :2].T) >= 51.1).sum()
    seen, *left_out = head.tally.tolist()
    print(f"nuScenes: {seen} boxes, {on_seam} on the seam, {left_out} outside and beyond; worst corner {worst:.1e} m")
    assert worst < 0.01 and on_seam > 30 and left_out == [outside, 0] and seen - outside > 3000


@pytest.mark.parametrize("coder", [{}, dict(yaw_axis=True, z_at=0.5, local_frame=True)], ids=["plain", "options"])
def test_real_kitti_boxes_come_back(real_data, coder):
    classes, grid = ["Pedestrian", "Cyclist", "Car"], HCSGrid((2, 72.4), (880, 1216, 96), (-1.52, 1.52))
    head, worst = head_on(grid, classes, coder=coder, test_cfg=ONLY_DUPLICATES), 0
    for name in read_frame_list(real_data / "kitti/ImageSets/val.txt")[::10]:
        frame = KittiFrame(real_data / "kitti/training", name)
        objects = frame.labels()[np.isin(frame.labels().names, classes)]
        boxes, labels = frame.calibration().lidar_boxes(objects), [classes.index(kind) for kind in objects.names]
        worst = max(worst, worst_corner(*round_trip(head, (152, 110), boxes, labels)))
    print(f"KITTI: {head.tally.tolist()} boxes, outside and beyond; worst corner {worst:.1e} m")
    assert worst < 0.01 and head.tally[0] > 1000 and head.tally[1:].sum() < 30


def test_the_coder_by_hand():
    box, anchor = torch.tensor([[1.0, 12, -2, math.e, 1, 1, math.pi / 2, 0, 3]]), torch.tensor([[0.0, 10]])
    plain, local = BoxCoder(velocity=True), BoxCoder(velocity=True, local_frame=True, z_at=0.5)
    assert plain.encode(box, anchor)[0].tolist() == pytest.approx([1, 2, -2, 1, 0, 0, 0, 1, 0, 3], abs=1e-6)
    assert local.encode(box, anchor)[0].tolist() == pytest.approx([2, -1, -1.5, 1, 0, 0, 1, 0, 3, 0], abs=1e-6)
    assert plain.widths == [15, 15, 12, 12, 12, 12, 4]
    even = plain.from_outputs(torch.cat([torch.zeros(1, 78), torch.tensor([[3.0, 4, 5, 6]])], 1))
    assert even[0].tolist() == pytest.approx([0, 0, -1, 0, 0, 0, 0.6, 0.8, 5, 6], abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_a_lone_boxs_hotspots_are_the_nearest_cells_in_its_footprint(seed, device):
    np.random.seed(seed)
    middles = GRID.cell_middles(2, device).flatten(0, 1).float()
    boxes = random_boxes(12).to(device)
    groups, sides = torch.arange(12, device=device), torch.full([12], 0.7, device=device)
    spots = bev_hotspots(boxes, groups, middles, sides, BoxCoder(offset=(-9, 9, 15)), 28, 2)
    points = shapely.points(middles.tolist())
    for index, (x, y, _, length, width, _, yaw) in enumerate(boxes.tolist()):
        length, width = (max(side, min(0.7, 2 * side)) for side in (length, width))
        footprint = shapely.box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)
        inside = shapely.contains(shapely.affinity.rotate(footprint, yaw, use_radians=True), points)
        nearest, *rest = shapely.distance(shapely.Point(x, y), points).argsort()
        expected = [nearest, *(cell for cell in rest if inside[cell])][:28]
        assert sorted(spots.cells[spots.boxes == index].tolist()) == sorted(expected)


def test_crowded_boxes_each_keep_a_cell_and_share_none():
    head = head_on(GRID, groups=[["car", "van"], ["cone"]])
    cones = [[20.3 + 0.1 * index, 0.9, -1, 0.1, 0.1, 0.5, 0] for index in range(3)]
    van = [10, 1.5, *CAR[2:]]
    targets = head.targets(head.truths([sample_of([*cones, CAR, van, CAR], [2, 2, 2, 0, 1, 2])]), MAP)
    assert targets.places.unique(dim=1).shape == targets.places.shape and head.tally.tolist() == [6, 0, 0]
    assert (targets.values[:, 3] < -2).sum() == 3
    ignored = targets.weights[0] == 0
    # The car loses cells to the van of its group, and none to the same box in the other group.
    assert ignored[0].any() and torch.equal(ignored[0], ignored[1]) and not ignored[2].any()
    assert not (targets.scores[0] * ignored).any()


def test_boxes_out_of_reach_are_counted_and_never_bent():
    head, maps = head_on(GRID), torch.randn(1, 4, *MAP)
    outside, sunk, train = [40, *CAR[1:]], [10, 9, -6, *CAR[3:]], [-15, 0, -1, 25, 3, 3, 0]
    losses = head.loss([maps], [sample_of([CAR, outside, sunk, train, CAR], [0, 0, 0, 0, -1])])
    assert [int(losses[f"boxes_{key}"]) for key in ("seen", "outside_grid", "beyond_bins")] == [4, 1, 2]
    deeper = [10, 9, -60, *CAR[3:]]
    assert head.loss([maps], [sample_of([CAR, deeper, train], [0, 0, 0])])["loss_bbox"] == losses["loss_bbox"]
    coarse = head_on(GRID)
    assert not len(coarse.targets(coarse.truths([sample_of([[30, 0, *CAR[2:]]], [0])]), (8, 4)).values)
    assert coarse.tally.tolist() == [1, 0, 1]


def test_boxes_above_or_below_the_grid_are_counted():
    head = head_on(HCSGrid((1, 33), (128, 256, 8), elevation=(-0.3, 0.1), z=(-5, 2)))
    places = [(10, 0, 0.9), (10, 0, 1.1), (30, 0, 1.9), (30, 0, 2.1), (10, 0, -4.5), (10, 0, -4.7)]
    (truth,) = head.truths([sample_of([[*place, *CAR[3:]] for place in places], [0] * 6)])
    assert truth.boxes[:, 2].tolist() == pytest.approx([0.9, 1.9, -4.5]) and head.tally.tolist() == [6, 3, 0]


@pytest.mark.parametrize(
    "change", [dict(local_frame=True), dict(coder=dict(z_at=0.5)), dict(classes=["van", "car", "cone"])]
)
def test_weights_do_not_fit_a_head_that_reads_them_otherwise(change):
    weights = head_on(GRID).state_dict()
    require_all_weights(head_on(GRID, coder=dict(z=[-5.0, 3.0, 12]), test_cfg=dict(max_num=3)), weights, "file")
    with pytest.raises(ValueError, match="trained_with_coder_and_classes"):
        require_all_weights(head_on(GRID, **change), weights, "file")


def test_the_stride_of_a_small_map_is_a_power_of_two():
    assert HCSGrid((0, 9), (100, 100, 1), (-1, 1)).stride_of((7, 7)) == 16


def test_the_losses_equal_a_loop_over_groups(device):
    head = head_on(GRID, groups=[["car", "cone"], ["van"]], coder=dict(velocity=True)).to(device)
    boxes = torch.cat([random_boxes(9), torch.randn(9, 2)], 1)
    boxes[0, 7:] = torch.nan
    samples = [sample_of(boxes[:6], [0, 1, 2] * 2), sample_of([], []), sample_of(boxes[6:], [0, 1, 2])]
    maps = torch.randn(3, 4, *MAP, device=device, requires_grad=True)
    losses, targets = head.loss([maps], samples), head.targets(head.truths(samples), MAP)
    logits, outputs = head([maps])[0].flatten(2), head.layers.box(maps.flatten(2).mT).unflatten(2, (2, -1))
    focal = py_sigmoid_focal_loss(logits, targets.scores, reduction="none") * (2 - targets.scores)
    scores = errors = 0
    for group, members in enumerate([[0, 2], [1]]):
        own = targets.places[1] == group
        scores += (focal * (targets.weights > 0))[:, members].sum() / own.sum()
        values = head.coder.from_outputs(outputs[targets.places[0, own], targets.places[2, own], group])
        errors += ((values - targets.values[own]).abs() * values.new_tensor([1] * 8 + [0.5] * 2)).nansum() / own.sum()
    torch.testing.assert_close((losses["loss_cls"], losses["loss_bbox"]), (scores, errors / 4))
    assert torch.autograd.grad(losses["loss_bbox"], maps)[0].isfinite().all()


def test_range_view_hotspots_equal_a_loop_over_points(device):
    boxes, xyz = random_boxes(15, 8), torch.randn(4000, 3) * torch.tensor([6, 6, 1])
    cells = torch.randint(300, [4000])
    spots = range_view_hotspots(boxes.to(device), xyz.to(device), cells.to(device))
    inside, expected = points_in_boxes(xyz.numpy(), boxes.numpy()), {}
    for point in xyz[:, :2].norm(dim=1).argsort().tolist():
        if inside[:, point].any():
            expected.setdefault(int(cells[point]), (int(inside[:, point].argmax()), xyz[point, :2].tolist()))
    found = zip(spots.cells.tolist(), spots.boxes.tolist(), spots.anchors.tolist(), strict=True)
    assert {cell: (box, anchor) for cell, box, anchor in found} == expected and len(expected) > 100


def test_decoding_keeps_its_limits_in_each_group(device):
    maps = 3 * torch.randn(1, 4, *MAP, device=device)
    counts = []
    for test_cfg in (dict(max_num=5), dict(nms_pre=3, nms_thr=1), dict(score_thr=1)):
        head = head_on(GRID, groups=[["car", "van"], ["cone"]], test_cfg=test_cfg).to(device)
        (found,) = head.predict([maps], [Det3DDataSample()])
        assert (found.scores_3d > 0.1).all() and (found.scores_3d.diff() <= 0).all()
        counts.append([int((found.labels_3d < 2).sum()), int((found.labels_3d == 2).sum())])
    assert counts == [[5, 5], [3, 3], [0, 0]]


@pytest.mark.parametrize(
    ("options", "box", "label", "cause"),
    [
        (dict(coder=dict(velocity=True)), CAR, 0, "no velocity"),
        ({}, CAR, 3, "label 3 is none of"),
        ({}, [*CAR[:6], math.nan], 0, "must be finite"),
        ({}, [10, 0, 0, 0, 1, 1, 0], 0, "positive sizes"),
        (dict(groups=[["car"], ["cone"]]), CAR, 0, "each of the classes"),
        (dict(groups=["car", "van", "cone"]), CAR, 0, "each of the classes"),
        (dict(test_cfg=dict(score_threshold=0.3)), CAR, 0, "not score_threshold"),
        (dict(coder=dict(z=(3, -5, 12))), CAR, 0, "Bins are"),
        (dict(test_cfg=dict(nms_pre=-1)), CAR, 0, "above 0"),
        (dict(in_channels=8), CAR, 0, "in_channels is 8"),
    ],
)
def test_mistakes_are_named(options, box, label, cause):
    with pytest.raises(ValueError, match=cause):
        head_on(GRID, **options).loss([torch.zeros(1, 4, *MAP)], [sample_of([box], [label])])
