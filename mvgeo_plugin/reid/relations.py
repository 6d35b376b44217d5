"""The relation matrices of a training set, built once and kept.

Format 1: `<cache>/v1/<digest>.npy` holds one identity's matrix as int32. The digest is the SHA-256 of its image
files' SHA-256s, in order. So a moved dataset keeps its matrices, and a changed image loses only its identity's.
"""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from mmengine.dist import all_gather_object, get_dist_info
from tqdm import tqdm

from ..files import PathLike, atomic_path
from .gms import count_matches
from .workers import thread_pool


def _load_or_build(paths: Sequence[Path], folder: Path) -> np.ndarray:
    if len(paths) < 2:
        return count_matches(paths)
    digest = hashlib.sha256(b"".join(hashlib.sha256(path.read_bytes()).digest() for path in paths))
    file = folder / f"{digest.hexdigest()}.npy"
    # An absent or damaged file is built anew.
    with suppress(FileNotFoundError, ValueError, EOFError):
        stored = np.load(file, allow_pickle=False)
        if stored.shape == (len(paths),) * 2 and stored.dtype == np.int32:
            return stored
    counts = count_matches(paths)
    with atomic_path(file, shared=True) as partial, partial.open("wb") as stream:
        np.save(stream, counts)
    return counts


def relation_matrices(identities: Sequence[Sequence[Path]], cache_dir: PathLike | None = None) -> list[np.ndarray]:
    """A matrix for each identity's images. Every rank must call this, does its share, and gets them all.

    Args:
        cache_dir: By default `mvgeo_plugin/relations` in the user's cache folder.
    """
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "mvgeo_plugin/relations")
    folder, (rank, ranks) = Path(cache_dir or default).expanduser() / "v1", get_dist_info()
    # The largest first, so that ranks and threads finish together.
    own = sorted(range(len(identities)), key=lambda index: -len(identities[index]))[rank::ranks]
    work = [len(identities[index]) * (len(identities[index]) - 1) // 2 for index in own]
    matrices = {}
    with thread_pool() as pool, tqdm(None, "Relations", sum(work), unit=" pairs", disable=rank > 0, delay=2) as bar:
        built = pool.map(lambda index: _load_or_build(identities[index], folder), own)
        try:
            for index, pairs, matrix in zip(own, work, built, strict=True):
                matrices[index] = matrix
                bar.update(pairs)
        finally:
            pool.shutdown(cancel_futures=True)
    for share in all_gather_object(matrices):
        matrices |= share
    return [matrices[index] for index in range(len(identities))]
