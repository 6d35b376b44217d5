"""The camera interface, and the pinhole model behind it."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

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
    with torch.autocast(vectors.device.type, enabled=False):
        return vectors @ matrix.to(vectors).T


def _distortion(values: Any) -> Tensor:
    given = as_float_tensor(() if values is None else values).double().flatten()
    if len(given) not in (0, 4, 5, 8, 12, 14) or given[12:].any():
        raise ValueError(
            f"distortion must have 4, 5, 8 or 12 values ({', '.join(COEFFICIENTS)}; no sensor tilt), "
            f"got {given.tolist()}"
        )
    return _parameter(torch.cat([given, given.new_zeros(12)])[:12], (12,), "distortion")


class Camera(ABC):
    """A calibrated central camera. Its methods take any number of points, as arrays or as tensors on any
    device, answer in kind, and are differentiable in the points and in the parameters.

    Args:
        camera_matrix: (3, 3), from normalised image coordinates to pixels.
        distortion: OpenCV's coefficients, in the order k1, k2, p1, p2, k3, k4, k5, k6, s1 to s4.
        rotation: (3, 3), world to camera. Its determinant is -1 for a left-handed world.
        translation: (3,), so that a world point p lies at `rotation @ p + translation` in the camera.
        name: What messages and pictures call the camera.
    """

    def __init__(
        self,
        camera_matrix: Any,
        distortion: Any = None,
        rotation: Any = None,
        translation: Any = None,
        name: str = "",
    ) -> None:
        self.camera_matrix = _parameter(camera_matrix, (3, 3), "camera_matrix")
        self.distortion = _distortion(distortion)
        self.rotation = _parameter(torch.eye(3) if rotation is None else rotation, (3, 3), "rotation")
        self.translation = _parameter((0, 0, 0) if translation is None else translation, (3,), "translation")
        self.name = name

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
        finite = world.isfinite().all(-1)
        local = _times(self.rotation, world.where(finite[..., None], 0)) + self.translation.to(world)
        ideal, valid = self._to_plane(local)
        valid = valid & finite & (ideal.norm(dim=-1) < min(folding_radius(self.distortion), 1e4))
        distorted = distort(ideal.where(valid[..., None], 0), self.distortion.to(world))
        pixels = _times(self.camera_matrix[:2, :2], distorted) + self.camera_matrix[:2, 2].to(world)
        return in_kind(pixels, points), in_kind(valid, points)

    def lift(self, pixels: Any) -> tuple[Any, Any]:
        """Pixels (..., 2) to unit rays (..., 3) from `centre`, in the world's axes, and their validity."""
        image = as_vectors(pixels, 2, "pixels")
        distorted = _times(self.camera_matrix[:2, :2].inverse(), image - self.camera_matrix[:2, 2].to(image))
        ideal, found = undistort(distorted, self.distortion.to(image.device))
        local, valid = self._from_plane(ideal)
        rays = torch.nn.functional.normalize(_times(self.rotation.inverse(), local), dim=-1)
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


def in_image(pixels: Any, size: tuple[int, int]) -> Any:
    """Whether pixels (..., 2) lie on an image of this (width, height)."""
    x, y = pixels[..., 0], pixels[..., 1]
    return (x >= -0.5) & (x <= size[0] - 0.5) & (y >= -0.5) & (y <= size[1] - 0.5)
