"""The part of an audit that tests concept explanations, for a user who has concept labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from visaudit.data.imageset import ImageSet
from visaudit.data.probe_sets import load_probe_set
from visaudit.errors import InputError
from visaudit.models.class_model import ClassModel
from visaudit.models.classifiers import Classifier
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.thumbnails import readable_images
from visaudit.store.cache import VectorCache
from visaudit.studies.concepts.figures import page_figures
from visaudit.studies.concepts.inputs import name_paths, read_labels
from visaudit.studies.concepts.run import run
from visaudit.studies.concepts.settings import ConceptsSettings


class ProbeImages(NamedTuple):
    """The readable images of each probe set, and why each other file could not be read."""

    sets: Mapping[str, ImageSet]
    faults: Mapping[str, str]


class ConceptsSection(NamedTuple):
    """What the test of concept explanations adds to a report."""

    content: dict[str, Any] | None  # Of `concepts.json`.
    figures: Mapping[str, bytes]
    left_out: list[str]


def open_probes(paths: Sequence[Path], seed: int, pixel_range: tuple[float, float] | None) -> ProbeImages:
    """Read the probe sets, so that faulty labels are refused before the long passes. Unreadable images are skipped."""
    sets, faults, settings = {}, dict[str, str](), ConceptsSettings()
    for name, path in name_paths(paths, settings).items() if paths else ():
        sets[name], _, unreadable = readable_images(load_probe_set(path, pixel_range), VectorCache())
        faults |= unreadable
    read_labels(sets, settings, seed)
    return ProbeImages(sets, faults)


def audit_probes(
    model: ClassModel, probes: ProbeImages, encoder: LazyEncoder, level: float, seed: int
) -> ConceptsSection:
    """Run the concepts study, if there are probe sets, and draw its figures for the page."""
    if not probes.sets:
        return ConceptsSection(None, {}, [])
    try:
        if not isinstance(model, Classifier):
            raise InputError("it needs a classifier that it can run")
        result = run(model, probes.sets, encoder, ConceptsSettings(level=level), seed)
    except InputError as error:  # Such as a model that predicts one class for all. The rest of the audit stands.
        return ConceptsSection(None, {}, [f"The test of concept explanations was left out: {error}."])
    return ConceptsSection(result.content(), page_figures(result), [])
