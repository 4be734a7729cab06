"""Tests the concept explanations of a classifier, from images with concept labels or from saved arrays."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from visaudit.data.class_names import distinct_names
from visaudit.data.imageset import ImageSet
from visaudit.data.probe_sets import load_probe_set
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.settings import ModelOptions
from visaudit.store.files import file_hash
from visaudit.studies.concepts.arrays import read_arrays
from visaudit.studies.concepts.direction_examples import name_directions, picture_directions
from visaudit.studies.concepts.inputs import embed, name_paths, read_labels
from visaudit.studies.concepts.method.analyses import chosen_analyses, run_analyses
from visaudit.studies.concepts.method.estimates import Analysis
from visaudit.studies.concepts.method.groups import require_known_classes
from visaudit.studies.concepts.method.probe_set import ProbeSet
from visaudit.studies.concepts.result import ConceptsResult, ProbeSetInfo
from visaudit.studies.concepts.settings import ConceptsSettings


def run(
    classifier: Classifier,
    image_sets: Mapping[str, ImageSet],
    encoder: LazyEncoder,
    settings: ConceptsSettings,
    seed: int,
    title: str = "",
) -> ConceptsResult:
    """Run the chosen analyses on one or two named probe sets.

    The encoder is loaded only if there is a residual direction to name. `title` replaces the classifier's name.
    """
    require_known_classes(settings.groups, distinct_names(classifier.aliases))
    probes = [
        embed(classifier, labels, image_sets[labels.name], settings)
        for labels in read_labels(image_sets, settings, seed)
    ]
    (analysis, residual), images = run_analyses(probes, settings, seed), image_sets[probes[0].name]
    if residual:
        analysis |= picture_directions(classifier, probes[0], images, residual)
        if settings.word_images:
            analysis |= name_directions(probes[0], images, residual, encoder, settings.word_images, seed)
    sources = [image_set.describe(name) for name, image_set in image_sets.items()]
    return _result(title or classifier.name, probes, sources, analysis, settings, seed, classifier.warnings)


def run_on_paths(
    model: object,
    options: ModelOptions,
    paths: Sequence[Path],
    encoder: LazyEncoder,
    settings: ConceptsSettings,
    seed: int,
    pixel_range: tuple[float, float] | None = None,
) -> ConceptsResult:
    """Open a user's probe sets and model, and `run` on them."""
    image_sets = {name: load_probe_set(path, pixel_range) for name, path in name_paths(paths, settings).items()}
    read_labels(image_sets, settings, seed)  # Faulty labels are refused before a model is downloaded.
    return run(Classifier(model, options, next(iter(image_sets.values()))), image_sets, encoder, settings, seed)


def run_on_arrays(paths: Sequence[Path], settings: ConceptsSettings, seed: int) -> ConceptsResult:
    """Run the chosen analyses on features and a linear head that were saved in one or two `.npz` files."""
    if settings.class_concepts:
        raise InputError("--class-concepts is for images. Add the classes to 'concept_labels'")
    files = name_paths(paths, settings)
    probes = read_arrays(files, settings, seed)
    sources = [
        f"{name} ({len(probe_set.logits):,} rows, copy {file_hash(path)[:8]})"
        for (name, path), probe_set in zip(files.items(), probes, strict=True)
    ]
    return _result("the saved head", probes, sources, run_analyses(probes, settings, seed).analysis, settings, seed)


def _result(
    model: str,
    probes: Sequence[ProbeSet],
    sources: Sequence[str],
    analysis: Analysis,
    settings: ConceptsSettings,
    seed: int,
    warnings: Sequence[str] = (),
) -> ConceptsResult:
    described = [
        ProbeSetInfo(
            name=probe_set.name,
            source=source,
            images={part: len(rows) for part, rows in probe_set.split._asdict().items()},
            classes=list(probe_set.task.class_names),
            concepts=list(probe_set.concept_names),
            skipped_concepts=probe_set.skipped,
        )
        for probe_set, source in zip(probes, sources, strict=True)
    ]
    return ConceptsResult(
        model=model,
        probes=described,
        analyses=chosen_analyses(settings, len(probes)),
        left_out=analysis.left_out,
        measures=analysis.measures,
        rows={name: rows for name, rows in sorted(analysis.tables.items()) if rows},
        settings=settings,
        seed=seed,
        warnings=warnings,
    )
