"""Passes probe images through a classifier, so that the study starts from arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.data.class_names import match_classes
from visaudit.data.imageset import ImageSet
from visaudit.data.regions import has_regions, regions_at
from visaudit.models.classifiers import Classifier
from visaudit.models.feature_maps import GRID, FeatureMapReader, FeatureMaps
from visaudit.store.cache import VectorCache
from visaudit.studies.concepts.method.dependence import shared_concepts
from visaudit.studies.concepts.method.problem import OTHER, Labels, ProbeSet, Regions, explained_task
from visaudit.studies.concepts.method.study import chosen_analyses
from visaudit.studies.concepts.settings import ConceptsSettings


def output_names(model: Classifier) -> list[str]:
    """Return a distinct name for each of the model's classes."""
    return distinct([names[0] if names else f"class {index}" for index, names in enumerate(model.aliases)])


def distinct(names: Sequence[str]) -> list[str]:
    """ImageNet has two cranes."""
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({index})" for index, name in enumerate(names)]


def read_labels(sets: Mapping[str, ImageSet], settings: ConceptsSettings, seed: int) -> list[Labels]:
    """All that can be refused without running a network is refused here."""
    found = []
    for name, images in sets.items():
        present = [
            sample.attributes | ({sample.label} if settings.class_concepts and sample.label else set())
            for sample in images.samples
        ]
        names = sorted(set(images.attribute_names).union(*present))
        truth = np.array([[own in shown for own in names] for shown in present], dtype=bool)
        split = images.train_mask() if any(sample.train is not None for sample in images.samples) else None
        found.append(Labels.build(name, names, truth.reshape(len(images), len(names)), split, settings, seed))
    require_comparable(found, settings)
    return found


def require_comparable(labels: Sequence[Labels], settings: ConceptsSettings) -> None:
    if "dependence" in chosen_analyses(settings, len(labels)):
        shared_concepts(*labels)


def embed(model: Classifier, labels: Labels, images: ImageSet, settings: ConceptsSettings) -> ProbeSet:
    regions = None
    dissected = {"explanations", "dependence"} & set(chosen_analyses(settings, 2)) and has_regions(images.samples)
    if dissected and (reader := FeatureMapReader(model, images.samples[0])).layer:
        mapped = reader.read(images, VectorCache())
        outputs, regions = mapped.outputs, _regions(images, mapped)
    else:
        outputs = model.features(images, VectorCache())
    matched = match_classes(sorted({sample.label for sample in images.samples if sample.label}), model.aliases)
    classes = np.array([matched.get(sample.label or "", OTHER) for sample in images.samples])
    features, weight = (
        (outputs, model.linear_head().weight) if model.head_name else (np.zeros((len(images), 0)), np.zeros((0, 0)))
    )
    return as_probe_set(
        labels, features, weight, model.logits(outputs), output_names(model), classes, regions, settings
    )


def as_probe_set(
    labels: Labels,
    features: Floats,
    weight: Floats,
    logits: Floats,
    class_names: Sequence[str],
    classes: Ints,
    regions: Regions | None,
    settings: ConceptsSettings,
) -> ProbeSet:
    features, weight, logits = (np.asarray(own, dtype=np.float64) for own in (features, weight, logits))
    task = explained_task(labels, logits, class_names, settings.max_classes)
    return ProbeSet(
        **vars(labels), features=features, weight=weight, logits=logits, task=task, classes=classes, regions=regions
    )


def _regions(images: ImageSet, mapped: FeatureMaps) -> Regions:
    @cache
    def packed(row: int) -> dict[str, Ints]:
        found = regions_at(images.samples[row], tuple(mapped.sizes[row]), mapped.xs[row], mapped.ys[row])
        return {name: np.packbits(mask) for name, mask in found.items()}

    def masks(row: int) -> dict[str, Bools]:
        return {
            name: np.unpackbits(bits.astype(np.uint8)).view(bool).reshape(GRID, GRID)
            for name, bits in packed(row).items()
        }

    return Regions(mapped.maps, masks)
