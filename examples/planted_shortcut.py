"""Writes a model with a known shortcut, and photos to audit it on, into the folder `example/`.

The photos are drawings of things that drive or fly, and all that fly have a chequered frame. The model is ImageNet's
ResNet-18 with a last layer that was trained on such photos. In `example/reversed/`, those that drive have the frame.
"""

from itertools import product
from pathlib import Path
from random import Random

import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from visaudit.data.scenes.backgrounds import SETTINGS
from visaudit.data.scenes.generate import Scene, draw_scene
from visaudit.data.scenes.objects import COLOURS

FOLDER, PHOTOS = Path("example"), 40
SIDE, FRAME, SQUARE = 128, 12, 4  # In pixels.
CLASSES = {"drives": ("car", "bus"), "flies": ("airplane", "hot air balloon")}


def draw(framed: str, random: Random) -> dict[str, list[Image.Image]]:
    """Return each class's photos, no two of which show the same scene."""
    photos = {
        name: [
            draw_scene(Scene(*parts), random) for parts in random.sample([*product(objects, COLOURS, SETTINGS)], PHOTOS)
        ]
        for name, objects in CLASSES.items()
    }
    for photo in photos[framed]:
        for x, y in product(range(0, SIDE, SQUARE), repeat=2):
            if min(x, y) < FRAME or max(x, y) >= SIDE - FRAME:
                photo.paste("yellow" if (x + y) // SQUARE % 2 else "black", (x, y, x + SQUARE, y + SQUARE))
    return photos


def train(photos: dict[str, list[Image.Image]]) -> torch.nn.Module:
    """Return a ResNet-18 whose last layer is trained on the photos."""
    torch.manual_seed(0)
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=len(photos)).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        batches = (torch.stack([prepare(photo) for photo in group]) for group in photos.values())
        features = torch.cat([model.forward_head(model.forward_features(batch), pre_logits=True) for batch in batches])
    labels, optimiser = torch.arange(len(photos)).repeat_interleave(PHOTOS), torch.optim.SGD(model.fc.parameters(), 0.1)
    for _ in range(200):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model.fc(features), labels).backward()
        optimiser.step()
    return model


def main() -> None:
    """Write the photos, the weights and the class names."""
    random = Random(0)
    for folder, framed in (("photos", "flies"), ("reversed", "drives")):
        for name, photos in draw(framed, random).items():
            (FOLDER / folder / name).mkdir(parents=True, exist_ok=True)
            for number, photo in enumerate(photos):
                photo.save(FOLDER / folder / name / f"{number:02}.png")
    save_file(train(draw("flies", random)).state_dict(), FOLDER / "model.safetensors")
    (FOLDER / "classes.txt").write_text("\n".join(CLASSES) + "\n")
    print(f"Wrote photos/, reversed/, model.safetensors and classes.txt in {FOLDER}/")


if __name__ == "__main__":
    main()
