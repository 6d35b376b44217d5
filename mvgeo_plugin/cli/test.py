"""Score a model on its test set."""

import argparse
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.hooks import Hook

from ..engine.checkpoints import needs_checkpoint, require_all_weights
from .options import add_runner_arguments, build_runner, load_runner_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_runner_arguments(parser)
    parser.add_argument("checkpoint", nargs="?", help="the weights; a method that has none needs none")
    parser.add_argument("--show", action="store_true", help="show each prediction in a window")
    parser.add_argument("--show-dir", help="write a picture of each prediction to this folder")
    parser.add_argument("--wait-time", type=float, default=2, help="seconds for which --show shows each")


def turn_on_drawing(config: Config, show_dir: str | None, show: bool = False, wait_time: float = 0) -> None:
    hook = config.get("default_hooks", {}).get("visualization")
    if hook is None:
        raise ValueError("--show and --show-dir need `default_hooks.visualization` in the config.")
    is_mmpretrain = hook["type"].endswith("VisualizationHook") and "enable" in hook
    switch, folder = ("enable", "out_dir") if is_mmpretrain else ("draw", "test_out_dir")
    hook.update({switch: True, "show": show, "wait_time": wait_time})
    if show_dir:
        hook[folder] = str(Path(show_dir).resolve())


def run(args: argparse.Namespace) -> None:
    config = load_runner_config(args)
    if args.show or args.show_dir:
        turn_on_drawing(config, args.show_dir, args.show, args.wait_time)
    score(config, args.checkpoint)


class _RequireAllWeights(Hook):
    """The runner must load the checkpoint itself, after hooks such as `EMAHook` have prepared for it."""

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        require_all_weights(runner.model, checkpoint, runner.cfg.load_from)


def score(config: Config, checkpoint: str | None) -> None:
    config.load_from, config.resume = checkpoint, False
    runner = build_runner(config)
    if checkpoint:
        runner.register_hook(_RequireAllWeights(), "HIGHEST")
    elif needs_checkpoint(runner.model):
        raise ValueError("This model has weights: name its checkpoint after the config.")
    runner.test()
