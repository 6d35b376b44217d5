"""Homographies between two cameras' rays, which hold for points on a plane however the cameras are tilted."""

import numpy as np
from scipy import fft

_HYPOTHESES, _SAMPLE, _JUDGES, _REFINEMENTS = 40, 5, 100, 4
_OFFSETS_AT_ONCE = 8192
# Radians. Wide, since the lens is only guessed: the fit draws the real line between inliers and outliers.
_TOLERANCE, _CLOSE = 0.05, 0.01


def _outer(rays: np.ndarray) -> np.ndarray:
    return rays[..., :, None] * rays[..., None, :]


def _solve(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The matrices (..., 3, 3) with the least sum of |second x H first|^2, for rays (..., N, 3)."""
    across, along = (part.reshape(*part.shape[:-2], 9) for part in (np.eye(3) - _outer(second), _outer(first)))
    normal = (across.swapaxes(-1, -2) @ along).reshape(-1, 3, 3, 3, 3).swapaxes(2, 3).reshape(-1, 9, 9)
    return np.linalg.eigh(normal)[1][..., 0].reshape(*first.shape[:-2], 3, 3)


def _squared_sines(matrices: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    mapped = matrices @ first.swapaxes(-1, -2)
    return 1 - (mapped * second.swapaxes(-1, -2)).sum(-2) ** 2 / ((mapped**2).sum(-2) + 1e-30)


def _agreement(matrices: np.ndarray, first: np.ndarray, second: np.ndarray, zooms: np.ndarray) -> np.ndarray:
    # The inverse up to a factor, which a singular matrix has too.
    inverses = np.cross(matrices[..., [1, 2, 0], :], matrices[..., [2, 0, 1], :]).swapaxes(-1, -2)
    # One direction magnifies the error that the other shrinks.
    squares = np.minimum(_squared_sines(matrices, first, second), _squared_sines(inverses, second, first))
    # A longer lens must not win by making all angles small.
    squares *= zooms[:, None] ** 2
    return (squares < _TOLERANCE**2) / (1 + squares / _CLOSE**2)


def plane_agreement(first: np.ndarray, second: np.ndarray, zooms: np.ndarray) -> tuple[np.ndarray, int]:
    """Finds the homography that most pairs of rays obey, by RANSAC, and the lens under which they do so best.

    Args:
        first, second: (Z, N, 3), unit rays under each of Z guesses of the lenses.
        zooms: (Z,), each guess's focal length over that of the first guess.

    Returns:
        How well each pair (N,) obeys, from 1 down to 0 for an outlier, and the index of the best guess.
    """
    random, count = np.random.default_rng(0), first.shape[1]
    samples, judges = random.integers(count, size=(_HYPOTHESES, _SAMPLE)), random.permutation(count)[:_JUDGES]
    tried = np.arange(len(zooms))[(len(zooms) - 1) % 4 // 2 :: 4, None]
    matrices = _solve(first[tried[..., None], samples], second[tried[..., None], samples]).swapaxes(0, 1)
    votes = _agreement(matrices, first[tried, judges], second[tried, judges], zooms[tried[:, 0]]).sum(-1)
    hypothesis, lens = np.unravel_index(votes.argmax(), votes.shape)
    best = tried[lens]
    agreement, guess = _agreement(matrices[hypothesis, lens], first[best], second[best], zooms[best])[0], best[0]
    for _ in range(_REFINEMENTS):
        weights = np.sqrt(agreement)[:, None]
        refined = _agreement(_solve(first * weights, second), first, second, zooms)
        winner = refined.sum(1).argmax()
        if refined[winner].sum() <= agreement.sum():
            break
        agreement, guess = refined[winner], winner
    return agreement, int(guess)


def cross_correlate(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sums over t of first[t, i] * second[t + k, j], as (offsets, i, j), for k from 1 - len(first) upwards."""
    count = len(first) + len(second) - 1
    length = fft.next_fast_len(count, real=True)
    spectrum = fft.rfft(second, length, axis=0)
    sums = np.empty((count, first.shape[1], second.shape[1]))
    for index, column in enumerate(first.T):
        sums[:, index] = fft.irfft(fft.rfft(column[::-1], length)[:, None] * spectrum, length, axis=0)[:count]
    return sums


def plane_evidence(first: np.ndarray, second: np.ndarray, min_pairs: int) -> np.ndarray:
    """For every offset of `cross_correlate`, how much better a homography predicts the second rays than their mean.

    The rays (frames, 3) are zero where the lamp was not seen. Each entry of the normal equations is a
    cross-correlation, so a few Fourier transforms give the equations of all offsets.
    """
    upper, entry = np.triu_indices(3), np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
    sums = cross_correlate(*(_outer(rays)[:, upper[0], upper[1]] for rays in (first, second)))
    pairs = sums[:, entry.diagonal()][:, :, entry.diagonal()].sum((1, 2))
    evidence = np.zeros(len(sums))
    usable = np.flatnonzero(pairs > min_pairs - 0.5)
    for start in range(0, len(usable), _OFFSETS_AT_ONCE):
        block = usable[start : start + _OFFSETS_AT_ONCE]
        moments = sums[block][:, entry][..., entry] / pairs[block, None, None, None, None]
        of_first, of_second = np.einsum("nijkk->nij", moments), np.einsum("niikl->nkl", moments)
        # Whitened, or a matrix that sends every ray to nearly nothing would win.
        whiten = np.linalg.inv(np.linalg.cholesky(of_first + 1e-9 * np.eye(3)))
        explained = np.einsum("nai,nijkl,nbj->nkalb", whiten, moments, whiten, optimize=True).reshape(-1, 9, 9)
        left_over = 1 - np.linalg.eigvalsh(explained)[:, -1]
        spread = 1 - np.linalg.eigvalsh(of_second)[:, -1]
        floor = _CLOSE**2
        evidence[block] = np.sqrt(pairs[block]) * np.log((spread + floor) / (left_over + floor))
    return evidence
