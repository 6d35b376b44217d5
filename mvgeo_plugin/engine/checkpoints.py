"""Loading MMEngine's checkpoints without running code from them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from types import SimpleNamespace
from typing import Any, ClassVar
from unittest.mock import patch

import numpy as np
import torch
from mmengine.config import ConfigDict
from mmengine.logging import HistoryBuffer
from mmengine.optim.scheduler import OneCycleParamScheduler

from ..files import PathLike
from .distributed import unwrapped
from .pickles import PLAIN_DATA, PlainUnpickler

# MMEngine pickles these methods, and pickle stores a method as a call of getattr.
_PICKLED_METHODS = {
    HistoryBuffer: ("min", "max", "current", "mean"),
    OneCycleParamScheduler: ("_annealing_cos", "_annealing_linear"),
}


def _pickled_method(owner: Any, name: str) -> Callable[..., Any]:
    """Stands in for getattr, which would open the way to any code."""
    if not (isinstance(owner, type) and name in _PICKLED_METHODS.get(owner, ())):
        raise UnpicklingError(f"Unsupported global: GLOBAL getattr({owner!r},{name!r})")
    return getattr(owner, name)


_BESIDE_WEIGHTS = {
    **{name: value for name, value in PLAIN_DATA.items() if name.startswith("numpy.")},
    **{f"{kind.__module__}.{kind.__name__}": kind for kind in (*_PICKLED_METHODS, ConfigDict, bytes)},
    "builtins.getattr": _pickled_method,
}
# Before 2.6, `weights_only` cannot be extended by name, and a legacy file gets round it.
_EXTENSIBLE = torch.__version__ >= "2.6"
_torch_load = torch.load


def allow_mmengine_checkpoints() -> None:
    """Lets `torch.load(weights_only=True)` read the plain data that MMEngine stores beside weights."""
    if _EXTENSIBLE:
        dtypes = {type(np.dtype(code)) for code in "?bBhHiIlLqQefdSU"}
        named: list[Any] = [(value, name) for name, value in _BESIDE_WEIGHTS.items()]
        torch.serialization.add_safe_globals([*named, *_PICKLED_METHODS, ConfigDict, np.ndarray, np.dtype, *dtypes])


def _load_restricted(file: Any, map_location: Any = None, **_: Any) -> Any:
    """`torch.load` for a torch before 2.6."""

    class Unpickler(PlainUnpickler):
        allowed: ClassVar = {
            **PLAIN_DATA,
            **torch._weights_only_unpickler._get_allowed_globals(),
            **_BESIDE_WEIGHTS,
            "__builtin__.getattr": _pickled_method,
        }

    def load(stream: Any, **options: Any) -> Any:
        return Unpickler(stream, **options).load()

    module = SimpleNamespace(__name__="pickle", Unpickler=Unpickler, load=load)
    # The variable would forbid a pickle module of our own.
    with patch.dict(os.environ, TORCH_FORCE_WEIGHTS_ONLY_LOAD="0"):
        return _torch_load(file, map_location, pickle_module=module, weights_only=False)


def restrict_checkpoints() -> None:
    """From now on, no `torch.load` in this process runs code. MMEngine's would, for a file from a URL."""
    if _EXTENSIBLE:
        os.environ.pop("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", None)
        os.environ["TORCH_FORCE_WEIGHTS_ONLY_LOAD"] = "1"
    else:
        torch.load = _load_restricted  # type: ignore[assignment]


@contextmanager
def explaining_refusal(filename: str) -> Iterator[None]:
    """Replaces torch's message about a checkpoint, which advises turning the protection off."""
    try:
        yield
    except (UnpicklingError, EOFError) as error:
        found = re.search(r"(?:GLOBAL |carries code \()([^ )]+)", str(error))
        cause = f"it carries code ({found[1]})" if found else "it is damaged, or carries code"
        raise ValueError(f"{filename} is refused: {cause}. Only weights and plain data load.") from None
    except (RuntimeError, OSError, LookupError) as error:
        # What torch raises for a cut or foreign file depends on where it ends.
        if not Path(filename).is_file() or isinstance(error, PermissionError):
            raise
        raise ValueError(f"{filename} is damaged, incomplete, or no checkpoint: {error!r:.200}") from None


def require_all_weights(model: torch.nn.Module, checkpoint: dict[str, Any], filename: str) -> None:
    """Refuses a checkpoint that leaves weights at random, which MMEngine only warns of."""
    stored = checkpoint.get("state_dict", checkpoint)
    shapes = {name.removeprefix("module."): getattr(value, "shape", None) for name, value in stored.items()}
    unset = [
        name
        for name, weight in model.state_dict().items()
        if shapes.get(name.removeprefix("module.")) != weight.shape and not name.endswith("num_batches_tracked")
    ]
    if unset:
        raise ValueError(
            f"{filename} does not fit this config: {len(unset)} weights are absent or of another shape, "
            f"such as {unset[0]}."
        )


def read_checkpoint(filename: PathLike) -> dict[str, Any]:
    with explaining_refusal(str(filename)):
        return (torch.load if _EXTENSIBLE else _load_restricted)(Path(filename), "cpu", weights_only=True)


def load_all_weights(model: torch.nn.Module, filename: PathLike) -> dict[str, Any]:
    """Gives the whole checkpoint."""
    checkpoint = read_checkpoint(filename)
    require_all_weights(model, checkpoint, str(filename))
    weights = checkpoint.get("state_dict", checkpoint)
    model.load_state_dict({name.removeprefix("module."): value for name, value in weights.items()}, strict=False)
    return checkpoint


def latest_checkpoint(work_dir: Path) -> Path | None:
    """The checkpoint from which training in this folder continues, if there is one."""
    pointer = work_dir / "last_checkpoint"
    if pointer.is_file():
        named = Path(pointer.read_text().strip())
        # A folder that was copied or moved holds its own file of that name.
        for candidate in (work_dir / named.name, named):
            if candidate.is_file():
                return candidate
    # MMEngine writes the pointer in place, after the checkpoint, so a kill can leave it empty or absent.
    saved = [*work_dir.glob("epoch_*.pth"), *work_dir.glob("iter_*.pth")]
    return max(saved, key=lambda path: path.stat().st_mtime, default=None)


def needs_checkpoint(model: torch.nn.Module) -> bool:
    """Whether it has weights, and does not say that it can do without."""
    model = unwrapped(model)
    return getattr(model, "needs_checkpoint", next(model.parameters(), None) is not None)
