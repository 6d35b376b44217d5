"""How re-ranked mAP depends on k1, k2 and lambda, as in Figure 3 of the supplement."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from ..files import save_figure
from ..readers.tables import write_table
from .metrics import ReIDRankingMetric
from .neighbours import find_neighbours
from .ranking import mean_scores
from .reranking import Reranker, check_reranking
from .trials import Embedded, trials_of


class RerankSweepMetric(ReIDRankingMetric):
    """Varies one setting at a time about `rerank`, and writes `rerank_sweep.csv` and `.png`. Images are embedded once.

    Args:
        values: Those to try for each of `k1`, `k2` and `lambda_value`.
    """

    def __init__(self, out_dir: str, values: dict[str, Sequence[Any]], **common: Any) -> None:
        super().__init__(**common)
        self.out_dir = Path(out_dir)
        self.middle: dict[str, Any] = {"k1": 20, "k2": 6, "lambda_value": 0.3, **(self.rerank or {})}
        self.values = {name: sorted({*tried, self.middle[name]}) for name, tried in values.items()}
        self.settings = [self.middle | {name: value} for name, tried in self.values.items() for value in tried]
        self.needed = max(check_reranking(**setting) for setting in self.settings)

    def compute_metrics(self, results: Sequence[Embedded]) -> dict[str, float]:
        trials = []
        for trial in trials_of(results):
            neighbours = find_neighbours(trial.features, self.needed)
            rerankers = (Reranker(trial.features, **setting, neighbours=neighbours) for setting in self.settings)
            scores = [trial.score(), *map(trial.score, tqdm(rerankers, "Sweep", len(self.settings), disable=None))]
            trials.append([[means["mAP"], means["rank1"]] for means in map(mean_scores, scores)])
        plain, *table = np.mean(trials, 0)
        rows = zip(self.settings, table, strict=True)
        lines = [tuple(f"{value:g}" for value in (*setting.values(), *scores)) for setting, scores in rows]
        with write_table(self.out_dir / "rerank_sweep.csv", [*self.middle, "mAP", "rank1"]) as writer:
            writer.writerows(dict.fromkeys(lines))
        self._plot(plain[0], np.array(table)[:, 0])
        return {"mAP": float(plain[0]), "rank1": float(plain[1])}

    def _plot(self, plain: float, reranked: np.ndarray) -> None:
        figure = Figure((4 * len(self.values), 3.4), layout="constrained")
        panels = figure.subplots(1, len(self.values), sharey=True, squeeze=False)[0]
        curves = np.split(reranked, np.cumsum([len(tried) for tried in self.values.values()]))
        for panel, (name, tried), curve in zip(panels, self.values.items(), curves, strict=False):
            panel.plot(tried, curve, "o-", label="re-ranked")
            panel.axhline(plain, color="grey", linestyle="--", label="plain")
            fixed = ", ".join(f"{key} = {value:g}" for key, value in self.middle.items() if key != name)
            panel.set(xlabel=name, title=fixed)
        panels[0].set_ylabel("mAP (%)")
        panels[0].legend()
        save_figure(figure, self.out_dir / "rerank_sweep.png")
