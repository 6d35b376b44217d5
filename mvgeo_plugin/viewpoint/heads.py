"""The head that gives a detector's boxes their viewpoints."""

import logging
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import torch
from mmdet.structures.bbox import get_box_tensor
from mmengine.logging import print_log
from torch import Tensor, nn

from ..kitti.objects import NO_ANGLE
from .appearance import AppearanceBranch
from .options import SceneOptions
from .scene import Scene
from .sightings import NO_DRIVE, Sightings, as_objects, view_of

_STORED = [f"{part}.{field.name}" for part in ("truth", "detections") for field in fields(Sightings)]


class SceneViewpointHead(nn.Module):
    """Gives each box a local alpha from its appearance, and refines that by the scene.

    Its state dict holds the samples that the scene models are made of, once `SceneFitHook` has fitted them.

    Args:
        classes: Their names, in the dataset's order.
        appearance: The arguments of `AppearanceBranch`. With None, boxes get an elongation and no alpha.
        calibration: P2, as 3 x 4 numbers, for images that come without one.
        calibration_size: The (width, height) that it belongs to. An image of another size counts as resized.
        scene: The arguments of `SceneOptions`.
    """

    def __init__(
        self,
        classes: Sequence[str],
        appearance: dict[str, Any] | None,
        calibration: Any = None,
        calibration_size: tuple[int, int] | None = None,
        **scene: Any,
    ) -> None:
        super().__init__()
        if calibration is not None and np.size(calibration) != 12:
            raise ValueError(f"calibration is KITTI's P2, of 3 x 4 numbers; got {calibration}")
        self.classes, self.calibration, self.options = tuple(classes), calibration, SceneOptions(**scene)
        self.calibration_size = calibration_size
        self.appearance = None if appearance is None else AppearanceBranch(**appearance)
        if appearance is None:
            # Optimizers and ranks refuse a model with nothing to train.
            self.idle = nn.Parameter(torch.zeros(()))
        self.samples: tuple[Sightings, Sightings] | None = None
        self._scene: Scene | None = None

    def fit(self, truth: Sightings, detections: Sightings) -> None:
        self.samples, self._scene = (truth, detections), None

    @property
    def scene(self) -> Scene:
        if self._scene is None and self.samples:
            if self.options.needs_detections and not len(self.samples[1]):
                print_log("With no detections on held-out frames, the local angles stand.", "current", logging.WARNING)
            self._scene = Scene(*self.samples, self.options)
        elif self._scene is None:
            print_log(
                "The scene is not fitted, so it adds nothing. Train with SceneFitHook.", "current", logging.WARNING
            )
            nothing = Sightings(np.empty((0, 15)), np.empty(0, int), np.empty((0, 14)), np.empty(0, int), np.empty(0))
            self._scene = Scene(nothing, nothing, SceneOptions(self.options.bins))
        return self._scene

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        arrays = [getattr(part, field.name) for part in self.samples or () for field in fields(Sightings)]
        destination.update({prefix + name: torch.tensor(array) for name, array in zip(_STORED, arrays, strict=False)})

    def _load_from_state_dict(self, *arguments: Any, **options: Any) -> None:
        stored, prefix = arguments[:2]
        if prefix + _STORED[0] in stored:
            arrays = [stored.pop(prefix + name).cpu().numpy() for name in _STORED]
            self.fit(Sightings(*arrays[: len(arrays) // 2]), Sightings(*arrays[len(arrays) // 2 :]))
        super()._load_from_state_dict(*arguments, **options)

    def loss(self, levels: Sequence[Tensor], samples: Sequence[Any], input_size: tuple[int, ...]) -> dict[str, Tensor]:
        if self.appearance is None:
            return {"loss_viewpoint": 0 * self.idle}
        if any("alphas" not in sample.gt_instances for sample in samples):
            raise ValueError(
                "The boxes have no alphas. The pipeline needs LoadViewpointAnnotations and PackViewpointInputs."
            )
        known = [sample.gt_instances[sample.gt_instances.alphas != NO_ANGLE] for sample in samples]
        boxes, alphas = [get_box_tensor(truth.bboxes) for truth in known], [truth.alphas for truth in known]
        return {"loss_viewpoint": self.appearance.loss(levels, boxes, alphas, input_size)}

    def add_local_alphas(
        self, levels: Sequence[Tensor], samples: Sequence[Any], input_size: tuple[int, ...], rescale: bool
    ) -> None:
        """`rescale` says whether the boxes are in the original image's pixels."""
        boxes = [self._boxes(sample, power=int(rescale)) for sample in samples]
        for own, sample in zip(boxes, samples, strict=True):
            # CenterNet pads its input at the top and left, and takes that off its boxes.
            own += own.new_tensor(sample.get("border", [0] * 4))[[2, 0, 2, 0]]
        joined = torch.cat(boxes)
        alphas = (
            self.appearance.predict(levels, boxes, input_size)
            if self.appearance
            else joined.new_full([len(joined)], NO_ANGLE)
        )
        for sample, own in zip(samples, alphas.split(list(map(len, boxes))), strict=True):
            sample.pred_instances.local_alphas = own

    @staticmethod
    def _boxes(sample: Any, power: int) -> Tensor:
        # Early in training, a detector's boxes can overflow.
        boxes = get_box_tensor(sample.pred_instances.bboxes).float().nan_to_num().clamp(-1e5, 1e5)
        return boxes * boxes.new_tensor(sample.get("scale_factor", (1, 1))).repeat(2) ** power

    def _projection(self, sample: Any) -> np.ndarray:
        if "P2" in sample:
            return sample.P2
        if self.calibration is None:
            image = sample.get("img_path") or "An image"
            raise ValueError(f"{image} has no calibration. Give the head a default `calibration`.")
        scales = np.divide(sample.ori_shape[1::-1], self.calibration_size or sample.ori_shape[1::-1])
        # KITTI's own images differ by a few pixels at one focal length.
        scales = scales if np.abs(scales - 1).max() > 0.02 else np.ones(2)
        return np.reshape(self.calibration, (3, 4)) * np.append(scales, 1)[:, None]

    def add_estimates(self, sample: Any, rescale: bool) -> None:
        """The scene works in the original image's pixels, and `proposals` are in those."""
        found, projection = sample.pred_instances, self._projection(sample)
        boxes, scores, alphas, labels = (
            values.detach().double().cpu().numpy()
            for values in (self._boxes(sample, power=rescale - 1), found.scores, found.local_alphas, found.labels)
        )
        views = np.tile(view_of(projection, sample.ori_shape[1::-1]), (len(found), 1))
        values, unknown = as_objects(boxes, labels, scores, alphas).values, np.ones(len(found), int)
        estimates = self.scene(Sightings(values, labels, views, NO_DRIVE * unknown, NO_ANGLE * unknown))
        for name, array in estimates._asdict().items():
            found.set_field(
                torch.from_numpy(array).to(found.labels if array.dtype.kind == "i" else found.local_alphas), name
            )
        sample.set_metainfo({"viewpoint_bins": self.options.bins})
