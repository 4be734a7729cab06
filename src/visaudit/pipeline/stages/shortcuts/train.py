"""Trains each shortcut model and its twin, and measures their worst groups."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from visaudit.edits.masks import MaskFinder
from visaudit.edits.settings import MaskSettings
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.shortcuts.stored import CASE, CASE_FILE, MASKS, MASKS_FILE, StoredCases
from visaudit.pipeline.tasks import CachedTask, copy_files, run_tasks
from visaudit.store.cache import VectorCache
from visaudit.studies.shortcuts.benchmark.photos import segment
from visaudit.studies.shortcuts.benchmark.records import MODELS, ModelName
from visaudit.studies.shortcuts.benchmark.settings import Case
from visaudit.studies.shortcuts.benchmark.training import describe_case, measure_model, train_model


def train_shortcuts(run: Run) -> None:
    """Store a folder for each case."""
    folders = run_tasks(run, "train_shortcuts", train_shortcuts_tasks(run))
    with run.output("train_shortcuts") as out:
        for name, folder in folders.items():
            copy_files(folder, out / name)


def train_shortcuts_tasks(run: Run) -> list[CachedTask]:
    """Return a task for each case. A model for shuffled labels needs no twin."""
    return [
        CachedTask(
            stored.name(case), stored.decided_by(case), stored.sources(case), partial(_train, stored, case, names)
        )
        for stored, names in ((StoredCases(run), MODELS), (StoredCases(run, nulls=True), MODELS[:1]))
        for case in stored.cases
    ]


def _train(stored: StoredCases, case: Case, names: Sequence[ModelName], out: Path) -> None:
    photos, measured = stored.photos(case), {}
    for name in names:
        model = train_model(photos, name, stored.networks, stored.training)
        model.save(out / f"{name}.safetensors", tuple(photos.pair.classes))
        measured[name] = measure_model(model, photos)
    CASE.write_json(out / CASE_FILE, describe_case(photos, measured))
    if case.segment_marked:
        finder = MaskFinder(MaskSettings(segmenter=photos.pair.segmenter), VectorCache())
        MASKS.write_arrays(out / MASKS_FILE, {"masks": segment(photos.audited(photos.least_audited), finder.find)})
