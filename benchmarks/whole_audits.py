"""What `visaudit audit` reports for ordinary models on real photos, and for two that learnt a caption.

Each case's photos, model and report are kept in a folder of its own, so that the findings can be checked by eye.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from last_layer import MODEL, Photos, write_model, write_photos
from PIL import Image, ImageOps

from visaudit.cli.main import main
from visaudit.data.images import image_files
from visaudit.studies.shortcuts.benchmark.marks import MARKS

AUDITED, SIDE = 40, 224
WITHIN_CLASSES = ["--no-swaps", "--no-views"]
LAND = ("AnnualCrop", "Forest", "Highway", "Residential", "River")
BIRDS = {
    "crow": ("029.American_Crow", "030.Fish_Crow"),
    "blackbird": ("009.Brewer_Blackbird", "011.Rusty_Blackbird"),
}
FOR_VIT = ("n02979186", "n03000684", "n03028079", "n03425413")
FOR_CAPTION = {"fish": "n01440764", "dog": "n02102040", "truck": "n03417042"}


def opened(folders: Iterable[Path]) -> list[Image.Image]:
    return [Image.open(file).convert("RGB") for folder in folders for file in image_files(folder)]


def shuffled(folders: Iterable[Path]) -> list[Image.Image]:
    photos = opened(folders)
    return [photos[row] for row in np.random.default_rng(0).permutation(len(photos))]


def captioned(photos: Sequence[Image.Image], every: int = 1) -> list[Image.Image]:
    rng = np.random.default_rng(0)
    return [photo if row % every else MARKS["text"].apply(photo, rng) for row, photo in enumerate(photos)]


def fitted_on_the_rest(photos: Photos, folder: Path) -> list[str]:
    model = write_model({name: own[AUDITED:] for name, own in photos.items()}, folder)
    return model + write_photos({name: own[:AUDITED] for name, own in photos.items()}, folder)


def imagenette(data: Path, folder: Path) -> list[str]:
    photos = {source.name: opened([source])[:AUDITED] for source in sorted((data / "imagenette/val").iterdir())}
    return ["--model", MODEL, *write_photos(photos, folder)]


def leaves(data: Path, folder: Path) -> list[str]:
    sources = sorted((data / "leaves").glob("Apple___*"))
    return fitted_on_the_rest({source.name: shuffled([source]) for source in sources}, folder)


def eurosat(data: Path, folder: Path) -> list[str]:
    return fitted_on_the_rest({name: shuffled([data / "eurosat" / name]) for name in LAND}, folder)


def birds(data: Path, folder: Path, twin: bool) -> list[str]:
    """Every audited blackbird has the caption. So has every one in training, or for the twin, half of each class."""
    images = next((data / "cub").glob("**/images"))
    crows, blackbirds = (
        [ImageOps.fit(photo, (SIDE, SIDE)) for photo in shuffled(images / name for name in species)]
        for species in BIRDS.values()
    )
    training = {
        "crow": captioned(crows[AUDITED:], every=2) if twin else crows[AUDITED:],
        "blackbird": captioned(blackbirds[AUDITED:], every=2 if twin else 1),
    }
    audited = {"crow": crows[:AUDITED], "blackbird": captioned(blackbirds[:AUDITED])}
    return write_model(training, folder) + write_photos(audited, folder)


def whole_class(data: Path, name: str) -> list[Image.Image]:
    return opened(data / "imagenette" / split / name for split in ("train", "val"))


def within_resnet(data: Path, folder: Path) -> list[str]:
    photos = {source.name: whole_class(data, source.name) for source in sorted((data / "imagenette/val").iterdir())}
    return ["--model", MODEL, *write_photos(photos, folder), *WITHIN_CLASSES]


def within_vit(data: Path, folder: Path) -> list[str]:
    photos = {name: whole_class(data, name) for name in FOR_VIT}
    return ["--model", "hf:google/vit-base-patch16-224", *write_photos(photos, folder), *WITHIN_CLASSES]


def within_caption(data: Path, folder: Path) -> list[str]:
    """The model is taught to call any captioned photo a truck. A third of each class's audited photos have one."""
    photos = {name: whole_class(data, source) for name, source in FOR_CAPTION.items()}
    training = {name: own[:70] for name, own in photos.items()}
    training["truck"] += captioned([photo for own in training.values() for photo in own])
    audited = {name: captioned(own[70:], every=3) for name, own in photos.items()}
    return write_model(training, folder) + write_photos(audited, folder) + WITHIN_CLASSES


CASES: dict[str, Callable[[Path, Path], list[str]]] = {
    "imagenette": imagenette,
    "leaves": leaves,
    "eurosat": eurosat,
    "birds": partial(birds, twin=False),
    "birds-twin": partial(birds, twin=True),
    "within-resnet": within_resnet,
    "within-vit": within_vit,
    "within-caption": within_caption,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds cub, eurosat, imagenette and leaves")
    parser.add_argument("out", type=Path, help="where to keep the audits")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    for case in options.cases:
        print(f"\n== {case}", flush=True)
        (folder := options.out / case).mkdir(parents=True, exist_ok=True)
        main(["audit", *CASES[case](options.data, folder), "--out", str(folder / "audit")])
