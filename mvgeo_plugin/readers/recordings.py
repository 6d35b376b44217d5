"""Reading several cameras' image folders or video files in step, a frame at a time."""

import heapq
import logging
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, groupby
from pathlib import Path

import cv2
import numpy as np
from mmengine.logging import print_log

from .frames import numbered_files
from .images import IMAGE_SUFFIXES, read_image

# A frame's number, the camera's index, and its image.
_View = tuple[int, int, np.ndarray]


@contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such image folder or video file")
    # An absolute path, so that FFmpeg cannot take a part of the name for a protocol.
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        if not video.isOpened():
            raise ValueError(f"{path}: not a video that OpenCV can read")
        yield video
    finally:
        video.release()


def frame_numbers(source: Path) -> Sequence[int]:
    """The frames of a folder, or those that a video says it has, from 0."""
    if source.is_dir():
        return list(numbered_files(source, IMAGE_SUFFIXES))
    with _opened(source) as video:
        return range(max(1, int(video.get(cv2.CAP_PROP_FRAME_COUNT))))


def _check_rates(videos: Sequence[Path]) -> None:
    rates = {}
    for path in videos:
        with _opened(path) as video:
            rates[path] = video.get(cv2.CAP_PROP_FPS)
    if rates and max(rates.values()) > 1.0005 * min(rates.values()):
        found = ", ".join(f"{path.name} has {rate:g}" for path, rate in rates.items())
        raise ValueError(f"The videos would drift apart, since their frame rates differ: {found}")


def _views(source: Path, camera: int, wanted: Collection[int] | None) -> Iterator[_View]:
    if source.is_dir():
        for frame, path in numbered_files(source, IMAGE_SUFFIXES).items():
            if wanted is None or frame in wanted:
                yield frame, camera, read_image(path)
        return
    with _opened(source) as video:
        # In order, since seeking lands on the wrong frame in many codecs.
        for frame in count() if wanted is None else range(max(wanted, default=-1) + 1):
            if not video.grab():
                if frame < video.get(cv2.CAP_PROP_FRAME_COUNT) - 1:
                    print_log(f"{source} breaks off after {frame} frames", "current", level=logging.WARNING)
                return
            if wanted is None or frame in wanted:
                decoded, image = video.retrieve()
                if not decoded:
                    raise ValueError(f"{source}: frame {frame} is damaged")
                yield frame, camera, image


def _one_ahead(views: Iterator[_View]) -> Iterator[_View]:
    """Decodes the next image in a thread of its own."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, views, None)
        while (view := coming.result()) is not None:
            coming = thread.submit(next, views, None)
            yield view


def read_in_step(
    sources: Sequence[Path | None], wanted: Collection[int] | None = None
) -> Iterator[tuple[int, dict[int, np.ndarray]]]:
    """Each frame's number, and the image of each camera that has it, by the camera's index.

    Args:
        sources: Each camera's image folder or video file. None for a camera that recorded nothing.
        wanted: Only these frames. By default, all.
    """
    present = {camera: source for camera, source in enumerate(sources) if source is not None}
    _check_rates([source for source in present.values() if not source.is_dir()])
    streams = [_one_ahead(_views(source, camera, wanted)) for camera, source in present.items()]
    for frame, views in groupby(heapq.merge(*streams, key=lambda view: view[:2]), key=lambda view: view[0]):
        yield frame, {camera: image for _, camera, image in views}
