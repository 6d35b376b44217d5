import pytest
import torch
from torch.nn import functional

from mvgeo_plugin.lidar import sparse_products
from mvgeo_plugin.lidar.sparse_encoder import HCSSparseEncoder
from mvgeo_plugin.lidar.sparse_products import convolve
from mvgeo_plugin.lidar.sparse_sites import AXES, ELEVATION, RADIUS, Sites


def random_sites(shape, share, wraps, device):
    return Sites((torch.rand(2, *shape) < share).nonzero().int().to(device), shape, 2, wraps)


def dense(sites, features):
    volume = features.new_zeros(sites.clouds, *sites.shape, features.shape[1])
    return volume.index_put(tuple(sites.coors.long().T), features).permute(0, 4, 1, 2, 3)


def at(sites, volume):
    return volume.permute(0, 2, 3, 4, 1)[tuple(sites.coors.long().T)]


def conv3d(volume, weight, axes, stride, wraps):
    kernel = [3 if axis in axes else 1 for axis in AXES]
    padding = [size // 2 for size in kernel]
    if wraps and padding[1]:
        volume, padding[1] = functional.pad(volume, (0, 0, 1, 1, 0, 0), "circular"), 0
    strides = [stride if axis in axes else 1 for axis in AXES]
    return functional.conv3d(volume, weight.unflatten(0, kernel).permute(4, 3, 0, 1, 2), None, strides, padding)


@pytest.mark.parametrize("axes", [(), AXES, (ELEVATION,), (RADIUS,)], ids=str)
@pytest.mark.parametrize(
    ("shape", "share", "wraps"),
    [
        ((5, 8, 7), 0.3, True),
        ((6, 7, 4), 0.3, False),
        ((4, 6, 6), 0.02, True),
        ((3, 4, 3), 1, True),
        ((1, 2, 1), 1, True),
        ((1, 1, 1), 1, False),
        ((3, 4, 3), 0, True),
    ],
)
def test_a_convolution_equals_conv3d_forward_and_backward(axes, shape, share, wraps, device, monkeypatch):
    monkeypatch.setattr(sparse_products, "_CPU_ROWS", 37)
    sites = random_sites(shape, share, wraps, device)
    outputs, pairs = sites.coarser(axes) if axes else (sites, sites.neighbours)
    features, weight = (
        torch.randn(size, dtype=torch.float64, device=device, requires_grad=True)
        for size in ((len(sites.coors), 3), (3 ** len(axes or AXES), 3, 5))
    )
    found = convolve(features, weight, pairs)
    expected = at(outputs, conv3d(dense(sites, features), weight, axes or AXES, 2 if axes else 1, wraps))
    torch.testing.assert_close(found, expected)
    upstream = torch.randn_like(found)
    torch.testing.assert_close(*(torch.autograd.grad(out, (features, weight), upstream) for out in (found, expected)))
    if axes:
        reached = conv3d(dense(sites, torch.ones_like(features)), torch.ones_like(weight), axes, 2, wraps)[:, 0]
        assert reached.shape[1:] == outputs.shape and torch.equal(reached.nonzero().int(), outputs.coors)


@pytest.mark.parametrize("wraps", [True, False])
def test_only_a_full_turn_joins_the_seam(wraps):
    sites = Sites(torch.tensor([[0, 0, 0, 1], [0, 0, 7, 1]], dtype=torch.int32), (1, 8, 3), 1, wraps)
    found = convolve(torch.tensor([[1.0], [10.0]]), torch.ones(27, 1, 1), sites.neighbours)
    assert found[:, 0].tolist() == ([11, 11] if wraps else [1, 10])


def test_a_grid_with_more_cells_than_an_int32_counts():
    near = random_sites((4, 4, 4), 0.5, False, "cpu")
    far = Sites(near.coors + torch.tensor([0, 60000, 60000, 60000], dtype=torch.int32), (65536,) * 3, 2, False)
    near = Sites(near.coors, (8, 8, 8), 2, False)
    assert torch.equal(far.neighbours.table, near.neighbours.table)
    assert torch.equal(far.coarser()[1].table, near.coarser()[1].table)


@pytest.mark.parametrize("training", [False, True])
def test_the_encoder_equals_a_masked_dense_network(training, device):
    sites = random_sites((6, 16, 9), 0.1, True, device)
    encoder = HCSSparseEncoder(3, (4, 6, 8), (1, 0, 2)).double().to(device).train(training)
    for name, values in encoder.state_dict().items():
        if "norm" in name and values.ndim:
            values.uniform_(0.2, 1)
    features = torch.randn(len(sites.coors), 3, dtype=torch.float64, device=device)
    found, _ = encoder(features, sites)

    def apply(layer, values, before, after):
        stride = 1 if before is after else 2
        return layer.norm(at(after, conv3d(dense(before, values), layer.weight, AXES, stride, True)))

    for index, stage in enumerate(encoder.stages):
        before, sites = sites, sites.coarser()[0] if index else sites
        features = apply(stage.entry, features, before, sites).relu()
        for first, second in zip(stage.layers[::2], stage.layers[1::2], strict=True):
            features = (features + apply(second, apply(first, features, sites, sites).relu(), sites, sites)).relu()
    torch.testing.assert_close(found, features)
    weights = list(encoder.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(out.square().sum(), weights) for out in (found, features)))


def test_folding_keeps_each_feature_in_its_cell():
    sites = random_sites((3, 4, 5), 0.5, True, "cpu")
    features = torch.randn(len(sites.coors), 2)
    volume = dense(sites, features)
    assert torch.equal(sites.fold(features, ELEVATION), volume.permute(0, 2, 1, 3, 4).flatten(1, 2))
    assert torch.equal(sites.fold(features, RADIUS), volume.permute(0, 4, 1, 3, 2).flatten(1, 2))
