"""Starting ranks on CPUs, where MMEngine's launchers insist on a GPU, and ending ranks cleanly."""

import gc
import os
import subprocess
from datetime import timedelta
from typing import Any

import torch.distributed

# Each launcher's own names for torch's RANK, WORLD_SIZE and LOCAL_RANK.
_RANK_VARIABLES = {
    "pytorch": ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    "slurm": ("SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"),
    "mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
}


def start_cpu_ranks(launcher: str, port: int | None = None, timeout: float | None = None) -> None:
    """Joins this process to a gloo group, from the variables that its launcher has set."""
    for ours, theirs in zip(_RANK_VARIABLES["pytorch"], _RANK_VARIABLES[launcher], strict=True):
        if theirs not in os.environ:
            raise ValueError(f"--launcher {launcher} needs {theirs}, which is not set. Use a script in tools/.")
        os.environ[ours] = os.environ[theirs]
    if launcher == "slurm" and "MASTER_ADDR" not in os.environ:
        hosts = subprocess.check_output(["scontrol", "show", "hostname", os.environ["SLURM_NODELIST"]], text=True)
        os.environ["MASTER_ADDR"] = hosts.split()[0]
    os.environ.setdefault("MASTER_PORT", str(port or 29500))
    torch.distributed.init_process_group("gloo", timeout=timedelta(seconds=timeout or 1800))


def stop_ranks() -> None:
    """Ends the group's threads. One that frees a tensor while Python shuts down aborts the process."""
    if torch.distributed.is_initialized():
        gc.collect()  # A finished runner is a reference cycle, and its model keeps the group alive.
        torch.distributed.destroy_process_group()


def unwrapped(model: Any) -> Any:
    """The model itself, whether or not it is wrapped for several ranks."""
    return getattr(model, "module", model)
