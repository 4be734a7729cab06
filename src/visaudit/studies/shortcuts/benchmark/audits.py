"""Runs the swap tests on the benchmark's models, and grades what they find."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools
from visaudit.data.imageset import ImageSet, Sample
from visaudit.edits.composite import Pixels, stretched
from visaudit.edits.mask_checks import resized
from visaudit.edits.masks import ObjectMasks
from visaudit.studies.shortcuts.benchmark.cases import CasePhotos, is_the_mark, mark_named
from visaudit.studies.shortcuts.benchmark.networks import Model
from visaudit.studies.shortcuts.benchmark.records import AuditRecord, FindingRecord, MaskSource, ModelName, Outcome
from visaudit.studies.shortcuts.inputs import ClassPhotos, ShortcutInputs, edited_sample
from visaudit.studies.shortcuts.run import run
from visaudit.studies.shortcuts.settings import SwapSettings


class _Photo(NamedTuple):
    sample: Sample
    mask: Bools | None


@dataclass(frozen=True)
class ModelAudit:
    """The swap tests of one model, with their usual settings but for the level."""

    photos: CasePhotos
    name: ModelName
    model: Model
    level: float

    def biased(self, count: int, marked_masks: Bools | None = None) -> AuditRecord:
        """Audit on the first `count` biased photos of each class, with the reused masks unless others are given."""
        masks = self.photos.reused_masks() if marked_masks is None else marked_masks
        classes = _with_masks(self.photos.audited(count), masks)
        return self._audit(classes, "reused" if marked_masks is None else "marked")

    def shuffled(self, count: int, numbers: Sequence[int]) -> list[AuditRecord]:
        """Audit once for each number, on two classes of `count` that are dealt at random from all the biased photos."""
        size = self.model.backbone.size
        masks = np.array([[resized(mask, size) for mask in group] for group in self.photos.reused_masks()])
        pixels = np.array(
            [
                [stretched(photo, (size, size)) for photo in group]
                for group in self.photos.audited(self.photos.count("audit"))
            ]
        )
        pool = [photo for group in _with_masks(pixels, masks) for photo in group]
        orders = (np.random.default_rng([self.photos.seed, number]).permutation(len(pool)) for number in numbers)
        dealt = ([[pool[row] for row in rows] for rows in order[: 2 * count].reshape(2, -1)] for order in orders)
        return [self._audit(classes, "reused") for classes in dealt]

    def _audit(self, classes: Sequence[Sequence[_Photo]], source: MaskSource) -> AuditRecord:
        masks = {photo.sample.name: photo.mask for group in classes for photo in group}

        def find_masks(images: ImageSet) -> ObjectMasks:
            found = [masks[sample.name] for sample in images.samples]
            return ObjectMasks(found, {"no good mask": sum(mask is None for mask in found)}, f"{source} masks", [])

        groups = [
            ClassPhotos(name, output, [photo.sample for photo in classes[output]])
            for output, name in enumerate(self.photos.pair.classes)
        ]
        inputs = ShortcutInputs(groups, [(0, 1)], self.model, self.model.backbone.size, find_masks)
        result, mark = run(inputs, SwapSettings(level=self.level), self.photos.seed), mark_named(self.photos.case.mark)
        findings = [
            FindingRecord(
                part=f"{swap.kind}: {finding.attribute}" if swap.box else swap.kind,
                effect=finding.effect,
                p_value=finding.p_value,
                is_mark=is_the_mark(mark, swap.kind, swap.box),
            )
            for finding in result.findings
            if (swap := finding.swap)
        ]
        (tested,) = result.pairs
        undecided = [part["kind"] for part in tested["undecided"]]
        return AuditRecord(
            case=self.photos.case.name,
            model=self.name,
            photos=len(classes[0]),
            masks=source,
            outcome=outcome(findings, undecided),
            findings=findings,
            undecided=undecided,
            has_objects="background" in tested["kinds"],
        )


def outcome(findings: Sequence[FindingRecord], undecided: Sequence[str]) -> Outcome:
    """Grade an audit by its first finding."""
    if findings:
        return "right part" if findings[0]["is_mark"] else "wrong part"
    return "could not tell" if undecided else "nothing found"


def _with_masks(pixels: Pixels, masks: Bools) -> list[list[_Photo]]:
    def photo(side: int, row: int) -> _Photo:
        sample = replace(edited_sample(pixels[side, row]), name=f"{side}/{row}")
        return _Photo(sample, masks[side, row] if row < masks.shape[1] and masks[side, row].any() else None)

    return [[photo(side, row) for row in range(pixels.shape[1])] for side in (0, 1)]
