"""Draws an audit's conclusions from its tests: the costs, the verdicts, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from visaudit.audit.accept import KnownFinding, match_known
from visaudit.audit.chance import accuracy_against_chance
from visaudit.audit.costs import cost
from visaudit.audit.invocation import Invocation
from visaudit.audit.next_steps import NextSteps
from visaudit.audit.not_run import not_run
from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.photo_table import photo_table
from visaudit.audit.plan import UNKNOWN, ClassSlice, Plan, chosen_outputs
from visaudit.audit.result import AuditResult
from visaudit.audit.settings import AuditSettings
from visaudit.audit.verdicts import Evidence, class_verdicts


@dataclass(frozen=True)
class Conclusion:
    """Completes the result of an audit whose tests have all run."""

    outputs: ModelOutputs
    plan: Plan
    settings: AuditSettings

    def complete(
        self,
        result: AuditResult,
        compared: Sequence[tuple[ClassSlice, ClassSlice]],
        known: Sequence[KnownFinding],
        invocation: Invocation,
    ) -> AuditResult:
        """Return the result with its conclusions. `compared` holds the two classes of each pair of the swap tests."""
        outputs, plan, result = self.outputs, self.plan, self._with_accuracy(result)
        swaps = list(zip(compared, result.swaps["pairs"] if result.swaps else (), strict=True))
        classes = class_verdicts(
            Evidence(
                plan, outputs.predicted, outputs.groups, result.subjects, swaps, result.findings, result.model_fault
            )
        )
        accepted, not_seen = match_known(known, result.findings)
        result = replace(
            result,
            classes=classes,
            images={**result.images, "tested": sum(record["tested_photos"] for record in classes)},
            accepted=accepted,
            accepted_not_seen=not_seen,
            photos=photo_table(outputs, plan, result.findings),
        ).with_verdict()
        samples = outputs.images.samples
        arguments = {
            group.title: (group.kind == "class" and samples[group.rows[0]].label) or str(group.output)
            for group in plan.classes
        }
        columns = list(dict.fromkeys(name for sample in samples for name, _ in sample.columns))
        return replace(
            result,
            not_run=[*not_run(result, self.settings, self._chosen_without_photos()), *result.not_run],
            next_steps=NextSteps(result, self.settings, invocation, arguments, columns).all(),
        )

    def _with_accuracy(self, result: AuditResult) -> AuditResult:
        """Add the model's accuracy and each finding's cost in it, and warn first of all of a model at chance."""
        truth, predicted, names = self.plan.true_outputs(), self.outputs.predicted, self.plan.class_names
        known = truth != UNKNOWN
        correct = {
            sample.name: bool(truth[row] == predicted[row])
            for row, sample in enumerate(self.outputs.images.samples)
            if known[row]
        }
        labelled = {names[output] for output in set(truth[known].tolist())}
        result = replace(
            result,
            findings=[replace(finding, cost=cost(finding, correct, labelled)) for finding in result.findings],
            accuracy=accuracy_against_chance(truth[known], predicted[known], len(names)),
        )
        if fault := result.model_fault:
            warning = f"Trust nothing here yet: {fault}. Check its classes and preprocessing."
            return replace(result, warnings=[warning, *result.warnings])
        return result

    def _chosen_without_photos(self) -> list[str]:
        labels, present = [match.label for match in self.plan.matches], {group.output for group in self.plan.chosen}
        unmatched = {match.label for match in self.plan.matches if match.output is None}
        return [
            name
            for name in self.settings.only
            if name in unmatched
            or (name not in labels and present.isdisjoint(chosen_outputs([name], labels, self.outputs.model.aliases)))
        ]
