"""The triplet loss with a mined positive."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class RPTMTripletLoss(nn.Module):
    """The mean of max(0, d(anchor, positive) - d(anchor, nearest negative in the batch) + margin).

    An anchor without a negative adds 0.

    Args:
        positive: 'mined' takes each even row as an anchor and the next as its positive, which is `RPTMSampler`'s
            order. 'hardest' takes every row, with the farthest of its identity: the usual batch-hard loss.
        normalize: Whether distances are between unit vectors. Without, the loss can win by shrinking them all.
    """

    def __init__(
        self, margin: float = 0.3, loss_weight: float = 1.0, positive: str = "mined", normalize: bool = True
    ) -> None:
        super().__init__()
        if positive not in ("mined", "hardest"):
            raise ValueError(f"positive must be 'mined' or 'hardest', got {positive!r}")
        self.margin, self.loss_weight, self.positive, self.normalize = margin, loss_weight, positive, normalize

    def forward(self, embeddings: Tensor, identities: Tensor) -> Tensor:
        """Takes (N, D) and (N,)."""
        mined = self.positive == "mined"
        if mined and not torch.equal(identities[::2], identities[1::2]):
            raise ValueError(
                "RPTMTripletLoss needs each anchor followed by its positive: use RPTMSampler with an even batch_size, "
                "or else positive='hardest'."
            )
        if not len(embeddings):
            return embeddings.sum()
        points = functional.normalize(embeddings.float()) if self.normalize else embeddings.float()
        step = 2 if mined else 1
        anchors, same = points[::step], identities[::step, None] == identities
        with torch.no_grad():
            distances = torch.cdist(anchors, points)
        positives = points[1::2] if mined else points[distances.masked_fill(~same, -1).argmax(1)]
        negatives = points[distances.masked_fill(same, torch.inf).argmin(1)]
        losses = functional.triplet_margin_loss(anchors, positives, negatives, self.margin, eps=0, reduction="none")
        return self.loss_weight * (losses * ~same.all(1)).mean()
