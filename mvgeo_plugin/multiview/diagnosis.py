"""Finding where a scene's calibration, area, images and labels contradict each other."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..geometry import GroundArea, Rig, in_image
from .bodies import PERSON_HEIGHT, on_ground
from .recordings import frame_numbers, read_in_step, spread
from .scene import People, Scene

Sizes = list[tuple[int, int]]
# In metres. No camera that shows single people hangs outside this range.
_LOWEST, _HIGHEST = 0.3, 120.0
_MOST_STRAYS = 0.25


def calibrated_sizes(scene: Scene) -> Sizes:
    """The image size that the scene states for each camera, or else that of its first image."""
    sizes = []
    for stated, source, camera in zip(scene.image_sizes, scene.sources, scene.rig, strict=True):
        frames = [] if stated or source is None else list(read_in_step([source], frame_numbers(source)[:1]))
        # With no image at hand, the principal point stands for the middle.
        width, height = frames[0][1][0].shape[1::-1] if frames else 2 * camera.camera_matrix[:2, 2].int()
        sizes.append(stated or (int(width), int(height)))
    return sizes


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
        off_centre = middle / size - 0.5
        if not stated and (off_centre.min() > 0.12 or off_centre.max() < -0.12):
            yield (
                f"Camera {camera.name} seems calibrated for about {2 * middle[0]:.0f} x {2 * middle[1]:.0f} pixels, "
                f"but its images have {size[0]} x {size[1]}. State the calibrated size as `image_size`."
            )
        elif height <= 0:
            yield f"Camera {camera.name} lies {-height:.3g} m below the ground. Is its pose from world to camera?"
        elif not sees.any():
            yield f"Camera {camera.name} sees none of the area.{hint}"
    if seen.any(1).all() and (share := seen.any(0).mean()) < 0.02:
        yield f"The cameras see only {share:.1%} of the area. Check the units of the area and of the calibration."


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
        else:
            low, high = positions.min(0), positions.max(0)
            yield f"{found}: they span x {low[0]:.3g} to {high[0]:.3g} m and y {low[1]:.3g} to {high[1]:.3g} m."
    elif len(positions) >= 20 and spans.max() < min(0.4, 0.02 * max(scene.area.size)):
        yield f"Wrong unit: all positions lie within {spans.max():.2g} m of each other."
    elif (unseen := (~_seen(scene.rig, sizes, positions).any(0)).mean()) > _MOST_STRAYS:
        yield f"No camera sees {unseen:.0%} of the positions. Check the origin, axes and unit of the calibration."


def _box_faults(scene: Scene, positions: np.ndarray, boxes: np.ndarray) -> Iterator[str]:
    for camera, views in zip(scene.rig, boxes.swapaxes(0, 1), strict=True):
        labelled = np.isfinite(views[:, 0])
        left, top, right, bottom = views[labelled].T
        pixels, valid = camera.project(on_ground(positions[labelled]))
        errors = np.where(valid, np.hypot(pixels[:, 0] - (left + right) / 2, pixels[:, 1] - bottom), np.inf)
        if labelled.any() and np.median(errors / np.maximum(bottom - top, 1)) > 0.25:
            yield f"In camera {camera.name}, positions miss their boxes' feet by {np.median(errors):.0f} pixels."


def contradictions(scene: Scene, labels: Mapping[int, People]) -> list[str]:
    """What cannot be right, from geometry alone. Training and inference refuse such a scene."""
    sizes = calibrated_sizes(scene)
    faults = list(_camera_faults(scene, sizes))
    people = [labels[frame] for frame in spread(list(labels), 2000)]
    positions = np.concatenate([np.empty((0, 2)), *(frame.positions for frame in people)])
    if len(positions):
        faults += _label_faults(scene, sizes, positions)
        if boxes := [frame.boxes for frame in people if frame.boxes is not None]:
            faults += _box_faults(scene, positions, np.concatenate(boxes))
    return faults


def require_consistency(scene: Scene, labels: Mapping[int, People]) -> None:
    if faults := contradictions(scene, labels):
        raise ValueError("\n- ".join([f"{scene.origin} contradicts itself; `mvgeo browse` draws it.", *faults]))
