"""Letting geometry take NumPy arrays and tensors alike."""

from typing import Any

import numpy as np
import torch
from torch import Tensor


def as_float_tensor(values: Any) -> Tensor:
    """A tensor of at least single precision. Integers and Python numbers become float64."""
    if isinstance(values, Tensor):
        tensor = values
    elif isinstance(values, list | tuple) and values and all(isinstance(item, Tensor) for item in values):
        tensor = torch.stack(list(values))
    else:
        array = np.array(values, order="C")
        tensor = torch.from_numpy(array.astype(float) if array.dtype == object else array)
    if not tensor.is_floating_point():
        return tensor.double()
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def as_vectors(values: Any, size: int, what: str) -> Tensor:
    tensor = as_float_tensor(values)
    if tensor.shape[-1:] != (size,):
        raise ValueError(f"{what} must have shape (..., {size}), got {tuple(tensor.shape)}")
    return tensor


def in_kind(tensor: Tensor, like: Any) -> Any:
    """The tensor itself if `like` is one, else a NumPy array."""
    return tensor if isinstance(like, Tensor) else tensor.detach().cpu().numpy()
