"""Re-identification datasets, read from their own folders. A test set holds its queries and its gallery."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from ..files import natural_key
from ..readers.cells import plain_label, warn_of_case_twins
from .image_lists import LabelledImage, read_folder, read_list
from .ranking import JUNK

# Each image's roles, as a bit for every trial in which it is a query, and one for each in which it is in the gallery.
Roles = dict[LabelledImage, tuple[int, int]]


def _roles(queries: Sequence[LabelledImage], gallery: Sequence[LabelledImage]) -> Roles:
    asked, held = set(queries), set(gallery)
    return {image: (int(image in asked), int(image in held)) for image in (*queries, *gallery)}


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:20]


class IdentityDataset(BaseDataset):
    """Gives what mmpretrain's pipelines take, and adds each test image's camera and roles to its sample.

    Args:
        data_root: The dataset's folder.
        split: 'train', 'test', or 'val', in which the held-out images are each other's queries and gallery.
        holdout: So many training identities, evenly spread, leave 'train' and form 'val'.
        common: `pipeline` and the other arguments of MMEngine's `BaseDataset`.
    """

    def __init__(self, data_root: str, split: str = "train", holdout: int = 0, **common: Any) -> None:
        if split not in ("train", "val", "test") or (split == "val" and holdout < 1):
            raise ValueError(f"split is 'train', 'test', or 'val' with a `holdout`; got {split!r}")
        self.root, self.split, self.holdout = Path(data_root), split, holdout
        super().__init__(**common)

    def read(self, part: str) -> list[LabelledImage]:
        """The images of 'train', 'query' or 'gallery'."""
        raise NotImplementedError

    def test_roles(self) -> Roles:
        return _roles(self.read("query"), self.read("gallery"))

    def existing(self, *names: str) -> Path:
        for name in names:
            if (self.root / name).exists():
                return self.root / name
        raise FileNotFoundError(
            f"{self.root} has no {' or '.join(names)}. Check --data-root, and see docs/datasets.md."
        )

    def _training_roles(self) -> Roles:
        images = self.read("train")
        identities = sorted({image.identity for image in images} - {str(JUNK)}, key=natural_key)
        if self.holdout and not 0 < self.holdout <= len(identities) - 2:
            raise ValueError(f"A holdout of {self.holdout} must leave two of the {len(identities)} identities")
        held = {identities[index * len(identities) // self.holdout] for index in range(self.holdout)}
        return {image: (1, 1) for image in images if (image.identity in held) == (self.split == "val")}

    def load_data_list(self) -> list[dict[str, Any]]:
        listed = self.test_roles() if self.split == "test" else self._training_roles()
        roles = {image: role for image, role in listed.items() if image.identity != str(JUNK)}
        self._check(roles)
        identities = sorted({image.identity for image in roles}, key=lambda name: (natural_key(name), name))
        labels = {name: label for label, name in enumerate(identities)}
        cameras = {image.camera for image in roles}
        for names in (identities, sorted(filter(None, cameras))):
            warn_of_case_twins(names, self.root)
        counts = f"{len(roles)} images, {len(labels)} identities, {len(cameras - {None})} cameras"
        by_content = len(cameras) < 2 and self.split != "train"
        print_log(f"{self.split}: {counts}; {len(listed) - len(roles)} junk images are left out", "current")
        return [
            {
                "img_path": str(image.path),
                "gt_label": labels[image.identity],
                # With fewer than two cameras, the camera rule keeps an image only from matching its copies.
                "protocol": {
                    "identity": image.identity,
                    "camera": _digest(image.path) if by_content else image.camera,
                    "query_trials": as_query,
                    "gallery_trials": in_gallery,
                },
            }
            for image, (as_query, in_gallery) in roles.items()
        ]

    def _check(self, roles: Roles) -> None:
        if not roles:
            raise ValueError(f"{self.root} has no images for the split {self.split!r}")
        seen: dict[Path, LabelledImage] = {}
        first = next(iter(roles))
        for image in roles:
            if (other := seen.setdefault(image.path, image)) != image:
                raise ValueError(f"{image.path} is listed twice, as {other[1:]} and as {image[1:]}")
            if (image.camera is None) != (first.camera is None):
                raise ValueError(f"Only one of {first.path} and {image.path} has a camera. Give all one, or none.")

    def prepare_data(self, idx: int) -> Any:
        info = self.get_data_info(idx)
        protocol, packed = {"img_path": info["img_path"], **info["protocol"]}, self.pipeline(info)
        if "data_samples" in packed:
            packed["data_samples"].set_metainfo(protocol)
        return packed


class ReIDFolderDataset(IdentityDataset):
    """Images of your own. Each part is a folder, or a list `<part>.txt` or `.csv`; see docs/datasets.md.

    Args:
        parts: Other names for 'train', 'query' and 'gallery', or for 'test', whose images are both.
        pattern: A regular expression that finds `identity` and perhaps `camera` in a path within its part. By default,
            the identity is the first folder.
        query_camera: With 'test', this camera's images are the queries, and the others' the gallery.
    """

    PARTS: ClassVar[dict[str, str]] = {}
    PATTERN: ClassVar[str | None] = None

    def __init__(
        self,
        data_root: str,
        parts: dict[str, str] | None = None,
        pattern: str | None = None,
        query_camera: str | int | None = None,
        **common: Any,
    ) -> None:
        self.parts = {part: part for part in ("train", "query", "gallery", "test")} | self.PARTS | (parts or {})
        if len(self.parts) > 4:
            raise ValueError(f"The keys of `parts` are train, query, gallery and test; got {parts}")
        try:
            self.pattern = re.compile(text, re.IGNORECASE) if (text := pattern or self.PATTERN) else None
        except re.error as error:
            raise ValueError(f"The pattern {pattern} is no regular expression: {error}") from None
        self.query_camera = query_camera
        self.names_test = "test" in (parts or {}) or query_camera is not None
        super().__init__(data_root, **common)

    def _names(self, part: str) -> list[str]:
        name = self.parts[part]
        return [name] if self.PARTS or name.lower().endswith((".txt", ".csv")) else [f"{name}.txt", f"{name}.csv", name]

    def read(self, part: str) -> list[LabelledImage]:
        source = self.existing(*self._names(part))
        if source.is_file():
            return read_list(source, self.root, self.pattern)
        if self.pattern and "identity" not in self.pattern.groupindex:
            raise ValueError(f"For a folder, the pattern needs a group (?P<identity>...); got {self.pattern.pattern}")
        return read_folder(source, self.pattern or re.compile("(?P<identity>[^/]+)/"))

    def test_roles(self) -> Roles:
        queries_named = [self.root / name for name in self._names("query")]
        if not self.names_test and self.existing(*self._names("query"), *self._names("test")) in queries_named:
            return super().test_roles()
        images = self.read("test")
        if self.query_camera is None:
            return _roles(images, images)
        camera = plain_label(str(self.query_camera))
        queries = [image for image in images if image.camera == camera]
        if not 0 < len(queries) < len(images):
            raise ValueError(f"query_camera={self.query_camera} must be one of several cameras in the test set")
        return _roles(queries, [image for image in images if image.camera != camera])


class Market1501Dataset(ReIDFolderDataset):
    PARTS: ClassVar = {"train": "bounding_box_train", "query": "query", "gallery": "bounding_box_test"}
    PATTERN = r"^(?P<identity>-?\d+)_c(?P<camera>\d+)"


class DukeMTMCDataset(Market1501Dataset):
    """DukeMTMC-reID, which has Market-1501's layout."""


class VeRiDataset(Market1501Dataset):
    PARTS: ClassVar = {"train": "image_train", "query": "image_query", "gallery": "image_test"}


class MSMT17Dataset(IdentityDataset):
    """Version 1 or 2.

    Args:
        with_val: Whether the images of `list_val.txt`, which show training identities, are trained on too.
    """

    def __init__(self, data_root: str, with_val: bool = True, **common: Any) -> None:
        self.with_val = with_val
        super().__init__(data_root, **common)

    def read(self, part: str) -> list[LabelledImage]:
        side = "train" if part == "train" else "test"
        folder, pattern = self.existing(side, f"mask_{side}_v2"), re.compile(r"(^|/)\d+_\d+_(?P<camera>\d+)_[^/]*$")
        lists = [part, "val"] if part == "train" and self.with_val else [part]
        return [image for name in lists for image in read_list(self.existing(f"list_{name}.txt"), folder, pattern)]


class VehicleIDDataset(IdentityDataset):
    """In each trial, one random image of every vehicle is the gallery, and all the others are the queries.

    Args:
        test_size: 800, 1600 or 2400 vehicles.
        trials: Their scores are averaged. The draws are the same in every run.
    """

    def __init__(self, data_root: str, test_size: int = 800, trials: int = 10, **common: Any) -> None:
        if not 1 <= trials <= 60:
            raise ValueError(f"trials must be from 1 to 60, got {trials}")
        self.test_size, self.trials = test_size, trials
        super().__init__(data_root, **common)

    def read(self, part: str) -> list[LabelledImage]:
        name = "train_list.txt" if part == "train" else f"test_list_{self.test_size}.txt"

        def with_suffix(line: str) -> str:
            return re.sub(r"^\w+(?=[\s,;])", r"\g<0>.jpg", line)

        return read_list(self.existing(f"train_test_split/{name}"), self.existing("image"), complete=with_suffix)

    def test_roles(self) -> Roles:
        vehicles, roles, random = defaultdict(list), {}, np.random.RandomState(0)
        for image in self.read("test"):
            vehicles[image.identity].append(image)
        for images in vehicles.values():
            drawn = random.randint(len(images), size=self.trials).tolist()
            for index, image in enumerate(images):
                in_gallery = sum(1 << trial for trial, choice in enumerate(drawn) if choice == index)
                roles[image] = (2**self.trials - 1 - in_gallery, in_gallery)
        return roles
