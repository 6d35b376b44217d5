"""Turning one view's scores into the other's."""

import torch
from torch import Tensor, nn

from .hotspot_layers import PRIOR_LOGIT


class CrossViewTransformer(nn.Module):
    """Linear votes within each azimuth, the one axis that the two views share. There is no attention.

    out[k, azimuth, j] = sum over i of weight[k, i, j] * scores[k, azimuth, i] + bias[k, j]

    Args:
        sources: The cells at one azimuth in the view that votes.
        targets: Those in the other view.
        classes: Their number.
        per_class: Whether each class has weights of its own.
        inputs: 'probabilities' or 'logits'.
    """

    def __init__(
        self, sources: int, targets: int, classes: int, per_class: bool = False, inputs: str = "probabilities"
    ) -> None:
        super().__init__()
        if inputs not in ("probabilities", "logits"):
            raise ValueError(f"inputs must be 'probabilities' or 'logits', got {inputs!r}")
        self.inputs, sets = inputs, classes if per_class else 1
        # At first, an object votes evenly for all the cells of its azimuth.
        self.weight = nn.Parameter(torch.full((sets, sources, targets), 1 / sources))
        self.bias = nn.Parameter(torch.full((sets, 1, targets), PRIOR_LOGIT if inputs == "probabilities" else 0.0))

    def forward(self, logits: Tensor) -> Tensor:
        """(B, classes, azimuth, sources) to logits (B, classes, azimuth, targets)."""
        votes = logits.sigmoid() if self.inputs == "probabilities" else logits
        return (votes @ self.weight).float() + self.bias
