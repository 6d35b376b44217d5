"""Drawing predictions during validation and testing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner


class DrawPredictionsHook(Hook):
    """Hands predictions to the config's visualizer. The options are named as in mmdet's hook.

    Args:
        draw: Whether to draw at all. `--show` and `--show-dir` turn it on.
        interval: In validation, one batch in so many goes to the visualizer's backends.
        show: Whether to open a window for each test sample.
        wait_time: Seconds for which the window stays; 0 waits for a key.
        test_out_dir: Where to write a picture of each test sample.
    """

    def __init__(
        self,
        draw: bool = False,
        interval: int = 50,
        show: bool = False,
        wait_time: float = 0.0,
        test_out_dir: str | None = None,
    ) -> None:
        self.draw = draw
        self.interval = interval
        self.show = show
        self.wait_time = wait_time
        self.test_out_dir = test_out_dir

    def after_val_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Sequence[Any] | None = None
    ) -> None:
        if self.draw and outputs and batch_idx % self.interval == 0:
            runner.visualizer.add_datasample(f"val_{outputs[0].name}", None, outputs[0], step=runner.iter)

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Sequence[Any] | None = None
    ) -> None:
        if not self.draw:
            return
        for sample in outputs or ():
            out_file = Path(self.test_out_dir, f"{sample.name}.jpg") if self.test_out_dir else None
            runner.visualizer.add_datasample(
                sample.name, None, sample, show=self.show, wait_time=self.wait_time, out_file=out_file
            )
