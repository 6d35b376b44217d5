"""Matching 3 cameras and 20 people, beside a loop over frames and heights with `cv2.omnidir`.

The peer needs opencv-contrib, whose wheel would overwrite cv2, so it goes into a folder of its own:
    pip install --no-deps --target PEERS opencv-contrib-python-headless==4.11.0.86
    OMP_NUM_THREADS=1 PYTHONPATH=PEERS python benchmarks/fisheye_speed.py
"""

import argparse
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations, cycle, islice
from typing import Any

import cv2
import numpy as np
from measure import describe_machine, median_seconds, traced_megabytes

from mvgeo_plugin.fisheye import GeometricMatcher
from mvgeo_plugin.fisheye.synthetic import level_rig, observe

HEIGHTS = np.linspace(1.28, 2.08, 21)
RIG = level_rig([(3, 0, 4), (3, 9, 4), (3, 18, 4)])
LENSES = [(camera.camera_matrix.numpy(), np.array([float(getattr(camera, "xi"))])) for camera in RIG]  # noqa: B009
POSES = [(camera.rotation.numpy(), camera.translation.numpy(), camera.centre.numpy()) for camera in RIG]
VECTORS = [cv2.Rodrigues(rotation)[0] for rotation, _, _ in POSES]


def peer_psmd(views: Sequence[np.ndarray], rays: Sequence[np.ndarray], source: int, target: int) -> np.ndarray:
    (matrix, xi), centre = LENSES[target], POSES[source][2]
    predicted = []
    for height in HEIGHTS:
        points = centre + rays[source] * ((height / 2 - centre[2]) / rays[source][:, 2:])
        pose = VECTORS[target], POSES[target][1]
        predicted.append(cv2.omnidir.projectPoints(points[None], *pose, matrix, xi[0], np.zeros(4))[0][0])  # type: ignore[attr-defined]
    return np.linalg.norm(np.array(predicted)[:, :, None] - views[target], axis=-1).min(0)


def peer(instants: Iterable[Sequence[np.ndarray]]) -> Iterator[list[list[list[int]]]]:
    """PSMD in both directions, and greedy matching."""
    for views in instants:
        rays = []
        for view, (matrix, xi), (rotation, _, _) in zip(views, LENSES, POSES, strict=True):
            flat = cv2.omnidir.undistortPoints(view[None], matrix, np.zeros(4), xi, np.eye(3))[0]  # type: ignore[attr-defined]
            rays.append(np.column_stack([flat, np.ones(len(flat))]) @ rotation)
        found = []
        for one, other in combinations(range(len(views)), 2):
            distances, pairs = peer_psmd(views, rays, one, other) + peer_psmd(views, rays, other, one).T, []
            for _ in range(min(distances.shape)):
                row, column = divmod(int(distances.argmin()), distances.shape[1])
                distances[row], distances[:, column] = np.inf, np.inf
                pairs.append([row, column])
            found.append(sorted(pairs))
        yield found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instants", type=int, nargs="+", default=[60, 6000, 60000])
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    random = np.random.default_rng(0)
    scenes = [observe(RIG, random.uniform((-1, -2), (7, 20), (20, 2)), random, missed=0)[0] for _ in range(6000)]
    paper = partial(GeometricMatcher, assignment="greedy", reject=False)
    matchers = {name: paper(name) for name in ("psmd", "cbd", "pstd", "ppd")} | {"default": GeometricMatcher()}
    ours = matchers["psmd"].match_all(RIG, scenes[:300])
    same = [
        theirs == [match.pairs(*pair).tolist() for pair in combinations(range(3), 2)]
        for theirs, match in zip(peer(scenes[:300]), ours, strict=True)
    ]
    print(f"{describe_machine()}. The same PSMD matches as the peer in {sum(same)} of 300 instants.")
    methods: dict[str, Callable[[Any], Iterator[Any]]] = {"cv2.omnidir": peer}
    methods |= {name: partial(matcher.match_all, RIG) for name, matcher in matchers.items()}

    def consume(method: Callable[[Any], Iterator[Any]], count: int) -> None:
        deque(method(islice(cycle(scenes), count)), 0)

    print("| instants | method | seconds | speed-up | peak MB |\n|---|---|---|---|---|")
    for count in args.instants:
        rivals = {name: partial(consume, method, count) for name, method in methods.items()}
        if count > 6000:  # It would take minutes.
            del rivals["cv2.omnidir"]
        times = median_seconds(rivals, args.repeats)
        for name, seconds in times.items():
            ratio = f"{times['cv2.omnidir'] / seconds:.1f}x" if "cv2.omnidir" in times else ""
            # The tensors inside a projection, under 10 MB, are not traced.
            peak = traced_megabytes(partial(consume, peer, 60) if name == "cv2.omnidir" else rivals[name])
            print(f"| {count} | {name} | {seconds:.3f} | {ratio} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    main()
