"""Finding the gallery images that look most like each query."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.structures import BaseDataElement
from tqdm import tqdm

from ..engine.inferencer import SafeInferencer, pipeline_for_loaded_images
from ..files import PathLike, as_list, atomic_path, write_json
from ..readers.images import image_paths, read_image
from .features import as_array
from .visualizer import ranking_tiles

Images = PathLike | Sequence[PathLike]
_BATCH = 32


class ReIDInferencer(SafeInferencer):
    """Embeds a gallery once, and then answers any number of queries."""

    gallery: Sequence[Path] = ()

    def embed(self, images: Sequence[PathLike | np.ndarray]) -> np.ndarray:
        """Files, or arrays (H, W, 3) of blue, green and red, to unit vectors (N, D)."""
        embeddings = np.empty((len(images), self.model.head.out_channels), np.float32)
        for start in tqdm(
            range(0, len(images), _BATCH), "Embedding", delay=2, disable=None if self.show_progress else True
        ):
            embeddings[start : start + _BATCH] = self.postprocess(
                self.forward(self.preprocess(images[start : start + _BATCH]))
            )
        return embeddings

    def set_gallery(self, images: Images, cache_file: PathLike | None = None) -> None:
        """Takes files, or folders of them.

        Args:
            cache_file: An .npz that keeps the embeddings. Only images that it lacks for this model are embedded.
        """
        files, model = image_paths(images), self._fingerprint()
        keys = [hashlib.sha256(model + file.read_bytes()).hexdigest() for file in files]
        known: dict[str, np.ndarray] = {}
        if cache_file:
            with suppress(FileNotFoundError, ValueError, KeyError, EOFError, BadZipFile), np.load(cache_file) as stored:
                known = dict(zip(stored["keys"].tolist(), stored["embeddings"], strict=True))
        new = {key: file for key, file in zip(keys, files, strict=True) if key not in known}
        known |= zip(new, self.embed(list(new.values())), strict=True)
        self.gallery, self.embeddings = files, np.stack([known[key] for key in keys])
        if cache_file and new:
            with atomic_path(cache_file, shared=True) as partial, partial.open("wb") as stream:
                np.savez(stream, keys=keys, embeddings=self.embeddings)

    def _fingerprint(self) -> bytes:
        digest = hashlib.sha256(str([self.cfg.model, self.cfg.test_dataloader.dataset.pipeline]).encode())
        for values in self.model.state_dict().values():
            digest.update(as_array(values).tobytes())
        return digest.digest()

    def __call__(
        self,
        inputs: Images,
        out_dir: PathLike | None = None,
        picture_interval: int | None = None,
        keep_predictions: bool = True,
        top_k: int = 10,
    ) -> dict[str, Any]:
        """Gives `predictions`: each `query`, its nearest `matches` other than itself, and their `distances`, 0 to 2.

        Args:
            inputs: The queries, as files or folders. Until there is a gallery, the first of them becomes it.
            out_dir: Where to write `matches.json`, `pictures/`, and such a gallery's `gallery.npz`.
            picture_interval: Draw one query in so many; 0 draws none. By default, at most 500 pictures.
            keep_predictions: Whether to return them.
        """
        sources = as_list(inputs)
        if not self.gallery and len(sources) < 2:
            raise ValueError("Name the gallery's folder, and then the queries.")
        queries = image_paths(sources if self.gallery else sources[1:])
        asked = self.embed(queries)
        if not self.gallery:
            self.set_gallery(sources[0], out_dir and Path(out_dir, "gallery.npz"))
        predictions = self._rank(queries, asked, top_k)
        if out_dir:
            write_json(Path(out_dir, "matches.json"), predictions)
            for (index, found), drawn in self.progress(enumerate(predictions), len(predictions), picture_interval):
                if drawn:
                    name = BaseDataElement(metainfo={"name": f"{index:05d}_{queries[index].stem}"})
                    self.visualize(ranking_tiles(found["query"], found["matches"], found["distances"]), name, out_dir)
        return {"predictions": predictions if keep_predictions else []}

    def _rank(self, queries: Sequence[Path], asked: np.ndarray, top_k: int) -> list[dict[str, Any]]:
        gallery, predictions = torch.from_numpy(self.embeddings), []
        for start in range(0, len(queries), 256):
            # Between unit vectors, the greatest product is the least distance.
            nearest = (torch.from_numpy(asked[start : start + 256]) @ gallery.T).topk(min(top_k + 1, len(gallery)))
            for index, candidates in enumerate(nearest.indices.tolist(), start):
                others = [item for item in candidates if not self.gallery[item].samefile(queries[index])][:top_k]
                distances = np.linalg.norm(self.embeddings[others] - asked[index], axis=1).tolist()
                matches = [str(self.gallery[item]) for item in others]
                predictions.append({"query": str(queries[index]), "matches": matches, "distances": distances})
        return predictions

    def _init_pipeline(self, cfg: Config) -> Compose:
        return pipeline_for_loaded_images(cfg)

    def preprocess(self, images: Sequence[PathLike | np.ndarray]) -> dict[str, Any]:
        arrays = [image if isinstance(image, np.ndarray) else read_image(Path(image)) for image in images]
        return self.collate_fn([self.pipeline({"img": array, "img_shape": array.shape[:2]}) for array in arrays])

    def postprocess(self, samples: Sequence[Any]) -> np.ndarray:
        return as_array(torch.stack([sample.embedding for sample in samples]))
