"""Times `visaudit audit` beside release 0.1.0, with ResNet-18 and SigLIP, and compares their findings.

Each audit is a process of its own, so its time includes the imports and the loading of the networks. The release had no
swap tests and no views, so they are off, except in the cases that measure what they add.
"""

import argparse
import compileall
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from visaudit.data.images import image_files

ROOT = Path(__file__).resolve().parents[1]
RELEASE, MODEL = "1567d67", "resnet18.a1_in1k"
CLASSES, PHOTOS_PER_CLASS = ("n03000684", "n03425413"), 50  # Chain saws and gas pumps.
SAME_WORK = ("--no-swaps", "--no-views")


class Case(NamedTuple):
    """An audit that starts from the cache which the case `after` left. The release runs those without `added` tests.

    With `in_place`, it also finds that case's report in its output folder.
    """

    title: str
    after: str | None
    arguments: tuple[str, ...] = ("--images", "photos")
    aim: int | None = None
    added: str | None = None
    in_place: bool = False


CASES = {
    "first": Case("A first audit of 100 photos", None, aim=4),
    "repeat": Case("The same command again", "first", aim=4, in_place=True),
    "elsewhere": Case("A repeat into another folder", "first"),
    "retrained": Case("A retrained model", "first", ("--images", "photos", "--weights", "retrained.safetensors")),
    "new": Case("New photos", "first", ("--images", "new"), aim=2),
    "views": Case("A repeat with views", "first", added="--no-views"),
    "views-repeat": Case("A repeat of that", "views", added="--no-views"),
    "swaps": Case("A repeat with swap tests", "first", added="--no-swaps"),
    "swaps-repeat": Case("A repeat of that", "swaps", added="--no-swaps"),
}


class Timing(NamedTuple):
    """One audit's seconds and peak memory. `passes` and `rows` give each network's processor seconds and inputs."""

    wall: float
    processor: float
    gigabytes: float
    passes: dict[str, float]
    rows: dict[str, int]

    def __str__(self) -> str:
        networks = ", ".join(f"{name} {self.rows[name]:,} in {spent:.1f} s" for name, spent in self.passes.items())
        return (
            f"{self.processor:.1f} processor seconds, {self.wall:.1f} s on the clock, {self.gigabytes:.2f} GB; "
            f"{self.processor - sum(self.passes.values()):.1f} s beside the passes ({networks})"
        )


def timed(source: Path, folder: Path, out: Path, *arguments: str) -> Timing:
    """Run an audit in `folder` with the package in `source`. Its report and its cache go in `out`."""
    environment = os.environ | {"VISAUDIT_CACHE": str(out / "cache"), "PYTHONPATH": str(source)}
    command = [sys.executable, "-P", ROOT / "benchmarks/timed_command.py", out / "passes.json", "audit", "--out", out]
    started = time.perf_counter()
    process = subprocess.Popen([*command, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"the audit for {out} failed")
    wall, peak = time.perf_counter() - started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return Timing(wall, usage.ru_utime + usage.ru_stime, peak, **read(out / "passes.json"))


def run_case(folder: Path, side: str, name: str) -> Timing:
    """Return the timing of a case for the side `release` or `today`, and run it unless the folder has one."""
    case, out = CASES[name], folder / side / name
    if not (out / "timing.json").exists():
        shutil.rmtree(out, ignore_errors=True)
        place = folder / side / case.after if case.after and case.in_place else out
        if case.after:
            run_case(folder, side, case.after)
            shutil.copytree(folder / side / case.after / "cache", out / "cache")
        source = ROOT / "src" if side == "today" else folder / "src"
        flags = [flag for flag in SAME_WORK if side == "today" and flag != case.added]
        timing = timed(source, folder, place, "--model", f"timm:{MODEL}", *case.arguments, *flags)
        if case.in_place:
            shutil.copy(place / "report.json", out)
        (out / "timing.json").write_text(json.dumps(timing))
    return Timing(*read(out / "timing.json"))


def read(file: Path) -> Any:
    return json.loads(file.read_text())


def compare_reports(first: Path, second: Path) -> str:
    """Say whether two audits have the same findings, and whether the model agreed as often with each label."""
    reports = [read(out / "report.json") for out in (first, second)]
    before, after = ({f"{f['subject']}: {f['attribute']}" for f in report["findings"]} for report in reports)
    agreements = [{match["label"]: match["agreement"] for match in report["class_match"]} for report in reports]
    verdict = "the same" if before == after else f"NOT the same: {sorted(before)} became {sorted(after)}"
    return f"{len(after)} findings, {verdict}; {'the same' if agreements[0] == agreements[1] else 'OTHER'} accuracies"


def prepare(folder: Path, imagenette: Path, new_from: Path, new_photos: int) -> None:
    """Write the photos, a model with other weights, and the release's source."""
    import timm
    import torch
    from safetensors.torch import save_file

    first = [file for name in CLASSES for file in image_files(imagenette / "val" / name)[:PHOTOS_PER_CLASS]]
    others = [file for file in image_files(new_from) if file not in first]
    if len(others) < new_photos:
        raise SystemExit(f"{new_from} has only {len(others):,} more photos")
    for name, files in ("photos", first), ("new", [others[n * len(others) // new_photos] for n in range(new_photos)]):
        for file in files:
            (place := folder / name / (file.parent.name if file.parent != new_from else "")).mkdir(0o777, True, True)
            shutil.copyfile(file, place / file.name)
    torch.manual_seed(0)
    weights = timm.create_model(MODEL, pretrained=True).state_dict()
    weights["conv1.weight"] *= 1 + 0.01 * torch.randn_like(weights["conv1.weight"])
    save_file(weights, folder / "retrained.safetensors")
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("imagenette", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--new-photos", type=int, default=1_000, help="how many the case 'new' has")
    parser.add_argument("--new-from", type=Path, help="a folder to take those from, if not Imagenette")
    parser.add_argument("--keep", type=Path, help="keep the photos and the release's timings here, and use them again")
    options = parser.parse_args()
    if not all((options.imagenette / "val" / name).is_dir() for name in CLASSES):
        print(f"Skipping the audit's benchmark: it needs Imagenette in {options.imagenette}")
        return
    with TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        if not (folder / "src").exists():
            prepare(folder, options.imagenette, options.new_from or options.imagenette, options.new_photos)
        shutil.rmtree(folder / "today", ignore_errors=True)
        for source in folder / "src", ROOT / "src":
            compileall.compile_dir(source, quiet=1)
        for name in options.cases:
            case, today = CASES[name], run_case(folder, "today", name)
            count = f" ({len(image_files(folder / 'new')):,})" * (name == "new")
            print(f"{case.title}{count}\n  Today: {today}", flush=True)
            if not case.added:
                release = run_case(folder, "release", name)
                ratio = release.processor / today.processor
                aim = f"; the aim of {case.aim} is {'met' if ratio >= case.aim else 'MISSED'}" if case.aim else ""
                print(f"  Release: {release}")
                print(f"  {ratio:.1f} times as fast, or {release.wall / today.wall:.1f} by the clock{aim}")
                print(f"  {compare_reports(folder / 'release' / name, folder / 'today' / name)}", flush=True)


if __name__ == "__main__":
    main()
