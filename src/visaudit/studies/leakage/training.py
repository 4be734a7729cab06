"""Trains a bottleneck and its standard counterpart in a folder, from which a killed run can resume."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from visaudit.arrays import Bools
from visaudit.data.attributes import CLASS_LEVEL
from visaudit.data.imageset import ImageSet
from visaudit.errors import InputError
from visaudit.models.backbone_stages import require_stages
from visaudit.models.bottleneck import Bottleneck, Heads, save_bottleneck
from visaudit.models.bottleneck_training import Trainer, validation_rows
from visaudit.models.classifiers import Classifier, save_classifier
from visaudit.models.settings import BottleneckSettings, HeadSettings, Variant
from visaudit.models.training import Inputs, build_classifier, fine_tune
from visaudit.store.files import Format, file_hash
from visaudit.studies.leakage.method.concepts import skipped_concepts

_TRAINING = Format("training")


@dataclass(frozen=True)
class TrainingFolder:
    """The files of one training run."""

    path: Path

    @property
    def best(self) -> Path:
        """The finished bottleneck."""
        return self.path / "best_model.safetensors"

    @property
    def standard(self) -> Path:
        """The same backbone, trained on the label alone."""
        return self.path / "standard.safetensors"

    @property
    def pretrained(self) -> Path:
        """The backbone as it was before training."""
        return self.path / "pretrained.safetensors"

    @property
    def record_file(self) -> Path:
        """The record of the run's settings, concepts and losses."""
        return self.path / "training.json"

    def epoch(self, number: int) -> Path:
        """Return the path of the checkpoint after an epoch of concept training."""
        return self.path / f"epoch_{number:03d}.safetensors"

    def epochs(self) -> list[Path]:
        """Return the paths of the epochs' checkpoints, earliest first."""
        return sorted(self.path.glob("epoch_*.safetensors"))

    def state(self, model: str) -> Path:
        """Return the path of the state from which a model's unfinished training resumes."""
        return self.path / f"unfinished_{model}.safetensors"

    def record(self) -> dict[str, Any]:
        """Read the run's record, which is empty until its first epoch has finished."""
        return _TRAINING.read_json(self.record_file) if self.record_file.exists() else {}

    def summary(self) -> str:
        """Describe the finished run in a few sentences."""
        record = self.record()
        lines = [f"Trained a {record['run']['variant']} bottleneck with {record['concepts']} concepts."]
        phase = record["label_phase"]
        if accuracies := [epoch["validation_accuracy"] for epoch in phase if "validation_accuracy" in epoch]:
            lines.append(f"Its best validation accuracy is {max(accuracies):.1%}.")
        if skipped := record["skipped_concepts"]:
            lines.append(f"Skipped as rare or constant: {len(skipped)}, listed in {self.record_file}.")
        return "\n".join(lines)


def describe_run(images: ImageSet, settings: BottleneckSettings, seed: int) -> dict[str, Any]:
    """Return everything that decides the result of a training run."""
    described = (
        {"model": settings.model} | settings.model_dump(mode="json") | {"seed": seed, "data": images.fingerprint()}
    )
    if settings.weights and Path(settings.weights).is_file():
        described["weights"] = file_hash(Path(settings.weights))
    return described


def choose_concepts(images: ImageSet, min_prevalence: float) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the attributes that can serve as concepts, and the reason for skipping each of the others."""
    require_split(images)
    skipped = skipped_concepts(images.attribute_names, images.attribute_matrix(), images.train_mask(), min_prevalence)
    if not (names := tuple(name for name in images.attribute_names if name not in skipped)):
        raise InputError(
            "the dataset has no concept that is common enough and varies in both splits. "
            "Give it a 0-or-1 column for each concept, or lower the minimum prevalence"
        )
    return names, skipped


def require_split(images: ImageSet) -> None:
    """Refuse a dataset with only one class, no test images, or a class without training images."""
    labels, train = images.labels(), images.train_mask()
    if len(images.class_names) < 2:
        raise InputError("the dataset has only one class. Give images from at least two")
    if train.all():
        raise InputError("the dataset has no test images. Mark some as 'test' in its split column")
    if len(untrained := np.setdiff1d(np.arange(len(images.class_names)), labels[train])):
        raise InputError(f"class '{images.class_names[untrained[0]]}' has no training images. Add some, or remove it")


def concept_labels(images: ImageSet, names: tuple[str, ...]) -> Bools:
    """Return the images' labels for the named concepts, as images × concepts."""
    if missing := [name for name in names if name not in images.attribute_names]:
        raise InputError(
            f"the dataset lacks {len(missing)} of the checkpoint's concepts, such as '{missing[0]}'. "
            "Use the dataset and the kind of labels that it was trained with"
        )
    return images.attribute_matrix()[:, [images.attribute_names.index(name) for name in names]]


def new_heads(base: Classifier, concepts: int, variant: Variant, settings: HeadSettings) -> Heads:
    """Build untrained concept heads and a label head that fit the backbone."""
    features, classes = base.head.in_features, base.head.out_features
    return Heads(features, concepts, classes, variant, settings.head_width, settings.side_width)


def train_in(folder: TrainingFolder, images: ImageSet, settings: BottleneckSettings, seed: int, standard: bool) -> None:
    """Train whatever the folder still lacks. `standard` also trains the same backbone on the label alone."""
    names, skipped = choose_concepts(images, settings.min_prevalence)
    record: dict[str, Any] = {
        "run": describe_run(images, settings, seed),
        "class_level": CLASS_LEVEL in images.note,
        "concepts": len(names),
        "skipped_concepts": skipped,
    }
    _require_same_run(folder, record["run"])
    training = images.where(images.train_mask())
    if not folder.best.exists():
        base = build_classifier(settings, len(images.class_names), seed)
        require_stages(base)
        model = Bottleneck(base, new_heads(base, len(names), settings.variant, settings), names, images.class_names)
        inputs = Inputs.of_images(training, base.preprocessing)
        trainer = Trainer(inputs, concept_labels(training, names), training.labels(), settings)

        def keep_checkpoint(epoch: int) -> None:
            if not folder.record_file.exists():
                _TRAINING.write_json(folder.record_file, record)
            if epoch % settings.checkpoint_every == 0 or epoch == settings.schedule.epochs:
                save_bottleneck(folder.epoch(epoch), model._replace(epoch=epoch))

        first = trainer.concept_phase(base.backbone, model.heads, folder.state("bottleneck"), keep_checkpoint)
        second = trainer.label_phase(base.backbone, model.heads)
        _TRAINING.write_json(folder.record_file, record | {"concept_phase": first, "label_phase": second})
        save_bottleneck(folder.best, model)
        del inputs, trainer  # The standard backbone loads its own copy of the images.
    folder.state("bottleneck").unlink(missing_ok=True)

    if (settings.pretrained or settings.weights) and not folder.pretrained.exists():
        save_classifier(folder.pretrained, build_classifier(settings, len(images.class_names), seed), ())
    if standard and not folder.standard.exists():
        classifier = build_classifier(settings, len(images.class_names), seed)
        same_rows = training.where(~validation_rows(training.labels(), settings.validation_share))
        fine_tune(classifier, same_rows, settings.schedule, "Training the standard backbone", folder.state("standard"))
        save_classifier(folder.standard, classifier, images.class_names)
    if folder.standard.exists():
        folder.state("standard").unlink(missing_ok=True)


def _require_same_run(folder: TrainingFolder, run: dict[str, Any]) -> None:
    if before := folder.record().get("run"):
        for name, value in run.items():
            # Until the label head is trained, nothing saved depends on how.
            if (old := before.get(name)) != value and (name != "label_schedule" or folder.best.exists()):
                if isinstance(value, dict) and isinstance(old, dict):
                    part = next(part for part in value if old.get(part) != value[part])
                    name, old, value = f"{name}'s {part}", old.get(part), value[part]
                raise InputError(
                    f"{folder.path} holds another run, whose {name} is {old}, not {value}. "
                    "Repeat that run's options to go on with it, or choose another output folder"
                )
    elif taken := [
        path for path in (folder.best, folder.standard, folder.pretrained, *folder.epochs()) if path.exists()
    ]:
        raise InputError(f"{taken[0]} is from another run, and would be mixed with this one. Choose another folder")
