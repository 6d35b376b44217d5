"""A test set's embeddings, as the queries and the gallery of each trial."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .features import Features, as_array
from .ranking import score_queries
from .reranking import Reranker


class Embedded(NamedTuple):
    embedding: np.ndarray
    img_path: str
    identity: str
    camera: str
    query_trials: int
    gallery_trials: int

    @classmethod
    def of(cls, sample: Mapping[str, Any]) -> "Embedded":
        if not set(cls._fields) <= sample.keys():
            raise ValueError("Ranking needs one of our re-identification datasets, and ReIDEmbeddingHead.")
        return cls(as_array(sample["embedding"]), *(sample[key] for key in cls._fields[1:]))


@dataclass
class Trial:
    queries: list[Embedded]
    gallery: list[Embedded]

    def __post_init__(self) -> None:
        sides = (self.queries, self.gallery)
        self.features = Features(*(np.stack([item.embedding for item in side]) for side in sides))
        self.identities, self.cameras = (
            np.split(
                np.unique([getattr(item, key) for side in sides for item in side], return_inverse=True)[1],
                [len(self.queries)],
            )
            for key in ("identity", "camera")
        )

    def score(self, reranker: Reranker | None = None) -> np.ndarray:
        """See `score_queries`. It never holds all the distances."""
        source, (query_ids, gallery_ids), (query_cameras, gallery_cameras) = (
            reranker or self.features,
            self.identities,
            self.cameras,
        )
        return np.vstack(
            [
                score_queries(
                    source.to_gallery(rows), query_ids[rows], gallery_ids, query_cameras[rows], gallery_cameras
                )
                for rows in self.features.query_chunks()
            ]
        )


def trials_of(items: Sequence[Embedded]) -> Iterator[Trial]:
    # MMEngine's metrics hand them back as plain tuples.
    items = list(map(Embedded._make, items))
    for trial in range(max(1, *(item.gallery_trials.bit_length() for item in items))):
        queries = [item for item in items if item.query_trials >> trial & 1]
        gallery = [item for item in items if item.gallery_trials >> trial & 1]
        if not (queries and gallery):
            raise ValueError(f"The test set has {len(queries)} queries and {len(gallery)} gallery images.")
        yield Trial(queries, gallery)
