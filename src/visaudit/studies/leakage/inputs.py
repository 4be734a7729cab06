"""Opens a user's dataset and checkpoints, and turns them into the arrays that the study measures."""

from dataclasses import dataclass
from pathlib import Path

from visaudit.data.attributes import vote_by_class
from visaudit.data.datasets.cub import is_cub, load_cub
from visaudit.data.imageset import ImageSet, choose_subset
from visaudit.data.labelled import load_labelled_folder
from visaudit.data.survey import announced, surveyed
from visaudit.errors import InputError
from visaudit.models.bottleneck import load_bottleneck
from visaudit.store.formats import Embedded
from visaudit.studies.leakage.embedding import embed_bottleneck, embed_checkpoints
from visaudit.studies.leakage.method.problem import MIN_HELD_OUT
from visaudit.studies.leakage.training import TrainingFolder


@dataclass(frozen=True)
class ConceptData:
    """A dataset with concept labels: CUB, or a folder of images with a table."""

    folder: Path
    table: Path | None = None
    class_level: bool | None = None  # Whether each class votes on its concepts. None follows the training run.
    classes: int | None = None  # Use only the first so many.
    pixel_range: tuple[float, float] | None = None

    @property
    def name(self) -> str:
        """The name of the dataset's folder."""
        return self.folder.resolve().name

    def load(self, training: TrainingFolder | None = None) -> ImageSet:
        """Read the images. `training` is the folder of the run that is being examined, if there is one."""
        if not self.folder.is_dir():
            raise InputError(f"there is no folder {self.folder}. Give the folder of the dataset")
        if self.table is None and is_cub(self.folder):
            images = load_cub(self.folder)
        elif self.table or (self.folder / "labels.csv").exists():
            images = announced(surveyed(load_labelled_folder(self.folder, self.table), self.pixel_range))
        else:
            raise InputError(f"{self.folder} holds neither CUB_200_2011 nor labels.csv. Name its table with --labels")
        images = choose_subset(images, self.classes)
        if (held_out := int((~images.train_mask()).sum())) < MIN_HELD_OUT:
            raise InputError(
                f"the dataset has {held_out} test images. Give at least {MIN_HELD_OUT}; a thousand is better"
            )
        inherited = self.class_level is None and training is not None and training.record().get("class_level")
        return vote_by_class(images) if self.class_level or inherited else images


def open_checkpoint(
    checkpoint: Path, data: ConceptData, seed: int, backbone: str | None = None, by_depth: bool = True
) -> tuple[Embedded, ImageSet]:
    """Pass a dataset through a checkpoint, and return the arrays with the images. `backbone` refuses any other."""
    model = load_bottleneck(checkpoint)
    if backbone and backbone not in (model.base.name, model.base.name.partition(".")[0]):
        raise InputError(
            f"{checkpoint} is from another architecture: {model.base.name}, not {backbone}. "
            "Leave --backbone out, or give that architecture's checkpoint"
        )
    images = data.load(TrainingFolder(checkpoint.parent))
    return embed_bottleneck(checkpoint, model, images, data.name, seed, by_depth), images


def open_epochs(path: Path, data: ConceptData) -> Embedded:
    """Pass a dataset through the checkpoint of every epoch in a training folder."""
    folder = TrainingFolder(path)
    if not folder.epochs():
        raise InputError(f"{path} has no epoch_*.safetensors. Give the --out folder of 'visaudit leakage train'")
    return embed_checkpoints(folder.epochs(), data.load(folder), data.name)


def find_checkpoint(path: Path) -> Path:
    """Return the checkpoint that a path stands for. A training folder or `best_model.pth` means the best model."""
    if path.is_dir():
        path = TrainingFolder(path).best
    for candidate in (path, path.with_suffix(".safetensors")):
        if candidate.is_file():
            return candidate
    raise InputError(f"there is no checkpoint {path}. Check the path, or let 'visaudit leakage train' finish")
