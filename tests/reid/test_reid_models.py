import copy

import pytest
import timm
import torch
from helpers import load_config
from mmdet.models.losses import TripletLoss
from mmdet.structures import DetDataSample
from mmengine.hub import get_config
from mmengine.registry import MODELS, init_default_scope
from mmengine.structures import InstanceData
from mmpretrain.structures import DataSample
from torch.nn import functional

from mvgeo_plugin.reid.backbones import IBNSEResNet
from mvgeo_plugin.reid.losses import RPTMTripletLoss


def build(config, scope):
    init_default_scope(scope)
    return MODELS.build(config)


@pytest.mark.parametrize("normalize", [True, False])
def test_the_loss_uses_the_mined_positive_and_the_hardest_negative(normalize, device):
    # Identity 0 comes twice, so that its farthest positive is not always the mined one.
    labels, points = (
        torch.tensor([0, 0, 1, 1, 0, 0, 2, 2], device=device),
        torch.randn(8, 3, device=device).requires_grad_(),
    )
    used = functional.normalize(points) if normalize else points
    terms = [
        (
            used[anchor].dist(used[anchor + 1])
            - min(used[anchor].dist(other) for other in used[labels != labels[anchor]])
            + 0.3
        ).relu()
        for anchor in range(0, 8, 2)
    ]
    found, expected = RPTMTripletLoss(loss_weight=2, normalize=normalize)(points, labels), sum(terms) / 2
    torch.testing.assert_close(*((loss, *torch.autograd.grad(loss, points)) for loss in (found, expected)))
    hardest = RPTMTripletLoss(positive="hardest", normalize=normalize)(points, labels)
    torch.testing.assert_close(hardest, TripletLoss(0.3)(used, labels))


@pytest.mark.parametrize("labels", [[], [4, 4], [1, 1, 2, 2]])
def test_degenerate_batches_have_finite_gradients(labels):
    points = torch.ones(len(labels), 3, requires_grad=True)
    loss = RPTMTripletLoss()(points, torch.tensor(labels))
    assert (
        loss.item() == pytest.approx(0.3 * (len(labels) > 2)) and torch.autograd.grad(loss, points)[0].isfinite().all()
    )


@pytest.mark.parametrize("labels", [[0, 1, 0, 1], [0, 0, 1]])
def test_a_batch_that_is_not_in_pairs_is_refused(labels):
    with pytest.raises(ValueError, match="RPTMSampler with an even batch_size"):
        RPTMTripletLoss()(torch.randn(len(labels), 3), torch.tensor(labels))


def test_ibn_nets_file_loads_and_a_block_follows_its_definition(tmp_path):
    def norm(name, size):
        return {f"{name}.{key}": (size,) for key in ("weight", "bias", "running_mean", "running_var")}

    shapes, before = {"conv1.weight": (64, 3, 7, 7), **norm("bn1", 64), "fc.weight": (1000, 2048)}, 64
    for stage, (blocks, width) in enumerate(zip((3, 4, 23, 3), (64, 128, 256, 512), strict=True), 1):
        for index in range(blocks):
            wide, half = 4 * width, width // 2
            block = {
                "conv1.weight": (width, before, 1, 1),
                "conv2.weight": (width, width, 3, 3),
                "conv3.weight": (wide, width, 1, 1),
            }
            block |= (
                {"se.fc.0.weight": (wide // 16, wide), "se.fc.2.weight": (wide, wide // 16)}
                | norm("bn2", width)
                | norm("bn3", wide)
            )
            block |= (
                {"bn1.IN.weight": (half,), "bn1.IN.bias": (half,), **norm("bn1.BN", half)}
                if stage < 4
                else norm("bn1", width)
            )
            block |= {} if index else {"downsample.0.weight": (wide, before, 1, 1), **norm("downsample.1", wide)}
            shapes, before = shapes | {f"layer{stage}.{index}.{key}": shape for key, shape in block.items()}, wide
    weights = {
        name: torch.rand(shape) + 0.2 if len(shape) == 1 else torch.randn(shape) / 9 for name, shape in shapes.items()
    }
    torch.save(weights, tmp_path / "ibn.pth")
    model = IBNSEResNet(101, pretrained=str(tmp_path / "ibn.pth"))
    model.init_weights()
    assert all(torch.equal(value, weights[name]) for name, value in model.state_dict().items() if value.ndim)

    own, maps = (
        {name[9:]: value for name, value in weights.items() if name.startswith("layer1.1.")},
        torch.randn(2, 256, 5, 4),
    )

    def batch_norm(values, name):
        return functional.batch_norm(
            values, *(own[f"{name}.{key}"] for key in ("running_mean", "running_var", "weight", "bias"))
        )

    first, second = torch.conv2d(maps, own["conv1.weight"]).chunk(2, 1)
    first = functional.instance_norm(first, weight=own["bn1.IN.weight"], bias=own["bn1.IN.bias"])
    out = torch.cat([first, batch_norm(second, "bn1.BN")], 1).relu()
    out = batch_norm(torch.conv2d(out, own["conv2.weight"], padding=1), "bn2").relu()
    out = batch_norm(torch.conv2d(out, own["conv3.weight"]), "bn3")
    gate = ((out.mean((2, 3)) @ own["se.fc.0.weight"].T).relu() @ own["se.fc.2.weight"].T).sigmoid()
    # A copy, as for an average of weights, must use its own gate.
    block = copy.deepcopy(model.layer1[1]).eval()
    model.layer1[1].se.fc[2].weight.data.zero_()
    torch.testing.assert_close(block(maps), (maps + out * gate[..., None, None]).relu(), atol=1e-3, rtol=1e-3)
    with pytest.raises(ValueError, match="does not fit this depth, ibn and se"):
        IBNSEResNet(101, se=False, pretrained=str(tmp_path / "ibn.pth")).init_weights()


@pytest.mark.parametrize("depth", [18, 34, 50])
@pytest.mark.parametrize("route", ["timm", "init_cfg"])
@torch.no_grad()
def test_plain_weights_keep_their_function_under_se_and_are_split_for_ibn(depth, route, tmp_path, monkeypatch):
    plain, images = timm.create_model(f"resnet{depth}").eval(), torch.randn(2, 3, 64, 32)
    for name, values in plain.state_dict().items():
        if "bn" in name and values.ndim:
            values.uniform_(0.3, 0.6)
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained: plain)
    torch.save(plain.state_dict(), tmp_path / "plain.pth")
    by_file = dict(init_cfg=dict(type="Pretrained", checkpoint=str(tmp_path / "plain.pth")))
    source = dict(pretrained=f"resnet{depth}.a1_in1k") if route == "timm" else by_file
    gated, whole = IBNSEResNet(depth, ibn=False, **source), IBNSEResNet(depth, last_stride=1, **source)
    for model in (gated, whole):
        model.init_weights()
        model.eval()
    torch.testing.assert_close(gated(images)[0], plain.forward_features(images))
    split, norm = whole.layer3[1].bn1, plain.layer3[1].bn1
    assert torch.equal(torch.cat([split.IN.bias, split.BN.bias]), norm.bias) and whole(images)[0].shape[2:] == (4, 2)
    assert torch.equal(split.BN.running_var, norm.running_var.chunk(2)[1])


def test_the_backbone_trains_in_a_stock_classifier_and_a_stock_detector():
    classifier = get_config("mmpretrain::resnet/resnet18_8xb32_in1k.py").model
    classifier.backbone.type = "IBNSEResNet"
    model = build(classifier, "mmpretrain")
    model.loss(torch.randn(2, 3, 64, 64), [DataSample().set_gt_label(label) for label in (1, 2)])["loss"].backward()
    assert all(weight.grad is not None for weight in model.parameters())

    detector = get_config("mmdet::retinanet/retinanet_r18_fpn_1x_coco.py").model
    detector.backbone.type = "IBNSEResNet"
    model, truth = (
        build(detector, "mmdet").train(),
        InstanceData(bboxes=torch.tensor([[8.0, 8, 50, 60]]), labels=torch.tensor([1])),
    )
    sample = DetDataSample(gt_instances=truth, metainfo=dict(img_shape=(96, 96), pad_shape=(96, 96)))
    sum(model.loss(torch.randn(1, 3, 96, 96), [sample])["loss_cls"]).backward()
    learning = {name.partition(".")[0] for name, weight in model.backbone.named_parameters() if weight.requires_grad}
    assert learning == {"layer2", "layer3", "layer4"} and not model.backbone.layer2[0].bn1.BN.training
    assert all(weight.grad is not None for weight in model.backbone.parameters() if weight.requires_grad)


def test_the_head_and_loss_take_another_backbone(device):
    config = load_config("rptm/demo.py").model
    config.backbone, config.head.in_channels = dict(type="MobileNetV2", widen_factor=0.25), 1280
    model, images = build(config, "mmpretrain").to(device), torch.randn(4, 3, 32, 32, device=device)
    losses = model.loss(images, [DataSample().set_gt_label(label).to(device) for label in (1, 1, 2, 2)])
    sum(losses.values()).backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())
    assert model.eval()(images).norm(dim=1).tolist() == pytest.approx([1] * 4)
