"""The whole explanation study, on a user's model and a folder of images."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visaudit.arrays import Ints
from visaudit.data.class_names import match_classes, read_class_names
from visaudit.data.imageset import ImageSet, choose_subset
from visaudit.data.photos import load_dataset_folder
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.encoders import Encoder
from visaudit.models.settings import ModelOptions, NetworkSettings, Schedule
from visaudit.models.training import build_classifier, fine_tune
from visaudit.store.atomic import atomic_entries, require_writable_folder
from visaudit.store.cache import VectorCache
from visaudit.studies.explain.figures.all import report_explain
from visaudit.studies.explain.inputs import classifier_arrays, encoder_arrays
from visaudit.studies.explain.method.behaviours import UNKNOWN, Behaviour, behaviours_with_images
from visaudit.studies.explain.method.case import ExplainInputs
from visaudit.studies.explain.method.engine.naive import require_feasible_depth
from visaudit.studies.explain.results import StudyWriter
from visaudit.studies.explain.settings import ExplainSettings

_TEMPLATES = ("a photo of {}.",)
_PAPER_MODEL = re.compile(r"(resnet|vgg)_(rival10|eurosat)")
_PAPER_ARCHITECTURES = {"resnet": "torchvision:resnet18", "vgg": "torchvision:vgg19"}
_PAPER_EPOCHS = 5
_MIN_IMAGES = 10

RunModel = Callable[[], dict[str, NDArray[Any]]]


@dataclass(frozen=True)
class ModelChoice:
    """No `spec` means the zero-shot set-up, in which the encoder is the classifier."""

    spec: object
    options: ModelOptions
    fine_tune: int | None = None


def explain_folder(
    model: ModelChoice,
    folder: Path,
    behaviour: Behaviour,
    out: Path,
    *,
    words: list[str],
    encoder_name: str,
    encoder_size: int | None,
    settings: ExplainSettings,
    seed: int,
) -> str:
    """Write `results/` and `figures/`, and return the summary."""
    require_writable_folder(out)
    if (out / "results").exists() or (out / "figures").exists():
        raise InputError(
            f"{out} already holds results/ or figures/, which would be mixed with these. Choose a new folder"
        )
    images = choose_subset(load_dataset_folder(folder, _MIN_IMAGES))
    _require_feasible(settings, min(settings.concepts, len(words)), int(images.train_mask().sum()))
    run_model, aliases = _load_model(model, images, seed)
    class_names = [names[0] for names in aliases]
    labels = _labels(images, aliases, needed=behaviour.kind != "predicted")
    behaviour.indexed(labels, labels, class_names)  # Refuses an unknown class before any slow work.

    arrays: dict[str, NDArray[Any]] = {"labels": labels}
    if run_model is not None:
        arrays |= run_model()
        # Refused here, before the slow pass through the encoder.
        predicted = (arrays["features"] @ arrays["weight"].T + arrays["bias"]).argmax(axis=1)
        _require_images(behaviour, predicted, labels, class_names)
    arrays |= encoder_arrays(Encoder(encoder_name, VectorCache(), encoder_size), images, words, class_names, _TEMPLATES)
    case = ExplainInputs.build(arrays, words, class_names, settings, seed)
    _require_images(behaviour, case.alignment.predicted, labels, class_names)

    with atomic_entries(out) as scratch:
        writer = StudyWriter(scratch / "results", settings, seed)
        files = [sample.name for sample in images.samples]
        name = model.spec if isinstance(model.spec, str) else "zero-shot" if model.spec is None else "the model"
        writer.add(name, case, [behaviour], files, {"source": images.describe(folder.resolve().name)})
        writer.finish()
        summary = report_explain(scratch / "results", scratch / "figures")
    return f"{summary}\nWritten to {out}"


def _require_feasible(settings: ExplainSettings, concepts: int, training_images: int) -> None:
    if "naive" in settings.algorithms:
        require_feasible_depth(concepts, settings.depth)
    if settings.dimensions and concepts > settings.dimensions and set(settings.erasers) != {"splice"}:
        raise InputError(
            f"Ortho and LEACE cannot erase {concepts} concepts from {settings.dimensions} dimensions. "
            f"Use --concepts {settings.dimensions} or fewer, or --erasers splice"
        )
    if "leace" in settings.erasers and concepts >= (sample := min(training_images, settings.fit_images)):
        raise InputError(
            f"LEACE is fitted on {sample} of these images, too few for {concepts} concepts. "
            f"Use --concepts {sample - 1} or fewer, or --erasers ortho splice"
        )


def _load_model(model: ModelChoice, images: ImageSet, seed: int) -> tuple[RunModel | None, list[tuple[str, ...]]]:
    """The slow part, left for later, and the names of each of the model's outputs."""
    if model.spec is None:
        if len(names := read_class_names(model.options.classes) or images.class_names) < 2:
            raise InputError("the zero-shot set-up needs two or more classes. Use class folders, or give --classes")
        return None, [(name,) for name in names]
    if isinstance(model.spec, str) and (paper := _PAPER_MODEL.fullmatch(model.spec)):
        epochs = model.fine_tune or (None if model.options.weights else _PAPER_EPOCHS)
        model = replace(model, spec=_PAPER_ARCHITECTURES[paper[1]], fine_tune=epochs)
    if model.fine_tune:
        return _fine_tuning(model, model.fine_tune, images, seed), [(name,) for name in images.class_names]

    audited = Classifier(model.spec, model.options, images)
    if audited.head_name is None:
        raise InputError(f"{audited.name} does not end in a linear layer. Use 'visaudit audit', which needs none")
    if not any(audited.aliases):
        raise InputError(
            f"the model has {len(audited.aliases)} outputs and 0 class names. "
            "Give --classes FILE, with a name per line in output order"
        )
    return lambda: classifier_arrays(audited, images), audited.aliases


def _fine_tuning(model: ModelChoice, epochs: int, images: ImageSet, seed: int) -> RunModel:
    if len(images.class_names) < 2:
        raise InputError("fine-tuning needs two or more classes. Sort the images into class folders")
    weights = str(model.options.weights) if model.options.weights else None
    start = NetworkSettings(model=str(model.spec), image_size=model.options.image_size, weights=weights)
    classifier = build_classifier(start, len(images.class_names), seed, mean=model.options.mean, std=model.options.std)

    def run() -> dict[str, NDArray[Any]]:
        schedule = Schedule(epochs=epochs, optimiser="sgd", learning_rate=0.05, decay="cosine")
        fine_tune(classifier, images.where(images.train_mask()), schedule, "Fine-tuning")
        return classifier_arrays(classifier, images)

    return run


def _labels(images: ImageSet, aliases: list[tuple[str, ...]], needed: bool) -> Ints:
    outputs = match_classes(images.class_names, aliases)
    unmatched = [name for name in images.class_names if name not in outputs]
    if needed and (unmatched or not outputs):
        cause = (
            f"the folder '{unmatched[0]}' matches no one class of the model"
            if unmatched
            else "the images are not in class folders"
        )
        raise InputError(
            f"this behaviour needs true classes, but {cause}. Name the folders as the model's classes, "
            "or use --fine-tune EPOCHS or --behaviour predicted"
        )
    return np.array([outputs.get(sample.label or "", UNKNOWN) for sample in images.samples])


def _require_images(behaviour: Behaviour, predicted: Ints, labels: Ints, class_names: list[str]) -> None:
    indexed = behaviour.indexed(predicted, labels, class_names)
    if not indexed.select(predicted, labels).any():
        raise InputError(
            f"no image has the behaviour '{indexed.description(class_names)}'. "
            f"These do have images: {behaviours_with_images(predicted, labels, class_names)}"
        )
