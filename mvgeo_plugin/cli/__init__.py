"""The `mvgeo` command. The scripts in tools/ call it too."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..engine.checkpoints import restrict_checkpoints
from ..engine.distributed import stop_ranks
from ..engine.pickles import restrict_pickles
from . import browse, calibrate, config, demo, doctor, infer, occupancy, refine, sweep, test, train

_COMMANDS = {
    "train": train,
    "test": test,
    "infer": infer,
    "browse": browse,
    "occupancy": occupancy,
    "sweep": sweep,
    "refine": refine,
    "calibrate": calibrate,
    "demo": demo,
    "config": config,
    "doctor": doctor,
}


def _parse(arguments: Sequence[str]) -> tuple[str, argparse.Namespace]:
    parser = argparse.ArgumentParser(prog="mvgeo", description="Geometry-aware, multi-view perception.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, command in _COMMANDS.items():
        subparsers.add_parser(name, help=command.__doc__)
    name = parser.parse_args(arguments[:1]).command
    # A parser of its own, since only one without subparsers takes flags and files in any order.
    parser = argparse.ArgumentParser(prog=f"mvgeo {name}", description=_COMMANDS[name].__doc__)
    _COMMANDS[name].add_arguments(parser)
    return name, parser.parse_intermixed_args(arguments[1:])


def _explain(error: Exception) -> str | None:
    """The message for a mistake of the user's, or None for what may be a fault in the code."""
    text = str(error.args[0] if isinstance(error, KeyError) and error.args else error)
    if isinstance(error, ModuleNotFoundError) or "is incompatible. Please install" in text:
        return f"{text}\n`mvgeo doctor` prints the commands that mend this environment."
    if isinstance(error, ValueError | OSError) or "registry. Please check" in text:
        return text
    if isinstance(error, TypeError) and "__init__() got an unexpected keyword" in text:
        return f"{text}. Check the spelling. A config that changes a part's type needs `_delete_=True` in that part."
    return text if isinstance(error, TypeError) and "__init__() missing" in text else None


def main(arguments: Sequence[str] | None = None) -> None:
    name, args = _parse(sys.argv[1:] if arguments is None else arguments)
    # As it ends, Python would search all that was imported for garbage, for up to two seconds.
    atexit.register(gc.freeze)
    restrict_checkpoints()
    restrict_pickles()
    try:
        _COMMANDS[name].run(args)
    except Exception as error:
        if os.environ.get("MVGEO_TRACEBACK") or not (message := _explain(error)):
            raise
        sys.exit(f"mvgeo {name}: {message}\n(MVGEO_TRACEBACK=1 shows the traceback.)")
    stop_ranks()
