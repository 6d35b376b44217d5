"""Rows of framed images: a query with its ranking, or an anchor with its mined positives."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from mmengine.config import Config
from mmengine.structures import BaseDataElement

from ..engine.spacing import spread
from ..engine.visualizer import DETECTION, TRUTH, PictureVisualizer, put_text
from ..readers.images import read_image
from .mining import RULES, mine_positives
from .relations import relation_matrices
from .samplers import images_by_identity

_PLAIN = (150, 150, 150)


class Tile(NamedTuple):
    image: np.ndarray
    caption: str
    colour: tuple[int, int, int] = _PLAIN


def ranking_tiles(
    query: str | Path,
    found: Sequence[str | Path],
    distances: Iterable[float],
    right: Sequence[bool] | np.ndarray | None = None,
) -> list[Tile]:
    colours = [_PLAIN] * len(found) if right is None else [TRUTH if match else DETECTION for match in right]
    ranked = zip(found, distances, colours, strict=True)
    return [Tile(read_image(Path(query)), "query")] + [
        Tile(read_image(Path(path)), f"{rank}: {distance:.2f}", colour)
        for rank, (path, distance, colour) in enumerate(ranked, 1)
    ]


class ReIDVisualizer(PictureVisualizer):
    """Frames right matches in green and wrong ones in red.

    Args:
        height: Of an image, in pixels. All in a row take the shape of the first.
    """

    def __init__(self, name: str = "visualizer", height: int = 160, **common: Any) -> None:
        super().__init__(name, **common)
        self.tile_height = height

    def draw(self, inputs: Sequence[Tile], sample: Any) -> np.ndarray:
        rows, columns = inputs[0].image.shape[:2]
        size, framed = (round(self.tile_height * np.clip(columns / rows, 0.5, 2)), self.tile_height), []
        for image, caption, colour in inputs:
            tile = cv2.copyMakeBorder(cv2.resize(image, size), 4, 4, 4, 4, cv2.BORDER_CONSTANT, value=colour)
            framed.append(cv2.copyMakeBorder(tile, 2, 20, 2, 2, cv2.BORDER_CONSTANT, value=(24, 24, 24)))
            put_text(framed[-1], caption, (4, len(framed[-1]) - 6))
        return np.hstack(framed)

    def preview(self, config: Config, dataset: Any, count: int) -> Iterator[tuple[list[Tile], BaseDataElement]]:
        """For `mvgeo browse`: anchors, as augmented too, and each rule's positive with its count of matches."""
        sampler, identities = config.train_dataloader.sampler, images_by_identity(dataset)
        shown = [identities[index] for index in spread(range(len(identities)), count)]
        matrices = relation_matrices([list(files) for files in shown], sampler.get("cache_dir"))
        for number, (files, counts) in enumerate(zip(shown, matrices, strict=True)):
            paths, anchor = list(files), len(files) // 2
            augmented = dataset[files[paths[anchor]]]["inputs"].permute(1, 2, 0).clamp(0, 255).byte().numpy()
            tiles = [Tile(read_image(paths[anchor]), "anchor"), Tile(augmented, "augmented")]
            for rule in RULES:
                if (mined := mine_positives(counts, rule, sampler.get("min_matches", 10))[anchor]) >= 0:
                    tiles.append(Tile(read_image(paths[mined]), f"{rule}: {counts[anchor, mined]}", TRUTH))
            yield tiles, BaseDataElement(metainfo={"name": f"{number:03d}_{paths[anchor].stem}"})
