"""`visaudit audit` and `visaudit doctor`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from visaudit.cli.exits import FOUND, Outcome
from visaudit.cli.options import DEFAULT_ENCODER, AddOption, Commands, add_command, at_least, use_device
from visaudit.errors import InputError

if TYPE_CHECKING:
    from visaudit.models.settings import ModelOptions


def add_audit(commands: Commands) -> None:
    add = add_command(commands, "audit", "audit a classifier on a folder of photos, and write one report", _audit)
    add_model_options(add)
    add("--images", type=Path, required=True, metavar="DIR", help="class folders, a flat folder, or a labels CSV")
    add("--labels", type=Path, metavar="CSV", help="a table of file and class, if not DIR/labels.csv")
    add("--class", dest="only", action="extend", nargs="+", metavar="CLASS", help="audit only these")
    add("--max-classes", type=at_least(1), default=12, metavar="N", help="those with most mistakes come first")
    add("--words", type=Path, metavar="FILE", help="attributes to try besides the built-in ones")
    add("--level", type=float, default=0.01, metavar="P", help="chance of any false finding in the whole report")
    add("--min-effect", type=float, default=0.05, metavar="X", help="smallest change of probability worth reporting")
    add("--pairs", type=at_least(0), default=0, metavar="N", help="also test each finding on so many edited photos")
    add("--bottleneck", type=Path, metavar="FILE", help="audit leakage too: a checkpoint, or arrays as .npz")
    add("--bottleneck-data", type=Path, metavar="DIR", help="a checkpoint's labelled images, if not --images")
    add("--probes", type=Path, action="extend", nargs="+", metavar="PATH", help="also test explanations by its labels")
    add("--fail-on-finding", action="store_true", help=f"exit with status {FOUND} if anything is found")


def add_model_options(add: AddOption) -> None:
    add("--model", required=True, metavar="MODEL", help="timm:NAME, torchvision:NAME, hf:NAME or FILE.py:FUNCTION")
    add("--weights", type=Path, metavar="FILE", help="a state dict or safetensors file; the head is resized to fit")
    add("--classes", type=Path, metavar="FILE", help="class names in output order, one per line")
    add("--image-size", "--size", type=at_least(8), metavar="PIXELS", help="if not the model's own")
    add("--mean", type=_numbers, nargs="+", metavar="X", help="one number or three, if not the model's own")
    add("--std", type=_numbers, nargs="+", metavar="X", help="likewise")
    add("--encoder", default=DEFAULT_ENCODER, metavar="MODEL", help="image–text model")
    add("--encoder-size", type=at_least(16), metavar="PIXELS", help="its image size; 128 is three times as fast")
    add("--device", help="such as cpu, cuda or a GPU's number; otherwise the best there is")


def model_options(options: argparse.Namespace) -> "ModelOptions":
    from visaudit.models.settings import ModelOptions

    flags = vars(options)
    joined = {name: flags[name] and [value for part in flags[name] for value in part] for name in ("mean", "std")}
    return ModelOptions.from_flags(flags | joined)


def add_doctor(commands: Commands) -> None:
    purpose = "report the device, cached models, keys, datasets and container engine"
    add = add_command(commands, "doctor", purpose, _doctor, writes=False)
    add("--data", type=Path, metavar="DIR", help="the datasets' folder, if not VISAUDIT_DATA or data/")


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",") if part]
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number") from None


def _audit(options: argparse.Namespace) -> Outcome:
    from visaudit.audits.own_model.settings import AuditSettings

    lists = {"only": options.only or (), "probes": options.probes or ()}
    model, settings = model_options(options), AuditSettings.from_flags(vars(options) | lists)
    use_device(options.device)

    from visaudit.audits.own_model.cautions import why_no_pass
    from visaudit.audits.own_model.run import run_audit
    from visaudit.report.audit.sentences import summary

    report = run_audit(options.model, options.images, options.out, model, settings)
    page = options.out / "report.html"
    if options.fail_on_finding and not report["findings"] and (reason := why_no_pass(report)):
        raise InputError(f"the gate cannot pass: {reason}. See {page}")
    return Outcome(f"{summary(report)}\nOpen {page}", FOUND if options.fail_on_finding and report["findings"] else 0)


def _doctor(options: argparse.Namespace) -> str:
    from visaudit.audits.doctor import diagnose

    return diagnose(options.data)
