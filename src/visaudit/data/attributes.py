"""Attributes that are derived for a dataset: from its captions, or from a vote within each class."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.text import read_json
from visaudit.errors import InputError

_AGREEING_CAPTIONS = 2
CLASS_LEVEL = "class-level concepts"
_ONE_CLASS_IN = 20  # Their rule is ten of 200 species.


class _Definition(BaseModel):
    accepted_words: list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]] = Field(min_length=1)
    caption_pattern: re.Pattern[str] | None = None


def define_attributes(images: ImageSet, path: Path) -> ImageSet:
    """Add the attributes that a JSON file defines.

    An image has an attribute with a `caption_pattern` if two of its captions match (or its only one does).
    An attribute without a pattern must already be labelled.
    """
    try:
        definitions = TypeAdapter(dict[str, _Definition]).validate_python(read_json(path))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}. Correct it") from error
    patterns = {}
    for name, definition in definitions.items():
        if definition.caption_pattern:
            if definition.caption_pattern.search(""):
                raise InputError(f"{path}: the pattern of '{name}' matches every caption. Correct it")
            patterns[name] = re.compile(definition.caption_pattern.pattern, re.IGNORECASE)
        elif name not in images.attribute_names:
            raise InputError(f"{path}: no image is labelled '{name}'. Give it a caption_pattern")

    def captioned(sample: Sample) -> set[str]:
        needed = max(1, min(_AGREEING_CAPTIONS, len(sample.captions)))
        return {
            name
            for name, pattern in patterns.items()
            if sum(bool(pattern.search(caption)) for caption in sample.captions) >= needed
        }

    return replace(
        images,
        samples=tuple(replace(s, attributes=s.attributes | captioned(s)) for s in images.samples),
        attribute_names=tuple(dict.fromkeys((*images.attribute_names, *definitions))),
        attribute_words={name: definition.accepted_words for name, definition in definitions.items()},
    )


def vote_by_class(images: ImageSet) -> ImageSet:
    """Replace per-image attributes with class-level ones, as Koh et al. (2020) did for CUB.

    Each image gets the attributes of most of its class's training images, and only those that enough classes have are
    kept. An image in which the part is out of view has no vote, and a tie counts as present.
    """
    voted: dict[str | None, set[str]] = {}
    for label in images.class_names:
        voters = [sample for sample in images.samples if sample.train and sample.label == label]
        present = Counter(name for sample in voters for name in sample.attributes)
        unseen = Counter(name for sample in voters for name in sample.unseen)
        voted[label] = {name for name, votes in present.items() if 2 * votes >= len(voters) - unseen[name]}
    classes_with = Counter(name for names in voted.values() for name in names)
    kept = tuple(name for name in images.attribute_names if classes_with[name] * _ONE_CLASS_IN >= len(voted))
    of_class = {label: frozenset(names.intersection(kept)) for label, names in voted.items()}
    samples = tuple(
        replace(sample, attributes=of_class.get(sample.label, frozenset()), unseen=frozenset())
        for sample in images.samples
    )
    note = "; ".join(filter(None, [images.note, CLASS_LEVEL]))
    return replace(images, samples=samples, attribute_names=kept, note=note)
