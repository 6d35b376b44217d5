"""Re-ranking and scoring beside torchreid's, on clustered random features. Set OMP_NUM_THREADS=1 for one thread.

Each job runs in a process of its own. Its memory is how far that process's peak rises, the result included.
"""

import argparse
import os
import runpy
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measure import describe_machine, process_gigabytes

from mvgeo_plugin.reid import ranking_scores, rerank

# Queries, gallery images, identities and cameras.
SIZES = {"small": (200, 1800, 30, 6), "veri": (1678, 11579, 200, 20), "msmt17": (11659, 82161, 3060, 15)}


def make_data(queries: int, gallery: int, identities: int, cameras: int, width: int) -> tuple[Any, ...]:
    """Features, identities and cameras, each for the queries and for the gallery."""
    random = np.random.default_rng(0)
    ids, views = (random.integers(count, size=queries + gallery) for count in (identities, cameras))
    features = random.standard_normal((len(ids), width), np.float32)
    # This spread leaves the ranking imperfect at any width.
    features += random.standard_normal((identities, width), np.float32)[ids] * np.float32(2 / width**0.25)
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    return tuple(np.split(values, [queries]) for values in (features, ids, views))


def ours(job: str, values: Any, labels: Any, options: Any) -> Any:
    if job == "rerank":
        return rerank(*values, *options.k)
    scores = ranking_scores(rerank(*values, *options.k) if job == "both" else values, *labels)
    return np.array([scores[name] for name in ("mAP", "rank1", "rank5", "rank10")])


def torchreid(job: str, values: Any, labels: Any, options: Any) -> Any:
    if job == "rerank":
        query, gallery = map(torch.from_numpy, values)
        distances = (torch.cdist(*pair).numpy() for pair in ((query, gallery), (query, query), (gallery, gallery)))
        return options.peer["re_ranking"](*distances, *options.k)
    curve, mean_ap = options.peer["evaluate_py"](values, *labels, 50, False)
    return 100 * np.array([mean_ap, *curve[[0, 4, 9]]])


def measured(rival: Any, job: str, size: str, options: Any) -> tuple[Any, float, float, float]:
    """The result, the seconds, the gigabytes added, and those of the whole process."""
    if rival is torchreid:
        options.peer = {
            k: v
            for name in ("utils/rerank", "metrics/rank")
            for k, v in runpy.run_path(f"{options.torchreid}/{name}.py").items()
        }
    for name in ("small", size):  # The first round compiles.
        features, ids, cameras = make_data(*SIZES[name], options.width)
        values = (
            torch.cdist(torch.from_numpy(features[0]), torch.from_numpy(features[1])).numpy()
            if job == "score"
            else features
        )
        Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
        before = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**30
        start = time.perf_counter()
        result = rival(job, values, (*ids, *cameras), options)
        seconds, peak = time.perf_counter() - start, process_gigabytes()
    return result, seconds, max(0, peak - before), peak


def apart(*arguments: Any) -> tuple[Any, float, float, float]:
    with ProcessPoolExecutor(1) as process:
        return process.submit(measured, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("torchreid", help="the folder `torchreid` of a checkout of deep-person-reid")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--width", type=int, default=256, help="of a feature")
    parser.add_argument("-k", type=int, nargs=2, default=(20, 6), metavar=("K1", "K2"))
    options = parser.parse_args()
    print(describe_machine())
    print("| job | size | ours | torchreid | faster by | difference |")
    for size in options.sizes:
        if size == "msmt17":  # torchreid would need about 200 GB.
            scores, seconds, _, peak = apart(ours, "both", size, options)
            print(f"| both | {size} | {seconds:.0f} s, {peak:.1f} GB in all | | | mAP {scores[0]:.1f} |")
            continue
        for job in ("rerank", "score"):
            (found, *own), (expected, *other) = (apart(rival, job, size, options) for rival in (ours, torchreid))
            cells = " | ".join(f"{seconds:.3f} s, {added:.2f} GB" for seconds, added, _ in (own, other))
            errors = np.abs(found - expected)
            differences = f"at most {errors.max():.0e}; {(errors > 1e-5).mean():.4%} above 1e-5"
            print(f"| {job} | {size} | {cells} | {other[0] / own[0]:.1f}x | {differences} |", flush=True)


if __name__ == "__main__":
    main()
