import pytest
import torch
from helpers import first_batch, load_config
from mmengine.dataset import pseudo_collate
from mmengine.registry import DATASETS, MODELS

from mvgeo_plugin.multiview.augmentation import SampleCameras
from mvgeo_plugin.multiview.backbones import FrozenBackbone

VARIANTS = {
    "timm": {
        "backbone": dict(type="TimmFeatures", out_indices=(1,), pretrained=False),
        "neck.in_channels": 64,
    },
    "timm with later stages": {
        "backbone": dict(type="TimmFeatures", name="mobilenetv3_small_050", out_indices=(2,), pretrained=False),
        "neck.in_channels": 16,
    },
    "timm with channels last": {
        "backbone": dict(
            type="TimmFeatures",
            name="swin_tiny_patch4_window7_224",
            out_indices=(1,),
            pretrained=False,
            options=dict(img_size=(144, 180)),
        ),
        "neck.in_channels": 192,
    },
    "mmpretrain": {
        "backbone": dict(
            type="mmpretrain.ResNet", depth=18, num_stages=1, strides=(1,), dilations=(1,), out_indices=(0,)
        ),
        "neck.in_channels": 64,
    },
    "mmdet with FPN": {
        "backbone": dict(type="mmdet.ResNet", depth=18),
        "neck": dict(type="mmdet.FPN", in_channels=[64, 128, 256, 512], out_channels=16, num_outs=4, end_level=3),
        "feature_level": 0,
    },
    "concat": {"fusion": dict(type="ConcatFusion", num_cameras=4), "ground_neck.in_channels": 4 * 64 + 2},
    "height selection": {
        "projector": dict(type="HeightSelectionProjector", in_channels=16, heights=(0, 1), out_channels=64)
    },
    "shadow transformer": {
        "fusion": dict(type="ShadowTransformerFusion", in_channels=64, num_cameras=4, channels=64, layers=1),
        "view_head": dict(type="ViewFocalHead", in_channels=16),
    },
    "view MSE": {"view_head": dict(type="ViewMSEHead", in_channels=16)},
    "max": {"fusion.mode": "max"},
    "mse": {"head": dict(type="GroundMSEHead", in_channels=32)},
    "focal": {"head": dict(type="GroundFocalHead", in_channels=32, offsets=True)},
    "warm-up": {"head.warmup_steps": 5, "head.loss.fusion": "confidence"},
    "visible": {"head.loss.fusion": "closest_visible"},
    "confidence": {"head.loss.fusion": "confidence"},
}


def build(config, changes):
    config.model.update(cell_size=0.25)
    config.model.head.warmup_steps = 0
    for key, value in changes.items():
        config.model.pop(key, None)
        config.merge_from_dict({f"model.{key}": value})
    model = MODELS.build(config.model)
    model.init_weights()
    return model


def ragged_batch(config):
    """One frame from all cameras, and one with nobody from two."""
    dataset = DATASETS.build(config.train_dataloader.dataset)
    results = SampleCameras(drop=1)(dataset.get_data_info(1))
    results.update(positions=results["positions"][:0], boxes=results["boxes"][:0])
    return pseudo_collate([dataset[0], dataset.pipeline(results)])


@pytest.mark.parametrize("name", VARIANTS)
def test_every_part_trains_and_predicts(name, small_scene, device):
    config = load_config("mvot/demo.py", small_scene)
    model, batch = build(config, VARIANTS[name]).to(device), ragged_batch(config)
    loss, _ = model.parse_losses(model(**model.data_preprocessor(batch), mode="loss"))
    loss.backward()
    assert loss.isfinite() and next(model.backbone.parameters()).grad.abs().sum() > 0
    # Distributed training stops at a weight without a gradient. An FPN's other levels have none.
    unused = [key for key, weight in model.named_parameters() if weight.requires_grad and weight.grad is None]
    assert all("fpn_convs" in key for key in unused)

    with torch.no_grad():
        both = model.eval().test_step(batch)
        (alone,) = model.test_step({key: values[1:] for key, values in batch.items()})
    assert both[0].pred_map.shape == (44, 30) and both[0].pred_instances.positions.shape[1] == 2
    torch.testing.assert_close(both[1].pred_map, alone.pred_map, atol=1e-3, rtol=1e-2)


def test_mixed_precision_keeps_the_loss_in_single_precision(small_scene, device):
    config = load_config("mvot/demo.py", small_scene)
    model = build(config, {}).to(device)
    data = model.data_preprocessor(first_batch(config))
    with torch.autocast(device.type, torch.bfloat16):
        loss = model(**data, mode="loss")["loss_ground"]
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(model(**data, mode="loss")["loss_ground"].item(), rel=0.05)


def test_a_frozen_backbone_reuses_only_what_is_unchanged():
    frozen = FrozenBackbone(dict(type="ConvStack", in_channels=3, channels=(4,), batch_norm=True)).train()
    computed, images = [], torch.randn(3, 3, 8, 8)
    expected = frozen.backbone(images)
    frozen.backbone.register_forward_hook(lambda module, inputs, output: computed.append(len(output)))
    frozen(images[:2])
    torch.testing.assert_close(frozen(images[[2, 0, 1, 2]])[0], expected[[2, 0, 1, 2]])
    assert computed == [2, 1] and not frozen.backbone.training

    frozen.load_state_dict({key: 2 * value for key, value in frozen.state_dict().items()})
    torch.testing.assert_close(frozen(images)[0], frozen.backbone(images))


def test_a_frozen_backbone_stores_nothing_in_testing_or_beyond_its_limit():
    backbone = dict(type="ConvStack", in_channels=3, channels=(4,))
    for frozen in (FrozenBackbone(backbone).eval(), FrozenBackbone(backbone, cache_mb=0).train()):
        frozen(torch.randn(2, 3, 8, 8))
        assert not frozen._cache
