"""CVCS: many synthetic scenes with about a hundred cameras each, of which a sample draws a few."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mmengine.dataset import DefaultSampler

from ..files import list_folders, read_json
from ..geometry import Camera, GroundArea, Rig
from ..geometry.calibration import camera_from_entries, face_the_ground
from ..readers.frames import frame_number, numbered_files
from ..readers.images import IMAGE_SUFFIXES
from .bodies import on_ground
from .datasets import SPLITS, MultiViewDataset

_PADDING = 5.0
_VAL_SCENES = 2


class _ViewLabels(NamedTuple):
    camera: Camera
    area: GroundArea
    seen: dict[Any, tuple[float, float]]


def _read_view(path: Path) -> _ViewLabels:
    entries = read_json(path, limit_mb=16)
    try:
        _, scale, margin_x, margin_y, rows, columns, _, height, x, y = map(float, entries["wld_map_paras"])
        width, depth = (4 * columns - 2 * margin_x) / scale, (4 * rows - 2 * margin_y) / scale
        area = GroundArea(x - _PADDING, x + width + _PADDING, y - _PADDING, y + depth + _PADDING)
        seen = {
            person["idx"]: (float(person["world"][0]), float(person["world"][1]))
            for person in entries["image_info"]
            if person["pixel"] is not None
        }
        if not np.isfinite(list(seen.values())).all():
            raise ValueError("a person's `world` position is not finite")
        camera = camera_from_entries(
            {key: entries[key] for key in ("cameraMatrix", "distCoeffs", "rvec", "tvec")}, path.stem
        )
    except (KeyError, IndexError, TypeError, ValueError, ZeroDivisionError) as error:
        raise ValueError(f"{path}: {f'no {error}' if isinstance(error, KeyError) else error}") from None
    # The labelled points lie about the scene's `height`, so that plane becomes z = 0.
    return _ViewLabels(
        camera.with_pose(camera.rotation, camera.translation + height * camera.rotation[:, 2]), area, seen
    )


class CVCSDataset(MultiViewDataset):
    """The truth of a sample is everyone whom one of its cameras sees.

    Args:
        cameras: So many are drawn for each sample.
        draws: The samples made of each frame. They draw anew on each use in 'train' and 'trainval'; in 'val'
            (the last two training scenes) and 'test' they are fixed by `seed`.
        labels: The tree of label files, from `data_root`.
    """

    def __init__(
        self, data_root: str, cameras: int = 5, draws: int = 5, labels: str = "labels", seed: int = 0, **common: Any
    ) -> None:
        if min(cameras, draws) < 1:
            raise ValueError(f"cameras and draws must be at least 1, got {cameras=}, {draws=}")
        self.cameras = cameras
        self.draws = draws
        self.labels = Path(data_root, labels)
        self.seed = seed
        super().__init__(data_root, **common)

    def load_data_list(self) -> list[dict[str, Any]]:
        folder = self.root / ("test" if self.split == "test" else "train")
        scenes = list_folders(folder)
        parts = {"train": scenes[:-_VAL_SCENES], "val": scenes[-_VAL_SCENES:], "test": scenes}
        frames = [frame for part in SPLITS[self.split] for scene in parts[part] for frame in list_folders(scene)]
        if not frames:
            raise FileNotFoundError(
                f"{folder} has no scene_NN/<frame>/ for the {self.split} split. Point --data-root at CVCS."
            )
        for frame in frames:
            if not self._label_folder(frame).is_dir():
                raise FileNotFoundError(f"{frame} has no labels in {self._label_folder(frame)}")
        return [
            {"folder": frame, "scene": frame_number(frame.parent), "frame": frame_number(frame), "draw": draw}
            for frame in frames
            for draw in range(self.draws)
        ]

    def _label_folder(self, frame: Path) -> Path:
        return self.labels / frame.relative_to(self.root) / "json_paras"

    def get_data_info(self, idx: int) -> dict[str, Any]:
        entry = super().get_data_info(idx)
        images = numbered_files(entry["folder"] / "jpgs", IMAGE_SUFFIXES)
        labels = numbered_files(self._label_folder(entry["folder"]), (".json",))
        if not (recorded := sorted(images.keys() & labels.keys())):
            raise ValueError(f"{entry['folder']}: no camera has both an image and a label file")
        fixed = [self.seed, entry["scene"], entry["frame"], entry["draw"]]
        random = np.random.default_rng(np.random.randint(2**31) if "train" in self.split else fixed)
        drawn = random.permutation(recorded)[: self.cameras]

        views = [_read_view(labels[camera]) for camera in drawn]
        rig = Rig(face_the_ground([view.camera for view in views]))
        people = {person: place for view in views for person, place in view.seen.items()}
        positions = np.array(list(people.values())).reshape(-1, 2)
        pixels, valid = rig.project(on_ground(positions))
        seen = valid & np.array([[person in view.seen for person in people] for view in views], bool)
        return {
            "name": "scene{scene:02d}_{frame:03d}_{draw}".format(**entry),
            "frame": entry["frame"],
            "area": views[0].area,
            "rig": rig,
            "camera_ids": list(range(len(rig))),
            "image_sizes": [None] * len(rig),
            "image_paths": [images[camera] for camera in drawn],
            "positions": positions,
            # The labels are points, so each box has no size.
            "boxes": np.where(seen[..., None], np.tile(pixels, 2), np.nan).swapaxes(0, 1),
        }


class SceneFrameSampler(DefaultSampler):
    """Each epoch takes a few random frames of each scene of a `CVCSDataset`, with all their draws.

    Args:
        frames_per_scene: So many, or all that the scene has.
    """

    def __init__(self, dataset: CVCSDataset, frames_per_scene: int = 10, seed: int | None = None) -> None:
        super().__init__(dataset, seed=seed)
        self.frames_per_scene = frames_per_scene
        self.scenes: dict[int, dict[int, list[int]]] = {}
        for index, entry in enumerate(dataset.data_list):
            self.scenes.setdefault(entry["scene"], {}).setdefault(entry["frame"], []).append(index)
        self.num_samples = -(-len(self._epoch_indices()) // self.world_size)

    def _epoch_indices(self) -> Sequence[int]:
        random = np.random.default_rng([self.seed, self.epoch])
        chosen = [
            index
            for frames in self.scenes.values()
            for frame in random.permutation(list(frames))[: self.frames_per_scene]
            for index in frames[frame]
        ]
        return random.permutation(chosen).tolist()

    def __iter__(self) -> Iterator[int]:
        indices = np.resize(self._epoch_indices(), self.num_samples * self.world_size)
        return iter(indices[self.rank :: self.world_size].tolist())
