"""The reliance audit of one class or confusion, with its control."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from visaudit.arrays import Floats
from visaudit.audit.passes import ModelOutputs
from visaudit.audit.plan import ClassSlice, concept_of
from visaudit.audit.settings import AuditSettings
from visaudit.data.words import Word, named_things
from visaudit.findings import Finding
from visaudit.studies.reliance.method.agent import find_reliance
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.backends import Backends, ImageTextEncoder
from visaudit.studies.reliance.method.duplicates import duplicate_groups
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.pool import MIN_PHOTOS, PhotoPool
from visaudit.studies.reliance.method.records import RelianceResult
from visaudit.studies.reliance.method.vocabulary_reasoner import VocabularyReasoner
from visaudit.studies.reliance.scorers import model_subject
from visaudit.studies.reliance.settings import AgentSettings

_SHOWN, _MARKS, _SHUFFLES = 6, 4, 2000


@dataclass(frozen=True)
class RelianceAudit:
    """`tests` is how many share the command's level. Further rounds do not help this reasoner, so there is one."""

    seen: ModelOutputs
    vision: ImageTextEncoder
    words: Sequence[Word]
    settings: AuditSettings
    tests: int

    def run(self, subject: ClassSlice) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """What was tested, and the findings."""
        seen, rows = self.seen, subject.rows
        embeddings, scores = seen.embeddings[rows], seen.probabilities(rows, subject.output)
        samples = tuple(seen.images.samples[row] for row in rows)
        pool = PhotoPool(samples, embeddings, duplicate_groups(embeddings, seen.thumbnails[rows]))
        about: dict[str, Any] = {"distinct_photos": pool.distinct, "tested": pool.distinct >= MIN_PHOTOS}
        if not about["tested"]:
            return about, []
        parts = Backends(model_subject(seen.model, [subject.output]))
        lens = AttributeScorer(self.vision, concept_of(subject), self.words)
        # "Canoe" can track people outdoors as well as any word, and would mislead where no photo has a canoe.
        unseen = lens.unseen_words(embeddings) & named_things()
        case = RelianceInputs(lens.without(unseen.__contains__), pool, scores, parts)
        result = self._search(case, self.settings.pairs)
        guesses = [own.attribute for own in result.conclusion.hypotheses] if result.conclusion else []
        about["unconfirmed"] = [word for word in guesses if all(word != found.attribute for found in result.findings)]
        if not result.findings:
            return about, []
        rng = np.random.default_rng([self.settings.seed, 1])
        shuffled = self._search(replace(case, scores=rng.permutation(scores)), pairs=0)
        return about, [self._record(finding, case, len(shuffled.findings), rng) for finding in result.findings]

    def _search(self, case: RelianceInputs, pairs: int) -> RelianceResult:
        level, least = self.settings.level / self.tests, self.settings.min_effect
        agent = AgentSettings(rounds=1, pairs=pairs, level=level, min_effect=least)
        return find_reliance(case, VocabularyReasoner(), agent, np.random.default_rng(self.settings.seed))

    def _record(
        self, finding: Finding, case: RelianceInputs, found_in_shuffled: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        with_it, without = (case.scores[list(rows)] for rows in finding.rows)
        # The clearer half of each side says what the word is measuring in these photos.
        first, second = (case.pool.embeddings[list(rows[: max(_SHOWN, len(rows) // 2)])] for rows in finding.rows)

        def shown(rows: Sequence[int]) -> list[dict[str, Any]]:
            return [{"file": case.pool.samples[row].name, "score": float(case.scores[row])} for row in rows[:_SHOWN]]

        return finding.record() | {
            "p_value": min(1.0, finding.p_value * self.tests),
            "mean_with": float(with_it.mean()),
            "mean_without": float(without.mean()),
            "control": {
                "shuffled_interval": _shuffled_effects(with_it, without, rng),
                "found_in_shuffled": found_in_shuffled,
            },
            "marks_with": case.lens.marks_of(first, second, _MARKS),
            "marks_without": case.lens.marks_of(second, first, _MARKS),
            "examples_with": shown(finding.rows.with_it),
            "examples_without": shown(finding.rows.without),
        }


def _shuffled_effects(with_it: Floats, without: Floats, rng: np.random.Generator) -> list[float]:
    """The middle 95% of the effects when the same photos' scores are dealt out at random."""
    scores, size = np.concatenate([with_it, without]), len(with_it)
    sums = np.array([rng.permutation(scores)[:size].sum() for _ in range(_SHUFFLES)])
    return np.quantile(sums / size - (scores.sum() - sums) / len(without), [0.025, 0.975]).tolist()
