"""The time and peak memory of a full-size training step of each paper recipe, on random images.

Each config runs in a process of its own. The ground loss's share is timed by itself too, since it is smaller
than the difference between two runs of one step.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from measure import describe_machine, median_seconds, process_gigabytes
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.optim import build_optim_wrapper

from mvgeo_plugin import config_path
from mvgeo_plugin.geometry import GroundArea, GroundGrid
from mvgeo_plugin.multiview.layouts import MULTIVIEWX, WILDTRACK, Layout
from mvgeo_plugin.multiview.structures import GroundViews
from mvgeo_plugin.multiview.synthetic import corner_rig
from mvgeo_plugin.registry import build_model

CVCS_CROP = replace(WILDTRACK, cameras=5, area=GroundArea(0, 40, 0, 40))
# The rig, and the people in a frame: the most in Wildtrack, the usual in MultiviewX, and a crowd.
RECIPES = {
    "wildtrack_focal": (WILDTRACK, 40),
    "wildtrack": (WILDTRACK, 40),
    "multiviewx": (MULTIVIEWX, 40),
    "cvcs": (CVCS_CROP, 150),
    "wildtrack_pretrain": (WILDTRACK, 40),
    "wildtrack_mvdet": (WILDTRACK, 40),
    "ablations/shot_mvot": (MULTIVIEWX, 40),
}


def random_batch(config: Config, layout: Layout, people: int) -> dict[str, Any]:
    area, cameras = layout.area, layout.cameras
    results = {
        "frame": 0,
        "area": area,
        "rig": corner_rig(layout),
        "camera_ids": list(range(cameras)),
        "image_sizes": [layout.image_size] * cameras,
        "images": list(np.random.randint(256, size=(cameras, *layout.image_size[::-1], 3), dtype=np.uint8)),
        "positions": np.random.uniform((area.x_min, area.y_min), (area.x_max, area.y_max), (people, 2)),
    }
    return pseudo_collate([Compose(config.train_dataloader.dataset.pipeline)(results)])


def ground_loss_seconds(model: Any, batch: dict[str, Any], device: torch.device) -> float:
    (sample,) = model.data_preprocessor(batch)["data_samples"]
    views = GroundViews([], [], sample.camera_ids, GroundGrid(sample.area, model.cell_size))
    raw = (0.1 * torch.randn(views.grid.shape, device=device)).requires_grad_()
    people = views.grid.to_cells(sample.gt_instances.positions).to(raw)
    return median_seconds({"": lambda: model.head.map_loss(raw, people, views, sample).backward()}, 5, device)[""]


def table_row(name: str, steps: int, device: torch.device) -> str:
    np.random.seed(0)
    config = Config.fromfile(config_path(f"mvot/{name}.py"))
    model, batch = build_model(config.model).to(device), random_batch(config, *RECIPES[name])
    optimizer, seconds = build_optim_wrapper(model, config.optim_wrapper), []
    for _ in range(steps):
        start = time.perf_counter()
        assert model.train_step(batch, optimizer)["loss"].isfinite()
        seconds.append(time.perf_counter() - start)
    peak = process_gigabytes(device)
    loss = f"{1000 * ground_loss_seconds(model, batch, device):.0f}" if model.head else ""
    views = " x ".join(str(batch["inputs"][0].shape[axis]) for axis in (0, 2, 3))
    return f"| {name} | {views} | {RECIPES[name][1]} | {min(seconds):.1f} | {loss} | {peak:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=list(RECIPES), help=", ".join(RECIPES))
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--steps", type=int, default=2, help="the fastest of so many counts")
    args = parser.parse_args()
    print(describe_machine(args.device))
    print("| config | views | people | step s | ground loss ms | peak GB |", flush=True)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in args.recipes:
            print(pool.submit(table_row, name, args.steps, args.device).result(), flush=True)


if __name__ == "__main__":
    main()
