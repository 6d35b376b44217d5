"""Signs that a calibration does not belong to the detections."""

from collections.abc import Sequence

import numpy as np

from .structures import Instant

_LEAST_BOXES = 20


class Agreement:
    """Counts, over matched instants, the boxes of each camera that have a place and a partner."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.boxes, self.unplaced, self.partnered, self.with_company = np.zeros((4, len(names)), int)

    def add(self, instants: Sequence[Instant]) -> None:
        matches = [instant.match for instant in instants if instant.match]
        if not matches:
            return
        counts = np.diff([match.edges for match in matches])
        cameras = np.repeat(np.tile(np.arange(len(self.names)), len(matches)), counts.ravel())
        places = np.concatenate([match.positions[match.people, 0] for match in matches])
        partners = np.concatenate([match.partners for match in matches])
        self.boxes += counts.sum(0)
        self.with_company += np.minimum(counts, counts.sum(1, keepdims=True) - counts).sum(0)
        self.unplaced += np.bincount(cameras[np.isnan(places)], minlength=len(self.names))
        self.partnered += np.bincount(cameras[(partners >= 0).any(1)], minlength=len(self.names))

    def summary(self) -> str:
        shares = (100 * self.partnered / self.boxes.clip(1)).round().astype(int)
        text = ", ".join(f"{name} {share}%" for name, share in zip(self.names, shares, strict=True))
        beyond = f" {self.unplaced.sum()} lie beyond the horizon, and count as one person each."
        return f"Boxes with a partner: {text}.{beyond if self.unplaced.any() else ''}"

    def faults(self) -> list[str]:
        found = []
        for index, name in enumerate(self.names):
            boxes, company = self.boxes[index], self.with_company[index]
            if boxes >= _LEAST_BOXES and self.unplaced[index] > boxes / 5:
                found.append(f"{self.unplaced[index]} of the {boxes} boxes of {name} lie beyond its horizon.")
            elif not boxes and self.boxes.sum() >= _LEAST_BOXES:
                found.append(f"{name} has no box. Unless nobody passed it, its detections are missing.")
            elif boxes >= _LEAST_BOXES and company < boxes / 10 and self.boxes.sum() - boxes >= _LEAST_BOXES:
                found.append(
                    f"{name} rarely has boxes when another camera has. Do equal frame numbers mean one moment?"
                )
            elif company >= _LEAST_BOXES and self.partnered[index] < company / 2:
                found.append(
                    f"Only {self.partnered[index]} of the {boxes} boxes of {name} have a partner. Unless it sees other "
                    "people than the rest, check its name, pose and frame numbers, and the prior's person_height."
                )
        return found
