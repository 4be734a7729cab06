"""Trains the bottleneck, and the same backbone for as long on the label alone."""

import json
import shutil

from visaudit.data.prepared import read_image_set
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.leakage import LeakageParams
from visaudit.pipeline.tasks import resume_path
from visaudit.studies.leakage.training import TrainingFolder, describe_run, train_in


def train_leakage(run: Run) -> None:
    """Train both models, or resume their training, and move the finished folder into the results."""
    settings, seed = run.located(run.params.section(LeakageParams).bottleneck), run.params.seed
    images = read_image_set(run.dataset_file("leakage", run.params.section(LeakageParams).dataset))
    folder = resume_path(run, "train_leakage", json.dumps(describe_run(images, settings, seed)))
    train_in(TrainingFolder(folder), images, settings, seed, standard=True)
    shutil.rmtree(run.results / "train_leakage", ignore_errors=True)
    folder.replace(run.results / "train_leakage")
    shutil.rmtree(folder.parent)
