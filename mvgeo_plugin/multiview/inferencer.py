"""Finding people in recordings, a frame at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.logging import print_log
from mmengine.registry import DATASETS

from ..engine.inferencer import SafeInferencer
from ..files import PathLike, as_list
from ..readers.recordings import frame_numbers, read_in_step
from .datasets import FixedRigDataset
from .diagnosis import require_consistency, with_image_sizes
from .positions_file import write_positions
from .scene import Scene
from .scene_file import SCENE_SUFFIXES, read_scene_file
from .structures import MultiViewSample


class MultiViewInferencer(SafeInferencer):
    """Runs a trained `MultiViewDetector` on image folders, synchronised videos, or images in memory.

    Its `inputs` are a scene file, then each camera's folder or video in the rig's order. Without a scene file,
    the rig is that of the config's test dataset; without recordings, they are the scene's own. None or '-'
    stands for a camera that recorded nothing.
    """

    def __call__(
        self,
        inputs: PathLike | Sequence[PathLike | None] = (),
        out_dir: PathLike | None = None,
        picture_interval: int | None = None,
        keep_predictions: bool = True,
    ) -> dict[str, Any]:
        """Gives `predictions`: each frame's `frame`, `positions` in metres, and `scores`.

        Args:
            out_dir: Where to write `detections.csv` and `pictures/`.
            picture_interval: Draw one frame in so many; 0 draws none. By default, at most 500 pictures.
            keep_predictions: Whether to return them. Without, memory does not grow with the recording.
        """
        scene = self.read_scene(inputs)
        if not any(scene.sources):
            raise ValueError(f"{scene.origin} names no recordings. Give a folder or a video for each camera.")
        length = max(len(frame_numbers(source)) for source in scene.sources if source is not None)
        predictions = []
        with write_positions(Path(out_dir, "detections.csv")) if out_dir else nullcontext() as write:
            for (images, batch), drawn in self.progress(self.preprocess(scene), length, picture_interval):
                (sample,) = self.forward(batch)
                prediction = self.postprocess(sample)
                if keep_predictions:
                    predictions.append(prediction)
                if write:
                    write(sample.name, np.reshape(prediction["positions"], (-1, 2)), prediction["scores"])
                if out_dir and drawn:
                    self.visualize(images, sample, out_dir)
        return {"predictions": predictions}

    def read_scene(self, inputs: PathLike | Sequence[PathLike | None] = ()) -> Scene:
        """The checked scene that these inputs name."""
        paths = as_list(inputs)
        sources = [None if path in (None, "-") else Path(str(path)) for path in paths]
        first = sources[0] if sources else None
        if first and (first.suffix.lower() in SCENE_SUFFIXES or (first / "scene.yaml").is_file()):
            scene, sources = read_scene_file(first), sources[1:]
        else:
            dataset = DATASETS.build({**self.cfg.test_dataloader.dataset, "lazy_init": True})
            if not isinstance(dataset, FixedRigDataset):
                raise ValueError("This config's dataset has no fixed rig. Name a scene file first.")
            scene = dataset.scene
        if sources and (len(sources) != len(scene.rig) or not any(sources)):
            names = ", ".join(camera.name for camera in scene.rig)
            raise ValueError(f"Give a folder, a video or '-' for each of the cameras {names}; got {len(sources)}.")
        if sources:  # The scene's own recordings still say for which size each camera is calibrated.
            return require_consistency(replace(with_image_sizes(scene), sources=sources), {})
        return require_consistency(scene, {})

    def predict_frame(self, scene: Scene, images: Sequence[np.ndarray | None], frame: int = 0) -> MultiViewSample:
        """For live cameras: each one's image (H, W, 3) in bytes, blue first, or None if it has none."""
        present = {camera: image for camera, image in enumerate(images) if image is not None}
        if len(images) != len(scene.rig) or not present:
            raise ValueError(f"Give an image or None for each of the {len(scene.rig)} cameras, and at least one image.")
        if any(image.dtype != np.uint8 or image.shape[2:] != (3,) for image in present.values()):
            raise ValueError("Images must be uint8 arrays of shape (height, width, 3).")
        if not all(scene.image_sizes[camera] for camera in present):
            raise ValueError(f"{scene.origin}: a camera without a recording needs its calibrated `image_size`.")
        return self.forward(self._batch(scene, frame, present))[0]

    def _init_pipeline(self, cfg: Config) -> Compose:
        return Compose(cfg.test_dataloader.dataset.pipeline)

    def _batch(self, scene: Scene, frame: int, images: dict[int, np.ndarray]) -> dict[str, Any]:
        results = {**scene.describe_frame(frame, list(images)), "images": list(images.values())}
        return self.collate_fn([self.pipeline(results)])

    def preprocess(self, scene: Scene) -> Iterator[tuple[list[np.ndarray], dict[str, Any]]]:
        """Each frame's images as recorded, and its batch for the model."""
        recorded: Counter[int] = Counter()
        frames = 0
        for frame, images in read_in_step(scene.sources):
            frames += 1
            recorded.update(images.keys())
            yield list(images.values()), self._batch(scene, frame, images)
        if not frames:
            raise ValueError(f"No frame was found in {', '.join(str(source) for source in scene.sources if source)}")
        for index, camera in enumerate(scene.rig):
            if recorded[index] < frames:
                print_log(
                    f"Camera {camera.name} was missing from {frames - recorded[index]} of {frames} frames", "current"
                )

    def postprocess(self, sample: MultiViewSample) -> dict[str, Any]:
        found = sample.pred_instances
        return {"frame": sample.frame, "positions": found.positions.tolist(), "scores": found.scores.tolist()}
