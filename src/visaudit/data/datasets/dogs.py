"""The photos of dogs in Flickr8k (Hodosh, Young and Hockenmaier), laid out as the reliance study reads them."""

import json
import re
import shutil
from collections import defaultdict
from importlib.resources import files
from pathlib import Path

from visaudit.data.datasets import Dataset
from visaudit.data.datasets.coco import load_coco
from visaudit.data.images import image_files
from visaudit.data.text import read_text
from visaudit.errors import InputError

_DOG, _AGREEING_CAPTIONS = re.compile(r"\b(dogs?|pupp(y|ies))\b", re.IGNORECASE), 3
# The publisher's "NAME.jpg#0<tab>caption", or the "NAME.jpg,caption" of a common copy.
_LINE = re.compile(r'"?([^\t,;#"]+\.jpg)(?:#\d+)?"?[\t,;]\s*"?(.*?)"?\s*', re.IGNORECASE)


def write_dogs(flickr8k: Path, out: Path) -> None:
    """Copy the photos whose captions speak of dogs from Flickr8k to `out`, with their captions and attributes."""
    listings = [file for name in ("Flickr8k.token.txt", "captions.txt") for file in sorted(flickr8k.rglob(name))]
    if not listings:
        raise InputError(f"there is no Flickr8k.token.txt in {flickr8k}. Unpack Flickr8k_text.zip there")
    captions: defaultdict[str, list[str]] = defaultdict(list)
    for line in read_text(listings[0]).splitlines():
        if match := _LINE.fullmatch(line):
            captions[match[1].strip()].append(match[2])
    dogs = sorted(
        name for name, texts in captions.items() if sum(bool(_DOG.search(text)) for text in texts) >= _AGREEING_CAPTIONS
    )
    if not dogs:
        raise InputError(f"{listings[0]} has no captions of dogs. Unpack Flickr8k_text.zip again")
    photos = {file.name: file for file in image_files(flickr8k)}
    if missing := [name for name in dogs if name not in photos]:
        raise InputError(
            f"{flickr8k} lacks {len(missing)} of the photos, such as {missing[0]}. Unpack Flickr8k_Dataset.zip there"
        )
    (out / "images").mkdir(parents=True)
    for name in dogs:
        shutil.copyfile(photos[name], out / "images" / name)
    content = {
        "images": [{"id": number, "file_name": name} for number, name in enumerate(dogs)],
        "annotations": [{"image_id": n, "caption": text} for n, name in enumerate(dogs) for text in captions[name]],
    }
    (out / "captions.json").write_text(json.dumps(content), encoding="utf-8")
    (out / "attributes.json").write_bytes(files(__package__).joinpath("dog_attributes.json").read_bytes())


DATASET = Dataset(
    name="dogs",
    title="Flickr8k's photos of dogs",
    holds=("images/*", "captions.json", "attributes.json"),
    images=2_000,
    gigabytes=0.3,
    steps=(
        "Request Flickr8k at https://forms.illinois.edu/sec/1713398.",
        "Unpack Flickr8k_Dataset.zip and Flickr8k_text.zip into {data}/flickr8k.",
        "Run this command again, to copy the photos of dogs to {folder}.",
    ),
    derived_from=("flickr8k", write_dogs),
    load=lambda root, _: load_coco(root / "images", [root / "captions.json"]),
)
