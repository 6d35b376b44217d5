"""Loading the toolboxes' .pkl annotation files without running code from them."""

import pickle
from collections import Counter, OrderedDict
from typing import IO, Any, ClassVar

import numpy as np
from mmengine.fileio import PickleHandler, register_handler

# Under both names, so that files cross between NumPy 1 and 2.
_NUMPY_HELPERS = {
    f"numpy.{core}.{name}": helper
    for core in ("core", "_core")
    for name, helper in {
        "multiarray._reconstruct": np.empty(0).__reduce__()[0],
        "multiarray.scalar": np.float64().__reduce__()[0],
        "numeric._frombuffer": np.empty(1).__reduce_ex__(5)[0],
    }.items()
}
PLAIN_DATA: dict[str, Any] = {
    **_NUMPY_HELPERS,
    **{
        f"{kind.__module__}.{kind.__name__}": kind
        for kind in (np.ndarray, np.dtype, OrderedDict, Counter, set, range, slice)
    },
    # Protocol 2, which MMEngine writes, spells bytes and sets like this.
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "__builtin__.bytes": lambda: b"",
    "__builtin__.set": set,
}


class PlainUnpickler(pickle.Unpickler):
    allowed: ClassVar = PLAIN_DATA

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in self.allowed:
            raise pickle.UnpicklingError(f"it carries code ({module}.{name})")
        return self.allowed[f"{module}.{name}"]


class PlainPickleHandler(PickleHandler):
    def load_from_fileobj(self, file: IO[bytes], **options: Any) -> Any:
        try:
            return PlainUnpickler(file, **options).load()
        except (pickle.UnpicklingError, EOFError) as error:
            raise ValueError(
                f"A .pkl file of this config is refused: {error}. Only plain data and arrays load."
            ) from None


def restrict_pickles() -> None:
    """From now on, `mmengine.load` takes only plain data and NumPy arrays from a pickle."""
    register_handler(["pkl", "pickle"])(PlainPickleHandler)
