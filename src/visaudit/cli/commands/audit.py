"""`visaudit audit`."""

import argparse
from pathlib import Path
from typing import get_args

from visaudit.audit.settings import AuditSettings
from visaudit.cli.exits import FOUND, Outcome
from visaudit.cli.options import (
    Commands,
    add_command,
    add_device_option,
    add_encoder_options,
    add_model_options,
    at_least,
    model_options,
    use_device,
)
from visaudit.edits.settings import Segmenter
from visaudit.errors import InputError
from visaudit.store.atomic import require_writable_folder, write_files


def add_commands(commands: Commands) -> None:
    """Add `visaudit audit`."""
    add = add_command(commands, "audit", "audit a classifier on a folder of photos, and write one report", _audit)
    add_model_options(add)
    add_encoder_options(add)
    add_device_option(add)
    add = add.of(AuditSettings)
    add("--images", type=Path, required=True, metavar="DIR", help="class folders, a flat folder, or a labels CSV")
    add("--labels", type=Path, metavar="CSV", help="a table of file and class, if not DIR/labels.csv")
    add("--class", dest="only", action="extend", nargs="+", metavar="CLASS", help="audit only these")
    add("--max-classes", type=at_least(1), metavar="N", help="those with most mistakes come first")
    add("--words", type=Path, metavar="FILE", help="attributes to try besides the built-in ones")
    add("--level", type=float, metavar="P", help="chance of any false finding in the whole report")
    add("--min-effect", type=float, metavar="X", help="smallest change of probability worth reporting")
    add("--no-swaps", action="store_true", help="leave out the swap tests, and compare photos only within a class")
    add("--masks", type=Path, metavar="PATH", help="the objects, for swaps: a folder of mask images, or COCO JSON")
    add("--segmenter", choices=get_args(Segmenter), help="finds objects that have no mask; iem needs no weights")
    add("--pairs", type=at_least(0), metavar="N", help="also test each finding on so many edited photos")
    add("--bottleneck", type=Path, metavar="FILE", help="audit leakage too: a checkpoint, or arrays as .npz")
    add("--bottleneck-data", type=Path, metavar="DIR", help="a checkpoint's labelled images, if not --images")
    add("--probes", type=Path, action="extend", nargs="+", metavar="PATH", help="also test explanations by its labels")
    add("--fail-on-finding", action="store_true", help=f"exit with status {FOUND} if anything is found")


def _audit(options: argparse.Namespace) -> Outcome:
    model, settings = model_options(options), AuditSettings.from_flags(vars(options) | {"swaps": not options.no_swaps})
    use_device(options.device)

    require_writable_folder(options.out)
    from visaudit.audit.report.page import draw
    from visaudit.audit.run import run

    result = run(options.model, options.images, model, settings)
    write_files(options.out, result.files() | draw(result))
    page = options.out / "report.html"
    if options.fail_on_finding and not result.findings and (reason := result.why_gate_cannot_pass()):
        raise InputError(f"the gate cannot pass: {reason}. See {page}")
    return Outcome(f"{result.summary()}\nOpen {page}", FOUND if options.fail_on_finding and result.findings else 0)
