"""`visaudit concepts`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from visaudit.cli.options import (
    AddOption,
    CommandGroup,
    Commands,
    add_device_option,
    add_encoder_options,
    add_model_options,
    at_least,
    model_options,
    use_device,
)

if TYPE_CHECKING:
    from visaudit.studies.concepts.settings import ConceptsSettings

_ANALYSES = ["explanations", "dependence", "learnability", "fidelity", "elude", "ufo"]


def add_commands(commands: Commands) -> None:
    """Add the commands of `visaudit concepts`."""
    study = CommandGroup(commands, "concepts", "does a concept explanation deserve belief?")
    add = study.command("run", "test concept explanations of a classifier, on images with concept labels", _run)
    add(
        "--probes",
        type=Path,
        action="extend",
        nargs="+",
        required=True,
        metavar="PATH",
        help="CUB, COCO, Broden or a table; or two to compare",
    )
    add_model_options(add)
    add_encoder_options(add)
    add_device_option(add)
    _study_options(add)
    add("--class-concepts", action="store_true", help="count the images' own classes as concepts")
    add("--word-images", type=at_least(0), default=240, metavar="N", help="to name directions by; 0 loads no encoder")

    add = study.command("arrays", "the same for features and a linear head from any framework", _arrays)
    add(
        "probes",
        type=Path,
        nargs="+",
        metavar="PROBES.npz",
        help="features, weight, bias, concept_labels, concept_names",
    )
    _study_options(add)


def _study_options(add: AddOption) -> None:
    add(
        "--analyses",
        choices=_ANALYSES,
        action="extend",
        nargs="+",
        metavar="NAME",
        help=f"if not all: {', '.join(_ANALYSES)}",
    )
    add(
        "--withhold",
        action="extend",
        nargs="+",
        metavar="CONCEPT",
        help="keep these from the explanations, for ELUDE to find",
    )
    add(
        "--groups",
        action="extend",
        nargs="+",
        metavar="N|CSV",
        help="coarser tasks: a number of groups, or a table of class and group",
    )
    add("--max-classes", type=at_least(2), default=400, metavar="N", help="explain the commonest predictions")
    add("--min-prevalence", type=float, default=0.02, metavar="SHARE", help="skip concepts rarer than this")
    add("--rank", type=at_least(1), default=8, metavar="N", help="of the residual whose directions are examined")
    add(
        "--budget", type=at_least(1), metavar="K", help="concepts in UFO's explanations, if not 32 (16 for two classes)"
    )
    add("--level", type=float, default=0.01, metavar="P", help="of each analysis's test")


def _settings(options: argparse.Namespace) -> "ConceptsSettings":
    from visaudit.studies.concepts.class_groups import read_class_groups
    from visaudit.studies.concepts.settings import ConceptsSettings

    groups = [int(own) if own.isdecimal() else read_class_groups(Path(own)) for own in options.groups or ()]
    return ConceptsSettings.from_flags(vars(options) | {"withhold": options.withhold or (), "groups": groups})


def _run(options: argparse.Namespace) -> str:
    model, settings = model_options(options), _settings(options)
    use_device(options.device)

    from visaudit.models.lazy_encoder import LazyEncoder
    from visaudit.studies.concepts.run import concepts_in_images

    vision = LazyEncoder(options.encoder, options.encoder_size)
    return concepts_in_images(options.model, model, options.probes, vision, options.out, settings, options.seed)


def _arrays(options: argparse.Namespace) -> str:
    from visaudit.studies.concepts.run import concepts_in_arrays

    return concepts_in_arrays(options.probes, options.out, _settings(options), options.seed)
