"""Loading the toolboxes' .pkl annotation files without running code from them."""

import pickle
from collections import OrderedDict
from typing import IO, Any

import numpy as np
from mmengine.fileio import PickleHandler, register_handler

from .checkpoints import NUMPY_HELPERS

_PLAIN_DATA = {
    **NUMPY_HELPERS,
    **{f"{kind.__module__}.{kind.__name__}": kind for kind in (np.ndarray, np.dtype, OrderedDict, set, range, slice)},
    # Protocol 2, which MMEngine writes, spells bytes and sets like this.
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "__builtin__.bytes": lambda: b"",
    "__builtin__.set": set,
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _PLAIN_DATA:
            raise pickle.UnpicklingError(f"it carries code ({module}.{name})")
        return _PLAIN_DATA[f"{module}.{name}"]


class PlainPickleHandler(PickleHandler):
    def load_from_fileobj(self, file: IO[bytes], **options: Any) -> Any:
        try:
            return _PlainUnpickler(file, **options).load()
        except (pickle.UnpicklingError, EOFError) as error:
            raise ValueError(
                f"A .pkl file of this config is refused: {error}. Only plain data and arrays load."
            ) from None


def restrict_pickles() -> None:
    """From now on, `mmengine.load` takes only plain data and NumPy arrays from a pickle."""
    register_handler(["pkl", "pickle"])(PlainPickleHandler)
