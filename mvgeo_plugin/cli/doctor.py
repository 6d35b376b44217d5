"""Report the versions, which families can run, and how to mend the environment."""

import argparse
import platform
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import NamedTuple

import torch
from mmengine.utils import digit_version

from ..environment import TOOLBOX_OF_FAMILY, TOOLBOXES, install_command, missing_for, mmcv_command, pip
from ..registry import COMPONENTS

_REPORTED = (
    *("mvgeo_plugin", "torch", "torchvision", "numpy", "numba", "timm", "opencv-python", "opencv-python-headless"),
    *("setuptools", "mmengine", "mmcv", "mmcv-lite", *TOOLBOXES, "nuscenes-devkit"),
)


class Trap(NamedTuple):
    """`stops` names the toolboxes that cannot run, or is None if nothing can."""

    cause: str
    fix: str
    stops: tuple[str, ...] | None


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _failure(attempt: Callable[[], object]) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            attempt()
    except Exception as error:
        return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]:.200}"
    return None


def _run_an_operator(device: str) -> None:
    boxes = torch.tensor([[0.0, 0, 1, 1]], device=device)
    import_module("mmcv.ops").nms(boxes, boxes[:, 2].contiguous(), 0.5)


def _mmcv_traps() -> Iterator[Trap]:
    version, detectors = _version("mmcv") or _version("mmcv-lite"), ("mmdet", "mmdet3d")
    if version is None or not any(map(find_spec, detectors)):
        return
    rebuild = mmcv_command()
    if not digit_version("2.0.0rc4") <= digit_version(version) < digit_version("2.2.0"):
        yield Trap(f"mmcv {version}: mmdet and mmdet3d refuse all but 2.0 and 2.1.", rebuild, detectors)
    elif error := _failure(partial(_run_an_operator, "cpu")):
        cause = "mmcv-lite has none" if _version("mmcv-lite") else "they were not built, or built for another torch"
        yield Trap(f"mmcv's operators are missing: {cause} ({error}).", rebuild, detectors)
    elif torch.cuda.is_available() and (error := _failure(partial(_run_an_operator, "cuda"))):
        yield Trap(f"mmcv's operators do not run on this GPU ({error}). Install nvcc first.", rebuild, detectors)


def find_traps() -> Iterator[Trap]:
    if digit_version(_version("numpy") or "0") >= digit_version("2.0.0"):
        older = pip("install", "numpy<2", "opencv-python<4.12", "scipy", "numba", "matplotlib")
        if _failure(torch.zeros(1).numpy):
            yield Trap(f"torch {torch.__version__} was built for NumPy 1, and this is NumPy 2.", older, None)
        elif find_spec("mmdet3d"):
            yield Trap("mmdet3d and nuscenes-devkit need NumPy 1, and this is NumPy 2.", older, ("mmdet3d",))
    yield from _mmcv_traps()
    if not find_spec("pkg_resources") and any(map(find_spec, (*TOOLBOXES, "mim"))):
        cause = "pkg_resources is missing. mim needs it, and so does a config that inherits with `::`."
        yield Trap(cause, pip("install", "setuptools<80"), ("mmdet", "mmdet3d"))


def _import_family(family: str) -> None:
    for modules in COMPONENTS.values():
        for module in modules:
            if module.startswith(f"{family}."):
                import_module(f"..{module}", __package__)
    if toolbox := TOOLBOX_OF_FAMILY[family]:
        import_module(f"{toolbox}.models")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It exits with 1 if something is installed but broken. A toolbox that is absent is no fault."


def run(args: argparse.Namespace) -> None:
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "none"
    for name, version in {
        "python": platform.python_version(),
        **{p: _version(p) for p in _REPORTED},
        "GPU": gpu,
    }.items():
        print(f"{name:<24}{version or '-'}")
    print()
    traps, broken = list(find_traps()), False
    for family, toolbox in TOOLBOX_OF_FAMILY.items():
        if toolbox and (missing := missing_for(toolbox)):
            state = f"needs {' and '.join(missing)}:\n    {install_command(toolbox)}"
        elif any(trap.stops is None or toolbox in trap.stops for trap in traps):
            state = "cannot run; see below"
        elif error := _failure(partial(_import_family, family)):
            state, broken = f"cannot run: {error}", True
        else:
            state = "ready"
        print(f"{family:<24}{state}")
    for trap in traps:
        print(f"\n{trap.cause}\n    {trap.fix}")
    if traps or broken:
        sys.exit(1)
