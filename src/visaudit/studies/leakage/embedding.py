"""Passes images through a bottleneck, its checkpoints and the backbones it is compared with."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visaudit.data.imageset import ImageSet
from visaudit.errors import InputError
from visaudit.models.backbone_stages import StageFeatures, stage_features
from visaudit.models.bottleneck import Bottleneck, Heads, load_bottleneck
from visaudit.models.classifiers import Classifier, load_classifier, untrained_classifier
from visaudit.models.training import predict_from_features, seed_torch
from visaudit.store.cache import VectorCache
from visaudit.store.files import file_hash
from visaudit.store.formats import Embedded
from visaudit.studies.leakage.training import TrainingFolder, concept_labels, require_split

Arrays = dict[str, NDArray[Any]]


def embed_bottleneck(
    checkpoint: Path, model: Bottleneck, images: ImageSet, name: str, seed: int, by_depth: bool = True
) -> Embedded:
    """Return the arrays of a bottleneck, and the features of any standard backbone that lies beside it.

    `by_depth` adds the pretrained and untrained backbones, which only the probes need.
    """
    images, folder = _with_model_classes(model, images), TrainingFolder(checkpoint.parent)
    arrays = label_arrays(images, model.concept_names)
    backbones = {"bottleneck": model.base}
    for kind, path in (("standard", folder.standard), ("pretrained", folder.pretrained)):
        if path.exists():
            backbones[kind] = _load_counterpart(path, model)
    seed_torch(seed)
    size, classes = model.base.preprocessing.size, len(images.class_names)
    backbones["untrained"] = untrained_classifier(model.base.name, classes, size)
    for kind, backbone in backbones.items():
        if not by_depth and kind not in ("bottleneck", "standard"):
            continue
        depths = stage_features(backbone, images, VectorCache())
        arrays |= {f"{kind}.{stage}": features for stage, features in enumerate(depths.stages, start=1)}
        if kind == "bottleneck":
            arrays |= head_arrays(model.heads, depths, with_label_head=model.epoch is None)
        if kind == "standard":
            arrays["standard_features"] = depths.stages[-1]
    details = _details(model, images, name, folder) | {"backbones": list(backbones), "stages": len(depths.stages)}
    return Embedded(arrays, details | {"subject": {"file": checkpoint.name, "sha256": file_hash(checkpoint)}})


def embed_checkpoints(paths: Sequence[Path], images: ImageSet, name: str) -> Embedded:
    """Return each checkpoint's last-stage features and concept scores, under names that start with its epoch."""
    first, folder = load_bottleneck(paths[0]), TrainingFolder(paths[0].parent)
    images = _with_model_classes(first, images)
    arrays, hashes = label_arrays(images, first.concept_names), {}
    for path in paths:
        model = load_bottleneck(path)
        _require_same_backbone(path, model.base, first)
        if (model.concept_names, model.class_names) != (first.concept_names, first.class_names):
            raise InputError(f"{path} has other concepts or classes than {paths[0]}. Keep each run in its own folder")
        if model.epoch is None or model.epoch in hashes:
            raise InputError(f"{path} is not the checkpoint of an epoch of its own. Move it out of the folder")
        hashes[model.epoch] = file_hash(path)
        at_epoch = head_arrays(model.heads, stage_features(model.base, images, VectorCache()), with_label_head=False)
        arrays |= {f"{model.epoch}.{part}": values for part, values in at_epoch.items()}
    if folder.standard.exists():
        arrays["standard_features"] = stage_features(
            _load_counterpart(folder.standard, first), images, VectorCache()
        ).stages[-1]
    return Embedded(arrays, _details(first, images, name, folder) | {"epochs": sorted(hashes.items())})


def label_arrays(images: ImageSet, concepts: tuple[str, ...]) -> Arrays:
    """Return the true concepts, the labels and the split, under the names that `visaudit leakage arrays` takes."""
    return {"concept_labels": concept_labels(images, concepts), "labels": images.labels(), "train": images.train_mask()}


def head_arrays(heads: Heads, depths: StageFeatures, with_label_head: bool) -> Arrays:
    """Return the features, the concept scores and the label head, as `visaudit leakage arrays` takes them.

    The scores are what the label head gets, so those of a hard model are 0 or 1.
    """
    label_inputs = heads.label_inputs(predict_from_features(heads, depths.final)).numpy()
    scores, side = np.split(label_inputs, [heads.concepts], axis=1)
    arrays = {"features": depths.stages[-1], "concept_scores": scores}
    if with_label_head:
        weight, bias = (tensor.detach().cpu().numpy() for tensor in (heads.label_head.weight, heads.label_head.bias))
        offset = side @ weight[:, heads.concepts :].T + bias
        arrays |= {"head_weight": weight[:, : heads.concepts], "head_bias": offset if side.size else bias}
    return arrays


def _with_model_classes(model: Bottleneck, images: ImageSet) -> ImageSet:
    """Number the images' classes in the order of the label head's outputs."""
    if model.class_names and (odd := set(model.class_names) ^ set(images.class_names)):
        raise InputError(
            f"the checkpoint has {len(model.class_names)} classes and the dataset {len(images.class_names)}, "
            f"and only one of them has '{min(odd)}'. Use the dataset that it was trained on"
        )
    images = replace(images, class_names=model.class_names or images.class_names)
    require_split(images)
    return images


def _load_counterpart(path: Path, model: Bottleneck) -> Classifier:
    classifier = load_classifier(path)
    _require_same_backbone(path, classifier, model)
    return classifier


def _require_same_backbone(path: Path, found: Classifier, model: Bottleneck) -> None:
    theirs, ours = (f"{network.name} at {network.preprocessing.size} px" for network in (found, model.base))
    if theirs != ours:
        raise InputError(f"{path} is from another architecture: {theirs}, not {ours}. Keep each run in its own folder")


def _details(model: Bottleneck, images: ImageSet, name: str, folder: TrainingFolder) -> dict[str, Any]:
    record = folder.record()
    return {
        "source": images.describe(name),
        "same_data": record["run"]["data"] == images.fingerprint() if record else None,
        "model": f"{model.heads.variant} bottleneck on {model.base.name} at {model.base.preprocessing.size} px",
        "concepts": model.concept_names,
        "classes": images.class_names,
        "not_trained_on": record.get("skipped_concepts", {}),
    }
