"""The localization scores as an MMEngine metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric

from .positions_file import write_positions
from .scores import score_frames

_THRESHOLDS = np.arange(1, 20) / 20


@dataclass
class _Frame:
    name: str
    truth: np.ndarray
    candidates: np.ndarray
    scores: np.ndarray
    detected: int


def _best_threshold(frames: Sequence[_Frame], distance: float) -> dict[str, float]:
    moda = np.array(
        [
            score_frames(((frame.candidates[frame.scores > value], frame.truth) for frame in frames), distance)["moda"]
            for value in _THRESHOLDS
        ]
    )
    # On few frames the curve is ragged, and the middle of a plateau holds up better than its highest spike.
    best = np.convolve(np.pad(moda, 1, mode="edge"), [1, 2, 1], "valid").argmax()
    return {"best_threshold": float(_THRESHOLDS[best]), "moda_at_best_threshold": float(moda[best])}


class LocalizationMetric(BaseMetric):
    """MODA, MODP, precision, recall and F1 in percent, as `ground/moda@0.5m` and so on. Every frame counts.

    Args:
        distances: In metres. A detection this far from a person, or farther, is no match.
        sweep: Also report the head's `score_threshold` that would serve best. For validation frames only.
        out_file: Where to write the detections as CSV.
    """

    default_prefix = "ground"

    def __init__(
        self,
        distances: Sequence[float] = (0.5,),
        sweep: bool = False,
        out_file: str | None = None,
        collect_device: str = "cpu",
        prefix: str | None = None,
    ) -> None:
        super().__init__(collect_device, prefix)
        self.distances = np.atleast_1d(distances).tolist()
        if not (self.distances and min(self.distances) > 0):
            raise ValueError(f"distances must be positive, got {distances}")
        self.sweep = sweep
        self.out_file = out_file

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            found = sample["pred_instances"]
            candidates = sample.get("candidates", found) if self.sweep else found
            arrays = (sample["gt_instances"]["positions"], candidates["positions"], candidates["scores"])
            truth, positions, scores = (array.cpu().numpy() for array in arrays)
            self.results.append(_Frame(sample["name"], truth, positions, scores, len(found["scores"])))

    def compute_metrics(self, results: Sequence[_Frame]) -> dict[str, float]:
        if self.out_file:
            with write_positions(self.out_file) as write:
                for frame in results:
                    write(frame.name, frame.candidates[: frame.detected], frame.scores[: frame.detected])
        pairs = [(frame.candidates[: frame.detected], frame.truth) for frame in results]
        metrics = {
            f"{name}@{distance:g}m": value
            for distance in self.distances
            for name, value in score_frames(pairs, distance).items()
        }
        return metrics | (_best_threshold(results, self.distances[0]) if self.sweep else {})
