"""The part of an audit that tests concept explanations, for a user who has concept labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from visaudit.data.imageset import ImageSet
from visaudit.data.probe_sets import load_probe_set
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.thumbnails import readable_images
from visaudit.store.cache import VectorCache
from visaudit.studies.concepts.case import examine
from visaudit.studies.concepts.figures.all import page_figures
from visaudit.studies.concepts.inputs import read_labels
from visaudit.studies.concepts.run import named
from visaudit.studies.concepts.settings import ConceptsSettings


class Probes(NamedTuple):
    sets: Mapping[str, ImageSet]
    faults: Mapping[str, str]


class ConceptsPart(NamedTuple):
    content: dict[str, Any] | None  # Of `concepts.json`.
    figures: Mapping[str, bytes]
    left_out: list[str]


def open_probes(paths: Sequence[Path], seed: int) -> Probes:
    """A fault in the labels shows now, before the long passes. Unreadable images are skipped, as the photos are."""
    sets, faults, settings = {}, dict[str, str](), ConceptsSettings()
    for name, path in named(paths, settings).items() if paths else ():
        sets[name], _, own = readable_images(load_probe_set(path), VectorCache())
        faults |= own
    read_labels(sets, settings, seed)
    return Probes(sets, faults)


def audit_probes(model: Classifier, probes: Probes, vision: LazyEncoder, level: float, seed: int) -> ConceptsPart:
    if not probes.sets:
        return ConceptsPart(None, {}, [])
    try:
        examined = examine(model, probes.sets, vision, ConceptsSettings(level=level), seed)
    except InputError as error:  # Such as a model that predicts one class for all. The rest of the audit stands.
        return ConceptsPart(None, {}, [f"The test of concept explanations was left out: {error}."])
    with TemporaryDirectory(prefix="visaudit-") as folder:
        examined.write(Path(folder))
        return ConceptsPart(examined.content, page_figures(Path(folder)), [])
