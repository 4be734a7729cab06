"""Draws the findings in models in which nothing was planted."""

import pandas as pd

from visaudit.plotting.style import BLUE, CONTROL, ORANGE, figure
from visaudit.store.atomic import Files

_SHORTEST_AXIS = 1e-3


def plot_findings(out: Files, name: str, findings: pd.DataFrame, title: str, note: str) -> None:
    """Draw each finding's effect, with a panel for each model, since their scores have different scales."""
    groups = list(findings.groupby(["subject", "concept"], sort=False))
    heights = [len(rows) + 0.6 for _, rows in groups]
    note = (
        "Effects have 95% intervals. A diamond is the effect of paired edits, filled where "
        f"they confirm the finding. {note}"
    )
    with figure(
        out, name, findings, title=title, note=note, size=(9, 1.7 + 0.3 * sum(heights) + 0.65 * len(groups))
    ) as drawing:
        panels = drawing.subplots(len(groups), 1, height_ratios=heights, squeeze=False)[:, 0]
        for axes, ((subject, concept), rows) in zip(panels, groups, strict=True):
            labels = []
            for place, row in enumerate(rows.to_dict("records")):
                if pd.isna(row["finding"]):
                    labels.append("nothing found")
                    continue
                labels.append(row["phrase"] + ("" if pd.isna(row["among"]) else f",\namong those {row['among']}"))
                margins = [[row["effect"] - row["low"]], [row["high"] - row["effect"]]]
                axes.errorbar(row["effect"], place, xerr=margins, fmt="o", color=BLUE)
                if pd.notna(row["edit_effect"]):
                    fill = ORANGE if row["evidence"] != "association" else "none"
                    axes.plot(row["edit_effect"], place + 0.25, "D", color=ORANGE, markerfacecolor=fill)
            reach = max(_SHORTEST_AXIS, *map(abs, axes.get_xlim())) if rows["finding"].notna().any() else 1
            axes.axvline(0, color=CONTROL)
            axes.set_yticks(range(len(rows)), labels, fontsize=9)
            axes.set(
                ylim=(len(rows) - 0.4, -0.6),
                xlim=(-reach, reach),
                title=f"{subject}: {concept}, {rows['photos'].iloc[0]} photos",
            )
            axes.grid(axis="x")
        panels[-1].set_xlabel("Mean score with the attribute minus without")
