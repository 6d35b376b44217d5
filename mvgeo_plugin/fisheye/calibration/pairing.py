"""Which frames of different cameras show the same instant."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import find_peaks
from tqdm import tqdm

from ...geometry import Camera
from .homography import cross_correlate, plane_agreement, plane_evidence
from .tracks import MAX_FRAMES, LampTrack

MIN_PAIRS = 20
_CANDIDATES = 8
_MIN_AGREEING = 0.5
_MAX_HUE_DIFFERENCE = np.radians(60)
_SAMPLE = 400
# The focal lengths (Z, 2) to try for two cameras, over those of the first guess.
_STEPS = 1.06 ** np.arange(-7, 10)
_ZOOMS = {
    "known": np.ones((1, 2)),
    "shared": np.column_stack([_STEPS, _STEPS]),
    "separate": np.array(list(product(_STEPS[::2], repeat=2))),
}
# Another offset is as good at this share of the best one's score.
_RIVAL = 0.9


@dataclass(frozen=True)
class Link:
    """Two cameras that saw the lamp together.

    Attributes:
        offset: The second camera's frame number less the first's, at one instant.
        rows: (2, N), the sightings in each camera's track that agree with the lamp moving on a plane.
        score: Their number, each weighted by how well it agrees.
        zoom: (2,), the focal lengths under which they agree best, over those of the first guess.
        rival: Another offset that does as well.
    """

    first: int
    second: int
    offset: int
    rows: np.ndarray
    score: float
    zoom: np.ndarray
    rival: int | None = None

    def reversed(self) -> "Link":
        rival = None if self.rival is None else -self.rival
        return Link(self.second, self.first, -self.offset, self.rows[::-1], self.score, self.zoom[::-1], rival)


def _by_frame(track: LampTrack, values: np.ndarray) -> np.ndarray:
    series = np.zeros((track.frames[-1] - track.frames[0] + 1, values.shape[1]))
    series[track.frames - track.frames[0]] = values
    return series


def _without_jumps(rays: np.ndarray) -> np.ndarray:
    jumps = np.linalg.norm(rays - median_filter(rays, (5, 1), mode="mirror"), axis=1)
    usual_step = np.median(np.linalg.norm(np.diff(rays, axis=0), axis=1))
    return rays * (jumps <= 4 * usual_step + 0.01)[:, None]


def _likely_offsets(tracks: Sequence[LampTrack], rays: Sequence[np.ndarray]) -> set[int]:
    """Those at which the lamp's paths, or its colours, match best."""
    first, second = tracks
    if max(track.frames[-1] - track.frames[0] for track in tracks) >= MAX_FRAMES:
        return {0}
    paths = [_by_frame(track, _without_jumps(seen)) for track, seen in zip(tracks, rays, strict=True)]
    curves = [plane_evidence(paths[0], paths[1], MIN_PAIRS)]
    if first.hues is not None and second.hues is not None:
        colours = [
            _by_frame(track, np.nan_to_num(np.column_stack([np.cos(hues), np.sin(hues)])))
            for track, hues in ((first, first.hues), (second, second.hues))
        ]
        curves.append(np.einsum("nii->n", cross_correlate(*colours)))
    offsets = {0}
    for curve in curves:
        peaks = find_peaks(curve, height=1e-6, distance=max(3, len(curve) // 500))[0]
        offsets |= set((peaks[curve[peaks].argsort()[-_CANDIDATES:]] + second.frames[0] - first.frames[-1]).tolist())
    return offsets


def _a_little_later(track: LampTrack, rows: np.ndarray, fraction: float) -> np.ndarray:
    """These sightings, moved a fraction of the way to those of the next frame, or the last if it is negative."""
    neighbours = (rows + int(np.sign(fraction))).clip(0, len(track.frames) - 1)
    adjacent = np.abs(track.frames[neighbours] - track.frames[rows]) == 1
    return track.pixels[rows] + abs(fraction) * adjacent[:, None] * (track.pixels[neighbours] - track.pixels[rows])


class _Search:
    """Scores offsets between two cameras by how many of the pairs that they make lie on one plane."""

    def __init__(self, tracks: Sequence[LampTrack], lenses: Sequence[Camera], zooms: np.ndarray) -> None:
        self.tracks, self.lenses, self.zooms = tracks, lenses, zooms
        self._results: dict[float, tuple[float, np.ndarray]] = {}

    def _pairs(self, offset: float) -> np.ndarray:
        first, second = self.tracks
        return np.array(np.intersect1d(first.frames + round(offset), second.frames, True, return_indices=True)[1:])

    def _agreement(self, rows: np.ndarray, offset: float, zooms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, second = self.tracks
        agreement, alike = np.zeros(rows.shape[1]), np.ones(rows.shape[1], bool)
        if first.hues is not None and second.hues is not None:
            alike = ~(np.cos(first.hues[rows[0]] - second.hues[rows[1]]) < np.cos(_MAX_HUE_DIFFERENCE))
        if alike.sum() < max(MIN_PAIRS, _MIN_AGREEING * len(alike)):
            return agreement, zooms[0]
        views = first.pixels[rows[0, alike]], _a_little_later(second, rows[1, alike], offset - round(offset))
        rays = []
        for lens, pixels, zoom in zip(self.lenses, views, zooms.T, strict=True):
            centre = lens.camera_matrix[:2, 2].numpy()
            rays.append(lens.lift(centre + (pixels - centre) / zoom[:, None, None])[0])
        agreement[alike], best = plane_agreement(rays[0], rays[1], np.sqrt(zooms.prod(1)))
        return agreement, zooms[best]

    def score(self, offset: float) -> float:
        if offset not in self._results:
            rows = self._pairs(offset)
            sample = np.random.default_rng(0).permutation(rows.shape[1])[:_SAMPLE]
            agreement, zoom = self._agreement(rows[:, sample], offset, self.zooms)
            enough = np.count_nonzero(agreement) >= max(MIN_PAIRS, _MIN_AGREEING * len(sample))
            self._results[offset] = (float(agreement.mean()) * rows.shape[1] if enough else 0.0), zoom
        return self._results[offset][0]

    def _climb(self, offset: float, steps: Sequence[float]) -> float:
        """Steps of less than a frame serve cameras that do not expose together."""
        for step in steps:
            offset = max((offset, offset - step, offset + step), key=self.score)
        return offset

    def best_offset(self) -> tuple[float, int | None]:
        """The best offset, and a distant one that is as good, if there is one."""
        rays = [lens.lift(track.pixels)[0] for lens, track in zip(self.lenses, self.tracks, strict=True)]
        # Zero comes first, and so wins a tie.
        candidates = [self._climb(one, [0.375]) for one in sorted(_likely_offsets(self.tracks, rays), key=abs)]
        if not any(map(self.score, candidates)):
            return 0, None
        best = self._climb(max(candidates, key=self.score), [16, 8, 4, 2, 1, 0.5, 0.25])
        # On a circle at a steady pace, any offset fits: it only turns one camera round the circle's centre.
        distant = max(4, self._pairs(best).shape[1] // 20)
        others = [one for one in (*candidates, best - distant, best + distant) if abs(one - best) >= distant]
        rival = max(others, key=self.score)
        return best, round(rival) if self.score(rival) > _RIVAL * self.score(best) else None

    def link(self, first: int, second: int, given: int | None) -> Link | None:
        offset, rival = self.best_offset() if given is None else (given, None)
        if not self.score(offset):
            return None
        (score, zoom), rows = self._results[offset], self._pairs(offset)
        agreeing = self._agreement(rows, offset, zoom[None])[0] > 0
        return Link(first, second, round(offset), rows[:, agreeing], score, zoom, rival) if agreeing.any() else None


def link_cameras(
    tracks: Sequence[LampTrack], lenses: Sequence[Camera], fit_lenses: str, offsets: Sequence[int] | None
) -> list[Link]:
    """The strongest links that join all cameras. Each leads from camera 0, or from an earlier link, to a new camera.

    Args:
        lenses: One for each camera.
        fit_lenses: See `RigModel`.
        offsets: Each camera's frame number at one instant. By default, they are searched for.
    """
    for track in tracks:
        if len(track.frames) < MIN_PAIRS:
            raise ValueError(f"{track.name} saw the lamp {len(track.frames)} times; at least {MIN_PAIRS} are needed")
    links: list[Link] = []
    pairs = list(combinations(range(len(tracks)), 2))
    for first, second in tqdm(pairs, "Pairing", disable=None, leave=False, delay=2):
        search = _Search((tracks[first], tracks[second]), (lenses[first], lenses[second]), _ZOOMS[fit_lenses])
        if link := search.link(first, second, None if offsets is None else offsets[second] - offsets[first]):
            links += [link, link.reversed()]
    tree, joined = [], {0}
    while len(joined) < len(tracks):
        if not (outward := [link for link in links if link.first in joined and link.second not in joined]):
            inside = ", ".join(tracks[index].name for index in sorted(joined))
            outside = ", ".join(track.name for index, track in enumerate(tracks) if index not in joined)
            paired = (
                " The frames were paired as given, by the offsets or a CSV file's rows. If the recordings start at "
                "different times, --offsets must say so."
            )
            raise ValueError(
                f"Nothing joins {outside} to {inside}. Two cameras must see the lamp together in at least {MIN_PAIRS} "
                "frames, most of which agree with a lamp at one height. Check that the views overlap, that the frame "
                f"rates are equal, and that the images are not mirrored.{'' if offsets is None else paired}"
            )
        tree.append(max(outward, key=lambda link: link.score))
        joined.add(tree[-1].second)
    return tree


def offsets_along(links: Sequence[Link]) -> np.ndarray:
    """Each camera's frame number at the first camera's frame 0."""
    offsets = np.zeros(len(links) + 1, np.int64)
    for link in links:
        offsets[link.second] = offsets[link.first] + link.offset
    return offsets
