"""The camera interface, and the pinhole and unified models behind it."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from .arrays import as_float_tensor, as_vectors, in_kind
from .distortion import COEFFICIENTS, distort, folding_radius, undistort


def _parameter(values: Any, shape: tuple[int, ...], what: str) -> Tensor:
    tensor = as_float_tensor(values).double()
    if tensor.squeeze().shape != shape:
        raise ValueError(f"{what} must have shape {shape}, got {tuple(tensor.shape)}")
    if not tensor.isfinite().all():
        raise ValueError(f"{what} must be finite, got {tensor.tolist()}")
    return tensor.reshape(shape)


def _times(matrix: Tensor, vectors: Tensor) -> Tensor:
    """The result (..., n) lies in memory one component after another, which makes later steps several times faster."""
    with torch.autocast(vectors.device.type, enabled=False):
        flat = matrix.to(vectors) @ vectors.reshape(-1, vectors.shape[-1]).T
    return flat.view(len(matrix), *vectors.shape[:-1]).movedim(0, -1)


def _squared_length(vectors: Tensor) -> Tensor:
    first, *others = (component * component for component in vectors.unbind(-1))
    return sum(others, first)


def _distortion(values: Any) -> Tensor:
    given = as_float_tensor(() if values is None else values).double().flatten()
    if len(given) not in (0, 4, 5, 8, 12, 14) or given[12:].any():
        raise ValueError(
            f"distortion must have 4, 5, 8 or 12 values ({', '.join(COEFFICIENTS)}; no sensor tilt), "
            f"got {given.tolist()}"
        )
    return _parameter(torch.cat([given, given.new_zeros(12)])[:12], (12,), "distortion")


def _size(values: Any) -> tuple[int, int]:
    width, height = _parameter(values, (2,), "image_size").tolist()
    if min(width, height) < 1 or width % 1 or height % 1:
        raise ValueError(f"image_size must be a width and a height in whole pixels, got {width:g} and {height:g}")
    return int(width), int(height)


class Camera(ABC):
    """A calibrated central camera. Its methods take any number of points, as arrays or as tensors on any
    device, answer in kind, and are differentiable in the points and in the parameters.

    Args:
        camera_matrix: (3, 3), from normalised image coordinates to pixels.
        distortion: OpenCV's coefficients, in the order k1, k2, p1, p2, k3, k4, k5, k6, s1 to s4.
        rotation: (3, 3), world to camera. Its determinant is -1 for a left-handed world.
        translation: (3,), so that a world point p lies at `rotation @ p + translation` in the camera.
        name: What messages and pictures call the camera.
        image_size: The (width, height) for which it is calibrated, if that is known.
    """

    def __init__(
        self,
        camera_matrix: Any,
        distortion: Any = None,
        rotation: Any = None,
        translation: Any = None,
        name: str = "",
        image_size: Any = None,
    ) -> None:
        self.camera_matrix = _parameter(camera_matrix, (3, 3), "camera_matrix")
        self.distortion = _distortion(distortion)
        self.rotation = _parameter(torch.eye(3) if rotation is None else rotation, (3, 3), "rotation")
        self.translation = _parameter((0, 0, 0) if translation is None else translation, (3,), "translation")
        self.name = name
        self.image_size = None if image_size is None else _size(image_size)

        (fx, _, _), (below, fy, _), last_row = self.camera_matrix.tolist()
        if min(fx, fy) <= 0 or below != 0 or last_row != [0, 0, 1]:
            raise ValueError(
                "camera_matrix must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]] with positive focal lengths, "
                f"got {self.camera_matrix.tolist()}"
            )
        if (self.rotation @ self.rotation.T - torch.eye(3).to(self.rotation)).abs().max() > 1e-2:
            raise ValueError(f"rotation must be orthonormal, got {self.rotation.tolist()}")

    @abstractmethod
    def _to_plane(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Camera-frame points (..., 3) to ideal normalised coordinates (..., 2), and their validity."""

    @abstractmethod
    def _from_plane(self, ideal: Tensor) -> tuple[Tensor, Tensor]:
        """Ideal normalised coordinates (..., 2) to camera-frame rays (..., 3), and their validity."""

    @property
    def _distorts(self) -> bool:
        return self.distortion.requires_grad or bool(self.distortion.any())

    @property
    def centre(self) -> Tensor:
        """The camera's position in the world, (3,)."""
        return -torch.linalg.solve(self.rotation, self.translation.to(self.rotation))

    @property
    def key(self) -> tuple[Any, ...]:
        """A hashable value that is equal for cameras that project alike."""
        parameters = (self.camera_matrix, self.distortion, self.rotation, self.translation)
        return (type(self), *(number for values in parameters for number in values.flatten().tolist()))

    def with_pose(self, rotation: Any, translation: Any) -> Self:
        """The same lens in another place."""
        moved = copy.copy(self)
        moved.rotation = _parameter(rotation, (3, 3), "rotation")
        moved.translation = _parameter(translation, (3,), "translation")
        return moved

    def project(self, points: Any) -> tuple[Any, Any]:
        """World points (..., 3) to pixels (..., 2), and whether the lens model holds for each (...).

        A valid pixel can lie outside the image: see `in_image`. An invalid one is finite but meaningless.
        """
        world = as_vectors(points, 3, "points")
        ideal, valid = self._to_plane(_times(self.rotation, world.nan_to_num(0, 0, 0)) + self.translation.to(world))
        reach = min(folding_radius(self.distortion), 1e4)
        valid = valid & (_squared_length(world) < math.inf) & (_squared_length(ideal) < reach**2)
        ideal = ideal.nan_to_num(0, 0, 0) * valid.to(ideal.dtype)[..., None]
        distorted = distort(ideal, self.distortion.to(world)) if self._distorts else ideal
        pixels = _times(self.camera_matrix[:2, :2], distorted) + self.camera_matrix[:2, 2].to(world)
        return in_kind(pixels.contiguous(), points), in_kind(valid, points)

    def lift(self, pixels: Any) -> tuple[Any, Any]:
        """Pixels (..., 2) to unit rays (..., 3) from `centre`, in the world's axes, and their validity."""
        image = as_vectors(pixels, 2, "pixels")
        if self.camera_matrix.requires_grad:
            # One NaN would spoil the matrix's whole gradient. So far out, the pixel stays invalid.
            image = image.nan_to_num(1e15, 1e15, 1e15)
        distorted = _times(self.camera_matrix[:2, :2].inverse(), image - self.camera_matrix[:2, 2].to(image))
        if self._distorts:
            ideal, found = undistort(distorted, self.distortion.to(image.device))
        else:
            found = _squared_length(distorted) < 1e6
            ideal = distorted.where(found[..., None], 0)
        local, valid = self._from_plane(ideal)
        rays = _times(self.rotation.inverse(), local)
        rays = (rays * _squared_length(rays).rsqrt()[..., None]).contiguous()
        return in_kind(rays, pixels), in_kind(found & valid, pixels)

    def lift_to_height(self, pixels: Any, height: float = 0.0) -> tuple[Any, Any]:
        """Pixels (..., 2) to the points (..., 3) that they show at z = height, and their validity."""
        rays, valid = self.lift(as_vectors(pixels, 2, "pixels"))
        centre = self.centre.to(rays)
        drop = height - centre[2]
        valid = valid & (rays[..., 2] * drop > 0)
        points = centre + rays * (drop / rays[..., 2].where(valid, 1))[..., None]
        return in_kind(points, pixels), in_kind(valid, pixels)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r} at {[round(x, 3) for x in self.centre.tolist()]})"


class PinholeCamera(Camera):
    """OpenCV's standard camera: pixel = camera_matrix @ distort(x / z, y / z), for z > 0."""

    def _to_plane(self, points: Tensor) -> tuple[Tensor, Tensor]:
        in_front = points[..., 2] > 1e-9
        return points[..., :2] / points[..., 2].where(in_front, 1)[..., None], in_front

    def _from_plane(self, ideal: Tensor) -> tuple[Tensor, Tensor]:
        ones = torch.ones_like(ideal[..., :1])
        return torch.cat([ideal, ones], -1), ones[..., 0].bool()


class UnifiedCamera(Camera):
    """The unified spherical model of Mei and Rives, as in `cv2.omnidir`, for fisheyes of 180 degrees and more:
    pixel = camera_matrix @ distort((x, y) / (z + xi |p|)).

    Args:
        xi: From 0, a pinhole. 1 is a stereographic lens, and real fisheyes lie between 1 and 5.
    """

    def __init__(
        self,
        camera_matrix: Any,
        xi: Any,
        distortion: Any = None,
        rotation: Any = None,
        translation: Any = None,
        name: str = "",
        image_size: Any = None,
    ) -> None:
        super().__init__(camera_matrix, distortion, rotation, translation, name, image_size)
        self.xi = _parameter(xi, (), "xi")
        if self.xi < 0:
            raise ValueError(f"xi must not be negative, got {self.xi.item()}")

    @property
    def key(self) -> tuple[Any, ...]:
        return (*super().key, self.xi.item())

    def _to_plane(self, points: Tensor) -> tuple[Tensor, Tensor]:
        xi, z = self.xi.to(points), points[..., 2]
        length = _squared_length(points).clamp(min=1e-24).sqrt()
        # Farther back than this, two rays would share a pixel.
        valid = z + torch.minimum(xi, 1 / xi).detach() * length > 1e-9
        return points[..., :2] / (z + xi * length).clamp(min=1e-9)[..., None], valid

    def _from_plane(self, ideal: Tensor) -> tuple[Tensor, Tensor]:
        xi, r2 = self.xi.to(ideal), _squared_length(ideal)
        root = 1 + (1 - xi * xi) * r2
        valid = root > 0
        scale = ((xi + root.where(valid, 1).sqrt()) / (1 + r2))[..., None]
        return torch.cat([scale * ideal, scale - xi], -1), valid


def in_image(pixels: Any, size: tuple[int, int]) -> Any:
    """Whether pixels (..., 2) lie on an image of this (width, height)."""
    x, y = pixels[..., 0], pixels[..., 1]
    return (x >= -0.5) & (x <= size[0] - 0.5) & (y >= -0.5) & (y <= size[1] - 0.5)


def resizing(source: Sequence[int], target: Sequence[int]) -> np.ndarray:
    """The matrix (3, 3) that takes pixels along when an image of one (width, height) becomes another."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def same_shape(size: Sequence[int], other: Sequence[int]) -> bool:
    return abs(size[0] * other[1] / (size[1] * other[0]) - 1) <= 0.02
