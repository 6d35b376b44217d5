"""Orders of training images in which each two in a row show one identity."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dist import get_dist_info, sync_random_seed
from mmengine.logging import print_log
from torch.utils.data import Sampler

from .mining import RULES, mine_positives
from .relations import relation_matrices


def images_by_identity(dataset: Any) -> list[dict[Path, int]]:
    """For each identity, its files in order of name, with an index of each in the dataset."""
    identities: dict[int, dict[Path, int]] = {}
    for index in range(len(dataset)):
        info = dataset.get_data_info(index)
        identities.setdefault(int(info["gt_label"]), {}).setdefault(Path(info["img_path"]), index)
    return [dict(sorted(images.items())) for _, images in sorted(identities.items())]


class _GroupSampler(Sampler[int]):
    """Shuffles an epoch's groups of images, and gives each rank as many whole groups."""

    shape: tuple[int, int]

    def __init__(self, dataset: Any, seed: int | None) -> None:
        self.files = images_by_identity(dataset)
        if len(self.files) < 2:
            raise ValueError(f"Training needs at least two identities, and the dataset has {len(self.files)}.")
        self.identities = [np.array(list(files.values())) for files in self.files]
        # `RepeatDataset` lengthens an epoch, but its copies of an image are not each other's positives.
        self.passes = round(len(dataset) / sum(map(len, self.files)))
        self.rank, self.ranks = get_dist_info()
        self.seed = sync_random_seed() if seed is None else seed
        self.epoch = 0

    def draw_groups(self, random: np.random.Generator) -> np.ndarray:
        """Indices of the size `shape`: (groups, images of one identity)."""
        raise NotImplementedError

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return -(-self.passes * self.shape[0] // self.ranks) * self.shape[1]

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self.seed, self.epoch])
        groups = np.vstack([random.permutation(self.draw_groups(random)) for _ in range(self.passes)])
        return iter(
            np.resize(groups, (self.ranks * len(self) // self.shape[1], self.shape[1]))[self.rank :: self.ranks]
            .ravel()
            .tolist()
        )


class RPTMSampler(_GroupSampler):
    """Gives every image once an epoch as an anchor, followed by its positive. The batch size must be even.

    An anchor with no related image gets a random other one of its identity, or itself if it is alone.

    Args:
        dataset: Any whose `get_data_info` has `img_path` and `gt_label`.
        rule: 'min', 'mean' or 'max'; see `mine_positives`. 'random' needs no relations.
        min_matches: The threshold of 'min'.
        cache_dir: Where the relation matrices are kept. By default in the user's cache folder.
        seed: By default the run's.
        shuffle: As inherited from a stock sampler. It must be true.
    """

    def __init__(
        self,
        dataset: Any,
        rule: str = "mean",
        min_matches: int = 10,
        cache_dir: str | None = None,
        seed: int | None = None,
        shuffle: bool = True,
    ) -> None:
        if rule not in (*RULES, "random") or not shuffle:
            raise ValueError(f"RPTMSampler shuffles, and its rule is {', '.join(RULES)} or random; got {rule!r}")
        super().__init__(dataset, seed)
        self.anchors, sizes = np.concatenate(self.identities), np.array(list(map(len, self.identities)))
        self.shape = (len(self.anchors), 2)
        # Positives are counted from the first image of their identity.
        self.firsts, self.sizes = np.repeat(sizes.cumsum() - sizes, sizes), np.repeat(sizes, sizes)
        self.mined = np.full(len(self.anchors), -1)
        if rule != "random":
            matrices = relation_matrices([list(files) for files in self.files], cache_dir)
            self.mined = np.concatenate([mine_positives(counts, rule, min_matches) for counts in matrices])
            print_log(
                f"{(self.mined < 0).sum()} of {len(self.mined)} anchors have no related image, and get a random one "
                f"of their identity. {(sizes == 1).sum()} of those are alone in it.",
                "current",
            )

    def draw_groups(self, random: np.random.Generator) -> np.ndarray:
        steps = random.integers(1, self.sizes.clip(min=2))
        others = (np.arange(len(self.anchors)) - self.firsts + steps) % self.sizes
        positives = self.anchors[self.firsts + np.where(self.mined >= 0, self.mined, others)]
        return np.column_stack([self.anchors, positives])


class IdentitySampler(_GroupSampler):
    """The usual baseline: every image once an epoch, in random groups of one identity, filled up with repeats.

    Args:
        instances: The images in a group. The batch size must be a multiple of it.
    """

    def __init__(self, dataset: Any, instances: int = 4, seed: int | None = None, shuffle: bool = True) -> None:
        if instances < 2 or not shuffle:
            raise ValueError(f"IdentitySampler shuffles, and needs at least two instances; got {instances}")
        super().__init__(dataset, seed)
        self.groups = [-(-len(images) // instances) for images in self.identities]
        self.shape = (sum(self.groups), instances)

    def draw_groups(self, random: np.random.Generator) -> np.ndarray:
        parts = zip(self.identities, self.groups, strict=True)
        return np.vstack([np.resize(random.permutation(images), (count, self.shape[1])) for images, count in parts])
