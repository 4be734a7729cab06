"""Gives the reliance study's edits their object masks, and records each mask in the run's journal."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from visaudit.data.imageset import Box, ImageSet, Sample, as_sample
from visaudit.edits.regions import MaskRegion, Region
from visaudit.edits.settings import MaskSettings
from visaudit.models.replay import as_json
from visaudit.store.cache import VectorCache
from visaudit.store.journal import Journal
from visaudit.studies.reliance.method.backends import NoMask
from visaudit.studies.reliance.method.released_regions import ReleasedRegion
from visaudit.studies.reliance.photos import COCO_NAMES

if TYPE_CHECKING:
    from visaudit.edits.masks import MaskFinder

_STEP = "object mask"


class RecordedMasker:
    """Finds masks as they are asked for. A replay takes them from the log, and needs no segmenter or mask file."""

    def __init__(self, settings: MaskSettings, journal: Journal) -> None:
        self._settings, self._journal = settings, journal

    def __call__(self, photo: Sample, name: str, boxes: Sequence[Box]) -> Region | NoMask:
        """Return the region of the named object, which lies in `boxes` if there are any."""
        request = as_json([self._settings.segmenter, photo, name, boxes])
        if self._journal.replaying and not self._journal.has(_STEP, request):
            return ReleasedRegion(boxes)  # A log of any other run then stops at its next step, which it lacks too.
        answer = self._journal.call(_STEP, request, lambda: self._find(_annotated(photo, name, boxes)), paid=False)
        if answer["fault"]:
            return NoMask(answer["fault"])
        bits = np.unpackbits(np.frombuffer(self._journal.get(answer["mask"]), np.uint8))
        return MaskRegion(bits.reshape(answer["shape"]).astype(bool), answer["method"])

    def notes(self, photos: Sequence[Sample]) -> tuple[str, ...]:
        """Return what the user should know of these photos' masks so far, and refuse mask files that do not fit."""
        return () if self._journal.replaying else tuple(self._finder.notes(photos))

    def _find(self, photo: Sample) -> dict[str, Any]:
        ((mask, method, fault),) = self._finder.check(ImageSet((photo,)))
        stored = None if fault else self._journal.put(np.packbits(mask).tobytes())
        return {"mask": stored, "shape": mask.shape, "method": method, "fault": fault}

    @cached_property
    def _finder(self) -> "MaskFinder":
        from visaudit.edits.masks import MaskFinder

        return MaskFinder(self._settings, VectorCache())


def _annotated(photo: Sample, name: str, boxes: Sequence[Box]) -> Sample:
    """Return the photo, labelled as the named object, with no annotation but those of that object.

    The dataset's own annotations are preferred to `boxes`. A photo with no class may have many things annotated, so
    only those with the object's name count.
    """
    label = name if photo.label is None else photo.label
    annotated = {region.name.casefold() for region in photo.boxes + photo.masks}
    for known in (label, name, COCO_NAMES.get(name, name)):
        if known.casefold() in annotated:
            return replace(photo, label=known)
    if annotated and photo.label is not None:
        return photo
    if boxes and photo.crop:  # These boxes are measured on the crop, and a sample's own on the whole file.
        photo = replace(as_sample(photo.open()), name=photo.name)
    return replace(photo, label=label, boxes=tuple(boxes), masks=())
