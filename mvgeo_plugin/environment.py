"""What each family needs of the environment, and the commands that supply it."""

import shlex
import sys
from importlib.util import find_spec

from .paths import CONFIGS

TOOLBOXES = ("mmdet", "mmdet3d", "mmpretrain")
TOOLBOX_OF_FAMILY = {"multiview": None, "fisheye": None, "reid": "mmpretrain", "viewpoint": "mmdet", "lidar": "mmdet3d"}
_TOO_NEW = "Use an environment with Python 3.11 or 3.12: mmcv's operators do not build on this one."
_REQUIREMENTS = {"mmdet3d": ("mmdet", "mmdet3d", "nuscenes-devkit>=1.2", "numpy<2")}


def pip(*arguments: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", *arguments])


def mmcv_command() -> str:
    """PyPI has mmcv as source only, which needs our script to build with today's PyTorch."""
    if sys.version_info >= (3, 13):
        return _TOO_NEW
    build = shlex.join(["bash", str(CONFIGS.parent / "tools/build_mmcv.sh"), sys.executable])
    steps = [
        pip("install", "setuptools<80", "wheel", "ninja"),
        f"wheel=$({build})",
        pip("uninstall", "-y", "mmcv", "mmcv-lite"),
        f'{pip("install", "--no-deps")} "$wheel"',
    ]
    return " && ".join(steps)


def missing_for(toolbox: str) -> list[str]:
    needed = ("mmcv", "mmdet", toolbox) if toolbox == "mmdet3d" else ("mmcv", toolbox)
    return [name for name in needed if find_spec(name) is None]


def install_command(toolbox: str) -> str:
    lacks_mmcv = "mmcv" in missing_for(toolbox)
    if toolbox == "mmpretrain":  # It needs no operators.
        return pip("install", toolbox, *["mmcv-lite==2.1.0"] * lacks_mmcv)
    if sys.version_info >= (3, 13):
        return _TOO_NEW
    command = pip("install", *_REQUIREMENTS.get(toolbox, (toolbox,)), "setuptools<80")
    return f"{command} && {mmcv_command()}" if lacks_mmcv else command


def require_toolbox(toolbox: str, component: str) -> None:
    if missing := missing_for(toolbox):
        raise ModuleNotFoundError(
            f"{component} needs {' and '.join(missing)}. In mvgeo_plugin's checkout, run `tools/setup_env.sh full`. "
            f"Elsewhere:\n  {install_command(toolbox)}"
        )
