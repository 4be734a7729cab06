"""Runs the swap tests on the shortcut models, on their twins, and with shuffled labels."""

from collections.abc import Callable, Sequence
from functools import partial

from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.shortcuts import ShortcutsParams
from visaudit.pipeline.stages.shortcuts.stored import StoredCases
from visaudit.pipeline.tasks import CachedTask, run_tasks
from visaudit.store.files import Format
from visaudit.studies.shortcuts.benchmark.audits import ModelAudit
from visaudit.studies.shortcuts.benchmark.records import MODELS, AuditRecord, ModelName, has_learnt
from visaudit.studies.shortcuts.benchmark.result import BenchmarkResult
from visaudit.studies.shortcuts.benchmark.settings import Case

_AUDITS, _FILE = Format("shortcut-audits"), "audits.json"
_NULLS_IN_A_TASK = 25


def shortcuts(run: Run) -> None:
    """Join the tasks' audits and the cases' records into one result."""
    audits: dict[str, list[AuditRecord]] = {"audits": [], "null_controls": [], "nulls": []}
    for folder in run_tasks(run, "shortcuts", shortcuts_tasks(run)).values():
        for kind, records in _AUDITS.read_json(folder / _FILE).items():
            audits[kind] += records
    cases, null_cases = (
        [stored.record(case) for case in stored.cases] for stored in (StoredCases(run), StoredCases(run, nulls=True))
    )
    terms = run.params.section(ShortcutsParams).audit
    with run.output("shortcuts") as out:
        BenchmarkResult(cases=cases, null_cases=null_cases, photos=terms.photos, level=terms.level, **audits).save(out)


def shortcuts_tasks(run: Run) -> list[CachedTask]:
    """Return each case's audits at the main number of photos, then the shuffled labels, then the other numbers."""
    params, main, small = run.params.section(ShortcutsParams), StoredCases(run), StoredCases(run, nulls=True)
    count = params.audit.photos

    def auditor(stored: StoredCases, case: Case, name: ModelName = "shortcut") -> ModelAudit:
        return ModelAudit(stored.photos(case), name, stored.model(case, name), params.audit.level)

    def both_models(case: Case) -> list[AuditRecord]:
        masks = [None, main.marked_masks(case)] if case.segment_marked else [None]
        return [
            audit.biased(count, given) for audit in (auditor(main, case, name) for name in MODELS) for given in masks
        ]

    def other_counts(counts: Sequence[int], case: Case) -> list[AuditRecord]:
        if not has_learnt(main.record(case)):
            return []
        audit = auditor(main, case)
        return [audit.biased(other) for other in counts if other <= audit.photos.count("audit")]

    def control(case: Case) -> list[AuditRecord]:
        return [auditor(small, case).biased(count)]

    def shuffled(numbers: Sequence[int], case: Case) -> list[AuditRecord]:
        return auditor(small, case).shuffled(count, numbers)

    def task(
        stored: StoredCases, case: Case, what: str, kind: str, audits: Callable[[Case], list[AuditRecord]]
    ) -> CachedTask:
        return CachedTask(
            f"{stored.name(case)} {what}",
            [*stored.decided_by(case), params.audit, len(small.cases) * (kind == "nulls")],
            [*stored.sources(case), stored.folder(case)],
            lambda out: _AUDITS.write_json(out / _FILE, {kind: audits(case)}),
        )

    tasks = [task(main, case, f"at {count}", "audits", both_models) for case in main.cases]
    for place, case in enumerate(small.cases):
        tasks.append(task(small, case, "unshuffled", "null_controls", control))
        numbers = range(place, params.nulls.audits, len(small.cases))
        for start in range(0, len(numbers), _NULLS_IN_A_TASK):
            some = numbers[start : start + _NULLS_IN_A_TASK]
            tasks.append(task(small, case, f"shuffles {some[0]} to {some[-1]}", "nulls", partial(shuffled, some)))
    if counts := sorted(set(params.more_photos) - {count}):
        tasks += [task(main, case, f"at {counts}", "audits", partial(other_counts, counts)) for case in main.cases]
    return tasks
