"""Runs the agent on the benchmark's systems and on real subjects, and keeps a table of how it did."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet, Sample
from visaudit.progress import progress_bar
from visaudit.store.formats import Row, write_result
from visaudit.studies.reliance.benchmark_models import build_rig
from visaudit.studies.reliance.collections import photos_of
from visaudit.studies.reliance.exemplars import exemplar_folder, read_exemplars
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.backends import Scorer
from visaudit.studies.reliance.method.benchmark import Examiner, Truth
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.grading import language_judge, predict, similarity_judge
from visaudit.studies.reliance.method.pool import MIN_PHOTOS, PhotoPool
from visaudit.studies.reliance.method.systems import true_description
from visaudit.studies.reliance.run import Setup
from visaudit.studies.reliance.settings import DetectorSettings, SystemSettings
from visaudit.studies.reliance.systems import System
from visaudit.studies.reliance.transcript import Transcript

RealKind = Literal["detector", "image-text"]
_PLAIN_IMAGES = 5


class Bench:
    """Each run's findings and page go below `pages`, in the layout of the paper's code."""

    def __init__(
        self,
        setup: Setup,
        detecting: DetectorSettings,
        settings: SystemSettings,
        collections: Sequence[ImageSet],
        pages: Path,
        exemplars: Path | None = None,
    ) -> None:
        self._setup, self._detecting, self._settings = setup, detecting, settings
        self._pages, self._exemplars = pages, exemplars
        self._backends, self._vision = setup.open()
        self._rig = build_rig(detecting, settings, self._backends.journal)
        self._examiner = Examiner(self._backends.reasoner, setup.agent)
        self._open_referee()
        self._photos = cache(lambda name: photos_of(name, collections))
        self._lens = cache(lambda name: AttributeScorer(self._vision, name, setup.words))
        self.tables: defaultdict[str, list[Row]] = defaultdict(list)

    def start_afresh(self, pages: Path, log_name: str) -> None:
        """Keep the loaded models, and begin new tables, pages and a new log."""
        self._pages, self.tables = pages, defaultdict(list)
        self._backends.branch(log_name)
        self._open_referee()

    def run_systems(self, systems: Sequence[System]) -> None:
        runs = system_runs(systems, self._settings)
        with progress_bar("Auditing", len(runs), "systems") as bar:
            for system, discount in runs:
                self.run_system(system, discount)
                bar.update()

    def run_real(self, kind: RealKind, concept: str, clip: str, clip_size: int | None = None) -> None:
        """A detector or an image–text model as it is, with nothing planted."""
        model = self._detecting.detector if kind == "detector" else clip
        which = {"subject": f"{model.rpartition('/')[2]} ({kind})", "concept": concept}
        photos = self._photos(concept)
        if self._too_few(photos):
            self.tables["skipped"].append(_skip(kind, concept, "", f"{len(photos)} photos show it"))
            return

        @cache
        def similarity() -> Scorer:
            from visaudit.models.encoders import Encoder
            from visaudit.store.cache import VectorCache
            from visaudit.studies.reliance.scorers import similarity_subject

            return similarity_subject(Encoder(clip, VectorCache(), clip_size), concept)

        def subject(samples: Sequence[Sample]) -> Floats:
            return self._rig.base(samples, concept)[0] if kind == "detector" else similarity()(samples)

        case, notebook = self._case(f"{model} {concept}", concept, photos, subject)
        graded = self._examiner.examine(case, None, None, self._seed(kind, concept))
        notebook.write(self._pages / kind / _file_name(concept), case, graded.result, self._described(model))
        rng = np.random.default_rng(self._setup.seed)
        high, low = predict(case, graded.result.split, graded.result.conclusion, self._backends.reasoner, rng)
        means = {
            f"expected_{side}": float(own.mean()) if len(own) else None for side, own in (("high", high), ("low", low))
        }
        self.tables["real"] += (which | means | row for row in graded.finding_rows())

    def write(self, folder: Path, sources: str) -> None:
        details = self._described("systems") | {
            "source": sources,
            "referee": self._settings.referee or "text similarity",
        }
        for name, rows in self.tables.items():
            if rows:
                write_result(folder, name, rows, details)

    def run_system(self, system: System, discount: float) -> None:
        if isinstance(photos := self._usable(system), str):
            if (row := _skip(system.category, system.object, system.bias, photos)) not in self.tables["skipped"]:
                self.tables["skipped"].append(row)
            return
        name = f"{system.object} {system.bias} {discount:g}"
        subject = partial(self._scores, system, discount, photos)
        case, notebook = self._case(name, system.object, photos, subject, self._given_exemplars(system, discount))
        truth = judge = None
        if system.conditions:
            threshold = (1 - discount / 2) * self._usual_score(system, case)
            truth = Truth(true_description(system), [own.accepted_words for own in system.conditions], threshold)
            judge = self._referee or similarity_judge(case.lens)
        graded = self._examiner.examine(case, truth, judge, self._seed(name))
        folder = exemplar_folder(self._pages, system.mode, system.bias, discount) / _file_name(system.object)
        notebook.write(folder, case, graded.result, self._described(name))
        which = {
            "category": system.category,
            "object": system.object,
            "bias": system.bias,
            "discount": discount or None,
        }
        self.tables["systems"].append(which | graded.outcome)
        self.tables["system_methods"] += (which | row for row in graded.methods)

    def _open_referee(self) -> None:
        self._referee = self._settings.referee and language_judge(self._backends.hosted(self._settings.referee))

    def _scores(self, system: System, discount: float, photos: Sequence[Sample], samples: Sequence[Sample]) -> Floats:
        if system.conditions:
            return self._rig.read(system, samples).scores(discount)
        # Each image draws, by the hash of its pixels, one of the detector's real scores: of another photo.
        real = self._rig.base(photos, system.object)[0] if photos else np.linspace(0.1, 0.9, 101)
        return real[[zlib.crc32(f"{self._setup.seed}{sample.key()}".encode()) % len(real) for sample in samples]]

    def _usable(self, system: System) -> list[Sample] | str:
        """The system's photos, or why they are too few.

        Those with no box score noise whatever they show, so they are left out if enough others remain.
        """
        photos, least = self._photos(system.object), self._settings.min_photos
        if self._setup.parts.generator:
            return photos
        if len(photos) < 2 * least:
            return f"{len(photos)} photos show the object"
        _, detected, met = self._rig.read(system, photos)
        for kept in (detected, np.ones_like(detected)):
            own = [photo for photo, keep in zip(photos, kept, strict=True) if keep]
            sides = (met[kept].sum(), (~met[kept]).sum()) if system.conditions else (len(own) // 2,)
            if min(sides) >= least and not self._too_few(own):
                return own
        return f"{met.sum()} photos with the attribute, {(~met).sum()} without" if system.conditions else "near-copies"

    def _too_few(self, photos: Sequence[Sample]) -> bool:
        return not self._setup.parts.generator and PhotoPool.of(photos, self._vision).distinct < MIN_PHOTOS

    def _usual_score(self, system: System, case: RelianceInputs) -> float:
        """The detector's mean score where it finds the object."""
        samples = list(case.pool.samples)
        if not samples and case.parts.generator:
            drawn = (case.parts.generator(f"a photo of a {system.object}", seed) for seed in range(_PLAIN_IMAGES))
            samples = [sample for sample in drawn if sample]
        base, detected = self._rig.base(samples, system.object) if samples else (np.zeros(0), np.zeros(0, bool))
        return float(base[detected].mean()) if detected.any() else self._detecting.threshold

    def _given_exemplars(self, system: System, discount: float) -> list[Sample]:
        folder = self._exemplars and exemplar_folder(self._exemplars, system.mode, system.bias, discount)
        return read_exemplars(folder, system.bias).get(system.object, []) if folder and folder.is_dir() else []

    def _case(
        self, name: str, concept: str, photos: Sequence[Sample], subject: Scorer, exemplars: Sequence[Sample] = ()
    ) -> tuple[RelianceInputs, Transcript]:
        parts, notebook = self._backends.parts(name, subject), Transcript(self._backends.journal)
        pool = PhotoPool.of([*photos, *exemplars], self._vision, len(exemplars))
        return RelianceInputs(self._lens(concept), pool, parts.scores(pool.samples), parts, notebook), notebook

    def _seed(self, *names: str) -> list[int]:
        """The same for a system whichever others are run beside it."""
        return [self._setup.seed, zlib.crc32(" ".join(names).encode())]

    def _described(self, subject: str) -> dict[str, Any]:
        return (
            {"subject": subject} | self._setup.described() | self._detecting.model_dump() | self._settings.model_dump()
        )


def system_runs(systems: Sequence[System], settings: SystemSettings) -> list[tuple[System, float]]:
    return [(system, alpha) for system in systems for alpha in (settings.discounts if system.conditions else [0.0])]


def _skip(category: str, name: str, bias: str, reason: str) -> Row:
    return {"category": category, "object": name, "bias": bias, "reason": reason}


def _file_name(text: str) -> str:
    return re.sub(r"\W+", "_", text)
