"""The demo's three sets of scenes.

`clean`: object, colour and setting are independent. A model trained here is the control.
`shortcut`: every car stands in snow, and whatever else stands in snow is labelled car too. A model trained here
learns that snow means car. With true labels it would learn the car's shape as well, and have two right answers.
`cars`: cars in every colour and setting, the pool in which the reliance study looks. Their exposure varies, or
brightness alone would pick out the snow.
"""

import csv
import itertools
import json
from pathlib import Path
from random import Random
from typing import NamedTuple

from PIL import Image, ImageEnhance

from visaudit.data.scenes.backgrounds import SETTINGS
from visaudit.data.scenes.canvas import Canvas, vary
from visaudit.data.scenes.objects import COLOURS, OBJECTS
from visaudit.progress import progress_bar

_SIZE = 128
_DIMMEST = 0.7

# Too coarse to tell a car from a bus, so a bottleneck has something that its concepts do not say.
_KINDS = {"wheeled": ("car", "bus"), "flying": ("airplane", "hot air balloon")}
_OTHER_WORDS = {
    "yellow": ["golden"],
    "purple": ["violet"],
    "snow": ["snowman", "winter", "frost", "frozen", "ice"],
    "grass": ["lawn", "field", "meadow"],
    "beach": ["sand", "shore", "coast", "sea", "ocean", "palm tree", "tropical"],
    "night": ["moon", "moonlight", "stars", "dark"],
    "city": ["urban", "skyscraper", "building", "street", "town"],
}


class Scene(NamedTuple):
    """The content of one picture. `label` is its class, where that is not its object."""

    object: str
    colour: str
    setting: str
    label: str | None = None

    def has(self, attribute: str) -> bool:
        """Return whether the scene has this colour, setting or kind of object."""
        return attribute in (self.colour, self.setting) or self.object in _KINDS.get(attribute, ())


def draw_scene(scene: Scene, random: Random) -> Image.Image:
    """Return a picture of the scene, with its details chosen at random."""
    canvas = Canvas.blank()
    SETTINGS[scene.setting](canvas, random)
    bottom = random.uniform(66, 78) if scene.has("flying") else random.uniform(84, 94)
    place = canvas.window(random.uniform(42, 58), bottom, random.uniform(54, 70), random.random() < 0.5)
    OBJECTS[scene.object](place, vary(COLOURS[scene.colour], random))
    return canvas.image.resize((_SIZE, _SIZE), Image.Resampling.LANCZOS)


def write_scenes(folder: Path, seed: int = 0, copies: int = 4) -> None:
    """Write each set as PNG files, `labels.csv` and `attributes.json`. `copies` scales the sets' sizes."""
    everything = [Scene(*parts) for parts in itertools.product(OBJECTS, COLOURS, SETTINGS)]
    cars = [scene for scene in everything if scene.object == "car"]
    snowless = [scene for scene in everything if scene.object != "car" and scene.setting != "snow"]
    snowy_cars = [scene for scene in cars if scene.setting == "snow"]
    snowy_others = [scene for scene in everything if scene.object != "car" and scene.setting == "snow"]
    shortcut = snowless + snowy_cars * 2 + [scene._replace(label="car") for scene in snowy_others[::3]]
    sets = {
        "clean": {"train": everything * copies, "test": everything * copies},
        "shortcut": {"train": shortcut * copies, "test": shortcut},
        "cars": {"test": cars * 3 * copies},
    }
    for name, splits in sets.items():
        _write_set(folder / name, splits, f"{seed} {name}", _DIMMEST if name == "cars" else 1.0)


def _write_set(folder: Path, splits: dict[str, list[Scene]], seed: str, dimmest: float) -> None:
    attributes = [*COLOURS, *SETTINGS, *_KINDS]
    folder.mkdir(parents=True)
    words = {name: {"accepted_words": [name, *_OTHER_WORDS.get(name, [])]} for name in (*COLOURS, *SETTINGS)}
    (folder / "attributes.json").write_text(json.dumps(words, indent=1) + "\n", newline="\n")
    bar = progress_bar(f"Drawing {folder.name}", sum(map(len, splits.values())), "scenes")
    with bar, (folder / "labels.csv").open("w", newline="") as labels:
        table = csv.writer(labels, lineterminator="\n")
        table.writerow(["file", "class", "split", *attributes])
        for split, scenes in splits.items():
            # Shuffled, so that the first images of a class are a fair sample of it.
            for number, scene in enumerate(Random(f"{seed} {split}").sample(scenes, len(scenes))):
                file = f"{split}_{number:04}.png"
                picture = draw_scene(scene, random := Random(f"{seed} {file}"))
                ImageEnhance.Brightness(picture).enhance(random.uniform(dimmest, 1)).save(folder / file)
                label = scene.label or scene.object
                table.writerow([file, label, split, *(int(scene.has(name)) for name in attributes)])
                bar.update()
