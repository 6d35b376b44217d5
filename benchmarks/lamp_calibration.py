"""Accuracy, time and memory of `mvgeo calibrate`, on rendered recordings of a lamp."""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from measure import describe_machine, traced_megabytes

from mvgeo_plugin.fisheye.calibration import Calibration, HandMeasurements, LampTrack, calibrate, read_tracks
from mvgeo_plugin.fisheye.calibration.synthetic import LampScene, ceiling_camera
from mvgeo_plugin.geometry import Camera, in_image

BODY_CENTRE = 0.85
A, B = ceiling_camera("A", (0, 0, 3), 20), ceiling_camera("B", (5, 0, 3), 130)
SCENES = {
    "level": LampScene([A, B], offsets=(0, 17)),
    "tilted": LampScene(
        [ceiling_camera("A", (0, 0, 3), 20, (10, -5)), ceiling_camera("B", (5, 0, 3), 130, (-8, 15))], offsets=(0, 17)
    ),
    "unequal": LampScene([A, ceiling_camera("B", (5, 0, 3.8), 130)], offsets=(0, 17)),
    # The outer two never see the lamp together.
    "three": LampScene(
        [A, ceiling_camera("B", (6.5, 0, 3), 130), ceiling_camera("C", (13, 1, 3), -70)],
        room=(-3.5, 16.5, -4, 4),
        offsets=(0, 17, -9),
        reach=6.5,
    ),
    "unsynchronised": LampScene([A, B], offsets=(0, 17.4), coloured=False),
}


def transfer_error(scene: LampScene, cameras: Sequence[Camera], height: float) -> float:
    """RMS pixels, over all ordered pairs of cameras, on fresh points without noise from all over the room."""
    low, high = np.reshape(scene.room, (2, 2)).T
    points = np.column_stack([np.random.default_rng(1000).uniform(low, high, (5000, 2)), np.full(5000, height)])
    pixels, seen = [], []
    for truth in scene.cameras:
        view, valid = truth.project(points)
        near = np.linalg.norm(points[:, :2] - truth.centre[:2].numpy(), axis=1) < scene.reach
        pixels.append(view)
        seen.append(valid & near & in_image(view, truth.image_size or (0, 0)))
    errors = []
    for source, target in permutations(range(len(cameras)), 2):
        mapped = cameras[target].project(cameras[source].lift_to_height(pixels[source], height)[0])[0]
        errors.append((mapped - pixels[target])[seen[source] & seen[target]])
    return float(np.sqrt((np.concatenate(errors) ** 2).sum(1).mean()))


def fit(scene: LampScene, tracks: Sequence[LampTrack]) -> Calibration:
    """With the command's defaults: nothing is known but the heights."""
    return calibrate(tracks, HandMeasurements([float(one.centre[2]) for one in scene.cameras], scene.lamp_height))


def accuracy(name: str, seeds: int, rendered: bool) -> None:
    errors = []
    for seed in range(seeds):
        scene = replace(SCENES[name], seed=seed)
        with TemporaryDirectory() as folder:
            cameras = fit(scene, read_tracks(scene.write(Path(folder))) if rendered else scene.tracks()).cameras
        errors.append([transfer_error(scene, cameras, height) for height in (scene.lamp_height, BODY_CENTRE)])
    columns = (" ".join(f"{error:.2f}" for error in column) for column in zip(*errors, strict=True))
    print(f"| {name} | {'images' if rendered else 'points'} | {' | '.join(columns)} |", flush=True)


def cost(frames: int) -> None:
    scene = replace(SCENES["level"], frames=frames, offsets=(0, frames // 30))
    with TemporaryDirectory() as folder:
        sources = scene.write(Path(folder))
        sample = sorted(sources[0].iterdir())[:100]
        start = time.process_time()
        for path in sample:
            cv2.imread(str(path))
        decoding = (time.process_time() - start) / len(sample)
        start = time.process_time()
        tracks = read_tracks(sources)
        finding = time.process_time() - start
        finding_peak = traced_megabytes(lambda: read_tracks(sources))
    fitting_peak = traced_megabytes(lambda: fit(scene, tracks))
    start = time.process_time()
    cameras = fit(scene, tracks).cameras
    print(
        f"| 2 x {frames} | {finding:.1f} | {500 * finding / frames:.1f} | {1000 * decoding:.1f} "
        f"| {finding_peak:.0f} | {time.process_time() - start:.1f} | {fitting_peak:.0f} "
        f"| {transfer_error(scene, cameras, scene.lamp_height):.2f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["accuracy", "cost"])
    parser.add_argument("--rigs", nargs="+", choices=list(SCENES), default=list(SCENES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--points", action="store_true", help="skip rendering and lamp finding")
    parser.add_argument("--frames", type=int, nargs="+", default=[100, 500, 5000], help="of each camera, for the cost")
    args = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

    print(describe_machine())
    if args.what == "accuracy":
        print(f"| rig | from | px RMS at the lamp's height, by seed | at {BODY_CENTRE} m |")
        for name in args.rigs:
            accuracy(name, args.seeds, not args.points)
    else:
        print("| frames | finding, CPU s | ms a frame | decoding alone | peak MB | fit, CPU s | peak MB | px RMS |")
        for frames in args.frames:
            cost(frames)


if __name__ == "__main__":
    main()
