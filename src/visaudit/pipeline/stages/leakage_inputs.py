"""Passes the images through the bottleneck, its checkpoints and the other backbones."""

from functools import cache, partial
from pathlib import Path

from visaudit.audits.leakage_inputs import embed_bottleneck, embed_checkpoints
from visaudit.audits.leakage_training import TrainingFolder
from visaudit.data.prepared import read_image_set
from visaudit.models.bottleneck import load_bottleneck
from visaudit.pipeline.cells import Cell, copy_files, run_cells
from visaudit.pipeline.run import Run
from visaudit.store.formats import EMBEDDINGS


def embed_leakage(run: Run) -> None:
    final, *epochs = run_cells(run, "embed_leakage", embed_leakage_cells(run)).values()
    parts = [EMBEDDINGS.read_arrays(folder / "epoch.safetensors") for folder in epochs]
    arrays = {name: values for own, _ in parts for name, values in own.items()}
    details = parts[0][1] | {"epochs": sorted(epoch for _, own in parts for epoch in own["epochs"])}
    with run.output("embed_leakage") as out:
        copy_files(final, out)
        EMBEDDINGS.write_arrays(out / "epochs.safetensors", arrays, details)


def embed_leakage_cells(run: Run) -> list[Cell]:
    name, folder = run.params.leakage.dataset, TrainingFolder(run.results / "train_leakage")
    inputs = [run.dataset_file("leakage", name), folder.path]
    images = cache(lambda: read_image_set(inputs[0]))

    def final(out: Path) -> None:
        embedded = embed_bottleneck(folder.best, load_bottleneck(folder.best), images(), name, run.params.seed)
        EMBEDDINGS.write_arrays(out / "features.safetensors", *embedded)

    def checkpoint(path: Path, out: Path) -> None:
        EMBEDDINGS.write_arrays(out / "epoch.safetensors", *embed_checkpoints([path], images(), name))

    return [
        Cell("final", [name, run.params.seed], inputs, final),
        *(Cell(path.stem, name, inputs, partial(checkpoint, path)) for path in folder.epochs()),
    ]
