"""The study's inputs, prepared from a user's model and a folder of images."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visaudit.arrays import Ints
from visaudit.data.class_lists import read_class_names
from visaudit.data.class_names import match_classes, spoken
from visaudit.data.groups import photo_groups
from visaudit.data.held import HeldPhotos
from visaudit.data.imageset import ImageSet, choose_subset
from visaudit.data.photos import load_dataset_folder, source_name
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.encoders import Encoder
from visaudit.models.settings import EncoderSettings, ModelOptions, NetworkSettings, Schedule
from visaudit.models.thumbnails import thumbnails
from visaudit.models.training import build_classifier, fine_tune
from visaudit.store.cache import VectorCache
from visaudit.studies.explain.inputs import classifier_arrays, encoder_arrays, word_candidates
from visaudit.studies.explain.method.behaviours import UNKNOWN, Behaviour, behaviours_with_images
from visaudit.studies.explain.method.classifier import AlignedClassifier, features_and_head
from visaudit.studies.explain.method.engine.naive import require_feasible_depth
from visaudit.studies.explain.method.split import Split
from visaudit.studies.explain.result import ClassifierDetails
from visaudit.studies.explain.run import ExplainInputs
from visaudit.studies.explain.settings import ERASERS, ControlSettings, ExplainSettings, FolderSettings

_PAPER_MODEL = re.compile(r"(resnet|vgg)_(rival10|eurosat)")
_PAPER_ARCHITECTURES = {"resnet": "torchvision:resnet18", "vgg": "torchvision:vgg19"}
_FEWEST_OF_A_CLASS = 5  # A class with fewer images lends no word to the vocabulary.


class ModelChoice(NamedTuple):
    """The model that a user gave, and what they said about it. With no `spec` the encoder is the classifier."""

    spec: object
    options: ModelOptions


class WordChoice(NamedTuple):
    """The candidate words. If they are the user's `own` list, they stay candidates whatever the images show."""

    words: Sequence[str]
    own: bool


class _LoadedModel(NamedTuple):
    aliases: list[tuple[str, ...]]  # The names of each output.
    arrays: Callable[[], dict[str, NDArray[Any]]] | None  # The slow part, which is left until the inputs are checked.
    warnings: tuple[str, ...] = ()


def folder_inputs(
    choice: ModelChoice,
    folder: Path | HeldPhotos,
    behaviour: Behaviour,
    word_choice: WordChoice,
    encoder_settings: EncoderSettings,
    folder_settings: FolderSettings,
    settings: ExplainSettings,
    seed: int,
) -> ExplainInputs:
    """Run the networks on a folder and align them. Whatever cannot be explained is refused as early as possible."""
    words = word_choice.words
    images, of_photos = _read_images(folder, folder_settings), folder_settings.vocabulary == "photos"
    if not of_photos:
        _require_feasible(settings, min(settings.concepts, len(words)), int(images.train_mask().sum()))
    model = _load_model(choice, images, folder_settings, seed)
    class_names = [names[0] for names in model.aliases]
    labels = _labels(images, model.aliases, needed=behaviour.kind != "predicted")
    behaviour.indexed(labels, labels, class_names)  # Refuses an unknown class before any slow work.

    arrays: dict[str, NDArray[Any]] = {"labels": labels}
    if model.arrays is not None:
        arrays |= model.arrays()
        # Refused here, before the slow pass through the encoder.
        predicted = (arrays["features"] @ arrays["weight"].T + arrays["bias"]).argmax(axis=1)
        _require_images(behaviour, predicted, labels, class_names)
    encoder = Encoder(encoder_settings.encoder, VectorCache(), encoder_settings.encoder_size)
    arrays |= encoder_arrays(encoder, images, words, class_names, folder_settings.templates)
    features, head = features_and_head(arrays)
    predicted = head(features).argmax(axis=1)
    _require_images(behaviour, predicted, labels, class_names)
    groups = photo_groups(images.samples, arrays["embeddings"], thumbnails(images, VectorCache()))
    split, draws = Split.draw(groups, labels, predicted, seed), ControlSettings().draws

    details = ClassifierDetails(source=images.describe(source_name(folder)), warnings=list(model.warnings))
    if of_photos:
        embed = partial(encoder.embed_texts, templates=folder_settings.templates)
        common = _common_classes(np.where(labels == UNKNOWN, predicted, labels), class_names)
        candidates = word_candidates(embed, arrays["embeddings"], common, words, words if word_choice.own else ())
        classifier = AlignedClassifier.of_photos(arrays, candidates, class_names, split, settings, seed, draws)
        details["vocabulary"] = [w for w in classifier.problems["words"].concept_names if w not in classifier.absent]
    else:
        classifier = AlignedClassifier.build(arrays, words, class_names, settings, seed, draws)
    name = choice.spec if isinstance(choice.spec, str) else "zero-shot" if choice.spec is None else "the model"
    return ExplainInputs(name, classifier, [sample.name for sample in images.samples], details, split)


def _read_images(folder: Path | HeldPhotos, settings: FolderSettings) -> ImageSet:
    return choose_subset(load_dataset_folder(folder, settings.min_images, settings.groups, settings))


def _common_classes(classes: Ints, class_names: Sequence[str]) -> list[str]:
    common = np.flatnonzero(np.bincount(classes) >= _FEWEST_OF_A_CLASS).tolist()
    return [spoken(class_names[index]) for index in common]


def _require_feasible(settings: ExplainSettings, concepts: int, training_images: int) -> None:
    if "naive" in settings.algorithms:
        require_feasible_depth(concepts, settings.depth)
    erasers = [ERASERS[name] for name in dict.fromkeys(settings.erasers)]
    limited = " and ".join(eraser.title for eraser in erasers if eraser.needs_independence)
    if limited and settings.dimensions and concepts > settings.dimensions:
        others = " ".join(name for name, eraser in ERASERS.items() if not eraser.needs_independence)
        raise InputError(
            f"{limited} cannot erase {concepts} concepts from {settings.dimensions} dimensions. "
            f"Use --concepts {settings.dimensions} or fewer, or --erasers {others}"
        )
    fitted = next((eraser.title for eraser in erasers if eraser.fitted), None)
    if fitted and concepts >= (sample := min(training_images, settings.fit_images)):
        others = " ".join(name for name, eraser in ERASERS.items() if not eraser.fitted)
        raise InputError(
            f"{fitted} is fitted on {sample} of these images, too few for {concepts} concepts. "
            f"Use --concepts {sample - 1} or fewer, or --erasers {others}"
        )


def _load_model(choice: ModelChoice, images: ImageSet, settings: FolderSettings, seed: int) -> _LoadedModel:
    spec, options, epochs = choice.spec, choice.options, settings.fine_tune
    if spec is None:
        if options.mean or options.std:
            raise InputError("the zero-shot set-up uses the encoder's preprocessing. Leave out --mean and --std")
        if len(names := read_class_names(options.classes) or images.class_names) < 2:
            raise InputError("the zero-shot set-up needs two or more classes. Use class folders, or give --classes")
        return _LoadedModel([(name,) for name in names], None)
    if isinstance(spec, str) and (paper := _PAPER_MODEL.fullmatch(spec)):
        spec, epochs = _PAPER_ARCHITECTURES[paper[1]], epochs or (None if options.weights else settings.paper_epochs)
    if epochs:
        schedule = Schedule(epochs=epochs, optimiser="sgd", learning_rate=settings.learning_rate, decay="cosine")
        return _for_fine_tuning(str(spec), options, schedule, images, seed)

    classifier = Classifier(spec, options, images)
    if classifier.head_name is None:
        raise InputError(f"{classifier.name} does not end in a linear layer. Use 'visaudit audit', which needs none")
    if not any(classifier.aliases):
        raise InputError(
            f"the model has {len(classifier.aliases)} outputs and 0 class names. "
            "Give --classes FILE, with a name per line in output order"
        )
    return _LoadedModel(classifier.aliases, lambda: classifier_arrays(classifier, images), classifier.warnings)


def _for_fine_tuning(spec: str, options: ModelOptions, schedule: Schedule, images: ImageSet, seed: int) -> _LoadedModel:
    if len(images.class_names) < 2:
        raise InputError("fine-tuning needs two or more classes. Sort the images into class folders")
    weights = str(options.weights) if options.weights else None
    options.refuse(("weights_entry", "channels", "resize", "output", "activation"), "the model is to be fine-tuned")
    if isinstance(options.image_size, tuple):
        raise InputError("fine-tuning takes square images. Give --image-size one number")
    start = NetworkSettings(model=spec, image_size=options.image_size, weights=weights)
    classifier = build_classifier(start, len(images.class_names), seed, mean=options.mean, std=options.std)

    def arrays() -> dict[str, NDArray[Any]]:
        fine_tune(classifier, images.where(images.train_mask()), schedule, "Fine-tuning")
        return classifier_arrays(classifier, images)

    return _LoadedModel([(name,) for name in images.class_names], arrays, classifier.warnings)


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
