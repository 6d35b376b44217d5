import pytest
import torch

from mvgeo_plugin.multiview.metrics import LocalizationMetric


def frame(name, truth, candidates):
    rows = torch.tensor(candidates).view(-1, 3)
    fields = [{"positions": part[:, :2], "scores": part[:, 2]} for part in (rows, rows[rows[:, 2] > 0.2])]
    truth = {"positions": torch.tensor(truth).view(-1, 2)}
    return {"name": name, "gt_instances": truth, "candidates": fields[0], "pred_instances": fields[1]}


def test_scores_sweep_and_csv(tmp_path):
    metric = LocalizationMetric((0.5, 0.4), sweep=True, out_file=tmp_path / "found.csv")
    first = frame("000001", [[1.0, 1.0], [3.0, 3.0]], [[1, 1.45, 0.9], [3, 3, 0.72], [5, 5, 0.42], [7, 7, 0.1]])
    metric.process(None, [first, frame("000002", [[2.0, 2.0]], []), frame("000003", [], [])])
    scores = metric.evaluate(3)
    assert scores["ground/moda@0.5m"] == pytest.approx(100 / 3) and scores["ground/moda@0.4m"] == pytest.approx(
        -100 / 3
    )
    assert 0.45 <= scores["ground/best_threshold"] <= 0.7
    assert scores["ground/moda_at_best_threshold"] == pytest.approx(200 / 3)
    assert (tmp_path / "found.csv").read_text().splitlines() == [
        "frame,x_m,y_m,score",
        "000001,1.0000,1.4500,0.9000",
        "000001,3.0000,3.0000,0.7200",
        "000001,5.0000,5.0000,0.4200",
        "000002,,,",
        "000003,,,",
    ]
