"""Draws one run as a self-contained HTML page.

The experiment stages store these pages, so this lies outside `figures`, where a change reruns no experiment.
"""

import base64
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import groupby

from jinja2 import Environment, StrictUndefined

from visaudit.data.images import jpeg_bytes
from visaudit.data.imageset import Sample
from visaudit.store.atomic import Files
from visaudit.studies.reliance.result import RelianceResult

_THUMBNAIL = 160


def draw_page(result: RelianceResult) -> Files:
    """Return `experiments.html`, with the findings, every step that the result holds, and the settings."""
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(source)
    sections = [
        (section, [(step.title, list(_items(step.parts))) for step in steps if step.parts])
        for section, steps in groupby(result.steps, key=lambda step: step.section)
    ]
    text = template.render(
        result=result,
        sections=sorted(sections, key=lambda section: section[0] != "Confirmation"),
        settings={name: value for name, value in result.settings.items() if value is not None and name != "concept"},
    )
    return {"experiments.html": text.encode(errors="replace")}


def _items(parts: Sequence[str | Sample]) -> Iterator[tuple[str, str | None]]:
    """Yield each text, with the image that follows it if one does."""
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        if isinstance(part, str):
            image = jpeg_bytes(following.open(), _THUMBNAIL) if isinstance(following, Sample) else None
            yield part, base64.b64encode(image).decode() if image else None
