"""The audit's report: one HTML file that needs no network."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from visaudit.arrays import Floats
from visaudit.audit.result import AblationEffects, AuditResult, Photo
from visaudit.findings import listed, points, points_interval, quoted
from visaudit.store.atomic import Files
from visaudit.studies.shortcuts.standard.sentences import MEASURES, background_sentences, watermark_sentences

MOST_CONCEPTS = 32  # More than people can weigh at once.


def draw(result: AuditResult) -> Files:
    """Return `report.html`, which holds its styles, script and photos."""
    photos, ablation, figures, swap_pictures, class_names, variant_examples = result.illustrations
    environment = Environment(
        loader=PackageLoader("visaudit.audit.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "points": points,
        "span": points_interval,
        "percent": "{:.0%}".format,
        "quoted": quoted,
        "listed": listed,
        "background_sentences": background_sentences,
        "watermark_sentences": watermark_sentences,
        "rule": _rule_sentence,
        "jpeg_url": _jpeg_url,
    }
    environment.globals |= {
        "swap_pictures": swap_pictures,
        "class_names": class_names,
        "variant_examples": variant_examples,
        "measures": MEASURES,
    }
    data = {
        "photos": [{"name": photo.name, "label": photo.label, "top": photo.top} for photo in photos],
        "ablation": ablation and _packed(ablation, result, photos),
    }
    sources = {photo.name: {"index": index, "url": _jpeg_url(photo.jpeg)} for index, photo in enumerate(photos)}
    drawn = {about: f"data:image/png;base64,{base64.b64encode(png).decode()}" for about, png in figures.items()}
    template = environment.get_template("page.html")
    return {"report.html": template.render(report=result, photos=sources, data=data, figures=drawn).encode()}


def _jpeg_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _rule_sentence(rule: Mapping[str, Any]) -> str:
    parts = [*(f"'{word}'" for word in rule["positive"]), *(f"the lack of '{word}'" for word in rule["negative"])]
    what = "Switching off {} changes" if rule["kind"] == "cxp" else "With every other concept off, {} keeps"
    where = f"{rule['share']:.0%} of {rule['held_out']} held-out photos"
    return f"{what.format(' and '.join(parts))} the prediction in {where}."


def _packed(ablation: AblationEffects, result: AuditResult, photos: Sequence[Photo]) -> dict[str, Any]:
    """Give each photo the concepts that its explanations name, then those that most move its top class's lead."""
    named: dict[str, list[int]] = {}
    for rule in (rule for subject in result.subjects for rule in subject["explanations"] or ()):
        for file in rule["examples"]:
            named.setdefault(file, []).extend(map(ablation.concept_names.index, rule["positive"] + rule["negative"]))
    chosen = []
    for photo, logits, strengths in zip(photos, ablation.logits, ablation.strengths, strict=True):
        first, second = np.argsort(-logits, kind="stable")[:2]
        lead = strengths * (ablation.drops[first] - ablation.drops[second])
        columns = list(dict.fromkeys([*named.get(photo.name, ()), *np.argsort(-np.abs(lead)).tolist()]))[:MOST_CONCEPTS]
        chosen.append(sorted(columns, key=lambda column: -lead[column]))
    used = np.unique(chosen)
    return {
        "classes": list(ablation.class_names),
        "concepts": [ablation.concept_names[column] for column in used],
        "independent": ablation.independent,
        "chosen": np.searchsorted(used, chosen).tolist(),
        "logits": _float32(ablation.logits),
        "strengths": _float32(np.take_along_axis(ablation.strengths, np.array(chosen), axis=1)),
        "drops": _float32(ablation.drops[:, used].T),
    }


def _float32(values: Floats) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype="<f4").tobytes()).decode()
