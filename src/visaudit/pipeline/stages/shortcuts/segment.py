"""Chooses the photos of each pair of classes, and finds their objects."""

from functools import partial
from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.edits.masks import MaskFinder
from visaudit.edits.settings import MaskSettings
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.shortcuts import ShortcutsParams
from visaudit.pipeline.tasks import CachedTask, copy_files, run_tasks
from visaudit.store.cache import VectorCache
from visaudit.studies.shortcuts.benchmark.photos import PairPhotos
from visaudit.studies.shortcuts.benchmark.settings import PairSettings


def segment_shortcuts(run: Run) -> None:
    """Store a file of photos and masks for each pair."""
    folders = run_tasks(run, "segment_shortcuts", segment_shortcuts_tasks(run))
    with run.output("segment_shortcuts") as out:
        for folder in folders.values():
            copy_files(folder, out)


def segment_shortcuts_tasks(run: Run) -> list[CachedTask]:
    """Return a task for each pair whose dataset is here."""

    def files(pair: PairSettings) -> list[Path]:
        names = (part.dataset for part in (pair, pair.backgrounds) if part)
        return [run.dataset_file("shortcuts", name) for name in names if run.has_dataset("shortcuts", name)]

    def work(name: str, pair: PairSettings, out: Path) -> None:
        images, *scenery = map(read_image_set, files(pair))
        finder = MaskFinder(MaskSettings(segmenter=pair.segmenter), VectorCache())
        photos = PairPhotos.prepare(pair, images, next(iter(scenery), None), finder.find, run.params.seed)
        photos.save(out / f"{name}.safetensors")

    return [
        CachedTask(name, [pair, run.params.seed], files(pair), partial(work, name, pair))
        for name, pair in run.params.section(ShortcutsParams).pairs.items()
        if run.has_dataset("shortcuts", pair.dataset)
    ]
