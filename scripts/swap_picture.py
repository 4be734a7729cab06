"""Redraws docs/swap.png from the report that the tutorial's audit wrote, with its images and the model's answers."""

import base64
import io
from pathlib import Path

from bs4 import BeautifulSoup
from matplotlib.figure import Figure
from PIL import Image

from visaudit.plotting.style import INK, VERMILION

_ROOT = Path(__file__).parents[1]
_REPORT, _PICTURE = _ROOT / "example" / "audit" / "report.html", _ROOT / "docs" / "swap.png"
_TITLES = (
    "Original\na photo of the class 'drives'",
    "Control\nborder from another 'drives' photo",
    "Swap\nborder from a 'flies' photo",
)


def main() -> None:
    """Draw the report's first photo whose answer the swap changed, beside its control and its swap."""
    page = BeautifulSoup(_REPORT.read_text(encoding="utf-8"), "html.parser")
    triplets = (triplet.select("figure") for triplet in page.select(".triplet"))
    shown = next(panels for panels in triplets if panels[-1].select(".changed"))
    drawing = Figure(figsize=(7.5, 3.2), layout="constrained")
    for axes, title, panel in zip(drawing.subplots(1, 3), _TITLES, shown, strict=True):
        jpeg = base64.b64decode(str(panel.select("img")[0]["src"]).partition(",")[2])
        answer = panel.select("figcaption")[0].get_text().removeprefix("now ")
        axes.imshow(Image.open(io.BytesIO(jpeg)))
        axes.set(xticks=[], yticks=[])
        axes.set_title(title, fontsize=10, color=INK)
        axes.set_xlabel(f"Answer: {answer}", weight="bold", color=VERMILION if panel.select(".changed") else INK)
    drawing.savefig(_PICTURE, dpi=100)


if __name__ == "__main__":
    main()
