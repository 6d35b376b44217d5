"""The flags that several commands share, and their effect on a config."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmengine.config import Config, DictAction
from mmengine.registry import RUNNERS, init_default_scope
from mmengine.runner import Runner

from ..engine.runner import SafeRunner
from ..paths import find_config
from ..startup import importing

_DATA_SECTIONS = ("train_dataloader", "val_dataloader", "test_dataloader", "val_evaluator", "test_evaluator")


def add_config_arguments(parser: argparse.ArgumentParser, also: str = "", optional: bool = False) -> None:
    kinds = "a config file, or the name of a shipped one, such as mvot/demo.py"
    parser.add_argument("config", nargs="?" if optional else None, help=f"{kinds}; or {also}" if also else kinds)
    parser.add_argument("--data-root", help="the dataset's folder, in place of the config's")
    parser.add_argument(
        "--cfg-options", nargs="+", action=DictAction, metavar="KEY=VALUE", help="override config entries"
    )


def add_runner_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--work-dir", help="where logs and checkpoints go (default: work_dirs/<config name>)")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local_rank", "--local-rank", type=int, default=0, help=argparse.SUPPRESS)


def _moved(value: Any, old_root: str | None, new_root: str) -> Any:
    if isinstance(value, dict):
        return {
            key: new_root if key == "data_root" else _moved(item, old_root, new_root) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_moved(item, old_root, new_root) for item in value]
    # Stock configs build paths such as an evaluator's `ann_file` from their `data_root`.
    if old_root and isinstance(value, str) and value.startswith(old_root.rstrip("/") + "/"):
        return new_root + value.removeprefix(old_root.rstrip("/") + "/")
    return value


def move_data_root(config: Config, data_root: str) -> None:
    """Points every dataset and evaluator of the config at another folder."""
    new_root = data_root.rstrip("/") + "/"
    for section in _DATA_SECTIONS:
        if section in config:
            config[section] = _moved(config[section], config.get("data_root"), new_root)
    config.data_root = new_root


def load_config(args: argparse.Namespace) -> Config:
    config = Config.fromfile(find_config(args.config))
    options = args.cfg_options or {}
    data_root = args.data_root or options.pop("data_root", None)
    if data_root:
        move_data_root(config, str(data_root))
    config.merge_from_dict(options)
    return config


def load_runner_config(
    args: argparse.Namespace, default_folder: Callable[[Path], Path] = lambda config: Path("work_dirs", config.stem)
) -> Config:
    config = load_config(args)
    os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
    config.launcher = args.launcher
    config.work_dir = args.work_dir or config.get("work_dir") or str(default_folder(find_config(args.config)))
    return config


@importing()
def build_runner(config: Config) -> Runner:
    # A runner would put the config through yapf four times, and at each checkpoint. `fromfile` loses this option.
    object.__setattr__(config, "_format_python_code", False)
    # A runner names its scope by the second. A second run within it would get the first one's, which is not current.
    init_default_scope(config.get("default_scope") or "mmengine")
    return RUNNERS.build(config) if "runner_type" in config else SafeRunner.from_cfg(config)
