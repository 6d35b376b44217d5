"""One-cycle schedules that follow the optimizer's values and the run's length."""

import math
from typing import Any

from mmengine.optim import OneCycleLR, _ParamScheduler
from mmengine.optim.scheduler.momentum_scheduler import MomentumSchedulerMixin


class RelativeOneCycleLR(OneCycleLR):
    """Peaks at the optimizer's `lr`. `OneCycleLR` overwrites that, and with it the effect of `--auto-scale-lr`."""

    def __init__(self, optimizer: Any, **options: Any) -> None:
        super().__init__(optimizer, eta_max=[group["lr"] for group in optimizer.param_groups], **options)


class OneCycleMomentum(MomentumSchedulerMixin, _ParamScheduler):
    """Falls from the optimizer's momentum to `least` over the share `pct_start` of the run, and returns."""

    def __init__(self, optimizer: Any, least: float = 0.85, pct_start: float = 0.3, **options: Any) -> None:
        self.least, self.pct_start = least, pct_start
        super().__init__(optimizer, **options)

    def _get_value(self) -> list[float]:
        done = self.last_step / (self.end - self.begin)
        phase = done / self.pct_start if done < self.pct_start else (1 - done) / (1 - self.pct_start)
        return [self.least + (most - self.least) * (1 + math.cos(math.pi * phase)) / 2 for most in self.base_values]
