"""Trains the models that the studies examine."""

from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.errors import InputError
from visaudit.leakage.concepts import usable_concepts
from visaudit.models.bottleneck import Bottleneck, save_bottleneck, train_sequentially
from visaudit.models.classifiers import Classifier, save_classifier
from visaudit.models.training import fine_tune, seed_torch, train_head
from visaudit.models.weights import load_weights
from visaudit.pipeline.params import ClassifierParams, ClassifierStudy, NetworkParams
from visaudit.pipeline.run import Run
from visaudit.store.cache import VectorCache


def train_explain(run: Run) -> None:
    _train_classifiers(run, "explain", run.params.explain)


def train_reliance(run: Run) -> None:
    _train_classifiers(run, "reliance", run.params.reliance)


def train_leakage(run: Run) -> None:
    """The bottleneck, and the same backbone trained for as long on the label alone."""
    dataset, params = run.params.leakage.dataset, run.params.leakage.bottleneck
    images = read_image_set(run.dataset_file("leakage", dataset))
    usable = usable_concepts(images.attribute_matrix(), images.train_mask(), params.min_prevalence)
    names = tuple(name for name, kept in zip(images.attribute_names, usable, strict=True) if kept)
    if not names:
        raise InputError(f"'{dataset}' has no concept that varies in both splits. Use one with attribute labels")
    with run.output("train_leakage") as out:
        model = Bottleneck(_build(run, params, len(images.class_names)), names, params.head_width)
        training = images.where(images.train_mask())
        train_sequentially(model, training, params.schedule, params.label_schedule, VectorCache())
        save_bottleneck(out / "bottleneck.safetensors", model)
        network = params.model_dump(include=set(NetworkParams.model_fields))
        standard = ClassifierParams(**network, train_on=dataset, schedule=params.schedule)
        _train_classifier(run, "leakage", standard, out / "standard.safetensors")


def _train_classifiers(run: Run, study: str, params: ClassifierStudy) -> None:
    with run.output(f"train_{study}") as out:
        for name, classifier in params.classifiers.items():
            _train_classifier(run, study, classifier, out / f"{name}.safetensors")


def _train_classifier(run: Run, study: str, params: ClassifierParams, path: Path) -> None:
    if params.train_on is None or params.schedule is None:
        save_classifier(path, _build(run, params, None), ())
        return
    images = read_image_set(run.dataset_file(study, params.train_on))
    classifier = _build(run, params, len(images.class_names))
    train = train_head if params.head_only else fine_tune
    train(classifier, images.where(images.train_mask()), params.schedule, f"Training {path.stem}")
    save_classifier(path, classifier, images.class_names)


def _build(run: Run, params: NetworkParams, classes: int | None) -> Classifier:
    seed_torch(run.params.seed)
    download = params.pretrained and params.weights is None
    classifier = Classifier(params.model, pretrained=download, image_size=params.image_size)
    if params.weights is not None:
        load_weights(classifier, run.root / params.weights)
    if classes is not None:
        classifier.reset_head(classes)
    return classifier
