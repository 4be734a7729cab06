"""The object masks that an audit has without running a segmenter again."""

from collections.abc import Mapping

from visaudit.arrays import Bools
from visaudit.audit.plan import ClassSlice
from visaudit.audit.settings import AuditSettings
from visaudit.data.imageset import ImageSet
from visaudit.edits.masks import MaskFinder, ObjectMasks
from visaudit.edits.settings import MaskSettings
from visaudit.store.cache import VectorCache


class KnownMasks:
    """Gives the user's masks, or else those of the swap tests. It refuses a bad `settings.masks` at once."""

    def __init__(self, settings: AuditSettings) -> None:
        given = MaskSettings(segmenter="none", masks=settings.masks)
        self._given = MaskFinder(given, VectorCache()) if settings.masks else None

    def of_class(self, images: ImageSet, from_swaps: Mapping[str, Bools], group: ClassSlice) -> dict[str, Bools]:
        """Return the masks of a class's photos by file name. A photo with no good mask is left out."""
        photos = ImageSet(tuple(images.samples[row] for row in group.rows))
        # The two sources are not mixed, since a box and an outline of one object differ in size.
        if self._given and (given := masks_by_name(photos, self._given.find(photos))):
            return given
        return {sample.name: from_swaps[sample.name] for sample in photos.samples if sample.name in from_swaps}


def masks_by_name(images: ImageSet, found: ObjectMasks) -> dict[str, Bools]:
    """Return the masks that passed their checks, by file name."""
    return {sample.name: mask for sample, mask in zip(images.samples, found.masks, strict=True) if mask is not None}
