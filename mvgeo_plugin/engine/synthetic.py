"""Writing a demo's data."""

import shutil
from collections.abc import Callable
from pathlib import Path

from mmengine.dist import barrier, is_main_process


def generate_once(folder: Path, write: Callable[[Path], None]) -> None:
    """Has one rank fill the folder, atomically, unless it holds anything already."""
    target = folder.resolve()
    if is_main_process() and not any(target.glob("*")):
        partial = target.with_name(f".{target.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        write(partial)
        partial.replace(target)
    barrier()
