"""Passes images and words through the networks, so that each study starts from arrays."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from visaudit.arrays import Bools, Floats
from visaudit.audit.explain_inputs import classifier_arrays, encoder_arrays
from visaudit.data.imageset import ImageSet
from visaudit.data.prepared import read_image_set
from visaudit.errors import InputError, unknown_name
from visaudit.models.bottleneck import load_bottleneck
from visaudit.models.classifiers import Classifier, load_classifier
from visaudit.models.depth import stage_features
from visaudit.models.encoders import Encoder
from visaudit.models.training import seed_torch
from visaudit.pipeline.run import Run
from visaudit.store.cache import VectorCache
from visaudit.store.formats import EMBEDDINGS, WORDS


def embed_explain(run: Run) -> None:
    params, cache = run.params.explain, VectorCache()
    encoder = Encoder(run.params.encoder.model, cache, run.params.encoder.image_size)
    words = WORDS.read_json(run.results / "data" / "explain" / "words.json")["words"]
    with run.output("embed_explain") as out:
        for name, case in params.cases.items():
            images = read_image_set(run.dataset_file("explain", case.dataset))
            arrays = {"labels": images.labels()}
            if not case.zero_shot:
                classifier, class_names = load_classifier(run.results / "train_explain" / f"{name}.safetensors")
                if class_names != images.class_names:
                    raise InputError(
                        f"'{name}' was not trained on the classes of '{case.dataset}'. Change its train_on"
                    )
                arrays |= classifier_arrays(classifier, images)
            arrays |= encoder_arrays(encoder, images, words, images.class_names, params.templates)
            details = {"words": words, "classes": images.class_names, **_about(case.dataset, images)}
            EMBEDDINGS.write_arrays(out / f"{name}.safetensors", arrays, details)


def embed_leakage(run: Run) -> None:
    params, cache = run.params.leakage, VectorCache()
    images = read_image_set(run.dataset_file("leakage", params.dataset))
    bottleneck = load_bottleneck(run.results / "train_leakage" / "bottleneck.safetensors")
    standard, _ = load_classifier(run.results / "train_leakage" / "standard.safetensors")
    seed_torch(run.params.seed)
    untrained = Classifier(standard.spec, pretrained=False, image_size=standard.preprocessing.size)
    backbones = {"bottleneck": bottleneck.base, "standard": standard, "untrained": untrained}

    scores = bottleneck.concept_scores(images, cache)
    columns = [images.attribute_names.index(name) for name in bottleneck.concept_names]
    arrays = {
        "concept_scores": scores,
        "concept_labels": images.attribute_matrix()[:, columns],
        "labels": images.labels(),
        "predictions": bottleneck.label_logits(scores).argmax(axis=1),
        "train": images.train_mask(),
    }
    for name, backbone in backbones.items():
        for stage, features in enumerate(stage_features(backbone, images, cache), start=1):
            arrays[f"{name}.{stage}"] = features
    details = {
        "concepts": bottleneck.concept_names,
        "backbones": list(backbones),
        **_about(params.dataset, images),
    }
    with run.output("embed_leakage") as out:
        EMBEDDINGS.write_arrays(out / "features.safetensors", arrays, details)


def embed_reliance(run: Run) -> None:
    params, cache = run.params.reliance, VectorCache()
    images = read_image_set(run.dataset_file("reliance", params.pool))
    if not images.attribute_words:
        raise InputError(f"the pool '{params.pool}' has no attributes to plant. Give it an 'attributes' file")
    columns = [images.attribute_names.index(name) for name in images.attribute_words]
    arrays: dict[str, Bools | Floats] = {"attributes": images.attribute_matrix()[:, columns]}
    for name in params.classifiers:
        classifier, class_names = load_classifier(run.results / "train_reliance" / f"{name}.safetensors")
        logits = classifier.linear_head()(classifier.features(images, cache)).astype(np.float64)
        outputs = _outputs(params.target, class_names, logits.shape[1])
        arrays[f"scores.{name}"] = softmax(logits, axis=1)[:, outputs].sum(axis=1)
    encoder = Encoder(run.params.encoder.model, cache, run.params.encoder.image_size)
    arrays["embeddings"] = encoder.embed_images(images)
    with run.output("embed_reliance") as out:
        EMBEDDINGS.write_arrays(out / "pool.safetensors", arrays, _about(params.pool, images))


def _outputs(target: str | tuple[int, int], class_names: Sequence[str], count: int) -> list[int]:
    if isinstance(target, str):
        if target not in class_names:
            raise unknown_name("class", target, class_names)
        return [class_names.index(target)]
    if not target[0] <= target[1] < count:
        raise InputError(f"the target {list(target)} is not a range within the {count} outputs. Correct it")
    return list(range(target[0], target[1] + 1))


def _about(name: str, images: ImageSet) -> dict[str, object]:
    files = [sample.name for sample in images.samples]
    return {"source": images.describe(name), "attribute_words": dict(images.attribute_words), "files": files}
