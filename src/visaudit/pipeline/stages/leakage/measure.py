"""Probes the backbones, measures the bottleneck's leakage over training, and tests the verdict on planted cases."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.leakage import LeakageParams
from visaudit.pipeline.tasks import CachedTask, copy_files, run_tasks
from visaudit.store.atomic import write_files
from visaudit.store.formats import EMBEDDINGS, Embedded
from visaudit.studies.leakage import run as study
from visaudit.studies.leakage.result import TrajectoryResult
from visaudit.studies.leakage.showcase import choose_photos


def leakage(run: Run) -> None:
    """Gather the tasks' files, and join their checkpoints into one trajectory."""
    folders = run_tasks(run, "leakage", leakage_tasks(run))
    epochs = [TrajectoryResult.load(folders.pop(name)) for name in list(folders) if name.startswith("epoch ")]
    with run.output("leakage") as out:
        for folder in folders.values():
            copy_files(folder, out)
        replace(epochs[0], checkpoints=tuple(point for epoch in epochs for point in epoch.checkpoints)).save(out)


def leakage_tasks(run: Run) -> list[CachedTask]:
    """Return a task for the probes, the verdict, each checkpoint and the planted cases."""
    params, seed, settings = run.params.section(LeakageParams), run.params.seed, run.params.section(LeakageParams).study
    final_file, epochs_file = (run.results / "embed_leakage" / f"{name}.safetensors" for name in ("features", "epochs"))
    final, epochs = (Embedded(*EMBEDDINGS.read_arrays(file)) for file in (final_file, epochs_file))
    dataset = run.dataset_file("leakage", params.dataset)

    def probes(out: Path) -> None:
        by_concept, cka = study.probe_backbones(final, settings, seed)
        write_files(out, by_concept.files() | cka.files())

    def verdict(out: Path) -> None:
        examples, prediction = choose_photos(final, read_image_set(dataset), settings, seed)
        result = replace(study.run(final, settings, seed), examples=examples, prediction=prediction)
        write_files(out, result.files() | study.judge_known_cases(final, settings, seed).files())

    def checkpoint(epoch: int, sha256: str, out: Path) -> None:
        alone = Embedded(epochs.arrays, epochs.details | {"epochs": [(epoch, sha256)]})
        study.run_trajectory(alone, settings, seed).save(out)

    def planted(out: Path) -> None:
        write_files(out, study.judge_planted_cases(params.validation, seed).files())

    return [
        CachedTask("probes", [settings, seed], [final_file], probes),
        CachedTask("verdict", [settings, seed], [final_file, dataset], verdict),
        *(
            CachedTask(f"epoch {epoch}", [settings, seed], [epochs_file], partial(checkpoint, epoch, sha256))
            for epoch, sha256 in epochs.details["epochs"]
        ),
        CachedTask("planted", [params.validation, seed], [], planted),
    ]
