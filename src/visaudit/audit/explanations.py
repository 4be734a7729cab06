"""The explanations of each class and confusion, and what the report needs to let readers switch concepts off."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import ClassSlice
from visaudit.audit.result import AblationEffects
from visaudit.data.words import Word
from visaudit.stats.inference import mcnemar_p_value, share_interval
from visaudit.stats.regression import AffineMap
from visaudit.studies.explain.method.behaviours import UNKNOWN
from visaudit.studies.explain.method.case import ExplainInputs
from visaudit.studies.explain.method.leading import ExactCase, Leading
from visaudit.studies.explain.settings import ExplainSettings
from visaudit.studies.reliance.method.backends import ImageTextEncoder

MIN_PHOTOS, MOST_CLASSES = 100, 1000
_FEWEST_PREDICTED, _MOST_PER_HALF, _SHOWN = 10, 60, 6
_CONCEPTS, _DIMENSIONS, _MAX_WORD_COSINE, _TEST_EVERY = 300, 512, 0.93, 5


class Explainer:
    def __init__(
        self,
        outputs: ModelOutputs,
        vision: ImageTextEncoder,
        words: Sequence[Word],
        subjects: Sequence[ClassSlice],
        seed: int,
    ) -> None:
        self._outputs, self._seed, self._classes = outputs, seed, _likeliest_classes(outputs)
        whole, count = outputs.model.linear_head(), len(outputs.images)
        head = AffineMap(whole.weight[self._classes], whole.bias[self._classes])
        texts, names = [word.text for word in words], sorted({subject.concept for subject in subjects})
        arrays: dict[str, Any] = {
            "features": outputs.features,
            "weight": head.weight,
            "bias": head.bias,
            "embeddings": outputs.embeddings,
            "labels": np.full(count, UNKNOWN),
            "train": np.arange(count) % _TEST_EVERY != 0,
            "word_vectors": vision.texts(texts),
            "class_vectors": vision.texts(names),
        }
        dimensions = min(_DIMENSIONS, outputs.embeddings.shape[1])
        concepts = min(_CONCEPTS, dimensions * _CONCEPTS // _DIMENSIONS)
        settings = ExplainSettings(concepts=concepts, dimensions=dimensions, max_word_cosine=_MAX_WORD_COSINE)
        self._exact = ExactCase(ExplainInputs.build(arrays, texts, names, settings, seed), head(outputs.features))
        self._concepts = self._exact.case.problems["words"].concept_names

    @property
    def alignment(self) -> dict[str, float]:
        """How much of the model's features words can reach, on photos that the alignment was not fitted on."""
        trip = self._exact.case.alignment.quality[-1]
        return {"r_squared": trip.r_squared, "prediction_kept": trip.prediction_kept, "concepts": len(self._concepts)}

    def explain(self, subject: ClassSlice, level: float, tests: int) -> list[dict[str, Any]] | None:
        """None where too few photos have the behaviour."""
        rows = subject.rows[self._outputs.predicted[subject.rows] == subject.output]
        if len(rows) < _FEWEST_PREDICTED:
            return None
        choosing, held_out = np.array_split(
            np.random.default_rng(self._seed).permutation(rows)[: 2 * _MOST_PER_HALF], 2
        )
        return [self._record(found, held_out, level, tests) for found in self._exact.leading(choosing, held_out)]

    def ablation_effects(self, rows: Ints) -> AblationEffects:
        strengths, drops = self._exact.effects(rows)
        return AblationEffects(self._concepts, self._classes, self._exact.logits[rows], strengths, drops)

    def _record(self, found: Leading, held_out: Ints, level: float, tests: int) -> dict[str, Any]:
        p_value = min(1.0, tests * mcnemar_p_value(found.control_fires, found.fires))
        hits = int(found.fires.sum())
        return {
            "kind": found.kind,
            "positive": found.rule.words(self._concepts, 1),
            "negative": found.rule.words(self._concepts, -1),
            "held_out": len(held_out),
            "share": hits / len(held_out),
            "interval": share_interval(hits, len(held_out)),
            "control_share": float(found.control_fires.mean()),
            "p_value": p_value,
            "beats_random": p_value <= level,
            "examples": [self._outputs.images.samples[row].name for row in held_out[found.fires][:_SHOWN]],
        }


def _likeliest_classes(outputs: ModelOutputs) -> Ints:
    """All, or of more than a thousand, those that come nearest to being predicted."""
    if (classes := len(outputs.model.aliases)) <= MOST_CLASSES:
        return np.arange(classes)
    nearest: Floats = np.full(classes, -np.inf)
    for part in np.array_split(outputs.features, len(outputs.features) // 512 + 1):
        logits = outputs.model.logits(part)
        nearest = np.maximum(nearest, (logits - logits.max(axis=1, keepdims=True)).max(axis=0))
    return np.union1d(np.argsort(-nearest, kind="stable")[:MOST_CLASSES], outputs.predicted)
