"""Checks before a re-identification run, and pictures after it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.dist import all_gather_object, get_dist_info, is_main_process
from mmengine.hooks import Hook
from mmengine.model import BaseTTAModel
from mmengine.runner import Runner
from tqdm import tqdm

from ..engine.distributed import unwrapped
from ..engine.hooks import DrawPredictionsHook
from ..engine.spacing import spread
from ..readers.images import read_image
from .trials import Embedded, trials_of
from .visualizer import ranking_tiles
from .workers import thread_pool


def _fault(path: Path) -> str | None:
    try:
        read_image(path, cv2.IMREAD_REDUCED_GRAYSCALE_2)
    except (ValueError, OSError) as error:
        return str(error)
    return None


def _infos(dataset: Any) -> list[dict[str, Any]]:
    return [dataset.get_data_info(index) for index in range(len(dataset))]


def _check_images(infos: Sequence[dict[str, Any]]) -> None:
    rank, ranks = get_dist_info()
    paths = sorted({Path(info["img_path"]) for info in infos})[rank::ranks]
    with thread_pool() as pool:
        own = list(
            filter(None, tqdm(pool.map(_fault, paths), "Checking images", len(paths), disable=rank > 0, delay=2))
        )
    if faults := [fault for share in all_gather_object(own) for fault in share]:
        raise ValueError("\n".join([f"{len(faults)} image(s) cannot be read:", *faults[:20]]))


def _check_validation(training: Sequence[dict[str, Any]], validation: Sequence[dict[str, Any]], split: str) -> None:
    if split == "val" and {info["img_path"] for info in training} & {info["img_path"] for info in validation}:
        raise ValueError("Held-out images are being trained on. Give the training dataset the same `holdout`.")
    protocols, cameras = [info["protocol"] for info in validation if "protocol" in info], defaultdict(set)
    for image in protocols:
        if image["gallery_trials"] & 1:
            cameras[image["identity"]].add(image["camera"])
    queries = (image for image in protocols if image["query_trials"] & 1)
    if protocols and not any(cameras[image["identity"]] - {image["camera"]} for image in queries):
        raise ValueError(
            "The run would end with no score: no query's identity has another image in the gallery, from another "
            "camera if there are several."
        )


class ReIDCheckHook(Hook):
    """Before the run, names unreadable images, a head with too few classes, and data that could give no true score."""

    def before_train(self, runner: Runner) -> None:
        training, model = _infos(runner.train_dataloader.dataset), unwrapped(runner.model)
        if model.head.num_classes < (needed := 1 + max(info["gt_label"] for info in training)):
            raise ValueError(f"The head has {model.head.num_classes} classes. Set model.head.num_classes={needed}.")
        dataset = runner.val_dataloader.dataset if runner.val_loop else ()
        _check_validation(training, validation := _infos(dataset), getattr(dataset, "split", ""))
        _check_images(training + validation)

    def before_test(self, runner: Runner) -> None:
        if any(isinstance(part, BaseTTAModel) for part in runner.model.modules()):
            raise ValueError("--tta averages class scores, and this model predicts embeddings. Test without it.")
        _check_images(_infos(runner.test_dataloader.dataset))


class DrawRankingsHook(DrawPredictionsHook):
    """After testing, draws some queries of the first trial with their nearest gallery images, before any re-ranking.

    Args:
        queries: So many, evenly spread.
        top_k: Gallery images for each.
    """

    def __init__(self, queries: int = 100, top_k: int = 10, **common: Any) -> None:
        super().__init__(**common)
        self.queries, self.top_k = queries, top_k
        self.items: list[Embedded] = []

    def after_val_iter(self, *arguments: Any, **options: Any) -> None:
        pass

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Sequence[Any] | None = None
    ) -> None:
        if self.draw:
            self.items += [Embedded.of(sample.to_dict()) for sample in outputs or ()]

    def after_test(self, runner: Runner) -> None:
        if not self.draw:
            return
        # Ranks repeat a few images to finish together.
        items, self.items = {item.img_path: item for share in all_gather_object(self.items) for item in share}, []
        if not is_main_process():
            return
        trial = next(trials_of([items[path] for path in sorted(items)]))
        for index in spread(range(len(trial.queries)), self.queries):
            query, distances = trial.queries[index], trial.features.to_gallery(slice(index, index + 1))[0]
            same, same_camera = (gallery == queries[index] for queries, gallery in (trial.identities, trial.cameras))
            order = np.argsort(distances, kind="stable")
            nearest = order[~(same & same_camera)[order]][: self.top_k]
            paths = [trial.gallery[item].img_path for item in nearest]
            tiles = ranking_tiles(query.img_path, paths, np.sqrt(distances[nearest]), same[nearest])
            name = f"{index:05d}_{Path(query.img_path).stem}"
            out_file = Path(self.test_out_dir, f"{name}.jpg") if self.test_out_dir else None
            runner.visualizer.add_datasample(name, tiles, None, self.show, self.wait_time, out_file)
