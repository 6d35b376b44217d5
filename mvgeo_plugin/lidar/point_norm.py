"""Batch norm over rows of points or voxels."""

import re
from collections.abc import Callable
from typing import Any

from mmcv.cnn import build_norm_layer
from mmengine.dist import get_world_size
from torch import Tensor, nn


def build_row_norm(channels: int, norm_cfg: dict[str, Any] | None) -> nn.Module:
    """A 2D kind of batch norm stands for its 1D kind."""
    norm_cfg = norm_cfg or {"type": "BN", "eps": 1e-3, "momentum": 0.01}
    if "BN" not in norm_cfg["type"]:
        raise ValueError(f"Points and voxels need a kind of batch norm, got {norm_cfg['type']}")
    return build_norm_layer({**norm_cfg, "type": re.sub("^BN$|BN2d", "BN1d", norm_cfg["type"])}, channels)[1]


def normalised(product: Callable[[Tensor], Tensor], weight: Tensor, norm: Any, rows: int) -> Tensor:
    """`norm(product(weight))`, for a product of so many rows that is linear in weights (..., C).

    With fixed statistics the norm goes into the weights, which saves a pass. One row has no statistics of its own.
    """
    # The other ranks would wait for ever in a synchronised norm that this one skips.
    if norm.training and (rows > 1 or ("Sync" in type(norm).__name__ and get_world_size() > 1)):
        return norm(product(weight))
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return product(weight * scale).add_(norm.bias - scale * norm.running_mean)
