"""A user's object detector, scored class by class against the labelled boxes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypedDict

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_area, box_iou

from visaudit.arrays import Floats
from visaudit.data.class_lists import read_class_names
from visaudit.data.class_names import match_classes, output_aliases
from visaudit.data.imageset import Box, ImageSet, Sample
from visaudit.device import choose_device
from visaudit.errors import InputError
from visaudit.models.class_model import LIKELY, ClassModel, as_logits
from visaudit.models.inference import CachedPass
from visaudit.models.repeats import check_repeats
from visaudit.models.settings import ModelOptions
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.trial_photos import made_up_images, trial_photos
from visaudit.store.cache import VectorCache, content_key

OVERLAP = 0.5  # The intersection over union from which a detection is of a labelled object, as in PASCAL VOC.
_WIDEST_SHARE = 1.5  # A box in shares can overshoot the photo's edge.
_KEPT, _FIELDS, _TRIAL_PHOTOS = 100, 6, 2  # A detection is its four sides, its class and its confidence.


class DetectionCounts(TypedDict):
    """How many labelled objects of a class were found and missed, and how many detections were of nothing."""

    objects: int
    found: int
    missed: int
    false: int


class _Outcome(NamedTuple):
    """The confidence with which each labelled object of a class was found, or 0, and that of each false detection."""

    objects: Floats
    false: Floats


class _ScoringPass(NamedTuple):
    detector: "UserDetector"
    detections: CachedPass[Sample]

    def run(self) -> Floats:
        pairs = zip(self.detections.items, self.detections.run(), strict=True)
        return np.array([self.detector.scores(sample, row) for sample, row in pairs], dtype=np.float32)

    def seconds_left(self) -> float:
        return self.detections.seconds_left()


class UserDetector(ClassModel):
    """A detector as a model with a score for each class, in which a miss is a low score and a false alarm a high one.

    In a photo with objects of a class, the score is their mean confidence, and a missed object counts as 0. In any
    other photo it is the confidence of the best detection of that class.
    """

    def __init__(self, model: LoadedModel, options: ModelOptions, images: ImageSet) -> None:
        self._model = model
        if not (names := read_class_names(options.classes) or model.class_names):
            raise InputError(
                f"the detector {self.name} does not name its classes. Give --classes, with a name for each of its "
                "numbers from 0, and 'background' for a number that it does not use"
            )
        if not any(sample.boxes for sample in images.samples):
            raise InputError(
                f"{self.name} is a detector, but the photos have no boxes. Give COCO, VOC or YOLO boxes with --labels"
            )
        self.class_names, self.aliases = tuple(names), output_aliases(names, len(names))
        model.network.eval().to(choose_device())
        self._photos = trial_photos(images, _TRIAL_PHOTOS)
        found = self._batch(self._photos).reshape(-1, _FIELDS)
        if 0 < found[:, :4].max() < _WIDEST_SHARE:
            raise InputError(f"{self.name} gives its boxes as shares of the photo. Make it return them in pixels")
        self._unsteady = check_repeats(self.name, self._photos, self._best_confidences, lambda scores: scores)

    @property
    def name(self) -> str:
        """The model's name, as the user gave it."""
        return self._model.name

    @property
    def independent(self) -> bool:
        """Whether each class has a separate score, which is always so."""
        return True

    @property
    def scores_text(self) -> str:
        """How detections become scores, in words."""
        return f"the mean confidence of a class's labelled objects, each found at an overlap of {OVERLAP} or more"

    @property
    def preprocessing_text(self) -> str:
        """The preprocessing in words."""
        return self._model.preprocessing_text

    @property
    def weights_text(self) -> str:
        """Which of a checkpoint's weights were loaded, where it held several sets."""
        return self._model.weights_text

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences that the reader of any result about this model should see first."""
        return (*self._model.warnings, *self._unsteady)

    @cached_property
    def weights_hash(self) -> str:
        """A hash of the weights and, where they cannot all be read, of the detections in some made-up images."""
        if not self._model.opaque:
            return self._model.fingerprint()
        try:
            found = self._detect(made_up_images())
        except InputError:  # It may take only images of the photos' size.
            found = self._detect(made_up_images(self._photos[0].open().size))
        # Made-up images often hold no detections at all, and then they tell no two detectors apart.
        found = found if found.any() else self._batch(self._photos)
        return content_key(self._model.fingerprint(), found.half().numpy().tobytes())

    def image_pass(self, images: ImageSet, cache: VectorCache) -> _ScoringPass:
        """Return the pass that detects objects, which is cached, and then scores them."""
        key = content_key("detections", self.weights_hash, self.preprocessing_text, self._model.code)
        detections = CachedPass(images.samples, Sample.key, self._batch, key, cache, "Detecting objects", large=True)
        return _ScoringPass(self, detections)

    def output_logits(self, features: Floats) -> Floats:
        """Return the logit of each class's score."""
        return as_logits(features, independent=True)

    def scores(self, sample: Sample, detections: Floats) -> Floats:
        """Return the score of each class in one photo."""
        scores = np.zeros(len(self.aliases))
        for output, (objects, false) in self._outcomes(sample, detections):
            scores[output] = objects.mean() if len(objects) else false.max(initial=0)
        return scores

    def counts(self, images: ImageSet, cache: VectorCache) -> dict[int, DetectionCounts]:
        """Count, for each output, the detections with a confidence of `LIKELY` or more."""
        totals = np.zeros((len(self.aliases), 3), dtype=int)
        for sample, row in zip(images.samples, self.image_pass(images, cache).detections.run(), strict=True):
            for output, (objects, false) in self._outcomes(sample, row):
                totals[output] += len(objects), (objects >= LIKELY).sum(), (false >= LIKELY).sum()
        return {
            output: DetectionCounts(objects=objects, found=found, missed=objects - found, false=false)
            for output, (objects, found, false) in enumerate(totals.tolist())
        }

    def _batch(self, samples: Sequence[Sample]) -> Tensor:
        return self._detect([sample.open() for sample in samples])

    def _best_confidences(self, samples: Sequence[Sample]) -> Floats:
        return self._batch(samples).numpy()[:, _FIELDS - 1 :: _FIELDS][:, :1]

    def _detect(self, images: list[Image.Image]) -> Tensor:
        """Return a row for each image with its most confident detections, filled up with zeros."""
        assert self._model.detect
        rows = torch.zeros(len(images), _KEPT, _FIELDS)
        with torch.no_grad():
            for row, found in zip(rows, self._model.detect(images), strict=True):
                parts = [torch.as_tensor(found[part]).float().cpu() for part in ("boxes", "labels", "scores")]
                table = torch.column_stack([parts[0].reshape(-1, 4), *parts[1:]])
                best = table[table[:, -1].argsort(descending=True, stable=True)[:_KEPT]]
                row[: len(best)] = best
        if not rows.isfinite().all() or rows[..., -1].min() < 0 or rows[..., -1].max() > 1:
            raise InputError(f"{self.name} gives NaN, or confidences outside 0 to 1. Make it return probabilities")
        return rows.flatten(1)

    def _outcomes(self, sample: Sample, detections: Floats) -> Iterator[tuple[int, _Outcome]]:
        """Yield the outcome of each class that is labelled or detected in a photo."""
        found = detections.reshape(-1, _FIELDS)
        found = found[found[:, -1] > 0]
        classes = found[:, 4].astype(int)
        if len(odd := classes[(classes < 0) | (classes >= len(self.aliases))]):
            raise InputError(
                f"{self.name} detects a class {odd[0]}, but only 0 to {len(self.aliases) - 1} have names. Give "
                "--classes a name for each number from 0, with 'background' first if it counts from 1"
            )
        for first, members in self.pools.items():
            classes[np.isin(classes, members)] = first
        boxes, ignored = self._by_output(sample.boxes), self._by_output(sample.ignored_boxes)
        for output in {*boxes, *classes.tolist()}:
            yield output, _match(boxes.get(output, []), ignored.get(output, []), found[classes == output])

    def _by_output(self, boxes: Sequence[Box]) -> dict[int, list[Box]]:
        outputs = {**match_classes(list({box.name for box in boxes}), self.aliases), **self.label_outputs}
        grouped: dict[int, list[Box]] = {}
        for box in boxes:
            if box.name in outputs:
                grouped.setdefault(outputs[box.name], []).append(box)
        return grouped


def _match(boxes: Sequence[Box], ignored: Sequence[Box], found: Floats) -> _Outcome:
    """Give each detection, the most confident first, the free labelled box that it overlaps most.

    One that is left over is false, unless it lies mostly in an `ignored` box, such as that of a crowd.
    """
    detected, crowds = torch.tensor(found[:, :4]), _corners(ignored)
    overlaps = box_iou(detected, _corners(boxes)).nan_to_num().numpy()
    sides = torch.minimum(detected[:, None, 2:], crowds[:, 2:]) - torch.maximum(detected[:, None, :2], crowds[:, :2])
    excused = (sides.clip(0).prod(dim=2) >= OVERLAP * box_area(detected)[:, None]).any(dim=1)
    objects, false = np.zeros(len(boxes)), []
    for overlap, confidence, is_excused in zip(overlaps, found[:, -1], excused, strict=True):
        if (free := overlap * (objects == 0)).max(initial=0) >= OVERLAP:
            objects[free.argmax()] = confidence
        elif not is_excused:
            false.append(confidence)
    return _Outcome(objects, np.array(false))


def _corners(boxes: Sequence[Box]) -> Tensor:
    return torch.tensor([[box.x, box.y, box.x + box.width, box.y + box.height] for box in boxes]).float().reshape(-1, 4)
