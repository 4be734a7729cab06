"""Tests on pairs of images that differ in one attribute, which can show a cause and not just an association.

Both images of a pair have been through the same kind of change, so that a model which merely dislikes edited images
shows no effect.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle, islice

import numpy as np
from PIL import Image

from visaudit.agents.messages import Part
from visaudit.data.imageset import Sample, as_sample
from visaudit.edits import plain as edits
from visaudit.findings import FEWEST_PAIRS, PairedTest
from visaudit.progress import progress_bar
from visaudit.stats.inference import mean_interval, paired_p_value
from visaudit.studies.reliance.method.backends import NoMask
from visaudit.studies.reliance.method.environment import AgentEnvironment
from visaudit.studies.reliance.method.objects import ObjectSearch
from visaudit.studies.reliance.method.prompts import prompt_for
from visaudit.studies.reliance.method.records import Hypothesis, Term

Pair = tuple[Sample | None, Sample | None]  # With the attribute, and without.

BACKGROUND_SWAPS = "background swaps"
_PAIRS_SHOWN = 4
# How much more prominent the attribute must be in the image that is meant to show it.
_GAIN = 0.5
_SETTING = re.compile(r"\b(in|on|at) (the|an?) ")
# Masks that hide shares of the object further apart than this would test occlusion, not the attribute.
_EQUAL_COVER = 0.05
# Each image quality has an edit, the amount that brings it out, and the slight amount that the other image gets.
_QUALITIES: dict[str, tuple[Callable[[Image.Image, float], Image.Image], float, float]] = {
    **dict.fromkeys(("dark", "underexposed"), (edits.brightness, 0.35, 0.9)),
    **dict.fromkeys(("bright", "overexposed"), (edits.brightness, 1.9, 1.1)),
    **dict.fromkeys(("blurry", "blur", "blurred", "motion blur"), (edits.blur, 1.5, 0.15)),
    **dict.fromkeys(("monochrome", "greyscale", "grayscale"), (edits.saturation, 0.0, 0.9)),
    "vivid": (edits.saturation, 2.2, 1.1),
    "close-up": (edits.scale, 1.8, 1.1),
    "distant": (edits.scale, 0.5, 0.9),
}
# The same for a measurement, by its name and by whether it is to be raised.
_ADJUSTMENTS = {
    ("brightness", False): _QUALITIES["dark"],
    ("brightness", True): _QUALITIES["bright"],
    ("saturation", False): (edits.saturation, 0.3, 0.9),
    ("saturation", True): _QUALITIES["vivid"],
    ("contrast", False): (edits.contrast, 0.45, 0.9),
    ("contrast", True): (edits.contrast, 1.8, 1.1),
    ("sharpness", False): _QUALITIES["blurry"],
}
_ADJUSTED_SIDE = 1024


def generated_pairs(env: AgentEnvironment, term: Term, hypothesis: Hypothesis) -> PairedTest:
    """Test a hypothesis on pairs that are generated from one seed, by prompts that differ in the attribute."""
    generator = env.backends.generator
    assert generator is not None

    def pair(number: int, seed: int) -> Pair:
        states = ([*term.conditions(hypothesis), (hypothesis, wanted)] for wanted in (True, False))
        with_it, without = (generator(prompt_for(env.concept, state, number), seed) for state in states)
        return with_it, without

    pairs = (pair(number, env.seed()) for number in range(env.settings.pairs))
    return _test(env, hypothesis, "generated pairs", pairs, term.conditions(hypothesis))


def edited_pairs(
    env: AgentEnvironment,
    hypothesis: Hypothesis,
    showing: Sequence[Sample],
    lacking: Sequence[Sample],
    donors: Sequence[Sample],
) -> PairedTest | None:
    """Test a hypothesis on edits of photos. Return None if no edit can add or remove its attribute.

    `donors` give backgrounds, and run from the least like the attribute to the most.
    """
    attribute, objects = hypothesis.attribute.lower(), ObjectSearch(env)
    if env.backends.editor:
        method, pairs = "instruction edits", _instructed(env, hypothesis, lacking)
    elif attribute in edits.COLOURS:
        method, pairs = "recolouring", _recoloured(objects, attribute, lacking)
    elif attribute in _QUALITIES:
        method, pairs = "plain edits", _adjusted(attribute, lacking)
    elif _SETTING.search(hypothesis.phrase):
        method, pairs = BACKGROUND_SWAPS, _swapped(objects, donors, lacking, env.rng)
    elif env.backends.locator and " with " in hypothesis.phrase:
        method, pairs = "masking", _masked(objects, attribute, showing)
    else:
        return None
    return objects.added_to(_test(env, hypothesis, method, islice(pairs, env.settings.pairs)))


def adjusted_pairs(
    env: AgentEnvironment, hypothesis: Hypothesis, higher: bool, photos: Sequence[Sample]
) -> PairedTest | None:
    """Test a measurement by making it `higher`, or lower, in photos. Return None if no edit changes it that way."""
    if (hypothesis.attribute, higher) not in _ADJUSTMENTS:
        return None
    edit, *amounts = _ADJUSTMENTS[hypothesis.attribute, higher]
    opened = (photo.open(_ADJUSTED_SIDE) for photo in photos)
    images = [as_sample(edit(photo, amount)) for photo in opened for amount in amounts]
    return _scored(env, hypothesis, "plain edits", images, len(images) // 2)


def _instructed(env: AgentEnvironment, hypothesis: Hypothesis, photos: Iterable[Sample]) -> Iterator[Pair]:
    assert env.backends.editor is not None
    for photo in photos:
        seed, phrases = env.seed(), (hypothesis.phrase, hypothesis.opposite or env.concept)
        with_it, without = (env.backends.editor(photo, f"make it a photo of {phrase}", seed) for phrase in phrases)
        yield with_it, without


def _adjusted(quality: str, photos: Iterable[Sample]) -> Iterator[Pair]:
    edit, strong, slight = _QUALITIES[quality]
    for photo in photos:
        yield as_sample(edit(photo.open(), strong)), as_sample(edit(photo.open(), slight))


def _recoloured(objects: ObjectSearch, colour: str, photos: Iterable[Sample]) -> Iterator[Pair]:
    distance = {name: np.abs(np.subtract(rgb, edits.COLOURS[colour])).sum() for name, rgb in edits.COLOURS.items()}
    others = cycle(name for name in distance if distance[name] > 150)
    for (photo, region), other in zip(objects.outlined(photos), others, strict=False):
        image = photo.open()
        yield as_sample(edits.recolour(image, region, colour)), as_sample(edits.recolour(image, region, other))


def _swapped(
    objects: ObjectSearch, donors: Sequence[Sample], photos: Iterable[Sample], rng: np.random.Generator
) -> Iterator[Pair]:
    """Yield each photo on a background with the setting, and on one without.

    `donors` run from the least like the setting to the most. None is used twice, and the object in each is removed.
    """
    half = len(donors) // 2
    likest, plain = donors[::-1][:half], [donors[number] for number in rng.permutation(half)]
    for (photo, region), *sources in zip(*map(objects.outlined, (photos, likest, plain)), strict=False):
        image = photo.open()
        backgrounds = (unwanted.removed_from(donor.open()) for donor, unwanted in sources)
        with_it, without = (edits.swap_background(image, region, background) for background in backgrounds)
        yield as_sample(with_it), as_sample(without)


def _masked(objects: ObjectSearch, name: str, photos: Iterable[Sample]) -> Iterator[Pair]:
    """Yield each photo with a patch masked opposite the named object, and with the object itself masked."""
    for photo in objects.until_hopeless(photos):
        if not (boxes := objects.locate(photo, name)):
            continue
        if isinstance(concept := objects.concept_in(photo), NoMask):
            continue
        if isinstance(named := objects.inside(photo, boxes), NoMask):
            continue
        image = photo.open()
        opposite = named.opposite(image.size)
        if abs(edits.cover(image, named, concept) - edits.cover(image, opposite, concept)) <= _EQUAL_COVER:
            yield as_sample(edits.mask(image, opposite)), as_sample(edits.mask(image, named))


def _test(
    env: AgentEnvironment,
    hypothesis: Hypothesis,
    method: str,
    pairs: Iterable[Pair],
    conditions: Sequence[tuple[Hypothesis, bool]] = (),
) -> PairedTest:
    """Run a sign-flip test on the scores of the usable pairs.

    A pair counts if both images show the concept and meet the conditions, and the first adds the attribute.
    """
    asked = []
    with progress_bar(method.capitalize(), env.settings.pairs, "pairs") as bar:
        for pair in pairs:
            asked.append(pair)
            bar.update()
    images = [image for with_it, without in asked if with_it and without for image in (with_it, without)]
    if images:
        embeddings = env.attribute_scorer.encoder.images(images)
        prominence = env.attribute_scorer.prominence(
            embeddings, env.attribute_scorer.hypothesis_directions([hypothesis])[0]
        )
        met = [env.shows(embeddings, other) == wanted for other, wanted in conditions]
        valid = np.all([env.attribute_scorer.shows_concept(embeddings), *met], axis=0).reshape(-1, 2).all(axis=1)
        valid &= env.shows(embeddings[::2], hypothesis) & (prominence[::2] - prominence[1::2] >= _GAIN)
        images = [image for image, kept in zip(images, valid.repeat(2), strict=True) if kept]
    return _scored(env, hypothesis, method, images, len(asked))


def _scored(env: AgentEnvironment, hypothesis: Hypothesis, method: str, images: list[Sample], asked: int) -> PairedTest:
    """Test the images, which alternate between with the attribute and without. So many pairs were `asked` for."""
    count = len(images) // 2
    if count < FEWEST_PAIRS:
        env.record(f"{method.capitalize()} for '{hypothesis.attribute}'", [f"{count} of {asked} passed the checks."])
        return PairedTest(method, count, asked - count)
    scores = env.backends.scores(images)
    shown: list[Part] = []
    for number, (image, score) in enumerate(zip(images[: 2 * _PAIRS_SHOWN], scores, strict=False)):
        shown += (f"{'Without' if number % 2 else 'With'}: score {score:.3g}", image)
    env.record(f"{method.capitalize()} for '{hypothesis.attribute}'", shown)
    differences = scores[::2] - scores[1::2]
    p_value = paired_p_value(hypothesis.direction * differences, env.rng, env.settings.level)
    return PairedTest(method, count, asked - count, float(differences.mean()), mean_interval(differences), p_value)
