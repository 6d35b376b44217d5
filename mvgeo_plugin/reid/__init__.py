"""Re-identification with relation preserving triplet mining (RPTM). These functions need no toolbox."""

from .gms import gms_match_counts
from .ranking import ranking_scores
from .reranking import rerank

__all__ = ["gms_match_counts", "ranking_scores", "rerank"]
