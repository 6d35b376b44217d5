"""Print a config with all that it inherits, or list the shipped ones."""

import argparse

from ..paths import find_config, shipped_configs
from .options import add_config_arguments, load_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, optional=True)
    parser.add_argument("--path", action="store_true", help="print only where it lies, for another toolbox's tools")


def run(args: argparse.Namespace) -> None:
    if args.config is None:
        print(*shipped_configs(), sep="\n")
    else:
        print(find_config(args.config).resolve() if args.path else load_config(args).pretty_text)
