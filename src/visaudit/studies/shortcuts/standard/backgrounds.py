"""The background gap of ImageNet-9 (Xiao et al. 2020), on any classes whose photos have object masks."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from visaudit.arrays import Bools
from visaudit.data.imageset import Sample
from visaudit.edits.backgrounds import MaskedPhoto, can_be_tiled
from visaudit.edits.composite import Pixels
from visaudit.progress import progress_bar
from visaudit.studies.shortcuts.inputs import ClassPhotos, working_pixels
from visaudit.studies.shortcuts.method.photos import FEWEST_IN_A_HALF, Scorer
from visaudit.studies.shortcuts.result import Shown
from visaudit.studies.shortcuts.standard.answers import PHOTOS_PER_CLASS, Answers
from visaudit.studies.shortcuts.standard.gaps import paired_gap, variant_records
from visaudit.studies.shortcuts.standard.result import ORIGINAL, BackgroundsRecord, Measure

_SHARE_WITH_OBJECT = 0.5  # As in the swap tests, a class with fewer good masks than this has no object.


class MaskedClass(NamedTuple):
    """A class's name, the model's output for it, and photos with their masks."""

    name: str
    output: int
    photos: Sequence[tuple[Sample, Bools]]

    @classmethod
    def of(cls, group: ClassPhotos, masks: Sequence[Bools | None]) -> Self | None:
        """Keep the photos that have a mask and some background. Return nothing for a class with too few."""
        masked = [(sample, mask) for sample, mask in zip(group.samples, masks, strict=True) if mask is not None]
        usable = [(sample, mask) for sample, mask in masked if can_be_tiled(mask)]
        if len(masked) < _SHARE_WITH_OBJECT * len(masks) or len(usable) < FEWEST_IN_A_HALF:
            return None
        return cls(group.name, group.output, usable[:PHOTOS_PER_CLASS])


def background_test(
    classes: Sequence[MaskedClass], scorer: Scorer, side: int, measure: Measure, rng: np.random.Generator
) -> tuple[BackgroundsRecord, dict[str, Shown]]:
    """Measure the eight variants on photos whose shorter side is `side`, and return an example of each too.

    The next class is the next in the model's order, and the first follows the last.
    """
    classes = sorted(classes, key=lambda group: group.output)

    @lru_cache(maxsize=3 * PHOTOS_PER_CLASS)
    def photo(place: int, row: int) -> MaskedPhoto:
        sample, mask = classes[place].photos[row]
        return MaskedPhoto(working_pixels(sample, side), mask)

    def variants(place: int, row: int, random_place: int) -> dict[str, Pixels]:
        recipient = photo(place, row)
        donor_places = {"mixed_same": place, "mixed_rand": random_place, "mixed_next": (place + 1) % len(classes)}
        # A photo has one donor in each class. So Mixed-Rand repeats Mixed-Same where it draws the photo's own class,
        # which adds no noise to the gap, and with two classes it costs no pass of the model.
        donors = {name: photo(other, (row + 1) % len(classes[other].photos)) for name, other in donor_places.items()}
        return {
            ORIGINAL: recipient.pixels,
            "only_bg_b": recipient.box_blacked_out(),
            "only_bg_t": recipient.box_tiled(),
            "no_fg": recipient.object_blacked_out(),
            "only_fg": recipient.object_alone(),
            **{name: recipient.object_on(donor.box_tiled()) for name, donor in donors.items()},
        }

    answers = Answers(scorer)
    with progress_bar("Changing backgrounds", sum(len(group.photos) for group in classes), "photos") as bar:
        for place, group in enumerate(classes):
            # Every class is drawn about equally often, the photo's own among them.
            drawn = rng.permutation(np.resize(rng.permutation(len(classes)), len(group.photos))).tolist()
            answers.add([variants(place, row, other) for row, other in enumerate(drawn)], group.output)
            bar.update(len(drawn))
    right = answers.right
    record = BackgroundsRecord(
        measure=measure,
        classes=[group.name for group in classes],
        photos=len(answers.expected),
        variants=variant_records(right),
        gap=paired_gap(right["mixed_same"], right["mixed_rand"]),
    )
    return record, answers.examples
