"""Where the shipped configs lie."""

import os
from difflib import get_close_matches
from pathlib import Path

from .files import PathLike

_PACKAGE = Path(__file__).resolve().parent
_INSTALLED = _PACKAGE / ".mim" / "configs"
CONFIGS = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parent / "configs"


def shipped_configs() -> list[str]:
    return sorted(file.relative_to(CONFIGS).as_posix() for file in CONFIGS.glob("[!_]*/**/*.py"))


def config_path(name: str) -> str:
    """The absolute path of a shipped config: `'mvot/demo.py'`, or as much of that name's end as is unique."""
    wanted = f"{name.removeprefix('configs/').removesuffix('.py')}.py"
    if (CONFIGS / wanted).is_file():
        return str(CONFIGS / wanted)
    known = shipped_configs()
    if len(found := [config for config in known if config.endswith(f"/{wanted}")]) == 1:
        return str(CONFIGS / found[0])
    close = found or get_close_matches(wanted, known)
    hint = f"Did you mean {' or '.join(close)}?" if close else "`mvgeo config` lists the shipped ones."
    raise FileNotFoundError(f"No config file {name}. {hint}")


def find_config(name: PathLike) -> Path:
    """A config file, by its path or by the name of a shipped one."""
    return Path(name if Path(name).is_file() else config_path(os.fspath(name)))
