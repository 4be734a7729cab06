"""The tables and the figure that compare the kinds of bottleneck."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from visaudit.plotting.style import BLUE, CONTROL, GREEN, ORANGE, SKY, VERMILION, figure
from visaudit.plotting.tables import write_csv, write_for_papers
from visaudit.store.atomic import Files
from visaudit.studies.leakage.figures.soft_scores import PURITY
from visaudit.studies.leakage.method.results import Measures
from visaudit.studies.leakage.result import VariantsResult

_STYLES = {
    "sequential": (BLUE, "-"),
    "independent": (GREEN, "--"),
    "hard": (SKY, "-."),
    "joint": (ORANGE, "-"),
    "hybrid": (VERMILION, "--"),
}


def write_variant_tables(variants: VariantsResult, out: Files) -> None:
    """Tabulate every run, and the means over seeds with their standard deviations."""
    runs = pd.DataFrame(
        [
            {"dataset": dataset, "variant": variant, "seed": measures.seed} | _columns(measures)
            for dataset, variant, measures in variants.runs
        ]
    )
    write_csv(out, "variants_by_seed", runs)
    rows = []
    for dataset, dataset_runs in runs.groupby("dataset", sort=False):
        kinds = dataset_runs.groupby("variant", sort=False)
        for measure in runs.columns[3:]:
            summaries = {str(kind): _over_seeds(values) for kind, values in kinds[measure]}
            rows.append({"dataset": dataset, "measure": measure, **summaries})
    write_csv(out, "variants", pd.DataFrame(rows))
    write_for_papers(out, "variants", pd.DataFrame(rows))


def draw_interventions(variants: VariantsResult, out: Files) -> None:
    """Draw each variant's accuracy as its concepts are corrected, with a panel per dataset."""
    points = pd.DataFrame(
        (dataset, variant, groups, accuracy, measures.static.ceiling.value)
        for dataset, variant, measures in variants.runs
        if measures.head
        for groups, accuracy in enumerate(measures.head.interventions)
    ).set_axis(["dataset", "variant", "groups_corrected", "accuracy", "ceiling"], axis=1)
    numbers = (
        points.groupby(["dataset", "variant", "groups_corrected"], sort=False)
        .agg(
            accuracy=("accuracy", "mean"),
            low=("accuracy", "min"),
            high=("accuracy", "max"),
            ceiling=("ceiling", "mean"),
        )
        .reset_index()
    )
    sources = variants.sources
    note = (
        f"Mean and range over {variants.seeds} seed{'s' * (variants.seeds > 1)}, on "
        f"{'frozen' if variants.frozen else 'fine-tuned'} {variants.backbone}. A curve that stays flat or falls "
        f"shows a head that relies on something other than the concepts' truth. Data: {'; '.join(sources.values())}."
    )
    title = "Does correcting the concepts correct the label?"
    with figure(out, "interventions", numbers, title=title, note=note, size=(4.5 + 3.5 * len(sources), 4.8)) as drawing:
        panels = drawing.subplots(1, len(sources), sharey=True, squeeze=False)[0]
        for axes, dataset in zip(panels, sources, strict=True):
            curves = numbers[numbers["dataset"] == dataset]
            for variant, curve in curves.groupby("variant", sort=False):
                colour, line = _STYLES[str(variant)]
                axes.plot(
                    curve["groups_corrected"],
                    curve["accuracy"],
                    color=colour,
                    linestyle=line,
                    label=str(variant).capitalize(),
                )
                axes.fill_between(
                    curve["groups_corrected"], curve["low"], curve["high"], color=colour, alpha=0.2, linewidth=0
                )
            axes.axhline(curves["ceiling"].iloc[0], color=CONTROL, linestyle=":", label="Fitted to the\ntrue concepts")
            axes.set(xlabel="Concept groups set to the truth", ylim=(0, 1.03))
            axes.set_title(dataset)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid(axis="y")
        panels[0].set_ylabel("Held-out accuracy of the label head")
        panels[0].yaxis.set_major_formatter(PercentFormatter(1))
        drawing.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")


def _columns(measures: Measures) -> dict[str, float | str | None]:
    head, static, test = measures.head, measures.static, measures.soft_scores_test
    assert head, "every variant has a trained label head"
    lost = {name: 100 * drop.value for name, drop in head.drops.items()}
    columns: dict[str, float | str | None] = {
        "Accuracy (%)": 100 * head.accuracy.value,
        "Accuracy, all concepts corrected (%)": 100 * head.interventions[-1],
        "Concept AUC": measures.concept_auc,
        "ℓ, binary concepts out": static.by_removal["hard"].value,
        "ℓ, scores out": static.by_removal["soft"].value,
        "ℓ, shuffled concepts out (control)": static.controls["shuffled"].value,
        "Soft minus binary (points)": 100 * static.soft_gap.value,
        "Scores add to the true concepts (points)": 100 * test.gain,
        "Verdict": {True: "leaks", False: "none found", None: "no verdict"}[test.leak],
        "Lost by scrambling within side (points)": lost["within_side"],
        "Lost with leak-free copies (points)": lost["leak_free"],
        "Lost by scrambling the side channel (points)": lost.get("side_channel"),
    }
    for name, (value, control) in measures.purity.items():
        columns |= {PURITY[name]: value, f"{PURITY[name]} (control)": control}
    return columns


def _over_seeds(values: "pd.Series[float] | pd.Series[str]") -> str:
    if not pd.api.types.is_numeric_dtype(values):
        return ", ".join(f"{word} ({count})" for word, count in values.value_counts().items())
    if np.isnan(numbers := values.to_numpy(dtype=float)).all():
        return ""
    name = str(values.name)
    digits = 1 if name.endswith(("(%)", "(points)")) else 4 if name.startswith(("CTL", "ICL")) else 3
    mean = f"{numbers.mean():z.{digits}f}".replace("-", "−")
    return mean if len(numbers) == 1 else f"{mean} ± {numbers.std(ddof=1):.{digits}f}"
