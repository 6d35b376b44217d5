"""Run a trained model on your own files, and write predictions and pictures."""

import argparse
from pathlib import Path

from mmengine.registry import INFERENCERS

from .options import add_config_arguments, load_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument(
        "inputs",
        nargs="*",
        help="scans, images or folders of them; or a gallery's folder, then queries; or a scene file and/or a folder, "
        "a video or '-' for each camera; or a room's folder; or a calibration, detections and any folder of images",
    )
    parser.add_argument("--checkpoint", "--weights", help="the weights")
    parser.add_argument("--out-dir", help="where the results go (default: work_dirs/<config name>/infer)")
    parser.add_argument("--picture-interval", type=int, metavar="N", help="draw one frame in N, or none for 0")
    parser.add_argument("--device", help="such as cpu or cuda:0 (default: a GPU if there is one)")


def run(args: argparse.Namespace) -> None:
    config = load_config(args)
    if "inferencer" not in config:
        raise ValueError(f"{args.config} names no `inferencer`.")
    # Looked up in the root registry, since building it would search mmdet3d's, which is broken.
    options = dict(config.inferencer)
    inferencer = INFERENCERS.get(options.pop("type"))(config, args.checkpoint, args.device, **options)
    out_dir = Path(args.out_dir or f"work_dirs/{Path(args.config).stem}/infer")
    inferencer(args.inputs, out_dir=out_dir, picture_interval=args.picture_interval, keep_predictions=False)
    print(f"Results: {out_dir}")
