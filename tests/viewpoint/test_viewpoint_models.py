"""The head on stock detectors, and alphas through stock pipelines."""

import copy
import math
import shutil

import numpy as np
import pytest
import torch
from helpers import load_config
from mmdet.structures import DetDataSample
from mmengine.dataset import pseudo_collate
from mmengine.hub import get_config
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import OptimWrapper
from mmengine.registry import DATASETS, MODELS, init_default_scope

from mvgeo_plugin.engine.visualizer import TRUTH
from mvgeo_plugin.geometry.angles import wrap
from mvgeo_plugin.kitti.folder import split_frames
from mvgeo_plugin.viewpoint.sightings import FrameSet
from mvgeo_plugin.viewpoint.synthetic import PROJECTION
from mvgeo_plugin.viewpoint.visualizer import ViewpointVisualizer

LOAD, PACK = [dict(type="LoadImageFromFile"), dict(type="LoadViewpointAnnotations")], [dict(type="PackViewpointInputs")]
RESIZE = [dict(type="Resize", scale=(256, 96), keep_ratio=False)]
STOCK = {
    "faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py": 256,
    "cascade_rcnn/cascade-rcnn_r50_fpn_1x_coco.py": 256,
    "retinanet/retinanet_r18_fpn_1x_coco.py": 256,
    "yolox/yolox_tiny_8xb8-300e_coco.py": 96,
    "rtmdet/rtmdet_tiny_8xb32-300e_coco.py": 96,
    "detr/detr_r18_8xb2-500e_coco.py": 256,
}


def build(registry, config):
    init_default_scope("mmdet")
    return registry.build(config)


def dataset_of(root, pipeline, **options):
    return build(DATASETS, dict(type="KittiViewpointDataset", data_root=str(root), pipeline=pipeline, **options))


def batch_of(roads):
    dataset = dataset_of(roads, LOAD + RESIZE + PACK)
    return pseudo_collate([dataset[0], dataset[1]])


def with_head(config, channels, classes, **options):
    head = dict(
        type="SceneViewpointHead", classes=classes, appearance=dict(in_channels=channels), generator="history_2d"
    )
    return build(
        MODELS, dict(config, type="ViewpointDetector", base_type=config["type"], viewpoint_head=head, **options)
    )


@pytest.mark.parametrize("name", STOCK)
def test_a_stock_detector_keeps_its_boxes_and_gains_viewpoints(name, roads, device):
    config = get_config(f"mmdet::{name}").model
    config.test_cfg.get("rcnn", config.test_cfg).update(score_thr=0, nms_pre=20)
    config.test_cfg.get("rpn", {}).update(max_per_img=20)
    config.data_preprocessor.batch_augments = None
    stock, ours = build(MODELS, copy.deepcopy(config)), with_head(config, STOCK[name], list(map(str, range(80))))
    stock, ours = (revert_sync_batchnorm(model).to(device).eval() for model in (stock, ours))
    missing, unexpected = ours.load_state_dict(stock.state_dict(), strict=False)
    assert not unexpected and all(key.startswith("viewpoint_head.") for key in missing)
    truth = FrameSet(roads, split_frames(roads, "train")).sightings(["Car"])
    ours.viewpoint_head.fit(truth, truth[:0])
    with torch.no_grad():
        for plain, extended in zip(stock.test_step(batch_of(roads)), ours.test_step(batch_of(roads)), strict=True):
            found = extended.pred_instances
            assert all(torch.equal(values, found.get(key)) for key, values in plain.pred_instances.items())
            assert (
                len(found)
                and (found.alphas.abs() <= math.pi).all()
                and (found.elongations == found.viewpoints % 4).all()
            )
            assert torch.equal(found.scene_elongations >= 0, found.labels == 0)

    losses = ours.train()(**ours.data_preprocessor(batch_of(roads), True), mode="loss")
    assert len(losses) > 2 and ours.parse_losses(losses)[0].isfinite() and ours._features is None
    losses["loss_viewpoint"].backward()
    assert all(weight.grad.any() for weight in ours.viewpoint_head.parameters())
    assert any(weight.grad is not None and weight.grad.any() for weight in ours.backbone.parameters())


def test_a_frozen_coco_detector_serves_through_a_class_map(roads):
    config = get_config("mmdet::retinanet/retinanet_r18_fpn_1x_coco.py").model
    config.test_cfg.update(score_thr=0, nms_pre=50)
    config.backbone.norm_eval = False
    stock = build(MODELS, config).eval()
    stock.bbox_head.retina_cls.bias.data.view(9, 80)[:, [0, 2, 5, 70]] = 1
    ours = with_head(config, 256, ["Car", "Pedestrian"], freeze_detector=True, class_map=dict(Car=[2, 5], Pedestrian=0))
    ours.load_state_dict(stock.state_dict(), strict=False)
    optimizer = OptimWrapper(torch.optim.SGD(ours.parameters(), 0.1))
    assert ours.train().train_step(batch_of(roads), optimizer).keys() == {"loss", "loss_viewpoint"}
    expected, found = (model.eval().test_step(batch_of(roads))[0].pred_instances for model in (stock, ours))
    kept = torch.isin(expected.labels, torch.tensor([0, 2, 5]))
    assert kept.any() and not kept.all() and torch.equal(found.bboxes, expected.bboxes[kept])
    assert torch.equal(found.labels == 1, expected.labels[kept] == 0)


def demo_model(**changes):
    config = load_config("viewpoint/demo.py")
    config.merge_from_dict({f"model.{key}": value for key, value in changes.items()})
    return build(MODELS, config.model)


@torch.no_grad()
def test_estimates_do_not_depend_on_the_boxes_frame_and_travel_in_the_weights(roads):
    fitted, loaded = (demo_model(**{"test_cfg.score_thr": 0}).eval() for _ in range(2))
    truth = FrameSet(roads, split_frames(roads, "train")).sightings(["Car"])
    fitted.viewpoint_head.fit(truth, truth[:0])
    loaded.load_state_dict(fitted.state_dict())
    found = []
    for model, rescale in ((fitted, True), (loaded, False)):
        batch = model.data_preprocessor(batch_of(roads))
        found.append(model.predict(batch["inputs"], batch["data_samples"], rescale)[0].pred_instances[:20])
    assert not torch.allclose(found[0].bboxes, found[1].bboxes) and not found[0].proposals.isnan().all()
    for key in ("alphas", "scene_confidences", "proposals"):
        torch.testing.assert_close(found[0].get(key), found[1].get(key), atol=1e-3, rtol=0, equal_nan=True)


def test_no_objects_no_detections_and_no_alphas(roads):
    model, batch = demo_model(**{"test_cfg.score_thr": 1}), batch_of(roads)
    first, second = batch["data_samples"]
    first.gt_instances, second.gt_instances.alphas[:] = first.gt_instances[:0], -10
    loss = model(**model.data_preprocessor(batch, True), mode="loss")["loss_viewpoint"]
    loss.backward()
    assert loss == 0 and all(weight.grad is not None for weight in model.viewpoint_head.parameters())
    assert [sample.pred_instances.alphas.shape for sample in model.eval().test_step(batch)] == [(0,), (0,)]


def test_the_default_calibration_follows_the_images_size():
    found = demo_model().viewpoint_head._projection(DetDataSample(metainfo=dict(ori_shape=(256, 640))))
    assert (found == PROJECTION * [[2], [2], [1]]).all()


def test_labels_are_drawn_in_place_whenever_they_are_loaded(roads):
    visualizer = ViewpointVisualizer()
    pipelines = (LOAD + PACK, LOAD + RESIZE + PACK, [LOAD[0], *RESIZE, LOAD[1], *PACK])
    first, *others = (visualizer.draw(None, dataset_of(roads, steps)[0]["data_samples"]) for steps in pipelines)
    assert all((first == picture).all() for picture in others) and (first == TRUTH).all(2).any()


def test_an_image_without_calibration_needs_the_default():
    sample = DetDataSample(metainfo=dict(img_shape=(64, 64), ori_shape=(64, 64), scale_factor=(1, 1), img_path="a.png"))
    with pytest.raises(ValueError, match=r"a\.png has no calibration"):
        demo_model(**{"viewpoint_head.calibration": None}).test_step(
            {"inputs": [torch.zeros(3, 64, 64)], "data_samples": [sample]}
        )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"base_type": "ResNet"}, "one of mmdet's detectors"),
        ({"bbox_head.num_classes": 80}, "has 80 classes"),
        ({"class_map": dict(Car=[0])}, "needs freeze_detector"),
        ({"class_map": dict(Car=[2]), "freeze_detector": True}, "too few for the class_map"),
        ({"viewpoint_head.generator": "plane"}, "generator must be one of"),
    ],
)
def test_mistakes_are_named_when_the_model_is_built(changes, cause):
    with pytest.raises(ValueError, match=cause):
        demo_model(**changes)


STEPS = {
    "flip": [dict(type="RandomFlip", prob=0.5)],
    "crop": [
        dict(type="RandomCrop", crop_size=(128, 170), allow_negative_crop=True),
        dict(type="RandomFlip", prob=0.5),
    ],
    "iou crop": [dict(type="Expand"), dict(type="MinIoURandomCrop"), dict(type="RandomShift", prob=1)],
    "filter": [dict(type="FilterAnnotations", min_gt_bbox_wh=(70, 1), keep_empty=False), *RESIZE],
    "mosaic": [
        dict(type="Mosaic", img_scale=(320, 128)),
        dict(type="RandomAffine", max_rotate_degree=2, border=(-160, -64)),
    ],
    "cached": [dict(type="CachedMosaic", img_scale=(320, 128)), dict(type="CachedMixUp", img_scale=(640, 256))],
    "mixup": [dict(type="MixUp", img_scale=(320, 128))],
}


@pytest.mark.parametrize("name", STEPS)
def test_alpha_stays_with_its_box(name, roads):
    def label_by_alpha(results):
        """Each box gets a label of its own, which stock transforms do keep with it."""
        results["gt_bboxes_labels"] = np.arange(len(true), len(true) + len(results["gt_bboxes"]))
        true.extend(results["gt_bboxes"].tensor[:, 4].tolist())
        return results

    true, mirrored = [], []
    wrapped = dict(
        type="MultiImageMixDataset", dataset=dataset_of(roads, [*LOAD, label_by_alpha]), pipeline=STEPS[name] + PACK
    )
    dataset = build(DATASETS, wrapped)
    for index in range(len(dataset)):
        sample = dataset[index]["data_samples"]
        alphas, before = sample.gt_instances.alphas, torch.tensor(true)[sample.gt_instances.labels]
        turned = wrap(alphas + before - math.pi).abs() < 1e-5
        assert ((alphas == before) | turned).all() and sample.gt_instances.bboxes.tensor.shape[1] == 4
        assert "flip" not in sample or (turned if sample.flip else alphas == before).all()
        mirrored += turned.tolist()
    assert len(mirrored) > 10 and any(mirrored) == (name in ("flip", "crop", "cached", "mixup"))


def test_the_dataset_reads_kittis_marks(roads, tmp_path):
    root = shutil.copytree(roads, tmp_path / "kitti")
    rest = "10 20 60 70 1 1 1 0 0 9 0"
    lines = [
        f"{name} 0 0 {alpha} {rest}"
        for name, alpha in (
            ("car", -10),
            ("Cyclist", 1),
            ("Van", 1),
            ("DontCare", -10),
            ("Person_sitting", 1),
            ("Tram", 1),
        )
    ]
    (root / "training/label_2/000000.txt").write_text("\n".join(lines))
    (root / "training/image_2/000000.png").rename(root / "training/image_2/000000.JPG")
    sample = dataset_of(root, [*LOAD, dict(type="RandomFlip", prob=1.0), *PACK])[0]["data_samples"]
    assert sample.gt_instances.labels.tolist() == [0, 2] and sample.ignored_instances.labels.tolist() == [0, 0, 1]
    assert sample.gt_instances.alphas.tolist() == pytest.approx([-10, math.pi - 1]) and (sample.P2 == PROJECTION).all()
    with pytest.raises(ValueError, match="Flip only horizontally"):
        dataset_of(root, [*LOAD, dict(type="RandomFlip", prob=1.0, direction="vertical")])[0]
    kept, held = (
        [frame // 8 for frame in map(int, dataset_of(root, [], holdout=0.4, held_out=out).frame_names())]
        for out in (False, True)
    )
    assert (len(kept), len(held)) == (16, 8) and not set(kept) & set(held)
    (root / "training/calib/000001.txt").unlink()
    with pytest.raises(FileNotFoundError, match=r"calib/000001\.txt"):
        dataset_of(root, [])
