"""A one-cycle schedule that follows the optimizer's rate."""

from typing import Any

from mmengine.optim import OneCycleLR


class RelativeOneCycleLR(OneCycleLR):
    """Peaks at the optimizer's `lr`. `OneCycleLR` overwrites that, and with it the effect of `--auto-scale-lr`."""

    def __init__(self, optimizer: Any, **options: Any) -> None:
        super().__init__(optimizer, eta_max=[group["lr"] for group in optimizer.param_groups], **options)
