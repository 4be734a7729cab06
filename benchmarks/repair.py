"""What a repair costs after its audit, beside that audit, for ResNet-18 with a caption on one of two kinds of land."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from last_layer import write_model, write_photos
from PIL import Image

from visaudit.data.images import image_files
from visaudit.studies.shortcuts.benchmark.marks import MARKS

CLASSES = {"crops": ("PermanentCrop", "AnnualCrop"), "grass": ("HerbaceousVegetation", "Pasture")}
TRAINING, SIDE, SECONDS, GIGABYTES = 60, 224, 60, 3


def write_case(source: Path, folder: Path, count: int) -> list[str]:
    """Write `count` photos of each class, and a model that was trained on others. Return the options that name them."""
    training, audited = {}, {}
    for label, (name, kinds) in enumerate(CLASSES.items()):
        rng, files = np.random.default_rng(0), [file for kind in kinds for file in image_files(source / kind)]
        photos = [
            Image.open(files[row]).resize((SIDE, SIDE)) for row in rng.permutation(len(files))[: TRAINING + count]
        ]
        photos = [MARKS["text"].apply(photo, rng) if label else photo for photo in photos]
        training[name], audited[name] = photos[:TRAINING], photos[TRAINING:]
    return write_model(training, folder) + write_photos(audited, folder)


def timed(folder: Path, command: str, case: list[str]) -> tuple[float, float]:
    """Return the seconds and the peak gigabytes of one command, in a process of its own."""
    program = [sys.executable, "-c", "import sys; from visaudit.cli.main import main; sys.exit(main())"]
    started, process = time.perf_counter(), subprocess.Popen([*program, *command.split(), *case], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"visaudit {command} failed")
    return time.perf_counter() - started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("eurosat", type=Path)
    parser.add_argument("--photos", type=int, nargs="+", default=[40, 400], help="of each class")
    options = parser.parse_args()
    if not all((options.eurosat / kind).is_dir() for kinds in CLASSES.values() for kind in kinds):
        print(f"Skipping the repair's benchmark: it needs EuroSAT in {options.eurosat}")
        return
    for count in options.photos:
        with TemporaryDirectory() as scratch:
            case = write_case(options.eurosat, folder := Path(scratch), count)
            # Tiles have no object to outline, and the encoder's size does not change what a repair costs.
            audit, _ = timed(folder, "audit --segmenter none --encoder-size 96 --out audit", case)
            seconds, peak = timed(folder, "repair --audit audit --out repaired", case)
        print(f"\n2 × {count} photos: the repair takes {seconds:.0f} s, {seconds / audit:.2f} of its audit's time")
        print(f"  Its peak is {peak:.2f} GB")
        if count <= 40:
            met = seconds < SECONDS and peak < GIGABYTES
            print(f"  The target of {SECONDS} s, under {GIGABYTES} GB, is {'met' if met else 'MISSED'}\n")


if __name__ == "__main__":
    main()
