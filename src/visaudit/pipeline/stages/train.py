"""Trains the classifiers that the explanation and reliance studies examine."""

from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.models.classifiers import save_classifier
from visaudit.models.training import fine_tune, train_head
from visaudit.models.weights import build_classifier
from visaudit.pipeline.params import ClassifierParams, ClassifierStudy
from visaudit.pipeline.run import Run


def train_explain(run: Run) -> None:
    _train_classifiers(run, "explain", run.params.explain)


def train_reliance(run: Run) -> None:
    _train_classifiers(run, "reliance", run.params.reliance)


def _train_classifiers(run: Run, study: str, params: ClassifierStudy) -> None:
    with run.output(f"train_{study}") as out:
        for name, classifier in params.classifiers.items():
            _train_classifier(run, study, run.located(classifier), out / f"{name}.safetensors")


def _train_classifier(run: Run, study: str, params: ClassifierParams, path: Path) -> None:
    if params.train_on is None or params.schedule is None:
        save_classifier(path, build_classifier(params, None, run.params.seed), ())
        return
    images = read_image_set(run.dataset_file(study, params.train_on))
    classifier = build_classifier(params, len(images.class_names), run.params.seed)
    train = train_head if params.head_only else fine_tune
    train(classifier, images.where(images.train_mask()), params.schedule, f"Training {path.stem}")
    save_classifier(path, classifier, images.class_names)
