"""Embeds and scores the pool that reliances are planted in."""

from pathlib import Path

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.data.class_names import class_outputs
from visaudit.data.prepared import read_image_set
from visaudit.errors import InputError
from visaudit.models.classifiers import load_classifier
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.reliance import PLANTED, RelianceParams
from visaudit.store.formats import EMBEDDINGS
from visaudit.store.journal import Journal
from visaudit.studies.reliance.backends import load_benchmark_models
from visaudit.studies.reliance.method.backends import Scorer
from visaudit.studies.reliance.method.pool import PhotoPool
from visaudit.studies.reliance.scorers import class_scorer
from visaudit.studies.reliance.settings import SystemSettings


def embed_reliance(run: Run) -> None:
    """Store the pool's embeddings, its attributes, and the real model's scores that reliances are planted in."""
    with run.output("embed_reliance") as out:
        if PLANTED not in run.skipped():
            _embed_pool(run, out)


def _embed_pool(run: Run, out: Path) -> None:
    params = run.params.section(RelianceParams)
    images = read_image_set(run.dataset_file("reliance", params.planted_in.pool))
    if not images.attribute_words:
        raise InputError(
            f"the pool '{params.planted_in.pool}' has no attributes to plant. Give it an 'attributes' file"
        )
    if classifier := params.planted_in.classifier:
        scores, base = trained_scorer(run, classifier)(images.samples), f"the '{classifier}' classifier"
    else:
        detection = params.planted_in.detector
        models = load_benchmark_models(detection, SystemSettings(), Journal(run.log("embed_reliance")))
        scores, base = models.base_scores(images.samples, params.concept)[0], detection.detector.rpartition("/")[2]
    columns = [images.attribute_names.index(name) for name in images.attribute_words]
    pool = PhotoPool.of(images.samples, LazyEncoder(run.params.encoder.model, run.params.encoder.image_size))
    arrays: dict[str, Bools | Floats | Ints] = {
        "attributes": images.attribute_matrix()[:, columns],
        "scores": scores.astype(np.float64),
        "embeddings": pool.embeddings,
        "groups": pool.groups,
    }
    details = {
        "source": images.describe(params.planted_in.pool),
        "attribute_words": dict(images.attribute_words),
        "base": base,
    }
    EMBEDDINGS.write_arrays(out / "pool.safetensors", arrays, details)


def trained_scorer(run: Run, name: str) -> Scorer:
    """Return the scorer of a classifier that the pipeline trained, for the class that its audit is about."""
    classifier = load_classifier(run.results / "train_reliance" / f"{name}.safetensors")
    return class_scorer(
        classifier, class_outputs([run.params.section(RelianceParams).audits[name].target], classifier.aliases)
    )
