"""Threads for work that releases the GIL."""

import os
from concurrent.futures import ThreadPoolExecutor


def thread_pool(threads: int | None = None) -> ThreadPoolExecutor:
    """By default on this rank's share of the machine's cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return ThreadPoolExecutor(threads or max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))
