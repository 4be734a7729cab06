"""The reliance audit of one class or confusion, with its control."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from visaudit.arrays import Floats
from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import ClassSlice
from visaudit.audit.result import RelianceTest
from visaudit.audit.settings import AuditSettings
from visaudit.data.words import Word, named_things
from visaudit.findings import Control, Example, Finding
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
    """Searches class slices for attributes that move the model's probability.

    `tests` is how many tests share the audit's level. The agent runs one round, since more do not help this reasoner.
    """

    outputs: ModelOutputs
    encoder: ImageTextEncoder
    words: Sequence[Word]
    settings: AuditSettings
    tests: int

    def run(self, group: ClassSlice) -> tuple[RelianceTest, list[Finding]]:
        """Return what was tested in one slice, and its findings."""
        outputs, rows = self.outputs, group.rows
        embeddings, scores = outputs.embeddings[rows], outputs.probabilities(rows, group.output)
        samples = tuple(outputs.images.samples[row] for row in rows)
        pool = PhotoPool(samples, embeddings, duplicate_groups(embeddings, outputs.thumbnails[rows]))
        test = RelianceTest(distinct_photos=pool.distinct, tested=pool.distinct >= MIN_PHOTOS, findings=0)
        if not test["tested"]:
            return test, []
        parts = Backends(model_subject(outputs.model, [group.output]))
        lens = AttributeScorer(self.encoder, group.concept, self.words)
        # "Canoe" can track people outdoors as well as any word, and would mislead where no photo has a canoe.
        unseen = lens.unseen_words(embeddings) & named_things()
        case = RelianceInputs(lens.without(unseen.__contains__), pool, scores, parts)
        result = self._search(case, self.settings.pairs)
        guesses = [hypothesis.attribute for hypothesis in result.conclusion.hypotheses] if result.conclusion else []
        test["unconfirmed"] = [word for word in guesses if all(word != found.attribute for found in result.findings)]
        test["findings"] = len(result.findings)
        if not result.findings:
            return test, []
        rng = np.random.default_rng([self.settings.seed, 1])
        shuffled = self._search(replace(case, scores=rng.permutation(scores)), pairs=0)
        return test, [self._completed(finding, group, case, len(shuffled.findings), rng) for finding in result.findings]

    def _search(self, case: RelianceInputs, pairs: int) -> RelianceResult:
        level, least = self.settings.level / self.tests, self.settings.min_effect
        agent = AgentSettings(rounds=1, pairs=pairs, level=level, min_effect=least)
        return find_reliance(case, VocabularyReasoner(), agent, np.random.default_rng(self.settings.seed))

    def _completed(
        self, finding: Finding, group: ClassSlice, case: RelianceInputs, in_shuffled: int, rng: np.random.Generator
    ) -> Finding:
        """Add the finding's scope, control and examples, and adjust its p-value for the audit's other tests."""
        with_it, without = (case.scores[list(rows)] for rows in finding.rows)
        # The clearer half of each side says what the word is measuring in these photos.
        first, second = (case.pool.embeddings[list(rows[: max(_SHOWN, len(rows) // 2)])] for rows in finding.rows)

        def examples(rows: Sequence[int]) -> tuple[Example, ...]:
            return tuple(Example(case.pool.samples[row].name, float(case.scores[row])) for row in rows[:_SHOWN])

        return replace(
            finding,
            scope=group.scope,
            p_value=min(1.0, finding.p_value * self.tests),
            mean_with=float(with_it.mean()),
            mean_without=float(without.mean()),
            control=Control(_shuffled_effects(with_it, without, rng), in_shuffled),
            marks_with=tuple(case.lens.marks_of(first, second, _MARKS)),
            marks_without=tuple(case.lens.marks_of(second, first, _MARKS)),
            examples_with=examples(finding.rows.with_it),
            examples_without=examples(finding.rows.without),
        )


def _shuffled_effects(with_it: Floats, without: Floats, rng: np.random.Generator) -> tuple[float, float]:
    """Return the middle 95% of the effects when the same photos' scores are dealt out at random."""
    scores, size = np.concatenate([with_it, without]), len(with_it)
    sums = np.array([rng.permutation(scores)[:size].sum() for _ in range(_SHUFFLES)])
    low, high = np.quantile(sums / size - (scores.sum() - sums) / len(without), [0.025, 0.975]).tolist()
    return low, high
