"""The explanations of each class and confusion, and what the report needs to let readers switch concepts off."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from visaudit.arrays import Ints
from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import ClassSlice
from visaudit.audit.result import AblationEffects
from visaudit.data.words import Word, builtin_words
from visaudit.stats.inference import share_interval
from visaudit.studies.explain.inputs import word_candidates
from visaudit.studies.explain.method.control import RuleTest, TestedRule
from visaudit.studies.explain.method.photo_vocabulary import MOST_WORDS, likeliest_classes, photo_vocabulary
from visaudit.studies.explain.method.split import Split
from visaudit.studies.explain.settings import ControlSettings, LeadingRuleSettings
from visaudit.studies.reliance.method.backends import ImageTextEncoder

_SETTINGS, _CONTROL = LeadingRuleSettings(), ControlSettings()
MIN_PHOTOS = _SETTINGS.min_photos


class Explainer:
    """The audited model in terms of a few words that its photos show, which are erased to explain its predictions.

    Photos are compared with others of the same label, so that what tells the classes apart does not hide a shortcut.
    Those of `words` that are not built in are the user's own, and so are any in `own_words`.

    Raises:
        InputError: If no words suit the photos, or no photo can be held out.
    """

    def __init__(
        self,
        outputs: ModelOutputs,
        encoder: ImageTextEncoder,
        words: Sequence[Word],
        slices: Sequence[ClassSlice],
        seed: int,
        own_words: Sequence[str] = (),
    ) -> None:
        self._outputs, model = outputs, outputs.model
        pooled = [output for members in model.pools.values() for output in members[1:]]
        self._classes = np.setdiff1d(likeliest_classes(outputs.features, model.logits), pooled).astype(int)
        logits = outputs.logits(self._classes)
        labels = np.unique([sample.label or "" for sample in outputs.images.samples], return_inverse=True)[1]
        split = Split.draw(outputs.groups, labels, outputs.predicted, seed).within(labels)
        builtin = set(builtin_words())
        candidates = word_candidates(
            encoder.texts,
            outputs.embeddings,
            sorted({class_slice.concept for class_slice in slices}),
            [word.text for word in words if word in builtin],
            [*own_words, *(word.text for word in words if word not in builtin)],
        )
        vocabulary = photo_vocabulary(outputs.embeddings, logits, candidates, split, MOST_WORDS, _CONTROL.draws, seed)
        self._words, controls = vocabulary.words, [control.problem for control in vocabulary.controls]
        self._test = RuleTest(self._words.problem, controls, split, _CONTROL, vocabulary.absent)

    @property
    def alignment(self) -> dict[str, float]:
        """The measures of how much of the model's logits the words account for, on photos that were held out."""
        quality = self._words.quality("test", np.flatnonzero(~self._test.split.choosing))
        concepts = len(self._words.names)
        return {"r_squared": quality.r_squared, "prediction_kept": quality.prediction_kept, "concepts": concepts}

    def explain(self, class_slice: ClassSlice, level: float, tests: int) -> list[dict[str, Any]] | None:
        """Return the leading rule of each kind, contrastive first, or None if too few photos have the behaviour.

        Each rule is compared with random directions at `level`, corrected for the number of `tests` in the report.
        """
        selected = np.zeros(len(self._outputs.images), dtype=bool)
        selected[class_slice.rows] = self._outputs.predicted[class_slice.rows] == class_slice.output
        if len(np.unique(self._outputs.groups[selected])) < _SETTINGS.min_predicted:
            return None
        rules = self._test.run(selected, _SETTINGS.eraser, 1)
        return [self._record(tested, level, tests) for tested in reversed(rules)]

    def ablation_effects(self, rows: Ints) -> AblationEffects:
        """Return what erasing each word does to the logits of these photos."""
        words = self._words
        return AblationEffects(
            words.names, self._classes, words.logits[rows], words.strengths(rows), words.fitted.weight
        )

    def _record(self, tested: TestedRule, level: float, tests: int) -> dict[str, Any]:
        (kind, rule, _, fires), held_out = tested.chosen, tested.held_out
        p_value, hits, examples = min(1.0, tests * tested.p_value), int(fires.sum()), held_out[fires]
        clearest = np.argsort(-self._words.presence[examples][:, rule.concepts] @ rule.signs, kind="stable")
        return {
            "kind": kind,
            "positive": rule.words(self._words.names, 1),
            "negative": rule.words(self._words.names, -1),
            "held_out": len(held_out),
            "share": hits / len(held_out),
            "interval": share_interval(hits, len(held_out)),
            "control_share": float(tested.control_hits.mean()) / len(held_out),
            "control_draws": len(tested.control_hits),
            "p_value": p_value,
            "beats_random": p_value <= level,
            "examples": [self._outputs.images.samples[row].name for row in examples[clearest][: _SETTINGS.examples]],
        }
