"""mmdet3d's preprocessor with our voxelizer."""

import zlib
from dataclasses import replace
from typing import Any

import torch
from mmdet3d.models import Det3DDataPreprocessor
from mmengine.logging import print_log
from torch import Tensor

from .grids import grids_of_config
from .voxels import voxelize
from .wiring import GridOwner


class HCSDataPreprocessor(GridOwner, Det3DDataPreprocessor):
    """Voxelizes after all augmentation, and tells the rest of the detector its grid.

    Args:
        grid: The arguments of `HCSGrid`. None keeps the Cartesian grid of `voxel_layer`.
        voxel_layer: As inherited from a stock config. Its range and voxel size describe the map that a stock
            head expects, and give `grid` its z. Its limits on points and voxels do not apply.
        voxel: As inherited; so is `voxel_type`.
    """

    def __init__(
        self,
        grid: dict[str, Any] | None = None,
        voxel_layer: dict[str, Any] | None = None,
        voxel: bool = True,
        voxel_type: str = "hard",
        **stock: Any,
    ) -> None:
        super().__init__(**stock)
        self.voxel = True
        self.grid, self.head_grid = grids_of_config(grid, voxel_layer)
        if voxel_type != "hard":
            raise ValueError(f"Start from a stock config whose voxel_type is 'hard', not {voxel_type!r}.")
        # Weights have the same shapes on any grid. By this name, testing refuses those of another one.
        extent = zlib.crc32(str([round(float(end), 4) for span in self.grid.spans for end in span]).encode())
        kind = f"{type(self.grid).__name__}_{'x'.join(map(str, self.grid.bins))}_{extent:08x}"
        self.register_buffer(f"trained_on_{kind}", torch.zeros(()))
        self._own_mark, self._loaded_mark = f"trained_on_{kind}", ""

    def _load_from_state_dict(self, weights: dict[str, Tensor], prefix: str, *rest: Any, **options: Any) -> None:
        marks = (name.removeprefix(prefix) for name in weights if name.startswith(f"{prefix}trained_on_"))
        self._loaded_mark = next(marks, self._loaded_mark)
        super()._load_from_state_dict(weights, prefix, *rest, **options)

    def forward(self, data: Any, training: bool = False) -> Any:
        """mmdet3d's tools only warn of another grid's checkpoint. It may start a training, but gives wrong boxes."""
        if training:
            self._loaded_mark = self._own_mark
        elif self._loaded_mark not in ("", self._own_mark):
            raise ValueError(
                f"The checkpoint is of another grid: it has {self._loaded_mark}, and this config {self._own_mark}. "
                "Use the grid that it was trained on."
            )
        return super().forward(data, training)

    @torch.no_grad()
    def voxelize(self, points: list[Tensor], data_samples: Any = None) -> dict[str, Any]:
        voxels = voxelize(points, self.grid)
        if voxels.not_finite:
            print_log(f"{voxels.not_finite} points with a NaN or an infinite value are left out", "current")
        # Stock detectors read the batch's size off the last voxel. One without points has no features.
        if not len(voxels.coors) or voxels.coors[-1, 0] < len(points) - 1:
            coors = torch.cat([voxels.coors, voxels.coors.new_tensor([[len(points) - 1, 0, 0, 0]])])
            voxels = replace(voxels, coors=coors, counts=torch.cat([voxels.counts, voxels.counts.new_zeros(1)]))
        return {"voxels": voxels, "num_points": voxels.counts, "coors": voxels.coors}
