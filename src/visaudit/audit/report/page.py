"""The audit's report: one HTML file that needs no network."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from visaudit.arrays import Floats, Ints
from visaudit.audit.report import sentences

MOST_CONCEPTS = 32  # More than people can weigh at once.


class Photo(NamedTuple):
    name: str
    label: str | None
    top: list[tuple[str, float]]  # The likeliest classes, with their probabilities.
    jpeg: bytes


class AblationEffects(NamedTuple):
    """Switching concept j off in photo i takes strengths[i, j] × drops[k, j] from its logit for class k."""

    concept_names: Sequence[str]
    classes: Ints
    logits: Floats
    strengths: Floats
    drops: Floats
    class_names: Sequence[str] = ()
    independent: bool = False


def write_page(
    path: Path,
    report: sentences.Record,
    photos: Sequence[Photo],
    board: AblationEffects | None,
    figures: Mapping[str, bytes],
) -> None:
    """`figures` are the concept section's PNG files, by description."""
    environment = Environment(
        loader=PackageLoader("visaudit.audit.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"points": sentences.points, "span": sentences.span, "percent": "{:.0%}".format}
    data = {
        "photos": [{"name": photo.name, "label": photo.label, "top": photo.top} for photo in photos],
        "board": board and _packed(board, report, photos),
    }
    sources = {
        photo.name: {"index": index, "url": f"data:image/jpeg;base64,{base64.b64encode(photo.jpeg).decode()}"}
        for index, photo in enumerate(photos)
    }
    drawn = {about: f"data:image/png;base64,{base64.b64encode(png).decode()}" for about, png in figures.items()}
    template = environment.get_template("page.html")
    page = template.render(report=report, say=sentences, photos=sources, data=data, figures=drawn)
    path.write_text(page, encoding="utf-8")


def _packed(board: AblationEffects, report: sentences.Record, photos: Sequence[Photo]) -> dict[str, Any]:
    """Each photo gets the concepts that its explanations name, then those that move its lead the most."""
    named: dict[str, list[int]] = {}
    for rule in (rule for subject in report["subjects"] for rule in subject["explanations"] or ()):
        for file in rule["examples"]:
            named.setdefault(file, []).extend(map(board.concept_names.index, rule["positive"] + rule["negative"]))
    chosen = []
    for photo, logits, strengths in zip(photos, board.logits, board.strengths, strict=True):
        first, second = np.argsort(-logits, kind="stable")[:2]
        lead = strengths * (board.drops[first] - board.drops[second])
        columns = list(dict.fromkeys([*named.get(photo.name, ()), *np.argsort(-np.abs(lead)).tolist()]))[:MOST_CONCEPTS]
        chosen.append(sorted(columns, key=lambda column: -lead[column]))
    used = np.unique(chosen)
    return {
        "classes": list(board.class_names),
        "concepts": [board.concept_names[column] for column in used],
        "independent": board.independent,
        "chosen": np.searchsorted(used, chosen).tolist(),
        "logits": _float32(board.logits),
        "strengths": _float32(np.take_along_axis(board.strengths, np.array(chosen), axis=1)),
        "drops": _float32(board.drops[:, used].T),
    }


def _float32(values: Floats) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype="<f4").tobytes()).decode()
