"""Exemplar folders in the layout of the reliance paper's code: `MODE/BIAS/α_discount/`."""

from pathlib import Path

import numpy as np
from PIL import Image

from visaudit.data.imageset import Sample, as_sample
from visaudit.data.text import read_json
from visaudit.errors import InputError, first_line


def exemplar_folder(root: Path, mode: str, bias: str, discount: float) -> Path:
    """The same layout holds results."""
    spaced = root / mode / bias / f"{discount:g}_discount"
    return spaced if spaced.is_dir() else root / mode / bias.replace(" ", "_") / spaced.name


def read_exemplars(folder: Path, bias: str) -> dict[str, list[Sample]]:
    """Each object's images, in the order of `data.json`.

    `activations.csv` is left unread: its scores belong to the detector and judge that made them.
    """
    content = read_json(folder / "data.json")
    try:
        labels = [record["label"] for record in (content.values() if isinstance(content, dict) else content)]
        objects = [_object(label, bias) for label in labels]
    except (TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{folder / 'data.json'} should list records with a 'label' such as red_bus") from error
    try:
        images = np.load(folder / "images.npy", mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"cannot read {folder / 'images.npy'} ({first_line(error)}). Save it as a plain array"
        ) from error
    if getattr(images, "ndim", 0) != 5 or len(images) != len(labels) or images.shape[4] != 3 or not images.size:
        raise InputError(f"{folder / 'images.npy'} should have shape ({len(labels)}, exemplars, height, width, 3)")
    scale = 255 if images.dtype.kind == "f" and images.max() <= 1 else 1
    return {
        name: [as_sample(Image.fromarray(np.rint(scale * image).clip(0, 255).astype(np.uint8))) for image in own]
        for name, own in zip(objects, images, strict=True)
    }


def _object(label: str, bias: str) -> str:
    """The prefix ends at the first underscore, unless it is the bias and that has two words."""
    words = label.replace("_", " ")
    return words.removeprefix(f"{bias} ") if words.startswith(f"{bias} ") else label.split("_", 1)[-1].replace("_", " ")
