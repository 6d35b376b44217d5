"""A head that makes one of mmpretrain's classifiers an embedding model."""

from collections.abc import Sequence
from typing import Any

import torch
from mmpretrain.structures import DataSample
from torch import Tensor, nn
from torch.nn import functional

from ..registry import build_model


class ReIDEmbeddingHead(nn.Module):
    """Trains pooled features with a triplet loss and a classifier of identities, and predicts unit embeddings.

    Args:
        in_channels: Of the pooled features, and so of an embedding.
        num_classes: At least the number of training identities.
        loss: The triplet loss, by default `RPTMTripletLoss`.
        identity_weight: Of the cross-entropy.
        smoothing: Of its labels.
        dropout: Before the classifier.
        bn_neck: Whether a batch norm makes the embeddings, after the triplet loss has seen the features.
    """

    def __init__(
        self,
        in_channels: int,
        num_classes: int,
        loss: dict[str, Any] | None = None,
        identity_weight: float = 1.0,
        smoothing: float = 0.1,
        dropout: float = 0.0,
        bn_neck: bool = True,
    ) -> None:
        super().__init__()
        self.out_channels, self.num_classes = in_channels, num_classes
        self.identity_weight, self.smoothing = identity_weight, smoothing
        self.triplet = build_model(loss or {"type": "RPTMTripletLoss"})
        self.norm = nn.BatchNorm1d(in_channels) if bn_neck else nn.Identity()
        self.dropout = nn.Dropout(dropout)
        self.classifier = nn.Linear(in_channels, num_classes, bias=False)
        nn.init.normal_(self.classifier.weight, std=0.01)

    def _pooled(self, features: Sequence[Tensor]) -> Tensor:
        if features[-1].shape[1:] != (self.out_channels,):
            raise ValueError(
                f"The head takes features (batch, {self.out_channels}), and gets {tuple(features[-1].shape)}. "
                "Check its in_channels, and that a neck pools the backbone's map."
            )
        return features[-1]

    def pre_logits(self, features: Sequence[Tensor]) -> Tensor:
        return self.norm(self._pooled(features))

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        return functional.normalize(self.pre_logits(features).float())

    def loss(self, features: Sequence[Tensor], samples: Sequence[DataSample]) -> dict[str, Tensor]:
        labels, logits = (
            torch.cat([sample.gt_label for sample in samples]),
            self.classifier(self.dropout(self.pre_logits(features))),
        )
        return {
            "loss_triplet": self.triplet(features[-1], labels),
            "loss_identity": self.identity_weight
            * functional.cross_entropy(logits, labels, label_smoothing=self.smoothing),
        }

    def predict(self, features: Sequence[Tensor], samples: Sequence[DataSample] | None = None) -> Sequence[DataSample]:
        embeddings = self(features)
        samples = samples or [DataSample() for _ in embeddings]
        for sample, embedding in zip(samples, embeddings, strict=True):
            sample.embedding = embedding
        return samples
