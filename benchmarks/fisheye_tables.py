"""QMS, mAP and the count's error of each method, on Terrace's boxes and on Wildtrack's positions under fisheyes.

python benchmarks/fisheye_tables.py --terrace data/Terrace --wildtrack data/Wildtrack
"""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mvgeo_plugin.fisheye import GeometricMatcher, matching_scores
from mvgeo_plugin.fisheye.datasets import LabelledViewsDataset
from mvgeo_plugin.fisheye.structures import Instant
from mvgeo_plugin.fisheye.synthetic import level_rig, observe
from mvgeo_plugin.multiview.layouts import TERRACE, WILDTRACK, read_layout

PAPER = dict(assignment="greedy", reject=False)
GEOMETRY: dict[str, dict[str, Any]] = {
    **{name.upper(): dict(distance=name, **PAPER) for name in ("ppd", "psmd", "pstd", "cbd")},
    "default, reject=False": dict(reject=False),
    "default": {},
}
LOOKS: dict[str, dict[str, Any]] = {
    "appearance": dict(distance="appearance", **PAPER),
    "fusion, reject=False": dict(distance="fusion", reject=False),
    "fusion": dict(distance="fusion"),
}


def row(name: str, values: Sequence[float]) -> None:
    print(f"| {name} | {' | '.join(f'{value:.2f}' for value in values)} |", flush=True)


def terrace(root: Path) -> None:
    def instants(first: int | None, last: int | None) -> list[Instant]:
        dataset = LabelledViewsDataset(str(root), unit="mm", frames=(first, last))
        return [dataset[index]["data_samples"] for index in range(len(dataset))]

    train, test = instants(None, TERRACE.first_test_frame - 1), instants(TERRACE.first_test_frame, None)
    resnet = dict(model=dict(type="TimmFeatures", name="resnet50.a1_in1k"))
    matcher, rig, train = GeometricMatcher("fusion", appearance=resnet), test[0].rig, train[::10]
    boxes, ids = [instant.boxes for instant in train], [instant.person_ids for instant in train]
    prior = matcher.fit(rig, boxes, ids, list(map(matcher.features, train)))
    print(f"Terrace: {len(test)} test frames. From {len(train)} training frames, {prior}")
    boxes, ids = [instant.boxes for instant in test], [instant.person_ids for instant in test]
    features = list(map(matcher.features, test))
    print("| method | QMS | mAP | precision | count error | QMS with the default prior |")
    for name, options in (GEOMETRY | LOOKS).items():
        fitted, unfitted = (
            matching_scores(GeometricMatcher(**options, prior=values).match_all(rig, boxes, features), ids)
            for values in (asdict(prior), None)
        )
        row(name, [*fitted.values(), unfitted["QMS"]])


def wildtrack(root: Path) -> None:
    labels = read_layout(root, WILDTRACK).read_labels
    assert labels is not None
    rig, frames = level_rig([(3, 0, 4), (3, 9, 4), (3, 18, 4)]), labels().values()
    generators = map(np.random.default_rng, range(5))
    runs = [
        list(zip(*(observe(rig, people.positions, random) for people in frames), strict=True)) for random in generators
    ]
    print(f"Wildtrack: {len(frames)} frames, the mean of seeds 0 to 4. The prior is the default.")
    print("| method | QMS | mAP | precision | count error | QMS of each seed |")
    for name, options in GEOMETRY.items():
        matcher = GeometricMatcher(**options)
        scores = np.array([list(matching_scores(matcher.match_all(rig, boxes), ids).values()) for boxes, ids in runs])
        row(name, [*scores.mean(0), *scores[:, 0]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terrace", type=Path)
    parser.add_argument("--wildtrack", type=Path)
    args = parser.parse_args()
    if args.wildtrack:
        wildtrack(args.wildtrack)
    if args.terrace:
        terrace(args.terrace)


if __name__ == "__main__":
    main()
