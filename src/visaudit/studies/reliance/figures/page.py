"""One self-contained HTML page of a run's experiments."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from visaudit.data.images import jpeg_bytes
from visaudit.data.imageset import Sample
from visaudit.store.atomic import atomic_file
from visaudit.studies.reliance.method.records import RelianceResult, Step

_THUMBNAIL = 160


def write_page(
    path: Path,
    concept: str,
    result: RelianceResult,
    nothing: str | None,
    steps: Sequence[Step],
    settings: Mapping[str, Any],
) -> None:
    source = files("visaudit.studies.reliance.figures").joinpath("page.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(source)
    sections = [
        (section, [(step.title, list(_items(step.parts))) for step in own if step.parts])
        for section, own in groupby(steps, key=lambda step: step.section)
    ]
    text = template.render(
        concept=concept,
        result=result,
        findings=[(finding, finding.sentences()) for finding in result.findings],
        nothing=nothing,
        sections=sorted(sections, key=lambda section: section[0] != "Confirmation"),
        settings={name: value for name, value in settings.items() if value is not None},
    )
    with atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def _items(parts: Sequence[str | Sample]) -> Iterator[tuple[str, str | None]]:
    """Each text, with the image that follows it if one does."""
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        if isinstance(part, str):
            image = jpeg_bytes(following.open(), _THUMBNAIL) if isinstance(following, Sample) else None
            yield part, base64.b64encode(image).decode() if image else None
