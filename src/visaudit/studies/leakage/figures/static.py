"""The published score beside its controls: at the end of training, and along the way."""

from pathlib import Path

import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from visaudit.plotting.bars import interval_bars
from visaudit.plotting.style import BLUE, CONTROL, GREEN, INK, ORANGE, SKY, VERMILION, figure
from visaudit.plotting.tables import write_csv
from visaudit.studies.leakage.figures.names import BESIDE_THE_SCORE, REMOVALS, capital
from visaudit.studies.leakage.figures.verdict import Content, crossover_sentences

# By name in `leakage.json`: label, colour and line.
_ACCURACIES = {
    "full": ("Full features", INK, "-"),
    "soft": ("Soft concepts", BLUE, "-"),
    "hard": ("Binary concepts", SKY, "-"),
    "residual": ("Residual", VERMILION, "-"),
    "true_concept_accuracy": ("True concepts (ceiling)", CONTROL, "--"),
}
_SCORES = {
    "score": ("The bottleneck", VERMILION, "-"),
    "shuffled": ("Shuffled concepts (control)", CONTROL, "--"),
    "random_subspace": ("Random subspace (control)", CONTROL, ":"),
    "leace": (capital(BESIDE_THE_SCORE["leace"]), GREEN, "-."),
    "true_concepts": ("True concepts taken out", SKY, "-."),
    "standard_backbone": ("Standard backbone", ORANGE, "-."),
}
_DEFINITION = "ℓ = (residual accuracy − chance) / (full accuracy − chance)."


def draw_static(result: Content, out: Path) -> None:
    table = _estimates(result)
    note = (
        f"The residual is the last stage's features without the {REMOVALS[result['removed']]}. {_DEFINITION} Whiskers "
        f"are 95% intervals over {result['held_out']:,} held-out rows. Data: {result['source']}."
    )
    title = "How much of the label survives removing the concepts"
    with figure(out, "4_static_leakage", table, title=title, note=note, size=(11, 4.2)) as drawing:
        left, right = drawing.subplots(1, 2)
        for axes, styles, form in ((left, _ACCURACIES, "{:.1%}"), (right, _SCORES, "{:.2f}")):
            rows = table[table["name"].isin(list(styles))]
            interval_bars(axes, rows, [styles[name][1] if name != "full" else GREEN for name in rows["name"]], form)
        left.axvline(result["chance"], color=INK, linestyle=":", linewidth=1)
        left.set(xlabel=f"Held-out accuracy (dotted: chance, {result['chance']:.1%})")
        left.set_title("A fresh linear classifier on each input")
        left.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        right.set(xlabel="Leakage score ℓ")
        right.set_title("The score beside its controls")
    removals = [
        {
            "taken_out": REMOVALS[name],
            "score": found["value"],
            "low": found["interval"][0],
            "high": found["interval"][1],
        }
        for name, found in result["score_by_removal"].items()
    ]
    write_csv(out, "score_by_removal", pd.DataFrame(removals))


def draw_trajectory(trajectory: Content, out: Path) -> None:
    table = pd.concat([_estimates(point).assign(epoch=point["epoch"]) for point in trajectory["epochs"]])
    removed = REMOVALS[trajectory["settings"]["remove"]]
    note = (
        f"{' '.join(crossover_sentences(trajectory))} Each point is the static protocol, with the {removed} taken out. "
        f"{_DEFINITION} Bands are 95% intervals. Data: {trajectory['source']}."
    )
    with figure(out, "5_trajectory", table, title="Leakage during training", note=note, size=(11, 5.4)) as drawing:
        left, right = drawing.subplots(1, 2)
        if (found := trajectory["crossover"]["soft"])["kind"] == "crosses":
            left.axvline(found["epoch"], color=INK, linestyle=":", label=f"Crossover, epoch {found['epoch']}")
        for axes, styles, measure in ((left, _ACCURACIES, "Held-out accuracy"), (right, _SCORES, "Leakage score ℓ")):
            for name, (label, colour, line) in styles.items():
                if len(curve := table[table["name"] == name]):
                    axes.plot(curve["epoch"], curve["value"], color=colour, linestyle=line, marker=".", label=label)
                    if name in ("soft", "residual", "score", "shuffled"):
                        axes.fill_between(
                            curve["epoch"], curve["low"], curve["high"], color=colour, alpha=0.15, linewidth=0
                        )
            axes.set(xlabel="Epoch of concept training", ylabel=measure)
            axes.set_ylim(bottom=min(0, axes.get_ylim()[0]))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.grid(axis="y")
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, handlelength=3)
        left.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _estimates(result: Content) -> pd.DataFrame:
    values = {**result, **result["accuracy"], **result["controls"], **result["comparisons"]}
    rows = [
        (measure, name, label, values[name], *result["intervals"][name])
        for measure, styles in (("accuracy", _ACCURACIES), ("score", _SCORES))
        for name, (label, *_) in styles.items()
        if name in values
    ]
    return pd.DataFrame(rows, columns=["measure", "name", "of", "value", "low", "high"])
