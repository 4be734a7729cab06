"""Reliance of a model in any framework, from its scores on a folder of photos."""

from pathlib import Path

import numpy as np

from visaudit.data.labelled import load_scored_images
from visaudit.data.words import builtin_words
from visaudit.errors import InputError
from visaudit.reliance.agent import find_reliance
from visaudit.reliance.pool import TEMPLATE, PhotoPool, require_enough_photos
from visaudit.reliance.reasoner import VocabularyReasoner
from visaudit.reliance.records import RelianceResult, findings_record
from visaudit.reliance.settings import AgentSettings
from visaudit.store.atomic import require_writable_folder
from visaudit.store.cache import VectorCache
from visaudit.store.formats import FINDINGS


def audit_scores(
    scores_file: Path,
    folder: Path,
    concept: str,
    out: Path,
    *,
    settings: AgentSettings,
    encoder_name: str,
    image_size: int | None,
    seed: int,
) -> str:
    """Write `findings.json`, and return a few lines for the user."""
    require_writable_folder(out)
    if not (concept := concept.strip()):
        raise InputError("--concept is empty. Name what every photo shows, such as dog")
    images, scores = load_scored_images(scores_file, folder)
    require_enough_photos(len(images))

    from visaudit.models.encoders import (
        Encoder,
    )  # Only now, so that bad input is refused without waiting for torch.

    encoder = Encoder(encoder_name, VectorCache(), image_size)
    embeddings = encoder.embed_images(images)
    pool = PhotoPool(embeddings, concept, builtin_words(), lambda texts: encoder.embed_texts(texts, [TEMPLATE]))
    result = find_reliance(pool, scores, VocabularyReasoner(pool), settings, np.random.default_rng(seed))
    used = settings.model_dump() | {
        "concept": concept,
        "encoder": encoder_name,
        "image_size": image_size,
        "seed": seed,
    }
    FINDINGS.write_json(
        out / "findings.json",
        findings_record(result, [images.samples[row].name for row in pool.rows]) | {"settings": used},
    )
    return "\n".join([*_describe(result, len(images)), f"Written to {out}"])


def _describe(result: RelianceResult, files: int) -> list[str]:
    lines = [
        f"Scores are {abs(found.effect):.3g} {'higher' if found.effect > 0 else 'lower'} in photos that match "
        f"'{found.attribute}' (95% interval {found.interval[0]:.3g} to {found.interval[1]:.3g}, p = "
        f"{found.p_value:.2g}; {found.photos_with} held-out photos with it, {found.photos_without} without)."
        for found in result.findings
    ] or [f"Nothing found in {result.photos} photos: {result.why_nothing}."]
    if result.photos < files:
        lines.append(f"Left out {files - result.photos} copies of other photos.")
    return lines
