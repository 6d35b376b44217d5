"""What our hooks share, and drawing predictions during validation and testing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner

from .visualizer import sample_name


def innermost_dataset(wrapper: Any) -> Any:
    """Of a loader or a wrapped dataset, or of their config."""
    while hasattr(wrapper, "dataset"):
        wrapper = wrapper.dataset
    return wrapper


class DrawPredictionsHook(Hook):
    """Hands predictions to the config's visualizer. The options are named as in mmdet's hook.

    Args:
        draw: Whether to draw at all. `--show` and `--show-dir` turn it on.
        interval: In validation, one batch in so many goes to the visualizer's backends.
        show: Whether to open a window for each test sample.
        wait_time: Seconds for which the window stays; 0 waits for a key.
        test_out_dir: Where to write a picture of each test sample.
        enable: mmpretrain's name for `draw`, as `out_dir` is for `test_out_dir`.
        score_thr: From mmdet3d's test.py. It replaces the `score_threshold` of a visualizer that has one.
        vis_task: From the same. It changes nothing.
    """

    def __init__(
        self,
        draw: bool = False,
        interval: int = 50,
        show: bool = False,
        wait_time: float = 0.0,
        test_out_dir: str | None = None,
        vis_task: str | None = None,
        score_thr: float | None = None,
        enable: bool = False,
        out_dir: str | None = None,
    ) -> None:
        self.draw = draw or enable
        self.interval = interval
        self.show = show
        self.wait_time = wait_time
        self.test_out_dir = test_out_dir or out_dir
        self.score_thr = score_thr

    def before_test(self, runner: Runner) -> None:
        if self.score_thr is not None and hasattr(runner.visualizer, "score_threshold"):
            runner.visualizer.score_threshold = self.score_thr

    def after_val_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Sequence[Any] | None = None
    ) -> None:
        if self.draw and outputs and batch_idx % self.interval == 0:
            runner.visualizer.add_datasample(f"val_{sample_name(outputs[0])}", None, outputs[0], step=runner.iter)

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Sequence[Any] | None = None
    ) -> None:
        if not self.draw:
            return
        for sample in outputs or ():
            out_file = Path(self.test_out_dir, f"{sample_name(sample)}.jpg") if self.test_out_dir else None
            runner.visualizer.add_datasample(
                sample_name(sample), None, sample, show=self.show, wait_time=self.wait_time, out_file=out_file
            )
