"""`visaudit reliance bench`."""

import argparse
from pathlib import Path

from visaudit.cli.commands.reliance.options import agent_options, experiment_options, setup_from
from visaudit.cli.options import (
    CommandGroup,
    at_least,
    hosted,
)
from visaudit.models.settings import DEFAULT_ENCODER

_MODES = ["gender", "age", "color", "material", "setting", "state", "pair", "unbiased", "clip", "detector"]


def add_command(study: CommandGroup) -> None:
    add = study.command("bench", "run the agent on systems whose reliance is known", _bench, "--path2save")
    add(
        "--images",
        type=Path,
        nargs="+",
        metavar="DIR",
        help="COCO-format folders, or folders with one folder per object",
    )
    add("--exemplars", "--path2exemplars", type=Path, metavar="DIR", help="in the layout of the paper's code")
    add("--bias-mode", "--bias_mode", "--task", dest="mode", choices=_MODES, help="otherwise every system")
    add("--bias", metavar="ATTRIBUTE", help="such as red or living_room")
    add("--bias-discount", "--bias_discount", dest="discounts", type=float, nargs="+", default=[0.9], help="α")
    add("--classifiers", nargs="+", metavar="INDEX", help="which of the systems chosen so far, from 0; otherwise all")
    add("--labels", nargs="+", metavar="OBJECT", help="only these objects; for clip and detector, the concepts")
    add("--n_experiment", dest="seed", type=at_least(0), default=0, metavar="N", help="the same as --seed")
    add("--detector", default="hf:google/owlvit-base-patch32", metavar="MODEL", help="that the systems are built on")
    add("--detector-size", type=at_least(32), metavar="PIXELS", help="its image size, if not its own")
    add("--threshold", type=float, default=0.1, help="least confidence of a box")
    add("--judge", default=DEFAULT_ENCODER, metavar="MODEL", help="image–text model that decides the conditions")
    add("--judge-size", type=at_least(16), metavar="PIXELS", help="its image size, if not its own")
    add("--judge-floor", type=float, default=0.0, metavar="P", help="least probability of a material or state")
    add("--person", default="person", metavar="TEXT", help="what to detect for the gender and age systems")
    add("--min-photos", type=at_least(12), default=15, metavar="N", help="with the attribute, and without")
    add("--referee", type=hosted, metavar="MODEL", help="decides forced choices; otherwise text similarity")
    add("--clip", default=DEFAULT_ENCODER, metavar="MODEL", help="the subject of the clip mode")
    agent_options(add)
    experiment_options(add)


def _bench(options: argparse.Namespace) -> str:
    from visaudit.studies.reliance.benchmark_selection import Choice, bench_folder
    from visaudit.studies.reliance.settings import DetectorSettings, SystemSettings

    return bench_folder(
        Choice(options.mode, options.bias, options.labels or (), options.classifiers or ()),
        setup_from(options),
        DetectorSettings.from_flags(vars(options)),
        SystemSettings.from_flags(vars(options)),
        options.images or (),
        options.exemplars,
        options.clip,
    )
