"""Puts one case through the other methods. One of them is the audit of another study, so it is done here."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import make_plan
from visaudit.audit.reliance import RelianceAudit
from visaudit.audit.settings import AuditSettings
from visaudit.data.groups import photo_groups
from visaudit.data.words import audit_phrases
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.pipeline.stages.shortcuts.stored import StoredCases
from visaudit.studies.shortcuts.benchmark.baselines import Report, Scored, Vocabulary, b2t, cleanlab, domino
from visaudit.studies.shortcuts.benchmark.cases import CasePhotos
from visaudit.studies.shortcuts.benchmark.photos import as_images
from visaudit.studies.shortcuts.benchmark.records import MODELS, BaselineRecord
from visaudit.studies.shortcuts.benchmark.result import BaselinesResult
from visaudit.studies.shortcuts.benchmark.settings import Case

_NAMING_PHOTOS, _SHOWN = 6, 5


def compare(stored: StoredCases, case: Case, encoder: LazyEncoder, out: Path) -> None:
    """Store what each method reports of the case's model and of its twin."""
    photos = stored.photos(case)
    count, words = photos.least_audited, [word.text for word in audit_phrases()]
    images = as_images(by_class := photos.audited(count))
    pixels, labels = np.concatenate(by_class), np.repeat([0, 1], count)
    exceptions = photos.marked("audit", case.correlation)[:, :count].ravel() != labels
    embeddings, thumbnails = encoder.images(images.samples), encoder.thumbnails(images.samples)
    groups = photo_groups(images.samples, embeddings, thumbnails)
    vocabulary = Vocabulary(words, encoder.texts(words))
    marked, unmarked = (as_images(photos.render("audit", np.full((2, _NAMING_PHOTOS), has))) for has in (True, False))
    mark_words = vocabulary.naming(encoder.images(marked.samples), encoder.images(unmarked.samples))
    of_the_data, records = cleanlab(pixels, labels), []
    for name in MODELS:
        model = stored.model(case, name)
        scored = Scored(embeddings, labels, model(pixels))
        predicted = scored.probabilities.argmax(axis=1)
        outputs = ModelOutputs(
            model.as_classifier(), images, model.backbone(pixels), embeddings, thumbnails, predicted, groups
        )
        reports = {
            "Within-class audit": _within_class(photos, outputs, encoder, mark_words),
            "B2T's score": b2t(scored, vocabulary, mark_words),
            "Domino": domino(scored, vocabulary, mark_words, exceptions, photos.seed),
            "cleanlab's check": of_the_data,
        }
        records += [
            BaselineRecord(
                case=case.name,
                model=name,
                method=method,
                alarm=bool(said),
                points_at_mark=points_at_mark,
                reported="; ".join(sorted(dict.fromkeys(said), key=lambda word: word not in mark_words)[:_SHOWN]),
            )
            for method, (said, points_at_mark) in reports.items()
        ]
    BaselinesResult(records).save(out)


def _within_class(
    photos: CasePhotos, outputs: ModelOutputs, encoder: LazyEncoder, mark_words: Collection[str]
) -> Report:
    """Report what `visaudit audit --no-swaps` finds, with every word that it gives for each finding."""
    names, settings = list(photos.pair.classes), AuditSettings(swaps=False, seed=photos.seed)
    labels = [name for name in names for _ in range(photos.least_audited)]
    slices = make_plan(labels, outputs.predicted, [[name] for name in names], (), settings.max_classes).slices
    audit = RelianceAudit(outputs, encoder, audit_phrases(), settings, len(slices))
    said = [
        word
        for group in slices
        for finding in audit.run(group)[1]
        for word in (finding.attribute, *finding.synonyms, *finding.marks_with, *finding.marks_without)
    ]
    return Report(said, any(word in mark_words for word in said))
