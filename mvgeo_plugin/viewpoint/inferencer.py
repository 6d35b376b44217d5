"""Finding boxes and their viewpoints in image files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dataset import Compose

from ..engine.inferencer import SafeInferencer, pipeline_for_loaded_images, require_distinct_names
from ..files import PathLike, write_json
from ..kitti import write_objects
from ..kitti.calibration import read_projection
from ..readers.images import image_paths, read_image
from .sightings import detections_of

_FIELDS = ("bboxes", "scores", "alphas", "viewpoints", "elongations")


class ViewpointInferencer(SafeInferencer):
    """An image's calibration is `../calib/<name>.txt` if that folder is there, as in KITTI; else the head's default."""

    def __call__(
        self,
        inputs: PathLike | Sequence[PathLike],
        out_dir: PathLike | None = None,
        picture_interval: int | None = None,
        keep_predictions: bool = True,
    ) -> dict[str, Any]:
        """Gives `predictions`: each with `name`, `classes`, `bboxes`, `scores`, `alphas`, `viewpoints`, `elongations`.

        Args:
            inputs: Images, or folders of them.
            out_dir: Where to write them as `json/<name>.json`, in KITTI's format as `data/<name>.txt`, and `pictures/`.
            picture_interval: Draw one image in so many; 0 draws none. By default, at most 500 pictures.
            keep_predictions: Whether to return them.
        """
        images, classes, predictions = image_paths(inputs), self.model.viewpoint_head.classes, []
        self.dataset_meta["classes"] = classes
        if out_dir:
            require_distinct_names(images)
        for image, drawn in self.progress(images, len(images), picture_interval):
            (sample,) = self.forward(self.preprocess(image))
            prediction = self.postprocess(sample)
            predictions += [prediction] * keep_predictions
            if out_dir:
                write_objects(Path(out_dir, "data", f"{image.stem}.txt"), detections_of(sample.pred_instances, classes))
                write_json(Path(out_dir, "json", f"{image.stem}.json"), prediction)
                if drawn:
                    self.visualize(None, sample, out_dir)
        return {"predictions": predictions}

    def _init_pipeline(self, cfg: Config) -> Compose:
        return pipeline_for_loaded_images(cfg)

    def preprocess(self, path: Path) -> dict[str, Any]:
        image, folder = read_image(path), path.absolute().parent.parent / "calib"
        results = {
            "img": image,
            "img_path": str(path),
            "img_id": path.stem,
            "img_shape": image.shape[:2],
            "ori_shape": image.shape[:2],
        }
        if folder.is_dir():
            results["P2"] = read_projection(folder / f"{path.stem}.txt")
        return self.collate_fn([self.pipeline(results)])

    def postprocess(self, sample: Any) -> dict[str, Any]:
        found = sample.pred_instances
        classes = [self.dataset_meta["classes"][label] for label in found.labels.tolist()]
        return {
            "name": Path(sample.img_path).stem,
            "classes": classes,
            **{key: found.get(key).tolist() for key in _FIELDS},
        }
