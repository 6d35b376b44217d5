"""Handing the preprocessor's grid to the other parts of a stock detector, and refusing parts that cannot use it.

Stock detectors pass their parts nothing but tensors, and must stay as they are. So this listens as PyTorch
attaches each part to a model that has our preprocessor, which mmdet3d always attaches first.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_module_registration_hook

from .grids import CartesianGrid, Grid, HCSGrid


class GridOwner:
    """Attributes:
    grid: What the points are sorted into.
    head_grid: What a stock head takes its map to cover, if the config inherits one.
    """

    grid: Grid
    head_grid: CartesianGrid | None


class GridUser:
    """A part that is told the grids as it joins a detector. A head of this kind understands a polar map.

    Attributes:
        gives_cartesian_maps: Whether what follows this part may assume the stock grid.
    """

    gives_cartesian_maps = False

    def use_grids(self, owner: GridOwner) -> None:
        """Called once, before any forward pass."""


def _pad_round(rows: int, convolution: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    (maps,) = inputs
    return torch.cat([maps[:, :, -rows:], maps, maps[:, :, :rows]], 2)


def wrap_azimuth(module: nn.Module) -> None:
    """Makes every 2D convolution in the module see the first and the last row of its map as neighbours."""
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d) and isinstance(layer.padding, tuple) and layer.padding[0]:
            layer.register_forward_pre_hook(partial(_pad_round, layer.padding[0]))
            layer.padding = (0, layer.padding[1])


def _check_head_grid(head: nn.Module, grid: CartesianGrid) -> None:
    """A stock head keeps its own copy of the range."""
    coder, ranges = getattr(head, "bbox_coder", None), getattr(getattr(head, "prior_generator", None), "ranges", ())
    corners = np.array([grid.x, grid.y]).T
    agrees = all(np.allclose(np.reshape(span, (2, 3))[:, :2], corners, atol=0.05 * np.ptp(corners)) for span in ranges)
    if coder is not None and getattr(coder, "pc_range", None):
        agrees = np.allclose([*coder.pc_range[:2], *coder.voxel_size[:2]], [*corners[0], *grid.steps[:2]])
    if not agrees:
        raise ValueError(
            f"{type(head).__name__}'s range or voxel size is not that of the preprocessor's voxel_layer, {grid}"
        )


def _resamples(detector: nn.Module) -> bool:
    return any(getattr(part, "gives_cartesian_maps", False) for part in detector.children())


def _check_stock_part(detector: nn.Module, role: str, part: nn.Module, grid: Grid) -> None:
    name = type(part).__name__
    if role == "voxel_encoder":
        raise ValueError(f"{name} needs padded voxels. With HCSDataPreprocessor, use HCSVoxelEncoder.")
    if role == "middle_encoder" and tuple(getattr(part, "output_shape", grid.map_shape)) != grid.map_shape:
        raise ValueError(f"{name}'s output_shape is not the grid's {grid.map_shape}. Use HCSPillarScatter.")
    if role == "middle_encoder" and hasattr(part, "sparse_shape") and grid.bins[2] == 1:
        raise ValueError(f"{name} needs 3D voxels, and this grid has pillars. Start from a stock pillar config.")
    if role.endswith("head") and isinstance(grid, HCSGrid) and not _resamples(detector):
        raise ValueError(
            f"{name} takes its map to be Cartesian, and would give wrong boxes on a polar one. Wrap the neck: "
            "dict(_delete_=True, type='CartesianNeck', neck=<the stock neck>). Or use HotspotHead."
        )


def _clear_empty_clouds(detector: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any], outputs: Any) -> None:
    """A network makes up boxes on a blank map, the like of which it has never seen."""
    inputs = kwargs.get("inputs", args[0] if args else None)
    if isinstance(outputs, list) and isinstance(inputs, dict) and "voxels" in inputs:
        with_points = inputs["voxels"]["coors"][inputs["voxels"]["num_points"] > 0, 0].unique().tolist()
        for index, sample in enumerate(outputs):
            if index not in with_points and hasattr(sample, "pred_instances_3d"):
                sample.pred_instances_3d = sample.pred_instances_3d[:0]


def _on_attaching(detector: nn.Module, name: str, part: nn.Module | None) -> None:
    if isinstance(part, GridOwner):
        detector.register_forward_hook(_clear_empty_clouds, with_kwargs=True)
    owner = detector._modules.get("data_preprocessor")
    if not isinstance(owner, GridOwner) or part is None or name.startswith(("img_", "data_preprocessor")):
        return
    role = name.removeprefix("pts_")
    if isinstance(part, GridUser):
        if role.endswith("head") and isinstance(owner.grid, HCSGrid) and _resamples(detector):
            raise ValueError(f"{type(part).__name__} works on the polar map. Use the stock neck, not CartesianNeck.")
        part.use_grids(owner)
    else:
        _check_stock_part(detector, role, part, owner.grid)
        if role == "bbox_head" and owner.head_grid:
            _check_head_grid(part, owner.head_grid)
    if owner.grid.wraps and role in ("backbone", "neck"):
        wrap_azimuth(part)


register_module_module_registration_hook(_on_attaching)
