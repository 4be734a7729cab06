"""Reliance of a user's model, from its scores on a folder of photos or from the model itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.imageset import Sample
from visaudit.data.labelled import load_scored_images
from visaudit.data.photos import list_photos
from visaudit.data.words import Word
from visaudit.errors import InputError
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.store.atomic import require_writable_folder
from visaudit.store.journal import Journal
from visaudit.studies.reliance.backends import BackendLoader
from visaudit.studies.reliance.method.agent import find_reliance
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.backends import Scorer
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.pool import PhotoPool, require_enough_photos
from visaudit.studies.reliance.settings import AgentSettings, PartSettings
from visaudit.studies.reliance.transcript import Transcript


@dataclass(frozen=True)
class Setup:
    """All of a run but its subject and photos."""

    out: Path
    words: Sequence[Word]
    agent: AgentSettings
    parts: PartSettings
    encoder: str
    encoder_size: int | None
    seed: int
    replay: bool = False

    def open(self) -> tuple[BackendLoader, LazyEncoder]:
        require_writable_folder(self.out)
        journal = Journal(self.out / "log", self.replay)
        return BackendLoader(self.parts, journal), LazyEncoder(self.encoder, self.encoder_size, journal)

    def described(self) -> dict[str, object]:
        """Without the connection, whose URL can hold a password."""
        parts = self.parts.model_dump(exclude={"base_url", "timeout", "retries"})
        return (
            self.agent.model_dump()
            | parts
            | {name: getattr(self, name) for name in ("encoder", "encoder_size", "seed")}
        )


def audit_scores(scores_file: Path, folder: Path, concept: str, setup: Setup) -> str:
    images, scores = load_scored_images(scores_file, folder)
    require_enough_photos(len(images))
    return _audit(concept, images.samples, "scores", scores, setup)


def audit_subject(name: str, load: Callable[[], Scorer], folder: Path | None, concept: str, setup: Setup) -> str:
    if folder is None and not setup.parts.generator:
        raise InputError("there are no images to try. Give --images DIR, or a --generator to draw them")
    photos = list_photos(folder) if folder else []
    if not setup.parts.generator:
        require_enough_photos(len(photos))
    return _audit(concept, photos, name, cache(load), setup)


def _audit(
    concept: str, photos: Sequence[Sample], name: str, source: Floats | Callable[[], Scorer], setup: Setup
) -> str:
    """Write the findings, the page and the log, and return a few lines for the user."""
    if not (concept := concept.strip()):
        raise InputError("--concept is empty. Name what every photo shows, such as dog")
    backends, vision = setup.open()
    if callable(source) and not setup.replay:
        _ = source(), vision.encoder  # A wrong name is refused before any slow pass.
    parts = backends.parts(name, (lambda samples: source()(samples)) if callable(source) else None)
    scores = parts.scores(photos) if callable(source) else source
    pool = PhotoPool.of(photos, vision)

    notebook = Transcript(backends.journal)
    case = RelianceInputs(AttributeScorer(vision, concept, setup.words), pool, scores, parts, notebook)
    result = find_reliance(case, backends.reasoner, setup.agent, np.random.default_rng(setup.seed))
    lines = notebook.write(setup.out, case, result, {"subject": name} | setup.described())
    if copies := len(pool) - pool.distinct:
        lines.append(f"{copies} photos are near-copies of others, and were kept with them.")
    if photos and (share := case.lens.shows_concept(pool.embeddings).mean()) < 0.5:
        lines.append(f"Only {share:.0%} of the photos seem to show '{concept}', so a finding may stand in for it.")
    return "\n".join([*lines, f"Written to {setup.out}"])
