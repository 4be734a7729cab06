"""ImageNet's ResNet-18 with a last layer for other classes, as the benchmarks audit it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression

MODEL = "timm:resnet18.a1_in1k"

Photos = Mapping[str, Sequence[Image.Image]]


def write_model(training: Photos, folder: Path) -> list[str]:
    """Fit the layer to each class's photos and save the model. Return the options that name it in a command."""
    network = timm.create_model(MODEL.removeprefix("timm:"), pretrained=True, num_classes=0).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with torch.inference_mode():
        features = [network(torch.stack([prepare(p.convert("RGB")) for p in photos])) for photos in training.values()]
    labels = np.repeat(range(len(features)), [len(rows) for rows in features])
    head = LogisticRegression(max_iter=1000).fit(torch.cat(features), labels)
    layer = {"fc.weight": head.coef_, "fc.bias": head.intercept_}
    weights, classes = folder / "model.safetensors", folder / "classes.txt"
    save_file(network.state_dict() | {k: torch.tensor(v).float().contiguous() for k, v in layer.items()}, weights)
    classes.write_text("\n".join(training))
    return ["--model", MODEL, "--weights", str(weights), "--classes", str(classes)]


def write_photos(audited: Photos, folder: Path) -> list[str]:
    """Save each class's photos without loss. Return the options that name them in a command."""
    for name, photos in audited.items():
        (folder / "photos" / name).mkdir(parents=True, exist_ok=True)
        for number, photo in enumerate(photos):
            photo.save(folder / "photos" / name / f"{number}.png")
    return ["--images", str(folder / "photos")]
