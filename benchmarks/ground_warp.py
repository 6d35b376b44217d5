"""GroundProjector beside kornia's warp_perspective, on the same features of a fixed rig."""

import argparse
from collections.abc import Callable

import numpy as np
import torch
from kornia.geometry.transform import warp_perspective
from measure import describe_machine, median_seconds, tensor_megabytes
from torch import Tensor

from mvgeo_plugin.geometry import GroundGrid, PinholeCamera, Rig
from mvgeo_plugin.geometry.cameras import resizing
from mvgeo_plugin.multiview.layouts import TERRACE, WILDTRACK, Layout
from mvgeo_plugin.multiview.projection import GroundProjector
from mvgeo_plugin.multiview.structures import MultiViewSample
from mvgeo_plugin.multiview.synthetic import corner_rig

# The rig and area, the features' (channels, rows, columns), and the cell size. The last has ten times the cells.
SIZES = ((TERRACE, (32, 36, 45), 0.1), (WILDTRACK, (128, 90, 160), 0.1), (WILDTRACK, (128, 90, 160), 0.0316))


def warps(layout: Layout, features: Tensor, grid: GroundGrid) -> dict[str, Callable[[], list[Tensor]]]:
    # A homography has no distortion. These cameras see most of the area, which favours kornia.
    rig = Rig(PinholeCamera(one.camera_matrix, None, one.rotation, one.translation) for one in corner_rig(layout))
    size = (features.shape[3], features.shape[2])
    geometry = {"camera_ids": list(range(len(rig))), "image_sizes": [layout.image_size] * len(rig), "input_size": size}
    affines = np.stack([resizing(layout.image_size, size)[:2]] * len(rig))
    sample, projector = MultiViewSample(metainfo={"rig": rig, "affines": affines, **geometry}), GroundProjector()

    x, y = grid.to_metres([0, 0])
    from_cells = torch.tensor([[grid.cell_size, 0, x], [0, grid.cell_size, y], [0, 0, 1]])
    planes = [one.camera_matrix @ torch.column_stack([one.rotation[:, :2], one.translation]) for one in rig]
    to_cells = (torch.from_numpy(resizing(layout.image_size, size)) @ torch.stack(planes) @ from_cells).inverse()
    to_cells = to_cells.to(features)
    return {
        "ours": lambda: projector(features, sample, grid).maps,
        "kornia": lambda: [warp_perspective(features, to_cells, grid.shape)],
    }


def compare(layout: Layout, shape: tuple[int, ...], cell_size: float, repeats: int, device: torch.device) -> None:
    grid = GroundGrid(layout.area, cell_size)
    # Channels last, as a ConvStack hands them over.
    features = torch.randn(layout.cameras, *shape, device=device).to(memory_format=torch.channels_last).requires_grad_()
    forward = warps(layout, features, grid)
    with torch.no_grad():
        ours, theirs = (warp() for warp in forward.values())
        # They differ only within a feature cell of the image's edge, where kornia fades to 0.
        agreement = torch.isclose(torch.cat(ours)[:, 0], theirs[0][:, 0], atol=1e-2).float().mean()
        assert agreement > 0.97, agreement
    gradients = {"ours": ours, "kornia": theirs}

    def both_ways(name: str) -> Callable[[], object]:
        return lambda: torch.autograd.grad(forward[name](), features, gradients[name])

    passes: dict[str, dict[str, Callable[[], object]]] = {
        "forward": {name: torch.no_grad()(warp) for name, warp in forward.items()},
        "and backward": {name: both_ways(name) for name in forward},
    }
    for title, runs in passes.items():
        # Fresh memory is not free: nothing can be faster than filling the output.
        with_floor = {**runs, "floor": lambda: [torch.zeros_like(ground) for ground in ours]}
        fast, slow, floor = (1000 * value for value in median_seconds(with_floor, repeats, device).values())
        our_mb, peer_mb = (tensor_megabytes(run, device) for run in runs.values())
        print(
            f"| {' x '.join(map(str, features.shape))} | {grid.shape[0]} x {grid.shape[1]} | {title} | {slow:.1f} "
            f"| {fast:.1f} | {slow / fast:.1f}x | {floor:.1f} | {peer_mb:.0f} | {our_mb:.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    print(describe_machine(args.device))
    print("| features | cells | pass | kornia ms | ours ms | speed-up | filling the output ms | kornia MB | ours MB |")
    for size in SIZES:
        compare(*size, args.repeats, args.device)


if __name__ == "__main__":
    main()
