"""Timing and memory of rival implementations, side by side in one run."""

import platform
import resource
import time
import tracemalloc
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

import torch
from torch.profiler import ProfilerActivity, profile

CPU = torch.device("cpu")


def describe_machine(device: torch.device = CPU) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}"
    names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    processor = names[0].partition(": ")[2] if names else platform.machine()
    return f"{processor}, {torch.get_num_threads()} thread(s), torch {torch.__version__}"


def median_seconds(
    rivals: Mapping[str, Callable[[], object]], repeats: int, device: torch.device = CPU
) -> dict[str, float]:
    """The rivals take turns, so that a busy moment hits them all. The first round only warms up."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(repeats + 1):
        for name, run in rivals.items():
            start = time.perf_counter()
            run()
            if device.type == "cuda":
                torch.cuda.synchronize(device)
            times[name].append(time.perf_counter() - start)
    return {name: median(values[1:]) for name, values in times.items()}


def tensor_megabytes(run: Callable[[], object], device: torch.device = CPU) -> float:
    """The most tensor memory that one call holds at a time, beyond what was there before."""
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as trace:
        run()
    assert trace.profiler is not None and trace.profiler.kineto_results is not None
    events = [
        event
        for event in trace.profiler.kineto_results.events()
        if event.name() == "[memory]" and event.device_type().name.lower() == device.type
    ]
    held = peak = 0
    for event in sorted(events, key=lambda event: event.start_ns()):
        held += event.nbytes()
        peak = max(peak, held)
    return peak / 2**20


def traced_megabytes(run: Callable[[], object]) -> float:
    """The same for Python's and NumPy's memory, without tensors or OpenCV's own buffers.

    Tracing slows the call, so time another one.
    """
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def process_gigabytes(device: torch.device = CPU) -> float:
    """This process's peak so far: resident memory on the CPU, and tensors on a GPU."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device) / 2**30
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
