"""What `visaudit audit --no-swaps` adds to its network passes on 1,000 photos, and its memory at 10,000.

Each run is a process of its own, with only the vocabulary in its cache, and includes importing and loading the models.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from visaudit.data.images import image_files

MODEL, ENCODER = "timm:resnet18.a1_in1k", "hf:google/siglip-base-patch16-224"
ENCODING = f"""
from pathlib import Path
from visaudit.data.photos import load_photos
from visaudit.data.words import audit_phrases
from visaudit.models.classifiers import Classifier
from visaudit.models.encoders import Encoder
from visaudit.models.settings import ModelOptions
from visaudit.store.cache import VectorCache
encoder = Encoder({ENCODER!r}, VectorCache())
"""
WORDS = ENCODING + "encoder.embed_texts([word.text for word in audit_phrases()], ['a photo of {}.'])"
PASSES = f"""{ENCODING}
photos = load_photos(Path('photos'))[0]
Classifier({MODEL!r}, ModelOptions()).features(photos, VectorCache())
encoder.embed_images(photos)
"""
AUDIT = "import sys; from visaudit.cli.main import main; sys.exit(main())"


def measured(folder: Path, cache: str, *arguments: str) -> tuple[float, float]:
    """Seconds, and peak gigabytes."""
    if (folder / "words").exists():
        shutil.copytree(folder / "words", folder / cache)
    environment, started = os.environ | {"VISAUDIT_CACHE": str(folder / cache)}, time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-c", *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"the '{cache}' run failed")
    return time.perf_counter() - started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def copy_photos(files: list[Path], count: int, folder: Path) -> None:
    """Where there are too few, repeats get a byte after their end, so that the cache sees new files."""
    for number in range(count):
        file = files[number * len(files) // count]
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / file.parent.name / f"{number}{file.suffix}").write_bytes(file.read_bytes() + bytes([number % 256]))


def main(source: Path) -> None:
    if not (files := image_files(source)):
        print(f"Skipping the audit's benchmark: it needs Imagenette in {source}")
        return
    with TemporaryDirectory() as scratch:
        folder, audit = Path(scratch), (AUDIT, "audit", "--model", MODEL, "--no-swaps", "--out", "out", "--images")
        copy_photos(files, 1_000, folder / "photos")
        copy_photos(files, 10_000, folder / "many")
        measured(folder, "words", WORDS)
        passes, _ = measured(folder, "passes", PASSES)
        whole, peak = measured(folder, "whole", *audit, "photos")
        print(f"1,000 photos: passes {passes:.0f} s; audit {whole:.0f} s, {whole / passes - 1:.0%} more; {peak:.2f} GB")
        # Smaller inputs save most of an hour, and change only a batch's memory, which the run above includes.
        _, peak = measured(folder, "more", *audit, "many", "--image-size", "64", "--encoder-size", "32")
        print(f"10,000 photos at small sizes: {peak:.2f} GB")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
