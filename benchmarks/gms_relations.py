"""One identity's relation matrix, beside OpenCV's ORB, BFMatcher and matchGMS for each pair, on one thread.

Memory is Python's and NumPy's: on either side it leaves out OpenCV's own buffers.

matchGMS is in opencv-contrib, whose wheel would overwrite cv2. Put it in a folder of its own, named in PYTHONPATH:
    pip install --no-deps --target PEERS opencv-contrib-python-headless==4.11.0.86
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from measure import describe_machine, median_seconds, traced_megabytes

from mvgeo_plugin.readers.images import find_images
from mvgeo_plugin.reid import gms_match_counts

# OpenCV's time for a pair does not depend on how many there are.
PEER_PAIRS = 100


def opencv_counts(pairs: Sequence[Sequence[Path]]) -> list[int]:
    contrib: Any = cv2
    orb, matcher, counts, size = (
        contrib.ORB.create(10_000, fastThreshold=0),
        cv2.BFMatcher(cv2.NORM_HAMMING),
        [],
        (224, 224),
    )
    for pair in pairs:
        images = (cv2.resize(contrib.imread(str(path), cv2.IMREAD_GRAYSCALE), size) for path in pair)
        (left, left_words), (right, right_words) = (orb.detectAndCompute(image, None) for image in images)
        matches = matcher.match(left_words, right_words)
        counts.append(len(contrib.xfeatures2d.matchGMS(size, size, left, right, matches, withRotation=True)))
    return counts


def compare(paths: Sequence[Path], repeats: int) -> None:
    pairs = np.random.default_rng(0).permutation(list(combinations(range(len(paths)), 2)))
    tried = pairs[:PEER_PAIRS]
    runs: dict[str, Callable[[], Any]] = {
        "ours": partial(gms_match_counts, paths, threads=1),
        "OpenCV": partial(opencv_counts, [[paths[index] for index in pair] for pair in tried]),
    }
    seconds = median_seconds(runs, repeats)
    ours, theirs = 1000 * seconds["ours"] / len(pairs), 1000 * seconds["OpenCV"] / len(tried)
    our_mb, their_mb = map(traced_megabytes, runs.values())
    equal = f"{(runs['ours']()[*tried.T] == runs['OpenCV']()).sum()} of {len(tried)}"
    cells = f"{ours:.2f} ms, {our_mb:.0f} MB | {theirs:.1f} ms, {their_mb:.0f} MB"
    print(f"| {len(paths)} | {cells} | {theirs / ours:.1f}x | {equal} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="of crops; the first ones stand for an identity")
    parser.add_argument("--sizes", type=int, nargs="+", default=[4, 20, 200])
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    print(describe_machine())
    print("| images | ours, a pair | OpenCV, a pair | faster by | equal counts |")
    for size in args.sizes:
        compare(find_images(args.folder)[:size], args.repeats)


if __name__ == "__main__":
    main()
