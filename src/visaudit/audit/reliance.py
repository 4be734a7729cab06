"""The reliance audit of one class or confusion, with its control."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.audit.multi_label import labels_as_columns
from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import ClassSlice
from visaudit.audit.result import PhraseRecord, RelianceTest
from visaudit.audit.settings import AuditSettings
from visaudit.data.words import Word
from visaudit.edits.settings import MaskSettings
from visaudit.findings import Control, Example, Finding, points
from visaudit.studies.reliance.inputs import RunSetup
from visaudit.studies.reliance.method.backends import ImageTextEncoder
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.phrases import phrase_results
from visaudit.studies.reliance.method.pool import MIN_PHOTOS, PhotoPool
from visaudit.studies.reliance.method.records import PhraseResult
from visaudit.studies.reliance.method.screened_findings import PhotoScreen
from visaudit.studies.reliance.scorers import class_scorer
from visaudit.studies.reliance.settings import AgentSettings, RelianceSettings

_EXAMPLES = 6


@dataclass(frozen=True)
class RelianceAudit:
    """Searches class slices for attributes that move the model's probability.

    `tests` is how many tests share the audit's level. `own_words` are those of the `words` that the user wrote, and
    `find_masks` gives the object masks that cost nothing more.
    """

    outputs: ModelOutputs
    encoder: ImageTextEncoder
    words: Sequence[Word]
    settings: AuditSettings
    tests: int
    own_words: Sequence[str] = ()
    find_masks: Callable[[ClassSlice], Mapping[str, Bools]] | None = None

    @cached_property
    def _setup(self) -> RunSetup:
        level, least = self.settings.level / self.tests, self.settings.min_effect
        settings = RelianceSettings(
            agent=AgentSettings(pairs=self.settings.pairs, level=level, min_effect=least),
            masks=MaskSettings(segmenter=self.settings.segmenter, masks=self.settings.masks),
        )
        return RunSetup(settings, words=self.words, encoder=self.encoder, own_words=self.own_words)

    def run(self, group: ClassSlice) -> tuple[RelianceTest, list[Finding]]:
        """Return what was tested in one slice, and its findings."""
        outputs, rows, agent = self.outputs, group.rows, self._setup.settings.agent
        samples = labels_as_columns([outputs.images.samples[row] for row in rows])
        pool = PhotoPool(samples, outputs.embeddings[rows], outputs.groups[rows])
        test = RelianceTest(distinct_photos=pool.distinct, tested=pool.distinct >= MIN_PHOTOS, findings=0)
        if not test["tested"]:
            return test, []
        inputs = self._setup.inputs(
            group.concept,
            pool,
            scores=outputs.probabilities(rows, group.output),
            scorer=class_scorer(outputs.model, [group.output]),
            masks=self.find_masks(group) if self.find_masks else {},
        )
        rng = np.random.default_rng([self.settings.seed, 1])
        screen = PhotoScreen.of(inputs, agent, rng)
        findings = screen.findings()
        test |= {
            "findings": len(findings),
            "unconfirmed": screen.too_weak,
            "smallest_effect": min(1.0, screen.smallest_effect()),
            "words_suit": screen.words_suit,
            "measurements": _names(inputs, "measurement"),
            "columns": _names(inputs, "column"),
            "phrases": list(map(self._record, phrase_results(screen, findings, inputs, agent.level, rng))),
        }
        if not findings:
            return test, []
        shuffled = replace(inputs, scores=rng.permutation(inputs.scores))
        in_shuffled = len(PhotoScreen.of(shuffled, agent.model_copy(update={"pairs": 0}), rng).findings())
        chance_z = screen.screen.overall.test.chance_z(rng)
        return test, [self._completed(finding, group, inputs, in_shuffled, chance_z) for finding in findings]

    def _record(self, result: PhraseResult) -> PhraseRecord:
        """Return a phrase's result, with its p-value adjusted for the audit's other tests."""
        result = result._replace(p_value=result.p_value and min(1.0, result.p_value * self.tests))
        sentence = result.sentence(lambda difference: f"{points(difference)} points")
        return cast(PhraseRecord, result._asdict() | {"sentence": sentence})

    def _completed(
        self, finding: Finding, group: ClassSlice, inputs: RelianceInputs, in_shuffled: int, chance_z: float
    ) -> Finding:
        """Add the finding's scope, control and examples, and adjust its p-value for the audit's other tests."""
        with_it, without = (inputs.scores[list(rows)] for rows in finding.rows)

        def examples(rows: Sequence[int]) -> tuple[Example, ...]:
            return tuple(Example(inputs.pool.samples[row].name, float(inputs.scores[row])) for row in rows[:_EXAMPLES])

        return replace(
            finding,
            scope=group.scope,
            p_value=min(1.0, finding.p_value * self.tests),
            control=Control(_chance_effects(with_it, without, chance_z), in_shuffled),
            examples_with=examples(finding.rows.with_it),
            examples_without=examples(finding.rows.without),
        )


def _names(inputs: RelianceInputs, kind: str) -> list[str]:
    return list(dict.fromkeys(attribute.name for attribute in inputs.other_attributes if attribute.kind == kind))


def _chance_effects(with_it: Floats, without: Floats, chance_z: float) -> tuple[float, float]:
    """Return the effects, between two groups of these sizes, that the search reaches on shuffled scores."""
    error = np.concatenate([with_it, without]).std() * np.sqrt(1 / len(with_it) + 1 / len(without))
    return -float(chance_z * error), float(chance_z * error)
