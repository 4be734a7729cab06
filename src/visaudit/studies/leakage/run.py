"""Trains and examines a bottleneck on a user's dataset."""

from dataclasses import dataclass
from pathlib import Path

from visaudit.data.attributes import vote_by_class
from visaudit.data.datasets.cub import is_cub, load_cub
from visaudit.data.imageset import ImageSet, choose_subset
from visaudit.data.labelled import load_labelled_folder
from visaudit.errors import InputError
from visaudit.models.bottleneck import load_bottleneck
from visaudit.models.settings import BottleneckSettings
from visaudit.store.atomic import atomic_entries, require_writable_folder
from visaudit.studies.leakage.figures.all import OPTIONAL_FILES, report_leakage
from visaudit.studies.leakage.inputs import embed_bottleneck, embed_checkpoints
from visaudit.studies.leakage.method.problem import MIN_HELD_OUT
from visaudit.studies.leakage.results import write_leakage, write_probes, write_trajectory
from visaudit.studies.leakage.settings import LeakageSettings
from visaudit.studies.leakage.showcase import write_showcase
from visaudit.studies.leakage.training import TrainingFolder, train_in


@dataclass(frozen=True)
class ConceptData:
    """CUB, or a folder of images with a table. `class_level` is None to follow the run being examined."""

    folder: Path
    table: Path | None = None
    class_level: bool | None = None
    classes: int | None = None

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    def load(self, run: TrainingFolder | None = None) -> ImageSet:
        if not self.folder.is_dir():
            raise InputError(f"there is no folder {self.folder}. Give the folder of the dataset")
        if self.table is None and is_cub(self.folder):
            images = load_cub(self.folder)
        elif self.table or (self.folder / "labels.csv").exists():
            images = load_labelled_folder(self.folder, self.table)
        else:
            raise InputError(f"{self.folder} holds neither CUB_200_2011 nor labels.csv. Name its table with --labels")
        images = choose_subset(images, self.classes)
        if (held_out := int((~images.train_mask()).sum())) < MIN_HELD_OUT:
            raise InputError(
                f"the dataset has {held_out} test images. Give at least {MIN_HELD_OUT}; a thousand is better"
            )
        inherited = self.class_level is None and run is not None and run.record().get("class_level")
        return vote_by_class(images) if self.class_level or inherited else images


def train(data: ConceptData, out: Path, settings: BottleneckSettings, seed: int, standard: bool) -> str:
    require_writable_folder(out)
    folder = TrainingFolder(out)
    train_in(folder, data.load(), settings, seed, standard)
    record = folder.record()
    lines = [f"Trained a {settings.variant} bottleneck with {record['concepts']} concepts."]
    if accuracies := [
        epoch["validation_accuracy"] for epoch in record["label_phase"] if "validation_accuracy" in epoch
    ]:
        lines.append(f"Its best validation accuracy is {max(accuracies):.1%}.")
    if skipped := record["skipped_concepts"]:
        lines.append(f"Skipped as rare or constant: {len(skipped)}, listed in {folder.record_file}.")
    return "\n".join([*lines, f"Written to {folder.best}. Examine it with 'visaudit leakage probe' and 'trajectory'"])


def probe(
    data: ConceptData, checkpoint: Path, backbone: str | None, out: Path | None, settings: LeakageSettings, seed: int
) -> str:
    checkpoint = find_checkpoint(checkpoint)
    is_best = checkpoint == TrainingFolder(checkpoint.parent).best
    out = out or checkpoint.parent / ("probe" if is_best else f"probe_{checkpoint.stem}")
    require_writable_folder(out)
    model = load_bottleneck(checkpoint)
    if backbone and backbone not in (model.base.name, model.base.name.partition(".")[0]):
        raise InputError(
            f"{checkpoint} is from another architecture: {model.base.name}, not {backbone}. "
            "Leave --backbone out, or give that architecture's checkpoint"
        )
    images = data.load(TrainingFolder(checkpoint.parent))
    embedded = embed_bottleneck(checkpoint, model, images, data.name, seed)
    with atomic_entries(out, OPTIONAL_FILES) as scratch:
        write_probes(scratch, embedded, settings, seed)
        write_leakage(scratch, embedded, settings, seed)
        write_showcase(scratch, embedded, images, seed)
        summary = report_leakage(scratch, scratch / "figures")
    return f"{summary}\nWritten to {out}"


def trajectory(data: ConceptData, checkpoints: Path, out: Path | None, settings: LeakageSettings, seed: int) -> str:
    folder, out = TrainingFolder(checkpoints), out or checkpoints / "trajectory"
    require_writable_folder(out)
    if not folder.epochs():
        raise InputError(f"{checkpoints} has no epoch_*.safetensors. Give the --out folder of 'visaudit leakage train'")
    embedded = embed_checkpoints(folder.epochs(), data.load(folder), data.name)
    with atomic_entries(out) as scratch:
        write_trajectory(scratch, embedded, settings, seed)
        summary = report_leakage(scratch, scratch / "figures")
    return f"{summary}\nWritten to {out}"


def find_checkpoint(path: Path) -> Path:
    """A training folder stands for its best model, and so does the original's name for that, `best_model.pth`."""
    if path.is_dir():
        path = TrainingFolder(path).best
    for candidate in (path, path.with_suffix(".safetensors")):
        if candidate.is_file():
            return candidate
    raise InputError(f"there is no checkpoint {path}. Check the path, or let 'visaudit leakage train' finish")
