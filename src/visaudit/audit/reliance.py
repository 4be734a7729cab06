"""The reliance audit of one class or confusion, with its control."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import ClassSlice
from visaudit.audit.result import RelianceTest
from visaudit.audit.settings import AuditSettings
from visaudit.data.words import Word, named_things
from visaudit.edits.settings import MaskSettings
from visaudit.findings import Control, Example, Finding
from visaudit.studies.reliance import run as study
from visaudit.studies.reliance.inputs import RunSetup
from visaudit.studies.reliance.method.backends import ImageTextEncoder
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.pool import MIN_PHOTOS, PhotoPool
from visaudit.studies.reliance.scorers import class_scorer
from visaudit.studies.reliance.settings import AgentSettings, RelianceSettings

_EXAMPLES, _DISTINCTIVE_WORDS, _SHUFFLES = 6, 4, 2000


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
    own_words: Sequence[str] = ()
    find_masks: Callable[[ClassSlice], Mapping[str, Bools]] | None = None

    def run(self, group: ClassSlice) -> tuple[RelianceTest, list[Finding]]:
        """Return what was tested in one slice, and its findings."""
        outputs, rows = self.outputs, group.rows
        embeddings, scores = outputs.embeddings[rows], outputs.probabilities(rows, group.output)
        samples = tuple(outputs.images.samples[row] for row in rows)
        pool = PhotoPool.embedded(samples, embeddings, outputs.thumbnails[rows])
        test = RelianceTest(distinct_photos=pool.distinct, tested=pool.distinct >= MIN_PHOTOS, findings=0)
        if not test["tested"]:
            return test, []
        setup = RunSetup(self._settings(self.settings.pairs), words=self.words, encoder=self.encoder)
        inputs = setup.inputs(group.concept, pool, scores=scores, scorer=class_scorer(outputs.model, [group.output]))
        # "Canoe" can track people outdoors as well as any word, and would mislead where no photo has a canoe.
        absent = inputs.attribute_scorer.absent_words(embeddings) & named_things()
        inputs = replace(inputs, attribute_scorer=inputs.attribute_scorer.without(absent.__contains__))
        result = study.run(inputs, setup.settings, self.settings.seed)
        confirmed = {finding.attribute for finding in result.findings}
        test["unconfirmed"] = [word for word in result.proposed if word not in confirmed]
        test["findings"] = len(result.findings)
        if not result.findings:
            return test, []
        rng = np.random.default_rng([self.settings.seed, 1])
        shuffled = replace(inputs, scores=rng.permutation(scores))
        in_shuffled = len(study.run(shuffled, self._settings(pairs=0), self.settings.seed).findings)
        return test, [self._completed(finding, group, inputs, in_shuffled, rng) for finding in result.findings]

    def _settings(self, pairs: int) -> RelianceSettings:
        level, least = self.settings.level / self.tests, self.settings.min_effect
        return RelianceSettings(
            agent=AgentSettings(rounds=1, pairs=pairs, level=level, min_effect=least),
            masks=MaskSettings(segmenter=self.settings.segmenter, masks=self.settings.masks),
        )

    def _completed(
        self, finding: Finding, group: ClassSlice, inputs: RelianceInputs, in_shuffled: int, rng: np.random.Generator
    ) -> Finding:
        """Add the finding's scope, control and examples, and adjust its p-value for the audit's other tests."""
        with_it, without = (inputs.scores[list(rows)] for rows in finding.rows)
        # The clearer half of each side says what the word is measuring in these photos.
        first, second = (inputs.pool.embeddings[list(rows[: max(_EXAMPLES, len(rows) // 2)])] for rows in finding.rows)

        def examples(rows: Sequence[int]) -> tuple[Example, ...]:
            return tuple(Example(inputs.pool.samples[row].name, float(inputs.scores[row])) for row in rows[:_EXAMPLES])

        return replace(
            finding,
            scope=group.scope,
            p_value=min(1.0, finding.p_value * self.tests),
            mean_with=float(with_it.mean()),
            mean_without=float(without.mean()),
            control=Control(_shuffled_effects(with_it, without, rng), in_shuffled),
            marks_with=tuple(inputs.attribute_scorer.distinctive_words(first, second, _DISTINCTIVE_WORDS)),
            marks_without=tuple(inputs.attribute_scorer.distinctive_words(second, first, _DISTINCTIVE_WORDS)),
            examples_with=examples(finding.rows.with_it),
            examples_without=examples(finding.rows.without),
        )


def _shuffled_effects(with_it: Floats, without: Floats, rng: np.random.Generator) -> tuple[float, float]:
    """Return the middle 95% of the effects when the same photos' scores are dealt out at random."""
    scores, size = np.concatenate([with_it, without]), len(with_it)
    sums = np.array([rng.permutation(scores)[:size].sum() for _ in range(_SHUFFLES)])
    low, high = np.quantile(sums / size - (scores.sum() - sums) / len(without), [0.025, 0.975]).tolist()
    return low, high
