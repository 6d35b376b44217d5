"""Starting sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Holds the garbage collector off. PyTorch and a toolbox make a million objects, which it would walk over and
    over for a third of the time that they take to import."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This makes them old without a walk.
            gc.freeze()
            gc.unfreeze()
        gc.enable()
