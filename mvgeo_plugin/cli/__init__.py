"""The `mvgeo` command. The scripts in tools/ call it too."""

import argparse
import os
import sys
from collections.abc import Sequence

import torch.distributed

from .. import __version__
from . import browse, demo, infer, test, train

_COMMANDS = {"train": train, "test": test, "infer": infer, "browse": browse, "demo": demo}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="mvgeo", description="Geometry-aware, multi-view perception.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, command in _COMMANDS.items():
        command.add_arguments(subparsers.add_parser(name, help=command.__doc__, description=command.__doc__))
    args, later = parser.parse_known_args(arguments)
    # argparse takes a list of inputs only where it stands before the first flag.
    if later and (not hasattr(args, "inputs") or any(word.startswith("-") and word != "-" for word in later)):
        parser.error(f"unrecognized arguments: {' '.join(later)}")
    if later:
        args.inputs += later

    # MMEngine loads checkpoints from URLs with an unrestricted unpickler unless this is set.
    os.environ.pop("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", None)
    os.environ["TORCH_FORCE_WEIGHTS_ONLY_LOAD"] = "1"
    try:
        _COMMANDS[args.command].run(args)
    except (ValueError, OSError, ModuleNotFoundError) as error:
        if os.environ.get("MVGEO_TRACEBACK"):
            raise
        sys.exit(f"mvgeo {args.command}: {error}\n(MVGEO_TRACEBACK=1 shows the traceback.)")
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
