"""Attribute definitions: the words that name each attribute, and how captions reveal it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.text import read_json
from visaudit.errors import InputError

_AGREEING_CAPTIONS = 2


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
