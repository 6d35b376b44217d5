"""Exact nearest neighbours among 256-bit descriptors."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

_INDEX_BITS = np.uint32(16)


def _define_ones(typing_context: Any, word: Any) -> Any:
    """The processor's count of set bits, which numba does not offer."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_ones: Any = intrinsic(_define_ones)


def as_words(descriptors: np.ndarray) -> np.ndarray:
    """Bytes (N, 32) to words (8, N), the layout in which many descriptors fit one vector register."""
    return np.ascontiguousarray(np.ascontiguousarray(descriptors).view(np.uint32).T)


@numba.njit(cache=True, nogil=True)
def nearest_descriptors(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each of the words `left`, the index of the nearest of at most 65,536 `right`. The lowest wins a tie."""
    nearest = np.empty(left.shape[1], np.int32)
    for index in range(left.shape[1]):
        best = np.uint32(0xFFFFFFFF)
        for other in range(right.shape[1]):
            distance = np.uint32(0)
            for word in range(8):
                distance = np.uint32(distance + _ones(np.uint32(left[word, index] ^ right[word, other])))
            # With the index in the low bits, a plain minimum does it all, and vectorises.
            best = min(best, np.uint32(distance << _INDEX_BITS | np.uint32(other)))
        nearest[index] = best & 0xFFFF
    return nearest
