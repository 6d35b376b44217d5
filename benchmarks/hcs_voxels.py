"""From points to the backbone's input, and the whole CenterPoint, beside mmdet3d's own parts."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from measure import describe_machine, median_seconds, tensor_megabytes
from mmcv.ops import Voxelization
from mmdet3d.structures import Det3DDataSample, LiDARInstance3DBoxes
from mmengine.config import Config
from mmengine.hub import get_config
from mmengine.registry import MODELS, init_default_scope
from torch import Tensor

from mvgeo_plugin import config_path
from mvgeo_plugin.lidar import HCSGrid, to_hcs, voxelize
from mvgeo_plugin.lidar.scans import read_scan

STOCK = "mmdet3d::centerpoint/centerpoint_pillar02_second_secfpn_8xb4-cyclic-20e_nus-3d.py"
FULL_GRID = HCSGrid((0.5, 51.1), (506, 2096, 168), elevation=(-1.3, 0.8))
Runs = dict[str, Callable[[], object]]


def stock_arguments(grid: Any) -> dict[str, list[float]]:
    lows, highs = zip(*grid.spans, strict=True)
    return {"voxel_size": grid.steps, "point_cloud_range": [*lows, *highs]}


def with_hcs(points: Tensor) -> Tensor:
    return torch.cat([to_hcs(points[:, :3].T.contiguous()).T, points], 1)


def build_models() -> dict[str, Any]:
    init_default_scope("mmdet3d")
    ours = MODELS.build(Config.fromfile(config_path("hcs/centerpoint_hcs-pillar_nus.py")).model)
    grid, polar = ours.data_preprocessor.grid, get_config(STOCK).model
    # The stock cap would drop half of the pillars. It keeps its 20 points a pillar.
    polar.data_preprocessor.voxel_layer.update(stock_arguments(grid), max_voxels=250000)
    polar.pts_voxel_encoder.update(stock_arguments(grid), in_channels=8)
    polar.pts_middle_encoder.output_shape = grid.map_shape
    return {"ours": ours, "stock": MODELS.build(get_config(STOCK).model), "stock on HCS": MODELS.build(polar)}


def front_end(name: str, model: Any, points: Tensor, training: bool) -> Callable[[], object]:
    def run() -> None:
        with torch.set_grad_enabled(training):
            cloud = with_hcs(points) if name == "stock on HCS" else points
            voxels = model.train(training).data_preprocessor.voxelize([cloud], None)
            features = model.pts_voxel_encoder(voxels["voxels"], voxels["num_points"], voxels["coors"])
            maps = model.pts_middle_encoder(features, voxels["coors"], 1)
            if training:
                maps.backward(maps.detach())

    return run


def whole_model(name: str, model: Any, points: Tensor) -> Callable[[], object]:
    # Random weights would flood NMS. This is a trained model's few candidates, for all rivals alike.
    for task in model.pts_bbox_head.task_heads:
        torch.nn.init.constant_(task.heatmap[-1].bias, -50)

    @torch.no_grad()
    def run() -> None:
        sample = Det3DDataSample(metainfo={"box_type_3d": LiDARInstance3DBoxes})
        cloud = with_hcs(points) if name == "stock on HCS" else points
        model.eval().test_step({"inputs": {"points": [cloud]}, "data_samples": [sample]})

    return run


def full_grid(points: Tensor) -> Runs:
    stock = Voxelization(**stock_arguments(FULL_GRID), max_num_points=8, max_voxels=min(len(points), 1_500_000))

    def ours() -> Tensor:
        voxels = voxelize([points], FULL_GRID)
        return voxels.mean(voxels.features)

    def theirs() -> Tensor:
        padded, _, counts = stock(with_hcs(points))
        return padded.sum(1) / counts[:, None]

    return {"ours": ours, "stock on HCS": theirs}


def report(title: str, count: int, runs: Runs, repeats: int, device: torch.device) -> None:
    seconds = median_seconds(runs, repeats, device)
    cells = [
        f"{1000 * seconds[name]:.0f} ms, {tensor_megabytes(runs[name], device):.0f} MB"
        + (f" ({seconds[name] / seconds['ours']:.1f}x)" if name != "ours" else "")
        if name in runs
        else ""
        for name in ("ours", "stock", "stock on HCS")
    ]
    print(f"| {title} | {count:,} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cloud", type=Path, help="ten merged nuScenes sweeps: x, y, z, intensity and time lag")
    parser.add_argument("--dtype", default="float16")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)

    usual = torch.from_numpy(read_scan(args.cloud, 5, args.dtype)).to(args.device)
    dense = usual.repeat(10, 1)
    dense[:, :3] += 0.05 * torch.randn_like(dense[:, :3])
    models = {name: model.to(args.device) for name, model in build_models().items()}
    print(describe_machine(args.device))
    print("| job | points | ours | stock, Cartesian | stock parts, HCS |")
    for points in (usual[usual[:, 4] == 0], usual, dense):
        jobs = {
            "pillars to the backbone": {name: front_end(name, model, points, False) for name, model in models.items()},
            "full 3D grid, with means": full_grid(points),
        }
        if points is usual:
            jobs["pillars, and backward"] = {
                name: front_end(name, model, points, True) for name, model in models.items()
            }
            jobs["whole CenterPoint"] = {name: whole_model(name, model, points) for name, model in models.items()}
        for title, runs in jobs.items():
            report(title, len(points), runs, 1 if points is dense else args.repeats, args.device)


if __name__ == "__main__":
    main()
