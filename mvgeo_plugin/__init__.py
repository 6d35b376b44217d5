"""Geometry-aware, multi-view perception for MMEngine.

Importing the package makes its components buildable by name and lets MMEngine's checkpoints load
with `weights_only` on. It imports no toolbox.
"""

from importlib import import_module
from types import ModuleType

from .startup import importing

try:
    from cv2 import imdecode  # noqa: F401
except ImportError as error:
    # Said here, since `mvgeo doctor` could not start either.
    raise ImportError(
        f"OpenCV cannot be imported: {error}. Run `pip install --force-reinstall --no-deps opencv-python-headless`, "
        "with `<4.12` for NumPy 1. If only libGL is missing, `apt-get install libgl1 libglib2.0-0` serves too."
    ) from error

with importing():
    from .engine.checkpoints import allow_mmengine_checkpoints
    from .environment import TOOLBOX_OF_FAMILY
    from .paths import config_path
    from .registry import register_components

__version__ = "0.1.0"
__all__ = ["config_path"]

_SUBPACKAGES = ("geometry", "kitti", *TOOLBOX_OF_FAMILY)

register_components()
allow_mmengine_checkpoints()


def __getattr__(name: str) -> ModuleType:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
