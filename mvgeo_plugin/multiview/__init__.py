"""Multi-view crowd localization: the MVOT losses, and detectors that map several cameras to the ground."""

from .losses import MVOTLoss, MVOTResult
from .scores import localization_scores

__all__ = ["MVOTLoss", "MVOTResult", "localization_scores"]
