"""Checking a calibration against the images: labelled people should cover what moves in them.

This finds mistakes that leave the geometry plausible, such as swapped axes on a square area.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from mmengine.logging import print_log
from scipy.spatial.transform import Rotation

from ..engine.spacing import spread
from ..geometry import Camera, Rig
from ..readers.recordings import read_in_step
from .bodies import body_boxes, body_corners, is_side_view
from .diagnosis import calibrated_sizes
from .scene import People, Scene

_FRAMES, _LEAST_FRAMES, _SIDE = 40, 8, 64
_TURNS_DEG = range(-170, 181, 10)


def _variation(stack: np.ndarray) -> np.ndarray:
    """Images (T, h, w) as a unit vector, less what is the same in all frames or all over one frame."""
    centred = stack - stack.mean(0)
    centred -= centred.mean((1, 2), keepdims=True)
    return centred.ravel() / (np.linalg.norm(centred) + 1e-9)


def _motion(images: Sequence[np.ndarray]) -> np.ndarray:
    stack = np.array(images, np.float32)
    return _variation(np.abs(stack - np.median(stack, 0)).mean(-1))


def _bodies(camera: Camera, size: tuple[int, int], positions: Sequence[np.ndarray]) -> np.ndarray:
    everyone = np.concatenate(positions)
    boxes = body_boxes(Rig([camera]), everyone, [size])[:, 0] / np.tile(size, 2) * _SIDE
    seen = np.isfinite(boxes).all(1)
    frames = np.repeat(np.arange(len(positions)), [len(people) for people in positions])[seen]
    masks = np.zeros((len(positions), _SIDE, _SIDE), np.float32)
    if is_side_view(camera):
        for frame, (left, top, right, bottom) in zip(frames, boxes[seen].clip(0, _SIDE).astype(int), strict=True):
            masks[frame, top : bottom + 1, left : right + 1] = 1
    else:  # The box round a slanting body is mostly floor.
        corners = camera.project(body_corners(everyone[seen]))[0] / size * _SIDE
        for frame, outline in zip(frames, corners.clip(-1e4, 1e4).astype(np.int32, order="C"), strict=True):
            cv2.fillConvexPoly(masks[frame], cv2.convexHull(outline), (1,))
    return _variation(masks)


def _turned(camera: Camera, degrees: float) -> Camera:
    """The camera in the same place, turned about the vertical from x towards y."""
    rotation = camera.rotation.numpy() @ Rotation.from_euler("z", -degrees, degrees=True).as_matrix()
    return camera.with_pose(rotation, -rotation @ camera.centre.numpy())


@dataclass(frozen=True)
class _Reading:
    """A way to take the description: the positions are moved, and then the whole world is scaled."""

    move: Callable[[np.ndarray], np.ndarray] = np.asarray
    scale: float = 1


def _other_readings(scene: Scene) -> dict[str, _Reading]:
    """By what a message says of each."""
    middle = np.array([scene.area.x_min + scene.area.x_max, scene.area.y_min + scene.area.y_max]) / 2
    better = "the images agree better with"
    return {
        f"Swapped axes: {better} x and y swapped": _Reading(lambda xy: xy[:, ::-1]),
        f"Mirrored axis: {better} x mirrored": _Reading(lambda xy: (xy - middle) * (-1, 1) + middle),
        f"Mirrored axis: {better} y mirrored": _Reading(lambda xy: (xy - middle) * (1, -1) + middle),
        f"Wrong unit: {better} positions 10 times larger": _Reading(lambda xy: xy * 10),
        f"Wrong unit: {better} positions 10 times smaller": _Reading(lambda xy: xy / 10),
        f"Wrong unit: {better} all lengths 10 times larger": _Reading(scale=10),
        f"Wrong unit: {better} all lengths 10 times smaller": _Reading(scale=0.1),
        f"Wrong unit: {better} all lengths in feet": _Reading(scale=0.3048),
        f"Wrong unit: {better} a calibration 10 times smaller": _Reading(lambda xy: xy * 10, scale=0.1),
    }


def _clearly_better(other: float, given: float) -> bool:
    return other > max(given + 0.1, 1.3 * given, 0.15)


def motion_faults(scene: Scene, labels: Mapping[int, People]) -> Iterator[str]:
    """Correlates the people's outlines with each camera's difference from its background, over a few frames."""
    small: dict[int, dict[int, np.ndarray]] = {}
    for frame, images in read_in_step(scene.sources, set(spread(list(labels), _FRAMES))):
        for index, image in images.items():
            small.setdefault(index, {})[frame] = cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    positions = {index: [labels[frame].positions for frame in images] for index, images in small.items()}
    motion = {
        index: _motion(list(images.values()))
        for index, images in small.items()
        if sum(len(people) > 0 for people in positions[index]) >= _LEAST_FRAMES
    }
    if not motion:
        print_log(f"The images were not compared with labels: that needs {_LEAST_FRAMES} frames with people", "current")
        return
    sizes = calibrated_sizes(scene)

    def agreement(images_of: int, index: int, reading: _Reading | None = None, turn_deg: float = 0) -> float:
        reading, camera = reading or _Reading(), _turned(scene.rig[index], turn_deg)
        people = [reading.scale * reading.move(frame) for frame in positions[images_of]]
        scaled = camera.with_pose(camera.rotation, reading.scale * camera.translation)
        return float(motion[images_of] @ _bodies(scaled, sizes[index], people))

    given = {index: agreement(index, index) for index in motion}
    usual = float(np.mean(list(given.values())))
    best, message = max(
        (float(np.mean([agreement(index, index, reading) for index in motion])), message)
        for message, reading in _other_readings(scene).items()
    )
    if _clearly_better(best, usual):
        yield f"{message} (correlation {best:.2f}, against {usual:.2f})."
        return
    for index, own in given.items():
        name = scene.rig[index].name
        best, other = max((agreement(index, camera), camera) for camera in range(len(scene.rig)))
        # A ceiling camera sees the whole room however it is turned, so geometry cannot tell a wrong yaw.
        turns = (0,) if is_side_view(scene.rig[index]) else _TURNS_DEG
        best_turned, turn = max((agreement(index, index, turn_deg=turn), turn) for turn in turns)
        if best_turned > best and _clearly_better(best_turned, own):
            yield (
                f"The images of camera {name} agree better with it turned by about {turn:+d} degrees, from x towards y "
                f"(correlation {best_turned:.2f}, against {own:.2f})."
            )
        elif _clearly_better(best, own):
            yield (
                f"The images of camera {name} agree better with the calibration of {scene.rig[other].name} "
                f"(correlation {best:.2f}, against {own:.2f})."
            )
        elif own < 0.1:
            yield (
                f"In camera {name}, the positions do not fall on what moves (correlation {own:.2f}). Check the unit, "
                "the origin and the frame numbers."
            )
