"""Who is who across ceiling cameras, and how many people there are."""

from .mapping import map_between
from .matcher import GeometricMatcher
from .matching import Match
from .scores import matching_scores

__all__ = ["GeometricMatcher", "Match", "map_between", "matching_scores"]
