"""ResNet with instance-batch norm (Pan et al., ECCV 2018) and squeeze-and-excitation (Hu et al., CVPR 2018)."""

from pathlib import Path
from typing import Any

import timm
import torch
from mmcv.cnn import build_norm_layer
from mmpretrain.models import ResNet
from torch import Tensor, nn

from ..engine.checkpoints import read_checkpoint


class _InstanceBatchNorm(nn.Module):
    """Instance norm on the first half of the channels. The names are those of IBN-Net's files."""

    def __init__(self, channels: int, norm_cfg: dict[str, Any]) -> None:
        super().__init__()
        self.halves = [channels // 2, channels - channels // 2]
        # With a group for each channel this is instance norm, and takes any memory layout as it is.
        self.IN = nn.GroupNorm(self.halves[0], self.halves[0]).requires_grad_(norm_cfg.get("requires_grad", True))
        self.BN = build_norm_layer(norm_cfg, self.halves[1])[1]

    def forward(self, maps: Tensor) -> Tensor:
        first, second = maps.split(self.halves, 1)
        return torch.cat([self.IN(first), self.BN(second)], 1)


class _SqueezeExcite(nn.Module):
    def __init__(self, channels: int, reduction: int) -> None:
        super().__init__()
        narrow = max(1, channels // reduction)
        self.fc = nn.Sequential(
            nn.Linear(channels, narrow, bias=False), nn.ReLU(), nn.Linear(narrow, channels, bias=False), nn.Sigmoid()
        )

    def gate(self, drop_path: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        (maps,) = inputs
        return maps * self.fc(maps.mean((2, 3)))[..., None, None]


class IBNSEResNet(ResNet):
    """mmpretrain's ResNet with IBN-a and SE. Its weights have IBN-Net's names, and plain ResNet weights load too.

    Args:
        depth: 18, 34, 50, 101 or 152.
        ibn: Whether half of each block's first norm is an instance norm, in the first three stages.
        se: Whether each block's branch is gated before it joins the shortcut.
        se_reduction: How much narrower the gate is inside.
        last_stride: Of the fourth stage. Re-identification gains by 1; detectors need 2.
        pretrained: The name of a plain ResNet in timm, such as 'resnet50.a1_in1k', or a file of weights. It replaces
            any `init_cfg`.
        stock: The other arguments of mmpretrain's `ResNet`.
    """

    def __init__(
        self,
        depth: int,
        ibn: bool = True,
        se: bool = True,
        se_reduction: int = 16,
        last_stride: int | None = None,
        pretrained: str | None = None,
        **stock: Any,
    ) -> None:
        if depth not in self.arch_settings:
            raise ValueError(f"depth must be one of {list(self.arch_settings)}, got {depth}")
        if last_stride:
            stock["strides"] = (*stock.get("strides", (1, 2, 2))[:3], last_stride)
        super().__init__(depth, **stock)
        self.pretrained = pretrained
        for stage, name in enumerate(self.res_layers):
            for block in getattr(self, name):
                if ibn and stage < 3:
                    setattr(block, block.norm1_name, _InstanceBatchNorm(block.mid_channels, self.norm_cfg))
                if se:
                    block.se = _SqueezeExcite(block.out_channels, se_reduction)
                    # The stock blocks pass their branch through `drop_path` just before they add the shortcut.
                    block.drop_path.register_forward_pre_hook(block.se.gate)
        self._freeze_stages()

    def init_weights(self) -> None:
        if not self.pretrained:
            super().init_weights()
            return
        if Path(self.pretrained).is_file():
            stored = read_checkpoint(self.pretrained)
            weights = stored.get("state_dict", stored)
        elif self.pretrained in (*timm.list_pretrained(), *timm.list_models()):
            weights = timm.create_model(self.pretrained, pretrained=True).state_dict()
        else:
            raise FileNotFoundError(f"pretrained={self.pretrained!r} is neither a model of timm nor a file")
        weights = {name.removeprefix("module.").removeprefix("backbone."): value for name, value in weights.items()}
        # A classifier and further stages are not ours to take.
        parts = dict(self.named_children())
        try:
            self.load_state_dict({name: value for name, value in weights.items() if name.partition(".")[0] in parts})
        except RuntimeError as error:
            raise ValueError(f"{self.pretrained} does not fit this depth, ibn and se: {error!s:.300}") from None

    def _load_from_state_dict(self, weights: dict[str, Tensor], prefix: str, *rest: Any, **options: Any) -> None:
        """Converts plain weights, by whichever way they come."""
        for name, part in self.named_modules():
            path = prefix + name
            if isinstance(part, _InstanceBatchNorm) and f"{path}.weight" in weights:
                weights.pop(f"{path}.num_batches_tracked", None)
                for key in ("weight", "bias", "running_mean", "running_var"):
                    first, weights[f"{path}.BN.{key}"] = weights.pop(f"{path}.{key}").tensor_split(part.halves[:1])
                    if not key.startswith("running"):
                        weights[f"{path}.IN.{key}"] = first
            elif hasattr(part, "se") and f"{path}.se.fc.0.weight" not in weights and f"{path}.conv1.weight" in weights:
                # A new gate halves everything. With the branch doubled, the network computes what it did without.
                weights[f"{path}.se.fc.0.weight"] = part.get_parameter("se.fc.0.weight")
                weights[f"{path}.se.fc.2.weight"] = torch.zeros_like(part.get_parameter("se.fc.2.weight"))
                last_norm = getattr(part, "norm3_name", part.norm2_name)
                for key in {f"{path}.{last_norm}.weight", f"{path}.{last_norm}.bias"} & weights.keys():
                    weights[key] = 2 * weights[key]
        super()._load_from_state_dict(weights, prefix, *rest, **options)
