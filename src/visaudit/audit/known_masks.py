"""The object masks that an audit has without running a segmenter again."""

from collections.abc import Mapping, Sequence

import numpy as np

from visaudit.arrays import Bools
from visaudit.audit.plan import ClassSlice, Plan
from visaudit.audit.settings import AuditSettings
from visaudit.data.imageset import Box, ImageSet, Sample
from visaudit.edits.masks import MaskFinder, ObjectMasks
from visaudit.edits.settings import MaskSettings
from visaudit.store.cache import VectorCache

_SIDE = 256


class KnownMasks:
    """Gives the user's masks or boxes, or else those of the swap tests. It refuses a bad `settings.masks` at once."""

    def __init__(self, settings: AuditSettings) -> None:
        given = MaskSettings(segmenter="none", masks=settings.masks)
        self._given = MaskFinder(given, VectorCache()) if settings.masks else None

    def of_class(
        self, images: ImageSet, plan: Plan, from_swaps: Mapping[str, Bools], group: ClassSlice
    ) -> dict[str, Bools]:
        """Return the masks of a class's photos by file name. A photo with no good mask is left out."""
        photos = ImageSet(tuple(images.samples[row] for row in group.rows))
        # The two sources are not mixed, since a box and an outline of one object differ in size.
        if self._given and (given := masks_by_name(photos, self._given.find(photos))):
            return given
        if plan.multi_label:
            labels = {match.label for match in plan.matches if match.output == group.output}
            boxes = {sample.name: [box for box in sample.boxes if box.name in labels] for sample in photos.samples}
            if any(boxes.values()):
                return {photo.name: _filled(photo, boxes[photo.name]) for photo in photos.samples if boxes[photo.name]}
        return {sample.name: from_swaps[sample.name] for sample in photos.samples if sample.name in from_swaps}


def masks_by_name(images: ImageSet, found: ObjectMasks) -> dict[str, Bools]:
    """Return the masks that passed their checks, by file name."""
    return {sample.name: mask for sample, mask in zip(images.samples, found.masks, strict=True) if mask is not None}


def _filled(photo: Sample, boxes: Sequence[Box]) -> Bools:
    """Return the area of some boxes. However small, it is kept, since small objects are those that a model misses."""
    size, mask = np.tile(photo.open().size, 2), np.zeros((_SIDE, _SIDE), dtype=bool)
    for box in boxes:
        corners = np.array([box.x, box.y, box.x + box.width, box.y + box.height])
        left, top, right, bottom = (_SIDE * corners / size).astype(int).clip(0, _SIDE - 1)
        mask[top : bottom + 1, left : right + 1] = True
    return mask
