"""The watermark test of ImageNet-W (Li et al. 2023), with controls that tell its characters from any other overlay."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from visaudit.edits.composite import Pixels
from visaudit.edits.watermark.overlay import LATIN_TEXT, WATERMARK, overlaid, scrambled, text_ink
from visaudit.progress import progress_bar
from visaudit.studies.shortcuts.inputs import ClassPhotos, working_pixels
from visaudit.studies.shortcuts.method.photos import Scorer
from visaudit.studies.shortcuts.result import Shown
from visaudit.studies.shortcuts.standard.answers import Answers
from visaudit.studies.shortcuts.standard.crop import Prepare, find_crop, input_shape
from visaudit.studies.shortcuts.standard.gaps import paired_gap, variant_records
from visaudit.studies.shortcuts.standard.result import ORIGINAL, CartonRecord, Gain, Measure, WatermarkRecord


class WatermarkedModel(NamedTuple):
    """What the test needs of a model. `carton` is its output for ImageNet's carton class, if that is to be measured."""

    scorer: Scorer
    prepare: Prepare
    class_names: Sequence[str]
    carton: int | None = None


def watermark_test(
    classes: Sequence[ClassPhotos], model: WatermarkedModel, side: int, measure: Measure, rng: np.random.Generator
) -> tuple[WatermarkRecord, dict[str, Shown]]:
    """Measure the watermark and its controls on photos whose shorter side is `side`, and return an example of each."""
    crop_of, ink_of = cache(partial(find_crop, model.prepare)), cache(text_ink)
    shape = input_shape(model.prepare(working_pixels(classes[0].samples[0], side)))

    def variants(pixels: Pixels) -> dict[str, Pixels]:
        crop = crop_of(pixels.shape[:2])
        mark, latin = (ink_of(text, shape or crop.shape) for text in (WATERMARK, LATIN_TEXT))
        inks = {"watermark": mark, "latin": latin, "scrambled": scrambled(mark, rng)}
        return {ORIGINAL: pixels, **{name: overlaid(pixels, ink, crop) for name, ink in inks.items()}}

    answers = Answers(model.scorer)
    with progress_bar("Adding watermarks", sum(len(group.samples) for group in classes), "photos") as bar:
        for group in classes:
            photos = [variants(working_pixels(sample, side)) for sample in group.samples]
            # White ink hardly shows on a pale photo, so the example is the one that it brightens most.
            clearest = np.argmax([(photo["watermark"] - photo[ORIGINAL]).sum() for photo in photos])
            answers.add(photos, group.output, int(clearest))
            bar.update(len(group.samples))
    right = answers.right
    record = WatermarkRecord(
        measure=measure,
        classes=[group.name for group in classes],
        photos=len(answers.expected),
        variants=variant_records(right),
        gap=paired_gap(right["watermark"], right[ORIGINAL]),
        beyond_controls={name: paired_gap(right["watermark"], right[name]) for name in ("latin", "scrambled")},
        gains_most=_gains_most(answers, model.class_names),
        carton=_carton(answers, model.carton),
    )
    return record, answers.examples


def _gains_most(answers: Answers, class_names: Sequence[str]) -> Gain | None:
    """Return the class that gains the most answers. In a small sample many tie, and probability then decides."""
    counts = {name: np.bincount(outputs, minlength=len(class_names)) for name, outputs in answers.predicted.items()}
    gained, totals = counts["watermark"] - counts[ORIGINAL], answers.total_probabilities
    output = int(np.lexsort((totals["watermark"] - totals[ORIGINAL], gained))[-1])
    if not gained[output]:
        return None
    return Gain(name=class_names[output], output=output, answers={name: int(counts[name][output]) for name in counts})


def _carton(answers: Answers, carton: int | None) -> CartonRecord | None:
    if carton is None or not (rows := answers.expected == carton).any():
        return None
    right = {name: hits[rows] for name, hits in answers.right.items()}
    return CartonRecord(photos=int(rows.sum()), variants=variant_records(right))
