"""Batch norm over rows of points or voxels."""

from collections.abc import Callable
from typing import Any

from mmcv.cnn import build_norm_layer
from torch import Tensor, nn


def build_row_norm(channels: int, norm_cfg: dict[str, Any] | None) -> nn.Module:
    return build_norm_layer(norm_cfg or {"type": "BN1d", "eps": 1e-3, "momentum": 0.01}, channels)[1]


def normalised(product: Callable[[Tensor], Tensor], weight: Tensor, norm: Any, rows: int) -> Tensor:
    """`norm(product(weight))`, for a product of so many rows that is linear in weights (..., C).

    With fixed statistics the norm goes into the weights, which saves a pass. One row has no statistics of its own.
    """
    if norm.training and rows > 1:
        return norm(product(weight))
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return product(weight * scale).add_(norm.bias - scale * norm.running_mean)
