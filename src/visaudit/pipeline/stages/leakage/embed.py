"""Passes the images through the bottleneck, its checkpoints and the other backbones."""

from functools import cache, partial
from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.models.bottleneck import load_bottleneck
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.leakage import LeakageParams
from visaudit.pipeline.tasks import CachedTask, copy_files, run_tasks
from visaudit.store.formats import EMBEDDINGS
from visaudit.studies.leakage.embedding import embed_bottleneck, embed_checkpoints
from visaudit.studies.leakage.training import TrainingFolder


def embed_leakage(run: Run) -> None:
    """Gather the final model's arrays in one file, and those of all the checkpoints in another."""
    final, *epochs = run_tasks(run, "embed_leakage", embed_leakage_tasks(run)).values()
    parts = [EMBEDDINGS.read_arrays(folder / "epoch.safetensors") for folder in epochs]
    arrays = {name: values for epoch_arrays, _ in parts for name, values in epoch_arrays.items()}
    details = parts[0][1] | {"epochs": sorted(epoch for _, epoch_details in parts for epoch in epoch_details["epochs"])}
    with run.output("embed_leakage") as out:
        copy_files(final, out)
        EMBEDDINGS.write_arrays(out / "epochs.safetensors", arrays, details)


def embed_leakage_tasks(run: Run) -> list[CachedTask]:
    """Return a task for the final model, and one for each checkpoint."""
    name, folder = run.params.section(LeakageParams).dataset, TrainingFolder(run.results / "train_leakage")
    inputs = [run.dataset_file("leakage", name), folder.path]
    images = cache(lambda: read_image_set(inputs[0]))

    def final(out: Path) -> None:
        embedded = embed_bottleneck(folder.best, load_bottleneck(folder.best), images(), name, run.params.seed)
        EMBEDDINGS.write_arrays(out / "features.safetensors", *embedded)

    def checkpoint(path: Path, out: Path) -> None:
        EMBEDDINGS.write_arrays(out / "epoch.safetensors", *embed_checkpoints([path], images(), name))

    return [
        CachedTask("final", [name, run.params.seed], inputs, final),
        *(CachedTask(path.stem, name, inputs, partial(checkpoint, path)) for path in folder.epochs()),
    ]
