"""The real detector and judge behind the benchmark's systems."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.imageset import Box, ImageSet, Sample
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.replay import as_json, recorded_array
from visaudit.store.cache import VectorCache
from visaudit.store.journal import Journal
from visaudit.studies.reliance.method.systems import BenchmarkModels
from visaudit.studies.reliance.settings import DetectorSettings, SystemSettings
from visaudit.studies.reliance.systems import benchmark_objects

if TYPE_CHECKING:
    from visaudit.models.detectors import Detector


def build_rig(detecting: DetectorSettings, settings: SystemSettings, journal: Journal) -> BenchmarkModels:
    judge = LazyEncoder(settings.judge, settings.judge_size)

    @cache
    def detector() -> "Detector":
        from visaudit.models.detectors import Detector

        return Detector(detecting.detector, VectorCache(), detecting.detector_size)

    def find(samples: Sequence[Sample], name: str) -> list[list[tuple[float, Box]]]:
        # Where names cost nothing, asking for all at once lets every system share one pass over a photo.
        names = [own for own in (*benchmark_objects(), settings.person) if detector().knows(own)]
        names = names if detector().one_pass and name in names else [name]
        found = detector().detect(ImageSet(tuple(samples)), names, detecting.threshold)
        return [[each for each in own if each.box.name == name] for own in found]

    def detect(samples: Sequence[Sample], name: str) -> list[list[tuple[float, Box]]]:
        request = as_json([detecting.model_dump(), samples, name])
        found = journal.call("detections", request, lambda: find(samples, name), paid=False)
        return [[(confidence, Box(*box)) for confidence, box in own] for own in found]

    def match(samples: Sequence[Sample], texts: Sequence[str]) -> tuple[Floats, Floats]:
        def compute() -> Floats:
            cosines = judge.images(samples) @ judge.texts(texts).T
            return np.stack([cosines, judge.encoder.probabilities(cosines)])

        both = recorded_array(journal, "judgements", [settings.judge, settings.judge_size, samples, texts], compute)
        return both[0], both[1]

    return BenchmarkModels(detect, match, settings.person, settings.judge_floor)
