"""`visaudit audit`."""

import argparse
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from visaudit.audit.settings import AuditSettings
from visaudit.cli.exits import FOUND, INCONCLUSIVE, Outcome
from visaudit.cli.options import (
    Commands,
    add_command,
    add_device_option,
    add_encoder_options,
    add_model_options,
    add_pixel_range_option,
    at_least,
    model_options,
    use_device,
)
from visaudit.edits.settings import Segmenter
from visaudit.errors import InputError
from visaudit.progress import announce
from visaudit.store.atomic import Files, require_writable_folder, write_files

if TYPE_CHECKING:
    from visaudit.audit.inputs import AuditInputs
    from visaudit.audit.result import AuditResult

_COMMAND_ONLY = ("out", "device", "fail_on_finding", "fail_on_inconclusive")


def add_commands(commands: Commands) -> None:
    """Add `visaudit audit`."""
    add = add_command(commands, "audit", "audit a classifier on a folder of photos, and write one report", _audit)
    add_model_options(add, also=", or a table of predictions")
    add_encoder_options(add)
    add_device_option(add)
    add = add.of(AuditSettings)
    add("--full-precision", action="store_true", help="run the default encoder in float32, on photos at full size")
    add("--images", type=Path, required=True, metavar="DIR", help="class folders, a flat folder, or a labels CSV")
    add("--labels", type=Path, metavar="CSV", help="a table of file and class, if not DIR/labels.csv")
    add("--file-column", metavar="COLUMN", help="its column that names each photo, if it is not obvious")
    add("--label-column", action="extend", nargs="+", metavar="COLUMN", help="its column of classes, or one for each")
    add("--label-map", type=Path, metavar="FILE", help="the model's classes that each label means, as in dog,151-268")
    add_pixel_range_option(add)
    add("--groups", metavar="COLUMN", help="its column for patient, video or site; a group's photos count once")
    add("--class", dest="only", action="extend", nargs="+", metavar="CLASS", help="audit only these classes")
    add("--max-classes", type=at_least(1), metavar="N", help="most classes to audit, taking most mistakes first")
    add("--words", type=Path, metavar="FILE", help="attributes to try besides the built-in ones")
    add("--level", type=float, metavar="P", help="chance of any false finding in the whole report")
    add("--min-effect", type=float, metavar="X", help="smallest change of probability worth reporting")
    add("--no-swaps", action="store_true", help="leave out the swap tests, and compare photos only within a class")
    add("--no-views", action="store_true", help="leave out each photo's heatmap, similar photos and counterfactuals")
    add("--view-sample", type=at_least(0), metavar="N", help="right and wrong predictions to store views of, of each")
    add("--masks", type=Path, metavar="PATH", help="the objects, for swaps: a folder of mask images, or COCO JSON")
    add("--segmenter", choices=get_args(Segmenter), help="finds objects that have no mask; iem needs no weights")
    add("--pairs", type=at_least(0), metavar="N", help="also test each finding on so many edited photos")
    add("--bottleneck", type=Path, metavar="FILE", help="audit leakage too: a checkpoint, or arrays as .npz")
    add("--bottleneck-data", type=Path, metavar="DIR", help="a checkpoint's labelled images, if not --images")
    add(
        "--probes", type=Path, action="extend", nargs="+", metavar="PATH", help="also test explanations in its concepts"
    )
    add("--fail-on-finding", action="store_true", help=f"exit with status {FOUND} if anything new is found")
    add("--accept", type=Path, metavar="FILE", help="known findings: an earlier report.json, or a list of their ids")
    add("--fail-on-inconclusive", action="store_true", help=f"exit with status {INCONCLUSIVE} if it cannot tell")


def _audit(options: argparse.Namespace) -> Outcome:
    parts = {"swaps": not options.no_swaps, "views": not options.no_views}
    model, settings = model_options(options), AuditSettings.from_flags(vars(options) | parts)
    use_device(options.device)

    require_writable_folder(options.out)
    table = options.out / "photos.csv"
    if table.resolve() in (path.resolve() for path in (options.images, options.labels) if path):
        raise InputError(f"the audit writes {table}, which would replace your table of labels. Choose another --out")
    from visaudit.audit.inputs import read_inputs
    from visaudit.audit.up_to_date import EarlierAudit

    inputs = read_inputs(options.model, options.images, model, settings)
    command = {name: value for name, value in vars(options).items() if name not in ("run", "out")}
    earlier = EarlierAudit.of(inputs, command, options.out)
    if known := earlier.outcome():
        announce(f"Nothing has changed since the report in {options.out} was written. To audit again, delete it.")
        return Outcome(*known)
    outcome, files = _write_report(inputs, options)
    earlier.record(*outcome, files)
    return outcome


def _write_report(inputs: "AuditInputs", options: argparse.Namespace) -> tuple[Outcome, Files]:
    """Run the audit, and return its outcome with the files that it wrote."""
    with _without_collecting_garbage():
        from visaudit.audit.report.page import draw
        from visaudit.audit.run import run
        from visaudit.studies.views.viewer.result import FILE as VIEWS_FILE

    flags = {name: getattr(options, name) for name in _COMMAND_ONLY}
    if address := os.environ.get("VISAUDIT_RAY"):
        from visaudit.pipeline.ray_passes import passes_on_ray

        with passes_on_ray(address) as executor:
            result = run(inputs, flags, executor)
    else:
        result = run(inputs, flags)
    write_files(options.out, files := result.files() | draw(result), [VIEWS_FILE])
    page = options.out / "report.html"
    if options.fail_on_finding and (reason := result.why_gate_cannot_pass()):
        raise InputError(f"the gate cannot pass: {reason}. See {page}")
    lines = [result.summary()]
    report = (options.out / "report.json").resolve()
    if result.new_findings and options.accept and options.accept.resolve() in (report, report.parent):
        lines.append("Warning: this report replaced the one given to --accept, so the next run will accept all of it.")
    return Outcome("\n".join([*lines, f"Open {page}"]), _status(result, options)), files


@contextmanager
def _without_collecting_garbage() -> Iterator[None]:
    """Spare the collector the many objects that the imports make, which otherwise take a fifth of a repeat."""
    if "visaudit.audit.run" in sys.modules or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _status(result: "AuditResult", options: argparse.Namespace) -> int:
    if result.new_findings:
        return FOUND if options.fail_on_finding else 0
    return INCONCLUSIVE if options.fail_on_inconclusive and result.leaves_doubt else 0
