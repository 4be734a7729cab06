"""The two figures that show a dataset's photos."""

import io
import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from PIL import Image

from visaudit.plotting.style import BLUE, CONTROL, GREEN, ORANGE, figure
from visaudit.store.atomic import Files
from visaudit.studies.leakage.result import Table


def draw_examples(examples: Table, out: Files) -> None:
    """Draw photos of a few classes, beside their most specific concepts."""
    table, details = examples.frame(), examples.details
    numbers = table.drop(columns="image").assign(attributes=table["attributes"].map("; ".join))
    note = (
        "Test images, chosen at random. Beside the first are those of its labelled concepts that are most specific "
        f"to its class. Data: {details['source']}."
    )
    classes = table.groupby("class", sort=False)
    with figure(out, "7_examples", numbers, title="Classes and their concepts", note=note, size=(9, 7)) as drawing:
        grid = drawing.subplots(len(classes), 1 + classes.size().max(), squeeze=False)
        for axes in grid.flat:
            axes.set_axis_off()
        for (text, *frames), (name, rows) in zip(grid, classes, strict=True):
            text.text(0, 0.72, textwrap.fill(str(name), 22), fontweight="bold", va="bottom")
            listed = [
                textwrap.fill(_plain(concept), 28, subsequent_indent="  ") for concept in rows["attributes"].iloc[0]
            ]
            text.text(0, 0.66, "\n".join(listed), va="top", fontsize=9, linespacing=1.5)
            for axes, image in zip(frames, rows["image"], strict=False):
                _show(axes, image)


def draw_prediction(prediction: Table, out: Files) -> None:
    """Draw one photo with its highest concept scores and its likeliest classes."""
    row = prediction.frame().iloc[0]
    concepts, classes = (pd.DataFrame(list(row[part])) for part in ("concepts", "classes"))
    numbers = pd.concat([concepts.assign(kind="concept"), classes.assign(kind="class")])
    note = f"A test image, chosen at random: {row['file']}. Data: {prediction.details['source']}."
    with figure(
        out, "8_prediction", numbers, title="One prediction, through the bottleneck", note=note, size=(12, 4.4)
    ) as drawing:
        photo, middle, right = drawing.subplots(1, 3)
        _show(photo, row["image"])
        photo.set_title(textwrap.fill(row["class"], 30))
        _ranked(
            middle,
            concepts.assign(
                name=concepts["name"].map(_plain), true=concepts["true"] == (concepts["probability"] > 0.5)
            ),
            (ORANGE, BLUE),
            "Highest concepts",
        )
        _ranked(right, classes, (CONTROL, GREEN), "Likeliest classes")
        keys = {"Agrees with its label": BLUE, "Disagrees": ORANGE, "The true class": GREEN}
        drawing.legend(
            handles=[Patch(color=colour, label=label) for label, colour in keys.items()], loc="upper right", ncols=3
        )


def _ranked(axes: Axes, rows: pd.DataFrame, colours: tuple[str, str], title: str) -> None:
    axes.barh(range(len(rows)), rows["probability"], color=[colours[bool(true)] for true in rows["true"]])
    axes.set_yticks(
        range(len(rows)), [name if len(name) <= 36 else f"{name[:35]}…" for name in rows["name"]], fontsize=9
    )
    axes.set(xlim=(0, 1), xlabel="Probability")
    axes.set_title(title)
    axes.invert_yaxis()


def _show(axes: Axes, image: bytes) -> None:
    axes.imshow(Image.open(io.BytesIO(image), formats=["JPEG"]))
    axes.set_axis_off()


def _plain(concept: str) -> str:
    return concept.removeprefix("has_").replace("::", ": ").replace("_", " ")
