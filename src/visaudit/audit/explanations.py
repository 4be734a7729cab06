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
from visaudit.studies.explain.method.classifier import AlignedClassifier
from visaudit.studies.explain.method.rules import ExactClassifier, LeadingRule
from visaudit.studies.explain.settings import LeadingRuleSettings
from visaudit.studies.reliance.method.backends import ImageTextEncoder

_SETTINGS = LeadingRuleSettings()
MIN_PHOTOS = _SETTINGS.min_photos


class Explainer:
    """The audited model in the encoder's space, from which words are erased to explain its predictions."""

    def __init__(
        self,
        outputs: ModelOutputs,
        encoder: ImageTextEncoder,
        words: Sequence[Word],
        slices: Sequence[ClassSlice],
        seed: int,
    ) -> None:
        self._outputs, self._seed, self._classes = outputs, seed, _likeliest_classes(outputs)
        whole, count = outputs.model.linear_head(), len(outputs.images)
        head = AffineMap(whole.weight[self._classes], whole.bias[self._classes])
        texts, names = [word.text for word in words], sorted({class_slice.concept for class_slice in slices})
        arrays: dict[str, Any] = {
            "features": outputs.features,
            "weight": head.weight,
            "bias": head.bias,
            "embeddings": outputs.embeddings,
            "labels": np.full(count, UNKNOWN),
            "train": np.arange(count) % _SETTINGS.test_every != 0,
            "word_vectors": encoder.texts(texts),
            "class_vectors": encoder.texts(names),
        }
        aligned = AlignedClassifier.build(arrays, texts, names, _SETTINGS.study(outputs.embeddings.shape[1]), seed)
        self._classifier = ExactClassifier(aligned, head(outputs.features))
        self._concepts = aligned.problems["words"].concept_names

    @property
    def alignment(self) -> dict[str, float]:
        """The measures of how much of the model's features words can reach, on photos that were held out."""
        trip = self._classifier.aligned.alignment.quality[-1]
        return {"r_squared": trip.r_squared, "prediction_kept": trip.prediction_kept, "concepts": len(self._concepts)}

    def explain(self, class_slice: ClassSlice, level: float, tests: int) -> list[dict[str, Any]] | None:
        """Return the leading rule of each kind, or None if too few photos have the behaviour.

        Each rule is compared with random directions at `level`, corrected for the number of `tests` in the report.
        """
        rows = class_slice.rows[self._outputs.predicted[class_slice.rows] == class_slice.output]
        if len(rows) < _SETTINGS.min_predicted:
            return None
        choosing, held_out = np.array_split(
            np.random.default_rng(self._seed).permutation(rows)[: 2 * _SETTINGS.max_per_half], 2
        )
        rules = self._classifier.leading(choosing, held_out, _SETTINGS.search)
        return [self._record(leading, held_out, level, tests) for leading in rules]

    def ablation_effects(self, rows: Ints) -> AblationEffects:
        """Return what erasing each word does to the logits of these photos."""
        strengths, drops = self._classifier.effects(rows)
        return AblationEffects(self._concepts, self._classes, self._classifier.logits[rows], strengths, drops)

    def _record(self, leading: LeadingRule, held_out: Ints, level: float, tests: int) -> dict[str, Any]:
        p_value = min(1.0, tests * mcnemar_p_value(leading.control_fires, leading.fires))
        hits = int(leading.fires.sum())
        return {
            "kind": leading.kind,
            "positive": leading.rule.words(self._concepts, 1),
            "negative": leading.rule.words(self._concepts, -1),
            "held_out": len(held_out),
            "share": hits / len(held_out),
            "interval": share_interval(hits, len(held_out)),
            "control_share": float(leading.control_fires.mean()),
            "p_value": p_value,
            "beats_random": p_value <= level,
            "examples": [
                self._outputs.images.samples[row].name for row in held_out[leading.fires][: _SETTINGS.examples]
            ],
        }


def _likeliest_classes(outputs: ModelOutputs) -> Ints:
    """Return all the classes or, if there are too many, those that come nearest to being predicted."""
    if (classes := len(outputs.model.aliases)) <= _SETTINGS.max_classes:
        return np.arange(classes)
    nearest: Floats = np.full(classes, -np.inf)
    for part in np.array_split(outputs.features, len(outputs.features) // 512 + 1):
        logits = outputs.model.logits(part)
        nearest = np.maximum(nearest, (logits - logits.max(axis=1, keepdims=True)).max(axis=0))
    return np.union1d(np.argsort(-nearest, kind="stable")[: _SETTINGS.max_classes], outputs.predicted)
