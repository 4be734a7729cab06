"""`visaudit reliance scores` and `run`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from visaudit.cli.commands.reliance import bench
from visaudit.cli.commands.reliance.options import agent_options, experiment_options, setup_from
from visaudit.cli.options import CommandGroup, Commands, at_least
from visaudit.errors import InputError

if TYPE_CHECKING:
    from visaudit.studies.reliance.method.backends import Scorer

_SUBJECTS = ("model", "detector", "clip", "scorer")


def add_commands(commands: Commands) -> None:
    """Add the commands of `visaudit reliance`."""
    study = CommandGroup(commands, "reliance", "which visual attribute does a model rely on?")
    add = study.command(
        "scores", "find the visual attributes that move a model's scores, from a table of them", _scores
    )
    add("scores", type=Path, metavar="SCORES.csv", help="a table with the columns file and score")
    add("--images", type=Path, required=True, metavar="DIR", help="the folder that the file names start from")
    add("--concept", required=True, metavar="TEXT", help="what every photo shows, such as dog")
    agent_options(add)

    add = study.command("run", "the same from the model itself, which can also be shown edited or new images", _run)
    add("--images", type=Path, metavar="DIR", help="photos of the concept; not needed with a generator")
    add("--concept", required=True, metavar="TEXT", help="what every photo shows, such as dog")
    add("--model", metavar="MODEL", help="audit a classifier, named as for 'visaudit audit'")
    add("--weights", type=Path, metavar="FILE", help="a state dict or safetensors file for it")
    add("--classes", type=Path, metavar="FILE", help="its class names in output order, one per line")
    add("--detector", metavar="MODEL", help="audit a detector: hf:NAME")
    add("--detector-size", type=at_least(32), metavar="PIXELS", help="its image size, if not its own")
    add("--class", dest="labels", action="extend", nargs="+", metavar="CLASS", help="to score, if not the concept")
    add("--clip", metavar="MODEL", help="audit an image–text model's similarity to the concept")
    add("--scorer", metavar="FILE.py:FUNCTION", help="audit your own function from PIL images to scores")
    agent_options(add)
    experiment_options(add)

    bench.add_command(study)


def _scores(options: argparse.Namespace) -> str:
    from visaudit.studies.reliance.run import audit_scores

    return audit_scores(options.scores, options.images, options.concept, setup_from(options))


def _run(options: argparse.Namespace) -> str:
    from visaudit.studies.reliance.run import audit_subject

    given = [getattr(options, kind) for kind in _SUBJECTS if getattr(options, kind)]
    if len(given) != 1:
        raise InputError("name one thing to audit, with --model, --detector, --clip or --scorer")
    if not options.model and (options.weights or options.classes):
        raise InputError("--weights and --classes go with --model. Remove them")
    if len(options.labels or ()) > (1 if options.detector else 0) and not options.model:
        raise InputError("--class takes several classes of a --model, or one of a --detector")
    labels = options.labels or [options.concept.strip()]

    def load() -> "Scorer":
        from visaudit.models.encoders import Encoder
        from visaudit.store.cache import VectorCache
        from visaudit.studies.reliance import scorers as subjects
        from visaudit.studies.reliance.settings import DetectorSettings

        if options.model:
            return subjects.classifier_subject(options.model, labels, options.weights, options.classes)
        if options.detector:
            return subjects.detector_subject(DetectorSettings.from_flags(vars(options)), labels[0])
        if options.clip:
            return subjects.similarity_subject(Encoder(options.clip, VectorCache()), labels[0])
        return subjects.function_subject(options.scorer)

    return audit_subject(
        f"{given[0]} for {', '.join(labels)}", load, options.images, options.concept, setup_from(options)
    )
