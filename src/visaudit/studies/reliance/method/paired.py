"""Pairs of images that differ in one attribute, which can show a cause where photos show only an association.

Both images of a pair have been through the same kind of change, so that a subject which merely dislikes edited
images shows no effect.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle, islice

import numpy as np
from PIL import Image

from visaudit.agents.messages import Part
from visaudit.arrays import Ints
from visaudit.data.imageset import Box, Sample, as_sample
from visaudit.edits import plain as edits
from visaudit.findings import PairedTest
from visaudit.stats.inference import mean_interval, paired_p_value
from visaudit.studies.reliance.method.environment import AgentEnvironment, RelianceInputs
from visaudit.studies.reliance.method.records import Hypothesis, Term
from visaudit.studies.reliance.method.rules import Rule
from visaudit.studies.reliance.method.scenery import prompt_for

Pair = tuple[Sample | None, Sample | None]  # With the attribute, and without.

_FEWEST_PAIRS = 8
_PAIRS_SHOWN = 4
# How much more prominent the attribute must be in the image that is meant to show it.
_GAIN = 0.5
_SETTING = re.compile(r"\b(in|on|at) (the|an?) ")
# Masks that hide shares of the object further apart than this would test occlusion, not the attribute.
_EQUAL_COVER = 0.05
# An edit, how strongly to apply it, and the token amount that the other image gets.
_QUALITIES: dict[str, tuple[Callable[[Image.Image, float], Image.Image], float, float]] = {
    **dict.fromkeys(("dark", "underexposed"), (edits.brightness, 0.35, 0.9)),
    **dict.fromkeys(("bright", "overexposed"), (edits.brightness, 1.9, 1.1)),
    **dict.fromkeys(("blurry", "blur", "blurred", "motion blur"), (edits.blur, 1.5, 0.15)),
    **dict.fromkeys(("monochrome", "greyscale", "grayscale"), (edits.saturation, 0.0, 0.9)),
    "vivid": (edits.saturation, 2.2, 1.1),
    "close-up": (edits.scale, 1.8, 1.1),
    "distant": (edits.scale, 0.5, 0.9),
}


def generated_pairs(lab: AgentEnvironment, term: Term, hypothesis: Hypothesis) -> PairedTest:
    """Two prompts that differ in the attribute, drawn from the same seed."""
    generator = lab.parts.generator
    assert generator is not None

    def pair(number: int, seed: int) -> Pair:
        states = ([*term.conditions(hypothesis), (hypothesis, wanted)] for wanted in (True, False))
        with_it, without = (generator(prompt_for(lab.lens.concept, own, number), seed) for own in states)
        return with_it, without

    pairs = (pair(number, lab.seed()) for number in range(lab.settings.pairs))
    return _test(lab, hypothesis, "generated pairs", pairs, term.conditions(hypothesis))


def edited_pairs(
    case: RelianceInputs, lab: AgentEnvironment, rule: Rule, index: int, photos: Ints
) -> PairedTest | None:
    """Edits of held-out photos. None if no editor can add or remove this attribute."""
    hypothesis, present = rule.conclusion.hypotheses[index], rule.presence(case.pool.embeddings[photos])
    showing, lacking = ([case.pool.samples[row] for row in photos[side]] for side in rule.sides(present, index))
    attribute = hypothesis.attribute.lower()
    if lab.parts.editor:
        method, pairs = "instruction edits", _instructed(lab, hypothesis, lacking)
    elif attribute in edits.COLOURS:
        method, pairs = "recolouring", _recoloured(lab, attribute, lacking)
    elif attribute in _QUALITIES:
        method, pairs = "plain edits", _adjusted(attribute, lacking)
    elif _SETTING.search(hypothesis.phrase):
        order = np.argsort(rule.presence(lab.embeddings)[:, index], kind="stable")
        method, pairs = "background swaps", _swapped(lab, [lab.samples[number] for number in order], lacking)
    elif lab.parts.locator and " with " in hypothesis.phrase:
        method, pairs = "masking", _masked(lab, attribute, showing)
    else:
        return None
    return _test(lab, hypothesis, method, islice(pairs, lab.settings.pairs))


def locate(lab: AgentEnvironment, sample: Sample, name: str) -> Sequence[Box]:
    return lab.parts.locator(sample, name) if lab.parts.locator else ()


def _instructed(lab: AgentEnvironment, hypothesis: Hypothesis, photos: Iterable[Sample]) -> Iterator[Pair]:
    assert lab.parts.editor is not None
    for photo in photos:
        seed, phrases = lab.seed(), (hypothesis.phrase, hypothesis.opposite or lab.lens.concept)
        with_it, without = (lab.parts.editor(photo, f"make it a photo of {phrase}", seed) for phrase in phrases)
        yield with_it, without


def _adjusted(quality: str, photos: Iterable[Sample]) -> Iterator[Pair]:
    edit, strong, token = _QUALITIES[quality]
    for photo in photos:
        yield as_sample(edit(photo.open(), strong)), as_sample(edit(photo.open(), token))


def _recoloured(lab: AgentEnvironment, colour: str, photos: Iterable[Sample]) -> Iterator[Pair]:
    distance = {name: np.abs(np.subtract(rgb, edits.COLOURS[colour])).sum() for name, rgb in edits.COLOURS.items()}
    for photo, other in zip(photos, cycle(name for name in distance if distance[name] > 150)):
        image, boxes = photo.open(), locate(lab, photo, lab.lens.concept)
        yield as_sample(edits.recolour(image, boxes, colour)), as_sample(edits.recolour(image, boxes, other))


def _swapped(lab: AgentEnvironment, donors: Sequence[Sample], photos: Iterable[Sample]) -> Iterator[Pair]:
    """`donors` run from the least like the setting to the most. None is used twice, and their own object is hidden."""

    def background(donor: Sample) -> Image.Image:
        return edits.mask(donor.open(), locate(lab, donor, lab.lens.concept), grow=1.0)

    plain = lab.rng.permutation(len(donors) // 2)
    for photo, donor, other in zip(photos, reversed(donors), plain, strict=False):
        image, boxes = photo.open(), locate(lab, photo, lab.lens.concept)
        with_it, without = (edits.swap_background(image, boxes, background(own)) for own in (donor, donors[other]))
        yield as_sample(with_it), as_sample(without)


def _masked(lab: AgentEnvironment, name: str, photos: Iterable[Sample]) -> Iterator[Pair]:
    """The image that keeps the attribute has as large a patch masked on its opposite side."""
    for photo in photos:
        if boxes := locate(lab, photo, name):
            image = photo.open()
            opposite = [b._replace(x=image.width - b.x - b.width, y=image.height - b.y - b.height) for b in boxes]
            concept = locate(lab, photo, lab.lens.concept)
            if abs(edits.cover(image, boxes, concept) - edits.cover(image, opposite, concept)) <= _EQUAL_COVER:
                yield as_sample(edits.mask(image, opposite)), as_sample(edits.mask(image, boxes))


def _test(
    lab: AgentEnvironment,
    hypothesis: Hypothesis,
    method: str,
    pairs: Iterable[Pair],
    conditions: Sequence[tuple[Hypothesis, bool]] = (),
) -> PairedTest:
    """A pair counts if both images show the concept and meet the conditions, and the first adds the attribute."""
    asked = list(pairs)
    images = [image for with_it, without in asked if with_it and without for image in (with_it, without)]
    if images:
        embeddings = lab.lens.vision.images(images)
        prominence = lab.lens.prominence(embeddings, lab.lens.measures([hypothesis])[0])
        met = [lab.shows(embeddings, other) == wanted for other, wanted in conditions]
        valid = np.all([lab.lens.shows_concept(embeddings), *met], axis=0).reshape(-1, 2).all(axis=1)
        valid &= lab.shows(embeddings[::2], hypothesis) & (prominence[::2] - prominence[1::2] >= _GAIN)
        images = [image for image, kept in zip(images, valid.repeat(2), strict=True) if kept]
    count = len(images) // 2
    if count < _FEWEST_PAIRS:
        lab.watch(
            f"{method.capitalize()} for '{hypothesis.attribute}'", [f"{count} of {len(asked)} passed the checks."]
        )
        return PairedTest(method, count, len(asked) - count)
    scores = lab.parts.scores(images)
    shown: list[Part] = []
    for number, (image, score) in enumerate(zip(images[: 2 * _PAIRS_SHOWN], scores, strict=False)):
        shown += (f"{'Without' if number % 2 else 'With'}: score {score:.3g}", image)
    lab.watch(f"{method.capitalize()} for '{hypothesis.attribute}'", shown)
    differences = scores[::2] - scores[1::2]
    p_value = paired_p_value(hypothesis.direction * differences, lab.rng, lab.settings.level)
    return PairedTest(method, count, len(asked) - count, float(differences.mean()), mean_interval(differences), p_value)
