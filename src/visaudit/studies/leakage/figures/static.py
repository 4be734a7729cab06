"""Figures of the leakage score ℓ beside its controls: at the end of training, and along the way."""

import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from visaudit.plotting.style import BLUE, CONTROL, GREEN, INK, ORANGE, SKY, VERMILION, figure, interval_bars
from visaudit.plotting.tables import write_csv
from visaudit.store.atomic import Files
from visaudit.studies.leakage.method.results import Measures, StaticLeakage
from visaudit.studies.leakage.result import TrajectoryResult
from visaudit.studies.leakage.sentences import REMOVALS, crossover_sentences

# The label, colour and line style of each estimate.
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
    "leace": ("LEACE erasure", GREEN, "-."),
    "true_concepts": ("True concepts taken out", SKY, "-."),
    "standard_backbone": ("Standard backbone", ORANGE, "-."),
}
_DEFINITION = "ℓ = (residual accuracy − chance) / (full accuracy − chance)."


def draw_static(measures: Measures, source: str, out: Files) -> None:
    """Draw the accuracies and ℓ of one checkpoint, and tabulate ℓ for each removal."""
    static, table = measures.static, _estimates(measures.static)
    note = (
        f"The residual is the last stage's features without the {REMOVALS[static.removed]}. {_DEFINITION} Whiskers "
        f"are 95% intervals over {measures.held_out:,} held-out rows. Data: {source}."
    )
    title = "How much of the label survives removing the concepts"
    with figure(out, "4_static_leakage", table, title=title, note=note, size=(11, 4.2)) as drawing:
        left, right = drawing.subplots(1, 2)
        for axes, styles, form in ((left, _ACCURACIES, "{:.1%}"), (right, _SCORES, "{:.2f}")):
            rows = table[table["name"].isin(list(styles))]
            interval_bars(axes, rows, [styles[name][1] if name != "full" else GREEN for name in rows["name"]], form)
        left.axvline(static.chance, color=INK, linestyle=":", linewidth=1)
        left.set(xlabel=f"Held-out accuracy (dotted: chance, {static.chance:.1%})")
        left.set_title("A fresh linear classifier on each input")
        left.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        right.set(xlabel="Leakage score ℓ")
        right.set_title("The score beside its controls")
    removals = [(REMOVALS[name], score.value, *score.interval) for name, score in static.by_removal.items()]
    write_csv(out, "score_by_removal", pd.DataFrame(removals, columns=["taken_out", "score", "low", "high"]))


def draw_trajectory(trajectory: TrajectoryResult, out: Files) -> None:
    """Draw the accuracies and ℓ against the epoch of concept training."""
    table = pd.concat([_estimates(point.static).assign(epoch=point.epoch) for point in trajectory.checkpoints])
    removed, crossovers = REMOVALS[trajectory.settings.remove], trajectory.crossovers
    note = (
        f"{' '.join(crossover_sentences(crossovers))} Each point is the static protocol, with the {removed} taken out. "
        f"{_DEFINITION} Bands are 95% intervals. Data: {trajectory.origin['source']}."
    )
    with figure(out, "5_trajectory", table, title="Leakage during training", note=note, size=(11, 5.4)) as drawing:
        left, right = drawing.subplots(1, 2)
        if (crossover := crossovers["soft"]).kind == "crosses" and crossover.epoch is not None:
            left.axvline(crossover.epoch, color=INK, linestyle=":", label=f"Crossover, epoch {crossover.epoch}")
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


def _estimates(static: StaticLeakage) -> pd.DataFrame:
    estimates = static.accuracies | static.scores
    rows = [
        (measure, name, label, estimates[name].value, *estimates[name].interval)
        for measure, styles in (("accuracy", _ACCURACIES), ("score", _SCORES))
        for name, (label, *_) in styles.items()
        if name in estimates
    ]
    return pd.DataFrame(rows, columns=["measure", "name", "of", "value", "low", "high"])
