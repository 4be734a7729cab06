"""Trains and examines a bottleneck on a user's dataset."""

from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from visaudit.data.attributes import vote_by_class
from visaudit.data.datasets.cub import is_cub, load_cub
from visaudit.data.imageset import ImageSet, choose_subset
from visaudit.data.labelled import load_labelled_folder
from visaudit.errors import InputError
from visaudit.models.bottleneck import load_bottleneck
from visaudit.progress import progress_bar
from visaudit.store.formats import Embedded, Row
from visaudit.studies.leakage.arrays import as_problem
from visaudit.studies.leakage.inputs import embed_bottleneck, embed_checkpoints
from visaudit.studies.leakage.method.concepts import concept_kind
from visaudit.studies.leakage.method.measures import measure
from visaudit.studies.leakage.method.planted import known_cases, planted_verdicts
from visaudit.studies.leakage.method.probing import MIN_CONCEPTS, concept_cka, probe_stage
from visaudit.studies.leakage.method.problem import MIN_HELD_OUT
from visaudit.studies.leakage.method.soft_scores import LEVEL, soft_score_test
from visaudit.studies.leakage.method.static import static_leakage
from visaudit.studies.leakage.result import Checkpoint, LeakageResult, Table, TrajectoryResult, origin_of
from visaudit.studies.leakage.settings import LeakageSettings, ValidationSettings
from visaudit.studies.leakage.showcase import choose_photos
from visaudit.studies.leakage.training import TrainingFolder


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
    """A training folder stands for its best model, and so does the original's name for that, `best_model.pth`."""
    if path.is_dir():
        path = TrainingFolder(path).best
    for candidate in (path, path.with_suffix(".safetensors")):
        if candidate.is_file():
            return candidate
    raise InputError(f"there is no checkpoint {path}. Check the path, or let 'visaudit leakage train' finish")


def run(embedded: Embedded, settings: LeakageSettings, seed: int) -> LeakageResult:
    """Measure the leakage of one bottleneck from its arrays, and give a verdict."""
    measures = measure(as_problem(embedded, settings.probe_c), settings, seed)
    skipped = embedded.details.get("not_trained_on", {}) | measures.skipped_concepts
    return LeakageResult(replace(measures, skipped_concepts=skipped), origin_of(embedded.details))


def run_with_probes(embedded: Embedded, images: ImageSet, settings: LeakageSettings, seed: int) -> LeakageResult:
    """Measure a bottleneck as `run` does, probe its backbones by depth, and choose photos to show."""
    probes, cka = probe_backbones(embedded, settings, seed)
    examples, prediction = choose_photos(embedded, images, settings, seed)
    return replace(run(embedded, settings, seed), probes=probes, cka=cka, examples=examples, prediction=prediction)


def run_trajectory(embedded: Embedded, settings: LeakageSettings, seed: int) -> TrajectoryResult:
    """Measure static leakage at every checkpoint of a training run, with the protocol that `run` uses."""
    checkpoints = []
    with progress_bar("Measuring checkpoints", len(embedded.details["epochs"]), "epochs") as bar:
        for epoch, sha256 in embedded.details["epochs"]:
            problem = as_problem(embedded, settings.probe_c, f"{epoch}.")
            checkpoints.append(Checkpoint(epoch, sha256, static_leakage(problem, seed, settings.remove)))
            bar.update()
    return TrajectoryResult(tuple(checkpoints), settings, seed, origin_of(embedded.details))


def probe_backbones(embedded: Embedded, settings: LeakageSettings, seed: int) -> tuple[Table, Table]:
    """Probe each concept at each stage of each backbone. Return the probes' scores, and their CKA."""
    problem, rng = as_problem(embedded, settings.probe_c), np.random.default_rng(seed)
    names, truth = np.array(problem.concept_names)[problem.usable].tolist(), problem.concept_labels[:, problem.usable]
    backbones, stages = [*embedded.details["backbones"], "shuffled"], range(1, embedded.details["stages"] + 1)
    by_concept: list[Row] = []
    alignments: list[Row] = []
    with progress_bar("Probing", len(backbones) * len(stages), "stages") as bar:
        for backbone, stage in product(backbones, stages) if names else ():
            if backbone == "shuffled":  # The control gives the bottleneck's features to the wrong images.
                features = rng.permutation(embedded.arrays[f"bottleneck.{stage}"])
            else:
                features = embedded.arrays[f"{backbone}.{stage}"]
            probes = probe_stage(features, truth, problem.train, settings.probe_c)
            layer = {"backbone": backbone, "stage": stage}
            by_concept += (
                layer | {"concept": name, "kind": concept_kind(name), "prevalence": share, "auc": auc, "f1": f1}
                for name, share, auc, f1 in zip(names, truth.mean(axis=0), probes.auc, probes.f1, strict=True)
            )
            if len(names) >= MIN_CONCEPTS:
                forms = concept_cka(probes.weights, truth[problem.train], settings.permutations, rng)
                alignments += (layer | {"form": form, **cka._asdict()} for form, cka in forms.items())
            bar.update()
    details = {**origin_of(embedded.details), "concepts": len(names), "permutations": settings.permutations}
    return Table("probes", by_concept, details), Table("cka", alignments, details)


def judge_known_cases(embedded: Embedded, settings: LeakageSettings, seed: int) -> Table:
    """Give the verdict on a bottleneck's scores, and on made-up scores for its rows that do and do not leak."""
    problem = as_problem(embedded, settings.probe_c)
    cases = {"bottleneck": problem, **known_cases(problem, seed)}
    rows = [{"scores": name, **asdict(soft_score_test(case, seed))} for name, case in cases.items()]
    return Table("soft_scores", rows)


def judge_planted_cases(settings: ValidationSettings, seed: int) -> Table:
    """Give the verdict on synthetic bottlenecks with leaks of known strength, which shows its error rates."""
    rows = []
    with progress_bar("Planted cases", settings.cases * len(settings.gains), "cases") as bar:
        for points, test in planted_verdicts(settings, seed):
            rows.append({"points": points, **asdict(test)})
            bar.update()
    return Table("detection", rows, settings.model_dump() | {"level": LEVEL})
