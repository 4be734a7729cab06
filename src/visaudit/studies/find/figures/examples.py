"""Shows example answers, picked by a fixed rule so that they cannot flatter."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from visaudit.plotting.style import BLUE, CONTROL, INK, ORANGE, figure
from visaudit.plotting.tables import write_csv
from visaudit.store.atomic import Files
from visaudit.studies.find.method.attempts import GRID, HEADLINE
from visaudit.studies.find.result import FindResult
from visaudit.studies.find.settings import SPAN

_CONDITIONS = ("clean", "noisy", "corrupted", "approximated")


def write_answers(parts: Mapping[str, FindResult], out: Files) -> None:
    """Write a table of the first interpreter's worst, median and best answer in each part."""
    chosen = []
    for name, result in parts.items():
        score = HEADLINE[result.family]
        rows = _of_first_interpreter(result).sort_values(score, kind="stable")
        rows = rows.iloc[[0, len(rows) // 2, -1]].assign(part=name, rank=["worst", "median", "best"])
        chosen.append(rows.assign(score=rows[score])[["part", "rank", "score", "truth", "description", "code"]])
    write_csv(out, "answers", pd.concat(chosen))


def draw_fits(parts: Mapping[str, FindResult], out: Files) -> None:
    """Plot the numeric fits with the median and the largest error, for each part and condition."""
    lines = []
    for result in parts.values():
        if result.family == "numeric":
            rows = _of_first_interpreter(result).sort_values("nmse", kind="stable")
            rows = rows.assign(condition=rows["subsets"].str[1], source=result.source)
            groups = [group for _, group in rows.groupby("condition")]
            lines += [
                pd.DataFrame([group.iloc[len(group) // 2] for group in groups]).assign(rank="median"),
                pd.DataFrame([group.iloc[-1] for group in groups]).assign(rank="worst"),
            ]
    if not lines:
        return
    numbers = pd.concat(lines)[["source", "condition", "rank", "function", "nmse", "scale_free_error", "code"]]
    note = (
        "Black: the function without its noise. Blue, dashed: the answer. Dots: the queries. Shaded: where it is "
        "corrupted. For each condition, the function with the median NMSE and that with the worst. The approximating "
        "networks were trained again, since the official weights are not used."
    )
    with figure(out, "fits", numbers, title="Example fits", note=note, size=(12, 1.2 + 1.9 * len(lines))) as drawing:
        for panels, line in zip(drawing.subplots(len(lines), len(_CONDITIONS)), lines, strict=True):
            for axes, condition in zip(panels, _CONDITIONS, strict=True):
                if (example := line[line["condition"] == condition]).empty:
                    axes.set_axis_off()
                else:
                    _fit(axes, example.iloc[0])


def _of_first_interpreter(result: FindResult) -> pd.DataFrame:
    table = result.table()
    return table[table["interpreter"] == table["interpreter"].iloc[0]]


def _fit(axes: Axes, row: "pd.Series[float]") -> None:
    curve, fitted, inputs, outputs = (np.array(row[name], float) for name in ("curve", "fitted", "inputs", "outputs"))
    if row["interval"] is not None:
        axes.axvspan(*np.clip(np.array(row["interval"]), *SPAN), color=ORANGE, alpha=0.2, linewidth=0)
    axes.plot(inputs, outputs, ".", color=CONTROL, markersize=3)
    axes.plot(GRID, curve, color=INK, linewidth=1.2)
    axes.plot(GRID, fitted, "--", color=BLUE, linewidth=1.4)
    # A query beside a pole, or a wild answer, would flatten the curve.
    shown = np.concatenate([curve[np.isfinite(curve)], np.nanquantile([*outputs, 0.0], [0.05, 0.95])])
    margin = 0.1 * np.ptp(shown) or 1
    axes.set(xlim=SPAN, ylim=(shown.min() - margin, shown.max() + margin))
    axes.set_title(
        f"{row['source']}, {row['condition']}\n{row['rank']}: NMSE {row['nmse']:.2g}", fontsize=9, loc="right"
    )
    axes.tick_params(labelsize=8)
