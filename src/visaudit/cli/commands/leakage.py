"""`visaudit leakage`. An option with an underscore is the original's name for it."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from visaudit.cli.options import (
    AddOption,
    CommandGroup,
    Commands,
    add_device_option,
    at_least,
    use_device,
)
from visaudit.errors import InputError

if TYPE_CHECKING:
    from visaudit.studies.leakage.run import ConceptData

_VARIANTS = ["sequential", "independent", "hard", "joint", "hybrid"]
_REMOVALS = ["hard", "soft", "logits", "true", "probe_span"]
_WEIGHT_DECAY = 1e-5


def add_commands(commands: Commands) -> None:
    """Add the commands of `visaudit leakage`."""
    study = CommandGroup(commands, "leakage", "does a concept bottleneck tell the truth?")
    add = study.command("train", "train a concept bottleneck model; run it again to resume", _train, "--output_dir")
    _data_options(add)
    add("--backbone", type=_timm, default="resnet18.a1_in1k", metavar="NAME", help="any timm model")
    add("--weights", type=Path, metavar="FILE", help="start from this state dict or safetensors file")
    add("--no-pretrained", action="store_true", help="start from random weights")
    add("--image-size", type=at_least(16), metavar="PIXELS", help="if not the backbone's own; smaller is faster")
    add("--variant", choices=_VARIANTS, default="sequential", help="how the label head is trained and what it sees")
    add("--epochs", type=at_least(1), default=30, metavar="N", help="of the concept phase")
    add("--label-epochs", type=at_least(1), default=20, metavar="N", help="of the label phase")
    add("--learning-rate", type=_positive, default=1e-4, metavar="RATE", help="of the concept phase")
    add("--label-learning-rate", type=_positive, default=0.02, metavar="RATE", help="of the label phase")
    add("--decay", choices=["none", "cosine"], default="none", help="of the concept phase's rate")
    add("--batch-size", type=at_least(4), default=32, metavar="N", help="of both phases")
    add("--precision", choices=["auto", "float32", "bfloat16", "float16"], default="auto", help="auto: mixed on a GPU")
    add("--head-width", type=at_least(1), default=32, metavar="N", help="hidden units per concept")
    add("--min-prevalence", type=float, default=0.01, metavar="SHARE", help="skip concepts rarer than this")
    add("--validation-share", type=float, default=0.1, metavar="SHARE", help="of the training images")
    add("--checkpoint-every", type=at_least(1), default=2, metavar="EPOCHS", help="for the trajectory")
    add("--no-standard", action="store_true", help="skip the backbone trained on the label alone, and half the time")

    purpose = "probe a trained bottleneck by depth, measure its leakage and give a verdict"
    add = study.command("probe", purpose, _probe, "--output_dir", out_default="probe/ beside the checkpoint")
    add("--checkpoint", type=Path, required=True, metavar="FILE", help="or the folder that 'train' wrote")
    add("--backbone", type=_timm, metavar="NAME", help="refuse a checkpoint of any other architecture")
    _data_options(add)
    _measure_options(add)
    add("--permutations", type=at_least(1), default=100, metavar="N", help="for CKA's null")

    purpose = "measure leakage at each checkpoint of a training run"
    add = study.command("trajectory", purpose, _trajectory, "--output_dir", out_default="trajectory/ in that folder")
    add("--checkpoints", "--checkpoint_dir", type=Path, required=True, metavar="DIR", help="the folder of 'train'")
    _data_options(add)
    _measure_options(add)

    add = study.command("arrays", "measure leakage in a bottleneck built anywhere else", _arrays)
    add("features", type=Path, metavar="FEATURES.npz", help="features, concept_scores, concept_labels, labels, train")
    _measure_options(add)


def _data_options(add: AddOption) -> None:
    add("--data", "--data_path", type=Path, required=True, metavar="DIR", help="CUB, or images with a table")
    add("--labels", type=Path, metavar="CSV", help="file, class, split and 0-or-1 columns, if not DIR/labels.csv")
    add("--concept-labels", choices=["image", "class"], help="each image's own, or its class's majority vote")
    add("--first-classes", type=at_least(2), metavar="N", help="use only so many of the classes")
    add_device_option(add)


def _measure_options(add: AddOption) -> None:
    add("--remove", choices=_REMOVALS, default="hard", help="what is taken out of the features for ℓ")
    add("--probe-c", type=_positive, default=1.0, metavar="C", help="inverse L2 penalty of the probes")


def _timm(name: str) -> str:
    if name.startswith(("torchvision:", "hf:")):
        raise argparse.ArgumentTypeError(f"'{name}' is not a timm model. Name one, such as resnet18 or convnext_base")
    # timm's default weights for the original's backbone have also seen ImageNet-22K.
    return "timm:" + {"convnext_base": "convnext_base.fb_in1k"}.get(name, name.removeprefix("timm:"))


def _positive(text: str) -> float:
    try:
        if 0 < (value := float(text)) < float("inf"):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0")


def _data(options: argparse.Namespace) -> "ConceptData":
    use_device(options.device)
    from visaudit.studies.leakage.run import ConceptData

    class_level = options.concept_labels and options.concept_labels == "class"
    return ConceptData(options.data, options.labels, class_level, options.first_classes)


def _train(options: argparse.Namespace) -> str:
    from visaudit.models.schedule import Schedule
    from visaudit.models.settings import BottleneckSettings

    if options.weights and options.no_pretrained:
        raise InputError("--weights and --no-pretrained both say where to start. Give one of them")
    flags = vars(options) | {"optimiser": "adamw", "weight_decay": _WEIGHT_DECAY}
    label_phase = {"epochs": options.label_epochs, "learning_rate": options.label_learning_rate, "decay": "none"}
    chosen = {
        "model": options.backbone,
        "pretrained": not options.no_pretrained,
        "weights": options.weights and str(options.weights),
        "schedule": Schedule.from_flags(flags),
        "label_schedule": Schedule.from_flags(flags | label_phase),
    }
    settings, data = BottleneckSettings.from_flags(flags | chosen), _data(options)

    from visaudit.studies.leakage.run import train

    return train(data, options.out, settings, options.seed, standard=not options.no_standard)


def _probe(options: argparse.Namespace) -> str:
    from visaudit.studies.leakage.run import probe
    from visaudit.studies.leakage.settings import LeakageSettings

    settings = LeakageSettings.from_flags(vars(options))
    return probe(_data(options), options.checkpoint, options.backbone, options.out, settings, options.seed)


def _trajectory(options: argparse.Namespace) -> str:
    from visaudit.studies.leakage.run import trajectory
    from visaudit.studies.leakage.settings import LeakageSettings

    settings = LeakageSettings.from_flags(vars(options))
    return trajectory(_data(options), options.checkpoints, options.out, settings, options.seed)


def _arrays(options: argparse.Namespace) -> str:
    from visaudit.studies.leakage.arrays import leakage_arrays
    from visaudit.studies.leakage.settings import LeakageSettings

    return leakage_arrays(options.features, options.out, LeakageSettings.from_flags(vars(options)), options.seed)
