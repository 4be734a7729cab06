"""Finds the simple measurements that tell two classes apart."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from visaudit.arrays import Floats
from visaudit.edits.detail import central_crop, signature
from visaudit.edits.measurements import measure, written
from visaudit.studies.shortcuts.method.photos import Pair, Photo

# For each measurement, the kind of swap that would show whether the model uses it.
KINDS = {
    **dict.fromkeys(("brightness", "contrast", "colour spread", "red minus blue", "green minus purple"), "colour"),
    **dict.fromkeys(("sharpness", "noise", "size"), "detail"),
    **dict.fromkeys(("aspect ratio", "format"), None),
}
_SEPARATES = 0.85  # The area under the ROC curve at which one measurement gives most photos' class away.

Measurements = Mapping[str, float | str]


class Difference(NamedTuple):
    """A measurement's typical value in each class, and how well it tells them apart, from 0.5 to 1."""

    name: str
    typical: tuple[float | str, float | str]
    auc: float
    p_value: float

    def describe(self, classes: Sequence[str]) -> str:
        """Give both values with their unit."""
        first, second = (value if isinstance(value, str) else written(self.name, value) for value in self.typical)
        return f"{self.name} {first} in {classes[0]} and {second} in {classes[1]}"


def differences(first: Sequence[Measurements], second: Sequence[Measurements]) -> list[Difference]:
    """Compare two classes in every measurement by Mann and Whitney's test, and put the clearest first."""
    found = []
    for name in first[0]:
        sides = [np.array([photo[name] for photo in photos]) for photos in (first, second)]
        if sides[0].dtype.kind == "U":
            commonest = [str(max(sorted(set(side)), key=list(side).count)) for side in sides]
            typical: tuple[float | str, float | str] = (commonest[0], commonest[1])
            sides = [(side == commonest[0]).astype(float) for side in sides]
        else:
            typical = (float(np.median(sides[0])), float(np.median(sides[1])))
        if np.ptp(np.concatenate(sides)):
            test = stats.mannwhitneyu(*sides)
            auc = float(test.statistic) / (len(first) * len(second))
            found.append(Difference(name, typical, max(auc, 1 - auc), min(1.0, float(test.pvalue) * len(KINDS))))
    return sorted(found, key=lambda difference: -difference.auc)


def same_difference_p_value(kind: str, choosing: Pair, held_out: Pair) -> float:
    """Test that held-out photos differ in colour, or in detail, the way that the choosing photos do.

    A swap of either applies what the choosing photos showed, so it would move the model even if their difference
    were chance. The test is Mann and Whitney's, one-sided, on each photo's place along that difference.
    """

    def described(photo: Photo) -> Floats:
        if kind == "detail":
            return signature(central_crop(photo.pixels))
        return np.array([value for name, value in measure(photo.pixels).items() if KINDS[name] == kind])

    first, second = (np.stack([described(photo) for photo in photos]) for photos in choosing.photos)
    direction = (second.mean(axis=0) - first.mean(axis=0)) / (first.var(axis=0) + second.var(axis=0) + 1e-6)
    lower, higher = ([described(photo) @ direction for photo in photos] for photos in held_out.photos)
    return float(stats.mannwhitneyu(higher, lower, alternative="greater").pvalue)


def separating(found: Sequence[Difference], level: float) -> list[Difference]:
    """Return the differences that would give most photos' class away."""
    return [difference for difference in found if difference.auc >= _SEPARATES and difference.p_value <= level]
