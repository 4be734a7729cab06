"""Runs an audit from start to finish."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from visaudit.audit import explanations
from visaudit.audit.accept import read_known
from visaudit.audit.cautions import cautions
from visaudit.audit.concepts import audit_probes, open_probes
from visaudit.audit.conclusion import Conclusion
from visaudit.audit.explanations import Explainer
from visaudit.audit.illustrations import illustrate
from visaudit.audit.invocation import Invocation
from visaudit.audit.known_masks import KnownMasks
from visaudit.audit.leakage import audit_bottleneck, open_bottleneck
from visaudit.audit.outputs import ModelOutputs, compute_outputs
from visaudit.audit.plan import Plan, chosen_outputs, make_plan
from visaudit.audit.reliance import RelianceAudit
from visaudit.audit.result import AuditResult, MatchRecord, SliceRecord
from visaudit.audit.settings import AuditSettings
from visaudit.audit.standard import StandardAudit
from visaudit.audit.swaps import SwapAudit
from visaudit.data.photos import MAX_AUDIT_PHOTOS, load_photos, printable
from visaudit.data.words import audit_phrases, builtin_words, with_extra_words
from visaudit.data.words.sources import read_word_list
from visaudit.errors import InputError
from visaudit.findings import Finding
from visaudit.models.classifiers import Classifier
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.settings import ModelOptions
from visaudit.models.thumbnails import readable_images
from visaudit.progress import progress_bar
from visaudit.store.cache import VectorCache
from visaudit.studies.leakage.inputs import ConceptData

_EXAMPLES = 6


def run(
    model: object, images: Path, options: ModelOptions, settings: AuditSettings, flags: Mapping[str, object] = {}
) -> AuditResult:
    """Audit a classifier on a folder of photos. Bad input is refused before the slow network passes.

    `flags` holds the options that only the command has, such as `out`, for the commands that the report suggests.
    """
    known, masks = read_known(settings.accept), KnownMasks(settings)
    extra = read_word_list(settings.words, fewest=1) if isinstance(settings.words, Path) else list(settings.words or ())
    photos, notes = load_photos(images, settings.labels, limit=MAX_AUDIT_PHOTOS, groups=settings.groups)
    classifier = Classifier(model, options, photos)
    chosen_outputs(settings.only, photos.class_names, classifier.aliases)
    data = ConceptData(settings.bottleneck_data) if settings.bottleneck_data else ConceptData(images, settings.labels)
    bottleneck = open_bottleneck(settings.bottleneck, data, settings.seed) if settings.bottleneck else None
    probes = open_probes(settings.probes, settings.seed)
    swap_audit = SwapAudit(classifier, settings) if settings.swaps else None
    standard = StandardAudit(classifier, swap_audit, settings) if swap_audit else None
    readable = readable_images(photos, VectorCache())
    if not len(readable.images):
        name, cause = next(iter(readable.faults.items()))
        raise InputError(
            f"none of the {len(photos)} images in {images} can be read, such as {name} ({cause}). Replace them"
        )
    encoder, phrases = LazyEncoder(settings.encoder, settings.encoder_size), with_extra_words(audit_phrases(), extra)

    swap_seconds = swap_audit.seconds_needed(readable.images) if swap_audit else None
    outputs = compute_outputs(classifier, encoder.encoder, readable, phrases, swap_seconds)
    labels = [sample.label for sample in outputs.images.samples]
    plan = make_plan(labels, outputs.predicted, classifier.aliases, settings.only, settings.max_classes)
    if swap_audit:
        swap_audit.choose_pairs(outputs, plan)
    tests = len(plan.slices) + (bottleneck is not None) + (len(swap_audit.pairs) if swap_audit else 0)
    swaps = swap_audit.run(encoder, tests) if swap_audit else None
    if standard:
        standard.run(outputs, plan)
    explainer, left_out = _explainer(outputs, encoder, extra, plan, settings.seed)
    find_masks = partial(masks.of_class, outputs.images, swap_audit.found_masks if swap_audit else {})
    reliance = RelianceAudit(outputs, encoder, phrases, settings, tests, own_words=extra, find_masks=find_masks)
    slices, findings = _examine_slices(outputs, plan, reliance, explainer, settings)
    leakage, leaks = audit_bottleneck(bottleneck, settings.level, tests, settings.seed) if bottleneck else (None, [])
    concepts = audit_probes(classifier, probes, encoder, settings.level, settings.seed)

    alignment = explainer.alignment if explainer else None
    files = {"labels", "masks", "words", "accept", "bottleneck", "bottleneck_data", "probes"}
    result = AuditResult(
        findings=sorted(
            [*(swaps.findings if swaps else ()), *findings, *leaks], key=lambda finding: -abs(finding.effect)
        ),
        warnings=list(cautions(outputs, plan, slices, alignment)),
        left_out=[
            *left_out,
            *concepts.left_out,
            *plan.notes,
            *(swaps.left_out if swaps else ()),
            *(standard.left_out if standard else ()),
            *notes,
        ],
        skipped_files=[{"file": name, "reason": cause} for name, cause in {**readable.faults, **probes.faults}.items()],
        class_match=_class_match(outputs, plan),
        subjects=slices,
        alignment=alignment,
        leakage=leakage,
        concepts=concepts.content,
        model={
            "name": printable(classifier.name),
            "weights": options.weights and printable(options.weights.name),
            "weights_hash": classifier.weights_hash,
            "classes": len(classifier.aliases),
            "head": classifier.head_name,
            "preprocessing": classifier.preprocessing_text,
        },
        images={"name": printable(images.resolve().name), "photos": len(outputs.images)},
        settings=settings.model_dump(exclude=files) | {"tests": tests},
        visaudit=version("visaudit"),
        swaps=swaps.account() if swaps and swaps.pairs else None,
        standard_tests=standard.tests if standard and any(standard.tests.values()) else None,
        not_run=concepts.left_out,
    )
    compared = swap_audit.compared_classes() if swap_audit else []
    invocation = Invocation.of(model, images, options, settings, flags)
    result = Conclusion(outputs, plan, settings).complete(result, compared, known, invocation)
    shown = illustrate(result, outputs, plan, explainer, concepts.figures)
    if swaps and standard:
        shown = shown._replace(swaps=swaps.pictures, variants=standard.examples)
    return replace(result, illustrations=shown)


def _explainer(
    outputs: ModelOutputs, encoder: LazyEncoder, extra: list[str], plan: Plan, seed: int
) -> tuple[Explainer | None, list[str]]:
    """Return the means to explain predictions, or a note on why there is none."""
    if not plan.slices:
        return None, []
    if outputs.model.head_name is None:
        why = "no linear head was found in the model. Reliance needs only its scores, and was tested"
    elif len(outputs.images) < explanations.MIN_PHOTOS:
        why = f"they need at least {explanations.MIN_PHOTOS} photos"
    else:
        try:
            explainer = Explainer(
                outputs, encoder, with_extra_words(builtin_words(), extra), plan.slices, seed, own_words=extra
            )
            explainer.ablation_effects(np.arange(1))  # Words that the encoder cannot tell apart are refused here.
        except InputError as error:
            why = str(error).partition(". ")[0]
        else:
            return explainer, []
    return None, [f"Explanations, and setting concepts to neutral, were left out: {why}."]


def _examine_slices(
    outputs: ModelOutputs, plan: Plan, reliance: RelianceAudit, explainer: Explainer | None, settings: AuditSettings
) -> tuple[list[SliceRecord], list[Finding]]:
    """Test reliance and seek explanations in each class and confusion."""
    records: list[SliceRecord] = []
    findings: list[Finding] = []
    explanation_tests = 2 * len(plan.slices)  # Each slice has up to two, which share the level among themselves.
    with progress_bar("Examining", len(plan.slices), "classes") as bar:
        for group in plan.slices:
            test, found = reliance.run(group)
            # What lowers a class's probability and raises its rival's is one finding, not two.
            known = [earlier for earlier in findings if earlier.scope and earlier.scope.label == group.name]
            findings += [new for new in found if group.kind != "confusion" or not _repeats(new, known)]
            predicted = group.rows[outputs.predicted[group.rows] == group.output]
            shown = np.random.default_rng(settings.seed).permutation(predicted)[:_EXAMPLES]
            records.append(
                {
                    "title": group.title,
                    "class": group.name,
                    "scored_class": group.output_name,
                    "kind": group.kind,
                    "photos": len(group.rows),
                    "predicted": len(predicted),
                    "reliance": test,
                    "explanations": explainer.explain(group, settings.level, explanation_tests) if explainer else None,
                    "examples": [outputs.images.samples[row].name for row in shown],
                }
            )
            bar.update()
    return records, findings


def _repeats(finding: Finding, known: list[Finding]) -> bool:
    """Return whether a finding has the name of a known one, or divides the photos as that one does."""

    def sides(found: Finding) -> set[frozenset[str]]:
        return {frozenset(file for file, has in found.members.items() if has == side) for side in (True, False)}

    return any(earlier.attribute == finding.attribute or sides(earlier) == sides(finding) for earlier in known)


def _class_match(outputs: ModelOutputs, plan: Plan) -> list[MatchRecord]:
    return [
        {
            "label": match.label,
            "output": match.output,
            "class": None if match.output is None else plan.class_names[match.output],
            "matched_by": match.matched_by,
            "photos": len(match.rows),
            "agreement": None if match.output is None else match.agreement(outputs.predicted),
        }
        for match in plan.matches
    ]
