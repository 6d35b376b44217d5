"""The whole calibration, from recordings or points to cameras."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...files import PathLike, as_list
from ...geometry import Camera
from .checks import refuse_unsound
from .fitting import fit_rig
from .lamp_finding import find_lamp
from .measurements import HandMeasurements
from .pairing import link_cameras
from .point_files import TABLE_SUFFIXES, read_points
from .report import Calibration
from .rig_model import RigModel, guess_lens
from .tracks import LampTrack

MAX_CAMERAS = 16


def _is_table(source: Path | LampTrack) -> bool:
    return isinstance(source, Path) and source.suffix.lower() in TABLE_SUFFIXES and not source.is_dir()


def _named_apart(tracks: list[LampTrack], paths: Sequence[Path]) -> list[LampTrack]:
    """Calls `north/frames` and `south/frames` north and south."""
    if len(tracks) != len(paths) or len({track.name for track in tracks}) == len(tracks):
        return tracks
    return [replace(track, name=path.absolute().parent.name) for track, path in zip(tracks, paths, strict=True)]


def read_tracks(
    sources: Sequence[PathLike], image_size: tuple[int, int] | None = None, threshold: int = 128
) -> list[LampTrack]:
    """The lamp's track for each camera, from image folders, videos and files of points.

    Args:
        image_size: The (width, height) behind ready-made points.
        threshold: See `find_lamp`.
    """
    paths = list(map(Path, sources))
    for index, path in enumerate(paths):
        if not path.exists():
            raise FileNotFoundError(f"{path}: no such folder or file")
        if any(map(path.samefile, paths[:index])):
            raise ValueError(f"{path} is given twice")
    tracks = []
    for path in paths:
        is_points = _is_table(path) or (path.suffix.lower() == ".json" and not path.is_dir())
        tracks += read_points(path, image_size) if is_points else [find_lamp(path, threshold)]
    return _named_apart(tracks, paths)


def _check_count(cameras: int, hand: HandMeasurements, offsets: Sequence[int] | None) -> None:
    if not 2 <= cameras <= MAX_CAMERAS:
        raise ValueError(f"A calibration takes 2 to {MAX_CAMERAS} cameras, got {cameras}")
    if offsets is not None and len(offsets) != cameras:
        raise ValueError(f"Give an offset for each of the {cameras} cameras, got {len(offsets)}")
    hand.heights_of(cameras)


def _known_lenses(given: Sequence[Camera], names: Sequence[str]) -> list[Camera]:
    by_name = {lens.name: lens for lens in given}
    if by_name.keys() >= set(names):
        return [by_name[name] for name in names]
    if len(given) == 1:
        return list(given) * len(names)
    if len(given) != len(names) or by_name.keys() & set(names):
        raise ValueError(
            f"The known lenses ({', '.join(lens.name for lens in given)}) do not match the cameras "
            f"({', '.join(names)}). Give one for all, or one for each, by name or in the same order."
        )
    return list(given)


def _lens_of(track: LampTrack, known: Camera | None, field_of_view: float) -> Camera:
    size = track.image_size or (known.image_size if known else None)
    if size is None:
        raise ValueError(f"{track.name}: ready-made points need the image size. Give --image-size WIDTH HEIGHT.")
    if known and known.image_size not in (None, size):
        raise ValueError(f"{track.name}: the images are {size}, but the known lens is for {known.image_size}")
    # Checks the points against a size that only the lens knows.
    replace(track, image_size=size)
    lens = (known or guess_lens(size, field_of_view)).with_pose(np.eye(3), np.zeros(3))
    lens.name, lens.image_size = track.name, size
    return lens


def calibrate(
    sources: PathLike | Sequence[PathLike] | Sequence[LampTrack],
    hand: HandMeasurements,
    *,
    lenses: Sequence[Camera] | None = None,
    separate_lenses: bool = False,
    level: bool = False,
    offsets: Sequence[int] | None = None,
    field_of_view: float = 180,
    image_size: tuple[int, int] | None = None,
    threshold: int = 128,
) -> Calibration:
    """Calibrates ceiling cameras from a lamp that was moved at one height. Data that cannot fix them are refused.

    Args:
        sources: For each camera an image folder, a video, a JSON file of points or a track; or one CSV file for all.
        lenses: Known ones, which stay as they are: one for all cameras, or one for each, by name or in order.
        separate_lenses: Fit a lens for each camera, and not one for all.
        level: The cameras are known to look straight down.
        offsets: Each camera's frame number at one instant, for cameras that expose together. By default they are
            found, to a fraction of a frame. The rows of a CSV file are taken as paired.
        field_of_view: A rough guess, in degrees across the image's shorter side.
        image_size: The (width, height) behind ready-made points.
        threshold: See `find_lamp`.
    """
    listed = as_list(sources)
    tracks = [source for source in listed if isinstance(source, LampTrack)]
    paths = [Path(source) for source in listed if not isinstance(source, LampTrack)]
    if tracks and paths:
        raise ValueError("Give either tracks or files. `read_tracks` turns files into tracks.")
    if lenses is not None and separate_lenses:
        raise ValueError("Lenses are either known or fitted separately, not both")
    if not 30 <= field_of_view <= 270:
        raise ValueError(f"The field of view must lie between 30 and 270 degrees, got {field_of_view}")
    if image_size is not None and min(image_size) < 1:
        raise ValueError(f"The image size must be positive, got {image_size}")
    has_table = any(map(_is_table, paths))
    if not has_table:
        # Before the recordings are read, which may take minutes.
        _check_count(len(listed), hand, offsets)
    tracks = tracks or read_tracks(paths, image_size, threshold)
    _check_count(len(tracks), hand, offsets)
    names = [track.name for track in tracks]
    if len(set(names)) < len(names):
        raise ValueError(f"Two cameras are named {Counter(names).most_common(1)[0][0]!r}. Rename one.")
    if has_table and offsets is None:
        offsets = [0] * len(tracks)

    known: Sequence[Camera | None] = [None] * len(tracks) if lenses is None else _known_lenses(lenses, names)
    guesses = [_lens_of(track, lens, field_of_view) for track, lens in zip(tracks, known, strict=True)]
    fit_lenses = "known" if lenses is not None else "separate" if separate_lenses else "shared"
    if fit_lenses == "shared" and len({lens.image_size for lens in guesses}) > 1:
        sizes = ", ".join(f"{lens.name} has {lens.image_size}" for lens in guesses)
        raise ValueError(f"Cameras whose images differ in size cannot share a lens ({sizes}). Fit separate lenses.")
    tracks = [track.in_motion() for track in tracks]
    links = link_cameras(tracks, guesses, fit_lenses, offsets)
    fit = fit_rig(RigModel(guesses, hand, fit_lenses, level, fit_delays=offsets is None), tracks, links)
    refuse_unsound(fit, links)
    return Calibration(fit, tracks)
