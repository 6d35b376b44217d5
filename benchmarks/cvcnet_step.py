"""The time and peak memory of training steps and a prediction of the full nuScenes CVCNet, on one real cloud."""

import argparse
from pathlib import Path

import numpy as np
import torch
from measure import describe_machine, median_seconds, process_gigabytes
from mmdet3d.structures import Det3DDataSample, LiDARInstance3DBoxes
from mmengine.config import Config
from mmengine.optim import build_optim_wrapper
from mmengine.registry import MODELS, init_default_scope
from mmengine.structures import InstanceData

from mvgeo_plugin import config_path
from mvgeo_plugin.lidar.scans import read_scan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cloud", type=Path, help="ten merged nuScenes sweeps: x, y, z, intensity and time lag")
    parser.add_argument("--dtype", default="float16")
    parser.add_argument("--batch", type=int, default=1, help="so many copies of the cloud")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    torch.manual_seed(0)

    init_default_scope("mmdet3d")
    config = Config.fromfile(config_path("hcs/cvcnet_nus.py"))
    model = MODELS.build(config.model).to(args.device)
    optimizer = build_optim_wrapper(model, config.optim_wrapper)
    points = torch.from_numpy(read_scan(args.cloud, 5, args.dtype))
    # The cloud has no labels: 100 car-sized boxes stand on some of its points.
    places = points[torch.randint(len(points), [100]), :3]
    boxes = LiDARInstance3DBoxes(np.column_stack([places, np.tile([4, 2, 1.6, 0.5, 0, 0], (100, 1))]), box_dim=9)
    sample = Det3DDataSample(gt_instances_3d=InstanceData(bboxes_3d=boxes, labels_3d=torch.arange(100) % 10))

    def batch(size: int) -> dict[str, object]:
        return {"inputs": {"points": [points] * size}, "data_samples": [sample] * size}

    def train() -> None:
        if not model.train().train_step(batch(args.batch), optimizer)["loss"].isfinite():
            raise SystemExit("The loss is not finite.")

    runs = {"step": train, "predict": torch.no_grad()(lambda: model.eval().test_step(batch(1)))}
    seconds = median_seconds(runs, args.repeats, args.device)
    peak = process_gigabytes(args.device)
    print(describe_machine(args.device))
    print(f"A step on {args.batch} x {len(points):,} points: {seconds['step']:.1f} s, at most {peak:.1f} GB")
    print(f"A prediction on one cloud: {seconds['predict']:.1f} s")


if __name__ == "__main__":
    main()
