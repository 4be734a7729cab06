"""The look that every figure shares, and how figures and tables are written."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from visaudit.plotting.tables import write_csv
from visaudit.store.atomic import Files

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, SKY, VERMILION = "#0072B2", "#E69F00", "#009E73", "#56B4E9", "#D55E00"
CONTROL, INK = "#999999", "#333333"
PHOTOS = "with_photos"  # The folder for figures that show a dataset's photos, which version control ignores.

_STYLE = {
    "font.family": "DejaVu Sans",
    "font.size": 10,
    "text.parse_math": False,  # A dollar sign in a class name is text.
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "errorbar.capsize": 3,
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.08,
    "pdf.fonttype": 42,
    "savefig.dpi": 110,
}


@contextmanager
def figure(
    out: Files, name: str, numbers: pd.DataFrame, *, title: str, note: str, size: tuple[float, float]
) -> Iterator[Figure]:
    """Yield a figure to draw on; then add it to `out` as PNG and PDF, with its numbers beside it as CSV."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # Matplotlib's warning about a name's control character would send that character to the terminal.
        warnings.filterwarnings("ignore", r"Glyph \d+ \([\x00-\x1f\x7f]")
        drawing = Figure(figsize=size, layout="constrained")
        drawing.suptitle(textwrap.fill(title, int(size[0] * 9)), x=0.01, ha="left", fontsize=12, fontweight="bold")
        drawing.supxlabel(textwrap.fill(note, int(size[0] * 15.5)), x=0.01, ha="left", fontsize=8, color="#555555")
        yield drawing
        drawing.savefig(png := io.BytesIO(), format="png")
        drawing.set_layout_engine("none")  # Laying out takes most of the time, and once is enough.
        drawing.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    out[f"{name}.png"] = png.getvalue()
    out[f"{name}.pdf"] = pdf.getvalue()
    write_csv(out, name, numbers)


def interval_bars(axes: Axes, rows: pd.DataFrame, colours: Sequence[str] | str, form: str) -> None:
    """Draw a horizontal bar and its interval for each row, which has the columns `of`, `value`, `low` and `high`."""
    whiskers = [(rows["value"] - rows["low"]).clip(lower=0), (rows["high"] - rows["value"]).clip(lower=0)]
    axes.barh(range(len(rows)), rows["value"], xerr=whiskers, color=colours, ecolor=INK, height=0.65)
    for place, (value, high) in enumerate(zip(rows["value"], rows["high"], strict=True)):
        axes.annotate(form.format(value), (max(value, high, 0), place), (5, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(rows)), rows["of"])
    axes.invert_yaxis()
    axes.margins(x=0.17)
    axes.grid(axis="x")
