"""Draws an audit's conclusions from its tests: the costs, the verdicts, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from visaudit.audit.accept import KnownFinding, match_known
from visaudit.audit.chance import AccuracyRecord, accuracy_against_chance, recall_against_chance
from visaudit.audit.costs import cost
from visaudit.audit.invocation import Invocation
from visaudit.audit.next_steps import NextSteps
from visaudit.audit.not_run import not_run
from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.photo_table import photo_table
from visaudit.audit.plan import UNKNOWN, ClassSlice, Plan, chosen_outputs
from visaudit.audit.result import AuditResult, ClassVerdict
from visaudit.audit.settings import AuditSettings
from visaudit.audit.verdicts import Evidence, class_verdicts
from visaudit.findings import Finding
from visaudit.models.classifiers import Classifier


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
            Evidence(plan, outputs.groups, result.subjects, swaps, result.findings, result.model_fault)
        )
        accepted, not_seen = match_known(known, result.findings)
        result = replace(
            result,
            classes=classes,
            images={**result.images, "tested": self._tested_photos(classes)},
            accepted=accepted,
            accepted_not_seen=not_seen,
            photos=photo_table(outputs, plan, result.findings),
        ).with_verdict()
        samples = outputs.images.samples
        labels = {match.output: match.label for match in plan.matches if match.named}
        arguments = {
            group.title: labels[group.output]
            if group.labelled
            else group.name
            if group.kind == "class"
            else str(group.output)
            for group in plan.classes
        }
        takes_edits, has_names = isinstance(outputs.model, Classifier), any(outputs.model.aliases)
        columns = list(dict.fromkeys(name for sample in samples for name, _ in sample.columns))
        return replace(
            result,
            not_run=[*not_run(result, self.settings, self._chosen_without_photos()), *result.not_run],
            next_steps=NextSteps(result, self.settings, invocation, arguments, columns, takes_edits, has_names).all(),
        )

    def _with_accuracy(self, result: AuditResult) -> AuditResult:
        """Add the model's accuracy and each finding's cost in it, and warn first of all of a model at chance."""
        labelled = {group.name for group in self.plan.classes if group.labelled}
        findings = [replace(found, cost=cost(found, self._correct(found), labelled)) for found in result.findings]
        result = replace(result, findings=findings, accuracy=self._accuracy())
        if fault := result.model_fault:
            warning = f"Trust nothing here yet: {fault}. Check its classes and preprocessing."
            return replace(result, warnings=[warning, *result.warnings])
        return result

    def _tested_photos(self, verdicts: Sequence[ClassVerdict]) -> int:
        """Count each photo once, though it may be in several classes. Swaps take photos that are in only one."""
        pairs = list(zip(self.plan.classes, verdicts, strict=True))
        whole = {row for group, record in pairs if record["tested_photos"] == len(group.rows) for row in group.rows}
        return len(whole) + sum(r["tested_photos"] for group, r in pairs if r["tested_photos"] < len(group.rows))

    def _accuracy(self) -> AccuracyRecord | None:
        outputs, plan = self.outputs, self.plan
        if plan.multi_label:
            everyone = np.arange(len(outputs.images))
            columns = [(np.isin(everyone, group.rows), outputs.gives(everyone, group.output)) for group in plan.classes]
            return recall_against_chance(*np.transpose(columns, (1, 2, 0))) if columns else None
        known = (truth := plan.true_outputs()) != UNKNOWN
        return accuracy_against_chance(truth[known], outputs.predicted[known], len(plan.class_names))

    def _correct(self, finding: Finding) -> dict[str, bool]:
        """Return whether the model is right, by file name, for the photos of a finding within a labelled class."""
        group = next((group for group in self.plan.slices if group.scope == finding.scope), None)
        if group is None or not group.labelled:
            return {}
        whole = next((whole for whole in self.plan.classes if whole.rows is group.rows), None)
        right = whole.given if whole else ~group.given
        return {self.outputs.images.samples[row].name: bool(hit) for row, hit in zip(group.rows, right, strict=True)}

    def _chosen_without_photos(self) -> list[str]:
        labels, present = [match.label for match in self.plan.matches], {group.output for group in self.plan.chosen}
        unmatched = {match.label for match in self.plan.matches if match.output is None}
        return [
            name
            for name in self.settings.only
            if name in unmatched
            or (name not in labels and present.isdisjoint(chosen_outputs([name], labels, self.outputs.model.aliases)))
        ]
