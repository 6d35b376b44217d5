"""The matching scores as an MMEngine metric."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric

from .scores import pooled_scores, tally
from .structures import Instant


class MatchingMetric(BaseMetric):
    """`match/QMS`, `mAP`, `precision` and `count_error` in percent, and the `mean_count` of people.

    With several segments, each one's scores follow, as `match/Segment_1/QMS`.
    """

    default_prefix = "match"

    def process(self, data_batch: Any, data_samples: Sequence[Instant]) -> None:
        for instant in data_samples:
            assert instant.match is not None
            counts = tally(instant.match, np.concatenate(instant.person_ids))
            self.results.append((instant.name.rpartition("_")[0], counts, instant.match.count))

    def compute_metrics(self, results: Sequence[tuple[str, np.ndarray, int]]) -> dict[str, float]:
        scores = pooled_scores(counts for _, counts, _ in results)
        segments = dict.fromkeys(segment for segment, _, _ in results)
        for segment in segments if len(segments) > 1 else ():
            own = pooled_scores(counts for name, counts, _ in results if name == segment)
            scores |= {f"{segment}/{name}": own[name] for name in ("QMS", "mAP")}
        # Without person ids there is only the count.
        known = {name: value for name, value in scores.items() if not np.isnan(value)}
        return known | {"mean_count": float(np.mean([count for _, _, count in results]))}
