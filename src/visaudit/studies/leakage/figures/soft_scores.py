"""Figures of the leakage within the concept scores, and of how reliably the verdict finds it."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from visaudit.plotting.style import BLUE, CONTROL, INK, figure, interval_bars
from visaudit.stats.inference import share_interval
from visaudit.store.atomic import Files
from visaudit.studies.leakage.method.results import Controlled, HeadTests
from visaudit.studies.leakage.result import Table

PURITY = {"ctl": "CTL", "icl": "ICL", "oracle_impurity": "Oracle impurity", "niche_impurity": "Niche impurity"}
_DROPS = {
    "binarised": "Binarised",
    "within_side": "Scrambled within\ntheir side of 0.5",
    "leak_free": "Replaced by\nleak-free copies",
    "side_channel": "Side channel\nscrambled",
}


def draw_purity(purity: dict[str, Controlled], source: str, out: Files) -> None:
    """Draw each measure of the scores' purity beside its control."""
    table = pd.DataFrame([{"measure": PURITY[name], **pair._asdict()} for name, pair in purity.items()])
    note = (
        "Higher means that the scores carry more than their own concepts. The control swaps each concept's scores "
        "among the held-out rows that share its true value, so it is as accurate and carries nothing else. Data: "
        f"{source}."
    )
    with figure(
        out, "purity", table, title="What the scores carry beyond their concepts", note=note, size=(9, 3.6)
    ) as drawing:
        for axes, row in zip(drawing.subplots(1, len(table), squeeze=False)[0], table.to_dict("records"), strict=True):
            bars = axes.bar(["Scores", "Control"], [row["value"], row["control"]], color=[BLUE, CONTROL], width=0.6)
            axes.bar_label(bars, fmt="{:.4f}", padding=3)
            axes.set_title(row["measure"])
            axes.margins(y=0.15)
            axes.set_ylim(bottom=0)
            axes.grid(axis="y")


def draw_head(head: HeadTests, ceiling: float, source: str, out: Files) -> None:
    """Draw what changed scores cost the label head, and its intervention curve below the true concepts' `ceiling`."""
    drops = pd.DataFrame(
        [(_DROPS[name], *(100 * part for part in (drop.value, *drop.interval))) for name, drop in head.drops.items()],
        columns=["of", "value", "low", "high"],
    )
    curve = pd.DataFrame({"groups_corrected": range(len(head.interventions)), "accuracy": head.interventions})
    note = (
        f"The model's own label head is right on {head.accuracy.value:.1%} of the held-out rows. The first two changes "
        "also hurt a head that only weighs concepts by confidence; the third does not. Whiskers are 95% intervals. "
        f"Groups are corrected in five random orders. Data: {source}."
    )
    numbers = pd.concat([drops.replace("\n", " ", regex=True), curve])
    with figure(
        out, "label_head", numbers, title="What the label head relies on", note=note, size=(10, 4.2)
    ) as drawing:
        left, right = drawing.subplots(1, 2)
        interval_bars(left, drops, BLUE, "{:z.1f}")
        left.set(xlabel="Points of accuracy lost")
        left.set_title("When its scores are changed")
        right.plot(curve["groups_corrected"], curve["accuracy"], color=BLUE, label="The label head")
        label = "A classifier fitted to the true concepts"
        right.axhline(ceiling, color=CONTROL, linestyle="--", label=label)
        right.set(xlabel="Concept groups set to the truth", ylabel="Held-out accuracy", ylim=(0, 1.03))
        right.set_title("When they are corrected")
        right.xaxis.set_major_locator(MaxNLocator(integer=True))
        right.yaxis.set_major_formatter(PercentFormatter(1))
        right.grid(axis="y")
        right.legend()


def draw_detection(detection: Table, out: Files) -> None:
    """Draw how often the verdict flags a planted leak, by the leak's strength."""
    table, details = detection.frame(), detection.details
    cases = table.assign(
        flagged=table["leak"].eq(True), gain=100 * (table["accuracy_with_scores"] - table["accuracy_true"])
    )
    numbers = (
        cases.groupby("points")
        .agg(cases=("flagged", "size"), flagged=("flagged", "sum"), measured_gain=("gain", "mean"))
        .reset_index()
    )
    numbers[["low", "high"]] = np.array(
        [share_interval(*pair) for pair in zip(numbers["flagged"], numbers["cases"], strict=True)]
    )
    note = (
        f"{details['cases']} made-up bottlenecks at each strength, of random sizes, with {details['train_rows']:,} "
        f"training and {details['test_rows']:,} test rows. At zero, the scores are only noisy copies of the concepts. "
        "Whiskers are 95% intervals."
    )
    with figure(
        out, "detection", numbers, title="How often the verdict finds a planted leak", note=note, size=(8, 4.4)
    ) as drawing:
        axes, rate = drawing.subplots(), numbers["flagged"] / numbers["cases"]
        whiskers = [(rate - numbers["low"]).clip(lower=0), (numbers["high"] - rate).clip(lower=0)]
        axes.errorbar(numbers["points"], rate, whiskers, color=BLUE, marker="o")
        for points, high, flagged in zip(numbers["points"], numbers["high"], numbers["flagged"], strict=True):
            axes.annotate(str(flagged), (points, high), (0, 4), textcoords="offset points", ha="center")
        axes.axhline(
            details["level"], color=INK, linestyle=":", linewidth=1, label=f"The test's level, {details['level']:.0%}"
        )
        axes.set(
            xlabel="Points that the scores add to the best possible accuracy",
            ylabel="Flagged as leaking",
            ylim=(-0.03, 1.1),
        )
        axes.set_xticks(numbers["points"])
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        axes.legend(loc="center right")
