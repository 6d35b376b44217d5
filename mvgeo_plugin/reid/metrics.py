"""Ranking scores as an MMEngine metric."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from .ranking import mean_scores
from .reranking import Reranker, check_reranking
from .trials import Embedded, trials_of


class ReIDRankingMetric(BaseMetric):
    """`reid/mAP`, `rank1`, `rank5`, `rank10` and `mINP`, averaged over the dataset's trials.

    Args:
        rerank: `k1`, `k2` and `lambda_value` for a second set of scores, `reid/reranked_mAP` and so on.
    """

    default_prefix = "reid"

    def __init__(
        self, rerank: dict[str, Any] | None = None, collect_device: str = "cpu", prefix: str | None = None
    ) -> None:
        super().__init__(collect_device, prefix)
        self.rerank = rerank
        if unknown := set(rerank or ()) - {"k1", "k2", "lambda_value"}:
            raise ValueError(f"rerank takes k1, k2 and lambda_value, not {', '.join(unknown)}")
        check_reranking(**rerank or {})

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        self.results += map(Embedded.of, data_samples)

    def compute_metrics(self, results: Sequence[Embedded]) -> dict[str, float]:
        trials = []
        for trial in trials_of(results):
            per_query = trial.score()
            if skipped := np.isnan(per_query[:, 0]).sum():
                print_log(f"{skipped} of {len(per_query)} queries have no match, and are skipped", "current")
            trials.append(mean_scores(per_query))
            if self.rerank is not None:
                reranked = mean_scores(trial.score(Reranker(trial.features, **self.rerank)))
                trials[-1] |= {f"reranked_{name}": value for name, value in reranked.items()}
        return {name: float(np.mean([scores[name] for scores in trials])) for name in trials[0]}
