"""Object masks for a set of photos: the user's where given, and otherwise a segmenter's, each one checked."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from visaudit.arrays import Bools, Floats
from visaudit.data.imageset import ImageSet, Sample
from visaudit.device import choose_device
from visaudit.edits import iem
from visaudit.edits.given_masks import Corners, GivenMasks, GivenObject
from visaudit.edits.mask_checks import FIXED_MARK, Segmentation, fixed_marks, given_mask_fault, segmentation_fault
from visaudit.edits.prompts import best_outline, outline_within, prompt_boxes, saliency
from visaudit.edits.settings import MaskSettings
from visaudit.errors import InputError, first_line
from visaudit.models.inference import CachedPass
from visaudit.models.segmenter import SAM_SIDE, BoxSegmenter, PatchEncoder
from visaudit.store.cache import VectorCache, content_key

MASK_SIDE = 128  # Masks are boolean MASK_SIDE × MASK_SIDE arrays, stretched over the whole photo.
SAM_MODEL, SALIENCY_MODEL = "facebook/sam2.1-hiera-tiny", "facebook/dinov2-small"
NOT_GIVEN = "no mask or box was given"
# Part of every cache key. Raise it when a change to the prompts or to either segmenter changes masks.
_METHOD_VERSION = "1"
_SAM_WORDS, _IEM_WORDS = "SAM 2.1 tiny", "inpainting-error maximisation"
_MEASURES = len(Segmentation._fields) - 1
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class ObjectMasks:
    """The masks of a set of photos, and an account of them for the report."""

    masks: Sequence[Bools | None]  # One for each sample, or None where it was dropped.
    dropped: Mapping[str, int]  # How many were dropped for each reason, the commonest first.
    method: str
    notes: Sequence[str]


class CheckedMask(NamedTuple):
    """One photo's mask, where it came from in words, and why it should be dropped, if it should."""

    mask: Bools
    method: str
    fault: str | None


class _Request(NamedTuple):
    """A photo to segment, and the boxes that its object is known to lie in, if any."""

    sample: Sample
    boxes: tuple[Corners, ...]

    def key(self) -> str:
        return content_key(self.sample.key(), repr(self.boxes))


class _NetworkUnavailableError(Exception):
    """SAM or DINOv2 could not be loaded."""


class MaskFinder:
    """Finds each photo's object. It refuses a bad `settings.masks` at once, and loads networks only when needed."""

    def __init__(self, settings: MaskSettings, cache: VectorCache) -> None:
        self._segmenter, self._path, self._cache = settings.segmenter, settings.masks, cache
        self._given = GivenMasks(settings.masks)
        self._notes: list[str] = []

    def seconds_left(self, images: ImageSet) -> float:
        """Return how long `find` will take, by timing the first few photos that are not in the cache."""
        given = self._given.objects(images.samples, MASK_SIDE)
        return self._with_fallback(lambda: self._pass(self._requests(images, given)).seconds_left())

    def find(self, images: ImageSet) -> ObjectMasks:
        """Return the masks that pass their checks, and count the rest."""
        checked = self.check(images)
        methods = Counter(entry.method for entry in checked if entry.method)
        return ObjectMasks(
            masks=[None if entry.fault else entry.mask for entry in checked],
            dropped=dict(Counter(entry.fault for entry in checked if entry.fault).most_common()),
            method=" and ".join(method for method, _ in methods.most_common()) or "no segmenter",
            notes=self.notes(images.samples),
        )

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        """Return sentences that say if the segmenter had to be changed, and if the user's masks leave photos out."""
        notes = list(self._notes)
        if self._path and (unmatched := self._given.matches(samples).count(None)):
            notes.append(f"{self._path} has no mask or box for {unmatched:,} of the {len(samples):,} photos.")
        return notes

    def check(self, images: ImageSet) -> list[CheckedMask]:
        """Return every photo's mask, including those that `find` drops."""
        given = self._given.objects(images.samples, MASK_SIDE)

        def segment() -> dict[int, Segmentation]:
            requests = self._requests(images, given)
            return dict(zip(requests, map(_from_row, self._pass(requests).run()), strict=True)) if requests else {}

        found = self._with_fallback(segment)
        checked = [self._checked(known, found.get(row)) for row, known in enumerate(given)]
        rows = [row for row in found if not given[row]]
        # A dropped mask counts as empty, or one that covers a whole photo would seem to share every mark.
        kept = [checked[row].mask & (checked[row].fault is None) for row in rows]
        for row in compress(rows, fixed_marks(kept, [images.samples[row].label for row in rows])):
            checked[row] = checked[row]._replace(fault=FIXED_MARK)
        return checked

    def _checked(self, given: GivenObject | None, found: Segmentation | None) -> CheckedMask:
        if given and found and not given_mask_fault(found.mask):
            return CheckedMask(found.mask, f"{_SAM_WORDS} inside your boxes", None)
        if given:  # Where SAM found nothing sound in a box, the box still takes in the whole object.
            return CheckedMask(given.mask, "your boxes" if given.boxes else "your masks", given_mask_fault(given.mask))
        if found:
            method = _SAM_WORDS if self._segmenter == "sam" else _IEM_WORDS
            return CheckedMask(found.mask, method, segmentation_fault(found))
        return CheckedMask(np.zeros((MASK_SIDE, MASK_SIDE), dtype=bool), "", NOT_GIVEN)

    def _requests(self, images: ImageSet, given: Sequence[GivenObject | None]) -> dict[int, _Request]:
        """Return the work for the segmenter, by the photo's row."""
        return {
            row: _Request(sample, known.boxes if known else ())
            for row, (sample, known) in enumerate(zip(images.samples, given, strict=True))
            if (known.boxes and self._segmenter == "sam" if known else self._segmenter != "none")
        }

    def _pass(self, requests: Mapping[int, _Request]) -> CachedPass[_Request]:
        sam = self._segmenter == "sam"

        def compute(batch: list[_Request]) -> torch.Tensor:
            if sam:
                found = [self._segment_with_sam(request) for request in batch]
            else:
                found = iem.segment_pictures([request.sample.open(MASK_SIDE) for request in batch], MASK_SIDE)
            return torch.from_numpy(np.stack([_to_row(segmentation) for segmentation in found]))

        # The networks' names stand for their weights, so that a run that finds every mask cached loads neither.
        key = content_key("object masks", _METHOD_VERSION, *([SAM_MODEL, SALIENCY_MODEL] if sam else ["iem"]))
        return CachedPass(
            list(requests.values()), _Request.key, compute, key, self._cache, "Finding objects", large=True
        )

    def _with_fallback(self, work: Callable[[], _Value]) -> _Value:
        try:
            return work()
        except _NetworkUnavailableError as error:
            self._segmenter = "iem"
            self._notes.append(
                f"SAM could not be loaded ({error}), so objects were found by {_IEM_WORDS} (IEM), "
                "which needs no weights and is much less accurate."
            )
            return work()

    def _segment_with_sam(self, request: _Request) -> Segmentation:
        picture, sam = request.sample.open(SAM_SIDE), self._sam
        if request.boxes:
            return outline_within(sam.outline(picture, request.boxes, MASK_SIDE), request.boxes)
        patches = self._patch_encoder.encode(picture)
        salient = saliency(patches)
        return best_outline(sam.outline(picture, prompt_boxes(salient), MASK_SIDE), patches, salient)

    @cached_property
    def _sam(self) -> BoxSegmenter:
        return _load(BoxSegmenter, SAM_MODEL)

    @cached_property
    def _patch_encoder(self) -> PatchEncoder:
        return _load(PatchEncoder, SALIENCY_MODEL)


def _load(network: Callable[[str], _Value], name: str) -> _Value:
    choose_device()  # A bad device is for the user to put right, and no reason to change the segmenter.
    try:
        return network(name)
    except InputError as error:
        raise _NetworkUnavailableError(f"{name}: {first_line(error.__cause__ or error)}") from error


def _to_row(found: Segmentation) -> Floats:
    """Return the measures and then the mask, eight pixels to a number, as a row for the cache."""
    return np.concatenate([found[1:], np.packbits(found.mask)]).astype(np.float32)


def _from_row(row: Floats) -> Segmentation:
    mask = np.unpackbits(row[_MEASURES:].astype(np.uint8)).reshape(MASK_SIDE, MASK_SIDE).astype(bool)
    return Segmentation(mask, *row[:_MEASURES].tolist())
