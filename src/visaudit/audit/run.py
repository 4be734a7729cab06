"""Runs an audit from start to finish."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from visaudit.audit import explanations
from visaudit.audit.cautions import cautions
from visaudit.audit.concepts import audit_probes, open_probes
from visaudit.audit.leakage import audit_bottleneck, open_bottleneck
from visaudit.audit.passes import ModelOutputs, run_passes
from visaudit.audit.pictures import pictures
from visaudit.audit.plan import Plan, chosen_outputs, make_plan
from visaudit.audit.reliance import RelianceAudit
from visaudit.audit.report.page import write_page
from visaudit.audit.report.sentences import finding_sentence
from visaudit.audit.settings import AuditSettings
from visaudit.data.photos import MAX_AUDIT_PHOTOS, load_photos, printable
from visaudit.data.word_sources import read_word_list
from visaudit.data.words import audit_phrases, builtin_words, with_extra_words
from visaudit.errors import InputError
from visaudit.models.audited import AuditedModel
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.settings import ModelOptions
from visaudit.models.thumbnails import readable_images
from visaudit.progress import progress_bar
from visaudit.store.atomic import atomic_entries, require_writable_folder
from visaudit.store.cache import VectorCache
from visaudit.store.formats import AUDIT
from visaudit.studies.leakage.run import ConceptData

Report = dict[str, Any]
_EXAMPLES = 6


def run_audit(model: object, images: Path, out: Path, options: ModelOptions, settings: AuditSettings) -> Report:
    """Write `report.html` and `report.json`, and return the second. Bad input is refused before the slow passes."""
    require_writable_folder(out)
    extra = read_word_list(settings.words, fewest=1) if isinstance(settings.words, Path) else list(settings.words or ())
    photos, notes = load_photos(images, settings.labels, limit=MAX_AUDIT_PHOTOS)
    audited = AuditedModel(model, options, photos)
    chosen_outputs(settings.only, photos.class_names, audited.aliases)
    data = ConceptData(settings.bottleneck_data) if settings.bottleneck_data else ConceptData(images, settings.labels)
    bottleneck = open_bottleneck(settings.bottleneck, data, settings.seed) if settings.bottleneck else None
    probes = open_probes(settings.probes, settings.seed)
    readable = readable_images(photos, VectorCache())
    if not len(readable.images):
        name, cause = next(iter(readable.faults.items()))
        raise InputError(
            f"none of the {len(photos)} images in {images} can be read, such as {name} ({cause}). Replace them"
        )

    vision, phrases = LazyEncoder(settings.encoder, settings.encoder_size), with_extra_words(audit_phrases(), extra)
    seen = run_passes(audited, vision.encoder, readable, phrases)
    labels = [sample.label for sample in seen.images.samples]
    plan = make_plan(labels, seen.predicted, audited.aliases, settings.only, settings.max_classes)
    tests = len(plan.subjects) + (bottleneck is not None)
    explainer, left_out = _explainer(seen, vision, extra, plan, settings.seed)
    subjects, findings = _examine(
        seen, plan, RelianceAudit(seen, vision, phrases, settings, tests), explainer, settings
    )
    leakage, leaks = audit_bottleneck(bottleneck, settings.level, tests, settings.seed) if bottleneck else (None, [])
    concepts = audit_probes(audited, probes, vision, settings.level, settings.seed)

    findings = sorted([*findings, *leaks], key=lambda finding: -abs(finding["effect"]))
    alignment = explainer.alignment if explainer else None
    report = {
        "findings": [{"sentence": finding_sentence(finding), **finding} for finding in findings],
        "warnings": list(cautions(seen, plan, subjects, alignment)),
        "left_out": [*left_out, *concepts.left_out, *plan.notes, *notes],
        "skipped_files": [
            {"file": name, "reason": cause} for name, cause in {**readable.faults, **probes.faults}.items()
        ],
        "class_match": _class_match(seen, plan),
        "subjects": subjects,
        "alignment": alignment,
        "leakage": leakage,
        "concepts": concepts.content,
        "model": {
            "name": printable(audited.name),
            "weights": options.weights and printable(options.weights.name),
            "weights_hash": audited.weights_hash,
            "classes": len(audited.aliases),
            "head": audited.head_name,
            "preprocessing": audited.source.preprocessing,
        },
        "images": {"name": printable(images.resolve().name), "photos": len(seen.images)},
        "settings": settings.model_dump(exclude={"labels", "words", "bottleneck", "bottleneck_data", "probes"})
        | {"tests": tests},
        "visaudit": version("visaudit"),
    }
    with atomic_entries(out) as scratch:
        AUDIT.write_json(scratch / "report.json", report)
        write_page(scratch / "report.html", report, *pictures(report, seen, plan, explainer), concepts.figures)
    return report


def _explainer(
    seen: ModelOutputs, vision: LazyEncoder, extra: list[str], plan: Plan, seed: int
) -> tuple[explanations.Explainer | None, list[str]]:
    if not plan.subjects:
        return None, []
    if seen.model.head_name is None:
        why = "no linear head was found in the model. Reliance needs only its scores, and was tested"
    elif len(seen.images) < explanations.MIN_PHOTOS:
        why = f"they need at least {explanations.MIN_PHOTOS} photos"
    else:
        try:
            explainer = explanations.Explainer(
                seen, vision, with_extra_words(builtin_words(), extra), plan.subjects, seed
            )
            explainer.switchboard(np.arange(1))  # Words that the encoder cannot tell apart are refused here.
        except InputError as error:
            why = str(error).partition(". ")[0]
        else:
            return explainer, []
    return None, [f"Explanations, and switching concepts off, were left out: {why}."]


def _examine(
    seen: ModelOutputs,
    plan: Plan,
    reliance: RelianceAudit,
    explainer: explanations.Explainer | None,
    settings: AuditSettings,
) -> tuple[list[Report], list[Report]]:
    subjects: list[Report] = []
    findings: list[Report] = []
    with progress_bar("Examining", len(plan.subjects), "classes") as bar:
        for subject in plan.subjects:
            which = {"class": subject.name, "scored_class": subject.output_name, "kind": subject.kind}
            tested, found = reliance.run(subject)
            # What lowers a class's probability and raises its rival's is one finding, not two.
            known = {
                own["attribute"] for own in findings if own["class"] == subject.name and subject.kind == "confusion"
            }
            findings += [
                {"study": "reliance", **which, "subject": subject.title, **own}
                for own in found
                if own["attribute"] not in known
            ]
            predicted = subject.rows[seen.predicted[subject.rows] == subject.output]
            subjects.append(
                {
                    "title": subject.title,
                    **which,
                    "photos": len(subject.rows),
                    "predicted": len(predicted),
                    "reliance": tested | {"findings": len(found)},
                    # Each subject has up to two, which share the level among themselves.
                    "explanations": explainer and explainer.explain(subject, settings.level, 2 * len(plan.subjects)),
                    "examples": [
                        seen.images.samples[row].name
                        for row in np.random.default_rng(settings.seed).permutation(predicted)[:_EXAMPLES]
                    ],
                }
            )
            bar.update()
    return subjects, findings


def _class_match(seen: ModelOutputs, plan: Plan) -> list[Report]:
    return [
        {
            "label": folder.label,
            "output": folder.output,
            "class": None if folder.output is None else plan.class_names[folder.output],
            "matched_by": folder.how,
            "photos": len(folder.rows),
            "agreement": None
            if folder.output is None
            else float((seen.predicted[folder.rows] == folder.output).mean()),
        }
        for folder in plan.folders
    ]
