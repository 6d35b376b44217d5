"""Finding where a scene's calibration, area, images and labels contradict each other."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..engine.spacing import spread
from ..geometry import GroundArea, Rig, UnifiedCamera, in_image
from ..geometry.cameras import same_shape
from ..readers.recordings import frame_numbers, read_in_step
from .bodies import PERSON_HEIGHT, is_side_view, on_ground
from .scene import People, Scene, fits_principal_point

Sizes = list[tuple[int, int]]
# In metres. No camera that shows single people hangs outside this range.
_LOWEST, _HIGHEST = 0.3, 120.0
_FARTHEST = 100.0
_MOST_STRAYS = 0.25


def _first_size(source: Path | None) -> tuple[int, int] | None:
    frames = list(read_in_step([source], frame_numbers(source)[:1])) if source and source.exists() else []
    return (frames[0][1][0].shape[1], frames[0][1][0].shape[0]) if frames else None


def with_image_sizes(scene: Scene) -> Scene:
    """Settles the sizes by each camera's first image, so that a later image of another size is scaled to fit."""
    stored = [_first_size(source) for source in scene.sources]
    sizes = [stated or found for stated, found in zip(scene.image_sizes, stored, strict=True)]
    largest = max(filter(None, stored if any(stored) else sizes), key=math.prod, default=None)
    return replace(scene, image_sizes=sizes, usual_size=scene.usual_size or largest)


def calibrated_sizes(scene: Scene) -> Sizes:
    """Where no size is stated and no image is at hand, the principal point stands for the middle."""
    middles = (camera.camera_matrix[:2, 2].tolist() for camera in scene.rig)
    sizes = with_image_sizes(scene).image_sizes
    return [size or (round(2 * x), round(2 * y)) for size, (x, y) in zip(sizes, middles, strict=True)]


def _recording_faults(scene: Scene, labels: Mapping[int, People]) -> Iterator[str]:
    recorded: dict[str, set[int]] = {}
    for camera, source, stated in zip(scene.rig, scene.sources, scene.image_sizes, strict=True):
        if source is None:
            continue
        if (found := _first_size(source)) is None:
            yield f"Camera {camera.name} has no images: {source} is missing or empty."
            continue
        recorded[camera.name] = set(frame_numbers(source))
        if stated and not same_shape(stated, found):
            yield f"Camera {camera.name} has images of {found[0]} x {found[1]}, another shape than {list(stated)}."
        if scene.sources.count(source) > 1:
            yield f"Camera {camera.name} shares its recording {source} with another."
    for name, frames in recorded.items():
        others = set().union(*(theirs for other, theirs in recorded.items() if other != name))
        for what, theirs in (("labels", set(labels)), ("other cameras", others)):
            if len(frames & theirs) < 0.1 * min(len(frames), len(theirs)):
                yield (
                    f"Camera {name} has frames {min(frames)} to {max(frames)} and the {what} {min(theirs)} to "
                    f"{max(theirs)}, with {len(frames & theirs)} in common. One moment needs one number everywhere."
                )
                break


def _seen(rig: Rig, sizes: Sizes, positions: np.ndarray) -> np.ndarray:
    """Whether each camera shows the feet, waist or head of people at positions (M, 2), as (K, M)."""
    pixels, valid = rig.project(np.stack([on_ground(positions, share * PERSON_HEIGHT) for share in (0, 0.5, 1)]))
    return (valid & np.stack([in_image(view, size) for view, size in zip(pixels, sizes, strict=True)])).any(1)


def _lattice(area: GroundArea) -> np.ndarray:
    x, y = np.meshgrid(np.linspace(area.x_min, area.x_max, 100), np.linspace(area.y_min, area.y_max, 100))
    return np.stack([x.ravel(), y.ravel()], 1)


def _camera_faults(scene: Scene, sizes: Sizes) -> Iterator[str]:
    heights = scene.rig.centres[:, 2].numpy()
    if not _LOWEST < np.median(heights) < _HIGHEST:
        yield (
            f"Wrong unit: the cameras would hang {heights.min():.3g} to {heights.max():.3g} m above the ground. "
            "Check the unit of the calibration."
        )
        return
    lattice = _lattice(scene.area)
    seen, seen_swapped = (_seen(scene.rig, sizes, points) for points in (lattice, lattice[:, ::-1]))
    hint = " It would if the area's x and y were swapped." if seen_swapped.any(1).all() else ""
    for camera, height, size, stated, sees in zip(scene.rig, heights, sizes, scene.image_sizes, seen, strict=True):
        middle = camera.camera_matrix[:2, 2].numpy()
        if not (stated or camera.image_size == size or fits_principal_point(camera, size)):
            yield (
                f"Camera {camera.name} seems calibrated for about {2 * middle[0]:.0f} x {2 * middle[1]:.0f} pixels, "
                f"but its images have {size[0]} x {size[1]}. State the calibrated size as `image_size`."
            )
        elif height <= 0:
            yield f"Camera {camera.name} lies {-height:.3g} m below the ground. Is its pose from world to camera?"
        elif not (height > _LOWEST and 1 / 8 < height / np.median(heights) < 8):
            yield f"Wrong unit: camera {camera.name} would hang {height:.3g} m high, unlike the others."
        elif isinstance(camera, UnifiedCamera) and camera.rotation[2, 2] > 0.7:
            # Its model reaches beyond the horizon, so it would still seem to see the area.
            yield f"Camera {camera.name} looks up, away from the ground. Is its pose from world to camera?"
        elif not sees.any():
            yield f"Camera {camera.name} sees none of the area.{hint}"
    near = np.linalg.norm(lattice - scene.rig.centres[:, None, :2].numpy(), axis=-1) < _FARTHEST
    if seen.any(1).all() and (share := (seen & near).any(0).mean()) < 0.05:
        yield f"Wrong unit or area: only {share:.1%} of it is seen by a camera within {_FARTHEST:g} m."


def _label_faults(scene: Scene, sizes: Sizes, positions: np.ndarray) -> Iterator[str]:
    def outside(moved: np.ndarray) -> float:
        return float((~scene.area.contains(moved)).mean())

    strays, spans = outside(positions), np.ptp(positions, axis=0)
    found = f"{strays:.0%} of the positions lie outside the area"
    if strays > 0.02 and outside(positions[:, ::-1]) < strays / 5:
        yield f"Swapped axes: {found}, and {outside(positions[:, ::-1]):.0%} would with x and y swapped."
    elif strays > _MOST_STRAYS:
        factor = next((factor for factor in (10, 100, 1000) if outside(positions / factor) < 0.05), None)
        if factor and (spans > 3 * max(scene.area.size)).any():
            yield f"Wrong unit: {found}. They would fit if they were {factor} times smaller."
        elif strays > 0.95 or _seen(scene.rig, sizes, positions).any(0).mean() < 1 - _MOST_STRAYS:
            # Otherwise the area is just a part of what was labelled.
            low, high = positions.min(0), positions.max(0)
            yield f"{found}: they span x {low[0]:.1f} to {high[0]:.1f} m and y {low[1]:.1f} to {high[1]:.1f} m."
    elif len(positions) >= 20 and spans.max() < min(0.4, 0.02 * max(scene.area.size)):
        yield f"Wrong unit: all positions lie within {spans.max():.2g} m of each other."
    elif (unseen := (~_seen(scene.rig, sizes, positions).any(0)).mean()) > _MOST_STRAYS:
        yield f"No camera sees {unseen:.0%} of the positions. Check the origin, axes and unit of the calibration."


def _box_faults(scene: Scene, positions: np.ndarray, boxes: np.ndarray) -> Iterator[str]:
    for camera, views in zip(scene.rig, boxes.swapaxes(0, 1), strict=True):
        labelled = np.isfinite(views[:, 0])
        left, top, right, bottom = views[labelled].T
        pixels, valid = camera.project(on_ground(positions[labelled]))
        if is_side_view(camera):
            feet, lengths = np.stack([(left + right) / 2, bottom], 1), bottom - top
        else:  # The feet may lie anywhere in the box.
            feet, lengths = (
                pixels.clip(views[labelled, :2], views[labelled, 2:]),
                np.maximum(right - left, bottom - top),
            )
        errors = np.where(valid, np.linalg.norm(pixels - feet, axis=1), np.inf)
        if labelled.any() and np.median(errors / np.maximum(lengths, 1)) > 0.25:
            yield f"In camera {camera.name}, positions miss their boxes' feet by {np.median(errors):.0f} pixels."


def contradictions(scene: Scene, labels: Mapping[int, People]) -> list[str]:
    """What cannot be right, from geometry alone. Training and inference refuse such a scene."""
    sizes = calibrated_sizes(scene)
    faults = [*_recording_faults(scene, labels), *_camera_faults(scene, sizes)]
    people = [labels[frame] for frame in spread(list(labels), 2000)]
    positions = np.concatenate([np.empty((0, 2)), *(frame.positions for frame in people)])
    if len(positions):
        faults += _label_faults(scene, sizes, positions)
        if boxes := [frame.boxes for frame in people if frame.boxes is not None]:
            faults += _box_faults(scene, positions, np.concatenate(boxes))
    return faults


def require_consistency(scene: Scene, labels: Mapping[int, People]) -> Scene:
    """The scene with its image sizes settled, if nothing contradicts it."""
    if faults := contradictions(scene, labels):
        raise ValueError("\n- ".join([f"{scene.origin} contradicts itself; `mvgeo browse` draws it.", *faults]))
    return with_image_sizes(scene)
