"""Passes the images through the bottleneck, its checkpoints and the other backbones."""

from visaudit.audits.leakage_inputs import embed_bottleneck, embed_checkpoints
from visaudit.audits.leakage_training import TrainingFolder
from visaudit.data.prepared import read_image_set
from visaudit.models.bottleneck import load_bottleneck
from visaudit.pipeline.run import Run
from visaudit.store.formats import EMBEDDINGS


def embed_leakage(run: Run) -> None:
    name, folder = run.params.leakage.dataset, TrainingFolder(run.results / "train_leakage")
    images = read_image_set(run.dataset_file("leakage", name))
    with run.output("embed_leakage") as out:
        final = embed_bottleneck(folder.best, load_bottleneck(folder.best), images, name, run.params.seed)
        EMBEDDINGS.write_arrays(out / "features.safetensors", *final)
        EMBEDDINGS.write_arrays(out / "epochs.safetensors", *embed_checkpoints(folder.epochs(), images, name))
