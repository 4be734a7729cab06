"""One case of the study: a classifier, its probe sets and the chosen analyses."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from visaudit.data.imageset import ImageSet
from visaudit.models.classifiers import Classifier
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.store.formats import CONCEPTS, write_result
from visaudit.studies.concepts.figures.saved import Saved
from visaudit.studies.concepts.figures.verdict import doubts, verdict
from visaudit.studies.concepts.inputs import embed, output_names, read_labels
from visaudit.studies.concepts.method.groups import require_known_classes
from visaudit.studies.concepts.method.problem import ProbeSet
from visaudit.studies.concepts.method.results import Analysis, Row
from visaudit.studies.concepts.method.study import chosen_analyses, run_study
from visaudit.studies.concepts.settings import ConceptsCase, ConceptsSettings
from visaudit.studies.concepts.showcase import name_directions, picture_directions

# Consecutive cases share the encoder, which is loaded only if there is a direction to name.
_vision = lru_cache(maxsize=1)(LazyEncoder)


class Examined(NamedTuple):
    content: dict[str, Any]  # Of `concepts.json`.
    tables: Mapping[str, Sequence[Row]]

    def write(self, out: Path) -> None:
        for name, rows in self.tables.items():
            write_result(out, name, rows)
        CONCEPTS.write_json(out / "concepts.json", self.content)


def run_case(
    case: ConceptsCase,
    classifier: Classifier,
    probes: Mapping[str, ImageSet],
    encoder: str,
    encoder_size: int | None,
    out: Path,
    seed: int,
) -> None:
    """Write `concepts.json` and a Parquet file for each table. `probes` may hold more sets than the case names."""
    title = f"{case.classifier} ({classifier.name} at {classifier.preprocessing.size} px)"
    sets = {name: probes[name] for name in case.probes}
    examine(classifier, sets, _vision(encoder, encoder_size), case, seed, title).write(out)


def examine(
    model: Classifier,
    sets: Mapping[str, ImageSet],
    vision: LazyEncoder,
    settings: ConceptsSettings,
    seed: int,
    title: str = "",
) -> Examined:
    require_known_classes(settings.groups, output_names(model))
    probes = [embed(model, labels, sets[labels.name], settings) for labels in read_labels(sets, settings, seed)]
    (found, residual), images = run_study(probes, settings, seed), sets[probes[0].name]
    if residual:
        found |= picture_directions(model, probes[0], images, residual)
        if settings.word_images:
            found |= name_directions(probes[0], images, residual, vision, settings.word_images, seed)
    return describe(
        title or model.name, probes, [own.describe(name) for name, own in sets.items()], found, settings, seed
    )


def describe(
    model: str,
    probes: Sequence[ProbeSet],
    sources: Sequence[str],
    found: Analysis,
    settings: ConceptsSettings,
    seed: int,
) -> Examined:
    tables = {name: rows for name, rows in found.tables.items() if rows}
    content = {
        "model": model,
        "probes": [
            {
                "name": own.name,
                "source": source,
                "images": dict(zip(own.split._fields, map(len, own.split), strict=True)),
            }
            | {"classes": own.task.class_names, "concepts": own.concept_names, "skipped_concepts": own.skipped}
            for own, source in zip(probes, sources, strict=True)
        ],
        "analyses": chosen_analyses(settings, len(probes)),
        "left_out": found.left_out,
        "measures": {name: own._asdict() for name, own in found.measures.items()},
        "tables": sorted(tables),
        "settings": settings.model_dump(include=set(ConceptsSettings.model_fields)),
        "seed": seed,
    }
    saved = Saved.of_rows(content, tables)
    return Examined({"verdict": verdict(saved), "doubts": doubts(saved), **content}, tables)
