"""CVCNet's shared CNN beside the same network in spconv's CPU build, with the search for pairs included.

spconv is no dependency. Put it in a folder of its own, and name that in PYTHONPATH:
    pip install --no-deps --target PEERS spconv cumm pccm ccimport pybind11 lark portalocker fire
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import spconv.pytorch as spconv
import torch
from measure import describe_machine, median_seconds, tensor_megabytes
from torch import Tensor

from mvgeo_plugin.lidar import HCSGrid, voxelize
from mvgeo_plugin.lidar.scans import read_scan
from mvgeo_plugin.lidar.sparse_encoder import HCSSparseEncoder
from mvgeo_plugin.lidar.sparse_sites import Sites

GRID = HCSGrid((0.5, 51.1), (506, 2096, 168), elevation=(-1.3, 0.8))


class SpconvTwin:
    """The same weights. It also gets the batch norms folded into them, and reuses pairs within a stage."""

    def __init__(self, ours: Any) -> None:
        self.stages = [
            [
                self._twin(layer, str(index), index > 0 and layer is stage.entry)
                for layer in (stage.entry, *stage.layers)
            ]
            for index, stage in enumerate(ours.stages)
        ]

    @staticmethod
    def _twin(ours: Any, stage: str, strided: bool) -> Any:
        kind = partial(spconv.SparseConv3d, stride=2) if strided else partial(spconv.SubMConv3d, indice_key=stage)
        layer, norm = kind(*ours.weight.shape[1:], 3, padding=1, bias=False).eval(), ours.norm
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        layer.weight.copy_((ours.weight * scale).unflatten(0, (3, 3, 3)).permute(4, 0, 1, 2, 3))
        bias = norm.bias - scale * norm.running_mean

        def run(sparse: Any, skip: Tensor | None = None) -> Any:
            sparse = layer(sparse)
            sparse.features.add_(bias)
            (sparse.features if skip is None else sparse.features.add_(skip)).relu_()
            return sparse

        return run

    def __call__(self, features: Tensor, coors: Tensor) -> Any:
        sparse = spconv.SparseConvTensor(features, coors, GRID.bins[::-1], 1)
        for entry, *layers in self.stages:
            sparse = entry(sparse)
            for first, second in zip(layers[::2], layers[1::2], strict=True):
                sparse = second(first(sparse), sparse.features)
        return sparse


def compare(encoder: HCSSparseEncoder, points: Tensor, repeats: int) -> None:
    voxels, twin = voxelize([points], GRID), SpconvTwin(encoder)
    features = voxels.mean(voxels.features).T.contiguous()

    def ours() -> tuple[Tensor, Sites]:
        # spconv cannot join the seam, so ours leaves it open here.
        return encoder(features, Sites(voxels.coors, GRID.bins[::-1], 1, wraps=False))

    runs: dict[str, Callable[[], object]] = {"ours": ours, "spconv": partial(twin, features, voxels.coors)}
    (found, sites), expected = ours(), twin(features, voxels.coors)
    coors, order = expected.indices.unique(dim=0, return_inverse=True)
    if not torch.equal(coors, sites.coors):
        raise SystemExit("The two networks fill different sites.")
    error = (found[order] - expected.features).abs().max() / found.abs().max()
    seconds = median_seconds(runs, repeats)
    cells = [f"{1000 * seconds[name]:,.0f} ms, {tensor_megabytes(run):,.0f} MB" for name, run in runs.items()]
    ratio = seconds["spconv"] / seconds["ours"]
    print(f"| {len(points):,} | {len(features):,} | {' | '.join(cells)} | {ratio:.1f}x | {error:.0e} |", flush=True)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cloud", type=Path, help="ten merged nuScenes sweeps: x, y, z, intensity and time lag")
    parser.add_argument("--dtype", default="float16")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)

    usual = torch.from_numpy(read_scan(args.cloud, 5, args.dtype))
    dense = usual.repeat(10, 1)
    dense[:, :3] += 0.05 * torch.randn_like(dense[:, :3])
    # The norms take one cloud's statistics, so that every layer's output matters in the comparison.
    encoder, voxels = HCSSparseEncoder(8, norm_cfg={"type": "BN1d", "momentum": 1.0}), voxelize([usual], GRID)
    encoder(voxels.mean(voxels.features).T, Sites(voxels.coors, GRID.bins[::-1], 1, wraps=False))
    print(describe_machine())
    print("| points | voxels | ours | spconv | faster by | largest difference, of the largest output |")
    for points in (usual[usual[:, 4] == 0], usual, dense):
        compare(encoder.eval(), points, 1 if points is dense else args.repeats)


if __name__ == "__main__":
    main()
