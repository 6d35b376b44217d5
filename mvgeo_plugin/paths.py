"""Where the shipped configs lie."""

from pathlib import Path

from .files import PathLike

_PACKAGE = Path(__file__).resolve().parent
_INSTALLED = _PACKAGE / ".mim" / "configs"
CONFIGS = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parent / "configs"


def config_path(name: str) -> str:
    """The absolute path of a shipped config, such as `'mvot/demo.py'`."""
    path = CONFIGS / name
    if not path.is_file():
        known = sorted(str(file.relative_to(CONFIGS)) for file in CONFIGS.glob("[!_]*/*.py"))
        raise FileNotFoundError(f"No config {name!r}. The shipped ones are: {', '.join(known)}")
    return str(path)


def find_config(name: PathLike) -> Path:
    """A config file, by its path or by the name of a shipped one."""
    for path in (Path(name), CONFIGS / name):
        if path.is_file():
            return path
    raise FileNotFoundError(f"No config file {name}")
