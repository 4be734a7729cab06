"""Reads the study's inputs, and passes probe images through a classifier so that the methods start from arrays."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.data.class_names import distinct_names, match_classes
from visaudit.data.imageset import ImageSet
from visaudit.data.photos import printable
from visaudit.data.regions import has_regions, regions_at
from visaudit.data.tables import read_table
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.feature_maps import GRID, FeatureMapReader, FeatureMaps
from visaudit.store.cache import VectorCache
from visaudit.studies.concepts.method.analyses import chosen_analyses
from visaudit.studies.concepts.method.dependence import shared_concepts
from visaudit.studies.concepts.method.probe_set import OTHER, ConceptLabels, ProbeSet, Regions, explained_task
from visaudit.studies.concepts.settings import ConceptsSettings


def read_labels(sets: Mapping[str, ImageSet], settings: ConceptsSettings, seed: int) -> list[ConceptLabels]:
    """Collect each probe set's concept labels and split, refusing all that can be refused without a network."""
    found = []
    for name, images in sets.items():
        present = [
            sample.attributes | ({sample.label} if settings.class_concepts and sample.label else set())
            for sample in images.samples
        ]
        names = sorted(set(images.attribute_names).union(*present))
        truth = np.array([[concept in shown for concept in names] for shown in present], dtype=bool)
        split = images.train_mask() if any(sample.train is not None for sample in images.samples) else None
        found.append(ConceptLabels.build(name, names, truth.reshape(len(images), len(names)), split, settings, seed))
    require_comparable(found, settings)
    return found


def require_comparable(labels: Sequence[ConceptLabels], settings: ConceptsSettings) -> None:
    """Refuse two probe sets that are to be compared and share no concept."""
    if "dependence" in chosen_analyses(settings, len(labels)):
        shared_concepts(*labels)


def embed(model: Classifier, labels: ConceptLabels, images: ImageSet, settings: ConceptsSettings) -> ProbeSet:
    """Pass a probe set's images through the classifier, keeping its feature maps if NetDissect will need them."""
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
        labels, features, weight, model.logits(outputs), distinct_names(model.aliases), classes, regions, settings
    )


def as_probe_set(
    labels: ConceptLabels,
    features: Floats,
    weight: Floats,
    logits: Floats,
    class_names: Sequence[str],
    classes: Ints,
    regions: Regions | None,
    settings: ConceptsSettings,
) -> ProbeSet:
    """Join concept labels to a model's outputs, and choose the classes to explain."""
    features, weight, logits = (np.asarray(array, dtype=np.float64) for array in (features, weight, logits))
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


def read_class_groups(path: Path) -> dict[str, list[str]]:
    """Read a table that sorts a model's classes into groups, such as indoor and outdoor."""
    table, groups = read_table(path, ("class", "group")), dict[str, list[str]]()
    first_spelling: dict[str, str] = {}
    for row, (name, group) in enumerate(zip(table.columns["class"], table.columns["group"], strict=True)):
        if not name or not group:
            raise table.fault(row, "the class or its group is empty. Fill it in or remove the row")
        folded = unicodedata.normalize("NFKC", group).casefold().rstrip(".")
        groups.setdefault(first_spelling.setdefault(folded, group), []).append(name)
    if len(groups) < 2:
        raise InputError(f"{path} has only one group. Give at least two")
    return groups


def name_paths(paths: Sequence[Path], settings: ConceptsSettings) -> dict[str, Path]:
    """Check that there are one or two probe sets, and name each by as much of its path's end as tells them apart."""
    if not 1 <= len(paths) <= 2:
        raise InputError(f"{len(paths)} probe sets were given. Give one, or two to compare")
    if "dependence" in (settings.analyses or ()) and len(paths) == 1:
        raise InputError("'dependence' compares two probe sets. Give a second one")
    whole = [path.resolve().parts for path in paths]
    if len(set(whole)) < len(paths):
        raise InputError(f"{paths[0]} is given twice. Give two different probe sets")
    least = 2 if any(parts[-1] == "labels.csv" for parts in whole) else 1
    depth = next(
        n for n in range(least, max(map(len, whole)) + 2) if len({parts[-n:] for parts in whole}) == len(paths)
    )
    return {printable(Path(*parts[-depth:]).as_posix()): path for parts, path in zip(whole, paths, strict=True)}
