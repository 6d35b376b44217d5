"""Train a model."""

import argparse
from pathlib import Path

from mmengine.config import Config
from mmengine.device import get_device

from ..engine.checkpoints import latest_checkpoint
from ..files import atomic_path
from .options import add_runner_arguments, build_runner, load_runner_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_runner_arguments(parser)
    parser.add_argument(
        "--resume",
        nargs="?",
        const="auto",
        metavar="PATH",
        help="continue from a checkpoint (bare: the latest)",
    )
    parser.add_argument("--amp", action="store_true", help="train in mixed precision, on a GPU")
    parser.add_argument("--auto-scale-lr", action="store_true", help="scale the learning rate with the batch")


def resume_from(config: Config, named: str) -> None:
    checkpoint = latest_checkpoint(Path(config.work_dir)) if named == "auto" else named
    # With nothing to resume, the config's own `load_from` still holds.
    if checkpoint:
        config.resume, config.load_from = True, str(checkpoint)
    else:
        print(f"No checkpoint in {config.work_dir} to resume from: starting afresh.")


def _own_folder(config: Path) -> Path:
    """`work_dirs/<name>`, unless a config of that name from another folder has trained there."""
    family, usual = config.resolve().parent.name, Path("work_dirs", config.stem)
    owner = usual / ".config_folder"
    if not owner.is_file():
        with atomic_path(owner, shared=True) as partial:
            partial.write_text(family)
    elif owner.read_text() != family:
        print(f"{usual} holds a run of {owner.read_text()}/{config.name}. This one goes to {usual}_{family}.")
        return Path(f"{usual}_{family}")
    return usual


def run(args: argparse.Namespace) -> None:
    config = load_runner_config(args, _own_folder)
    if args.amp:
        if get_device() == "cpu":
            raise ValueError("--amp needs a GPU, and none was found. Leave the flag out.")
        config.optim_wrapper.type = "AmpOptimWrapper"
        config.optim_wrapper.setdefault("loss_scale", "dynamic")
    if args.auto_scale_lr:
        if "base_batch_size" not in config.get("auto_scale_lr", {}):
            raise ValueError("--auto-scale-lr needs `auto_scale_lr = dict(base_batch_size=N)` in the config.")
        config.auto_scale_lr.enable = True
    if args.resume:
        resume_from(config, args.resume)
    build_runner(config).train()
