"""Train on synthetic data for about a minute, then print scores and write pictures."""

import argparse
import re
from pathlib import Path

from mmengine.config import Config

from ..paths import CONFIGS
from .options import build_runner, move_data_root
from .test import turn_on_drawing
from .train import resume_from

# hcs/demo.py is called hcs, and hcs/cvcnet_demo.py cvcnet.
DEMOS = {path.stem.rpartition("_")[0] or path.parent.name: path for path in CONFIGS.glob("*/*demo.py")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", choices=sorted(DEMOS))
    parser.add_argument("--work-dir", help="where everything goes (default: work_dirs/<method>_demo)")
    parser.add_argument("--resume", action="store_true", help="continue a run that was interrupted")


def run(args: argparse.Namespace) -> None:
    work_dir = Path(args.work_dir or f"work_dirs/{args.method}_demo")
    config = Config.fromfile(DEMOS[args.method])
    config.work_dir = str(work_dir)
    move_data_root(config, str(work_dir / "data"))
    turn_on_drawing(config, str(work_dir / "pictures"))
    if args.resume:
        resume_from(config, "auto")

    runner = build_runner(config)
    runner.train()
    scores = runner.test()
    print("\nScores on unseen data, in percent:")
    for name, value in scores.items():
        if re.search(config.get("headline_scores", ""), name):
            print(f"  {name:<40}{value:6.1f}")
    print(f"Pictures: {work_dir / 'pictures'}")
