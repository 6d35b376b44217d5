"""Draw a dataset's labels, and report a calibration that contradicts them."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mmengine.registry import DATASETS, VISUALIZERS, init_default_scope
from tqdm import tqdm

from ..engine.spacing import spread
from ..engine.visualizer import sample_name
from .options import add_config_arguments, load_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, also="a scene file")
    parser.add_argument(
        "--output-dir", "--out-dir", help="where the pictures go (default: work_dirs/<config name>/browse)"
    )
    parser.add_argument("--count", type=int, default=20, help="so many frames, evenly spaced (default: 20)")
    parser.add_argument("--show", action="store_true", help="also show each picture in a window")
    parser.add_argument("--not-show", action="store_false", dest="show", help="the default")
    parser.add_argument("--show-interval", type=float, default=2, help="seconds for which --show shows each")


def _as_trained(dataset: Any, count: int) -> Iterator[tuple[Any, Any]]:
    for index in spread(range(len(dataset)), count):
        packed = dataset[index]
        yield packed["inputs"], packed["data_samples"]


def run(args: argparse.Namespace) -> None:
    given = Path(args.config)
    if given.is_dir() or given.suffix.lower() in (".yaml", ".yml"):
        args.config, args.data_root = "mvot/own_rig.py", str(given)
    config = load_config(args)
    init_default_scope(config.get("default_scope", "mmengine"))
    dataset = DATASETS.build({**config.train_dataloader.dataset, "lazy_init": True})
    faults = dataset.diagnose() if hasattr(dataset, "diagnose") else None
    if faults is not None:
        print(
            "\n- ".join(["The calibration contradicts the data:", *faults]) if faults else "No contradiction was found."
        )

    folder = Path(args.output_dir or f"work_dirs/{Path(args.config).stem}/browse")
    visualizer = VISUALIZERS.build({"name": "browse", **config.visualizer, "vis_backends": None})
    count = max(args.count, 0)
    if hasattr(visualizer, "preview"):
        samples = visualizer.preview(config, dataset, count)
    elif hasattr(dataset, "preview"):
        samples = dataset.preview(count)
    else:
        samples = _as_trained(dataset, count)
    for inputs, sample in tqdm(samples, "Pictures", args.count, disable=None):
        name = sample_name(sample)
        visualizer.add_datasample(name, inputs, sample, args.show, args.show_interval, folder / f"{name}.jpg")
    print(f"Pictures: {folder}")
    if faults:
        sys.exit(1)
