"""The kinds of bottleneck, side by side."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from visaudit.plotting.style import BLUE, CONTROL, GREEN, ORANGE, SKY, VERMILION, figure
from visaudit.plotting.tables import write_csv, write_for_papers
from visaudit.studies.leakage.figures.names import PURITY, capital
from visaudit.studies.leakage.figures.verdict import Content

_STYLES = {
    "sequential": (BLUE, "-"),
    "independent": (GREEN, "--"),
    "hard": (SKY, "-."),
    "joint": (ORANGE, "-"),
    "hybrid": (VERMILION, "--"),
}


def write_variant_tables(variants: Content, out: Path) -> None:
    """Every run, and the means over seeds with their standard deviations."""
    runs = pd.DataFrame(
        [
            {name: model[name] for name in ("dataset", "variant", "seed")} | _measures(model)
            for model in variants["models"]
        ]
    )
    write_csv(out, "variants_by_seed", runs)
    rows = []
    for dataset, own in runs.groupby("dataset", sort=False):
        kinds = own.groupby("variant", sort=False)
        for measure in runs.columns[3:]:
            cells = {str(kind): _summary(values) for kind, values in kinds[measure]}
            rows.append({"dataset": dataset, "measure": measure, **cells})
    write_csv(out, "variants", pd.DataFrame(rows))
    write_for_papers(out, "variants", pd.DataFrame(rows))


def draw_interventions(variants: Content, out: Path) -> None:
    points = pd.DataFrame(
        (model["dataset"], model["variant"], groups, accuracy, model["true_concept_accuracy"])
        for model in variants["models"]
        for groups, accuracy in enumerate(model["head"]["interventions"])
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
    sources = variants["sources"]
    note = (
        f"Mean and range over {variants['seeds']} seed{'s' * (variants['seeds'] > 1)}, on "
        f"{'frozen' if variants['frozen'] else 'fine-tuned'} {variants['backbone']}. A curve that stays flat or falls "
        f"shows a head that relies on something other than the concepts' truth. Data: {'; '.join(sources.values())}."
    )
    title = "Does correcting the concepts correct the label?"
    with figure(out, "interventions", numbers, title=title, note=note, size=(4.5 + 3.5 * len(sources), 4.8)) as drawing:
        panels = drawing.subplots(1, len(sources), sharey=True, squeeze=False)[0]
        for axes, dataset in zip(panels, sources, strict=True):
            own = numbers[numbers["dataset"] == dataset]
            for variant, curve in own.groupby("variant", sort=False):
                colour, line = _STYLES[str(variant)]
                axes.plot(
                    curve["groups_corrected"],
                    curve["accuracy"],
                    color=colour,
                    linestyle=line,
                    label=capital(str(variant)),
                )
                axes.fill_between(
                    curve["groups_corrected"], curve["low"], curve["high"], color=colour, alpha=0.2, linewidth=0
                )
            axes.axhline(own["ceiling"].iloc[0], color=CONTROL, linestyle=":", label="Fitted to the\ntrue concepts")
            axes.set(xlabel="Concept groups set to the truth", ylim=(0, 1.03))
            axes.set_title(dataset)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid(axis="y")
        panels[0].set_ylabel("Held-out accuracy of the label head")
        panels[0].yaxis.set_major_formatter(PercentFormatter(1))
        drawing.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")


def _measures(model: Content) -> dict[str, float | str | None]:
    head, test = model["head"], model["soft_scores_test"]
    lost = {name: 100 * drop["value"] for name, drop in head["drops"].items()}
    measures = {
        "Accuracy (%)": 100 * head["accuracy"],
        "Accuracy, all concepts corrected (%)": 100 * head["interventions"][-1],
        "Concept AUC": model["concept_auc"],
        "ℓ, binary concepts out": model["score_by_removal"]["hard"]["value"],
        "ℓ, scores out": model["score_by_removal"]["soft"]["value"],
        "ℓ, shuffled concepts out (control)": model["controls"]["shuffled"],
        "Soft minus binary (points)": 100 * model["soft_gap"],
        "Scores add to the true concepts (points)": 100 * (test["accuracy_with_scores"] - test["accuracy_true"]),
        "Verdict": {True: "leaks", False: "none found", None: "no verdict"}[model["soft_scores_leak"]],
        "Lost by scrambling within side (points)": lost["within_side"],
        "Lost with leak-free copies (points)": lost["leak_free"],
        "Lost by scrambling the side channel (points)": lost.get("side_channel"),
    }
    for name, found in model["purity"].items():
        measures |= {PURITY[name]: found["value"], f"{PURITY[name]} (control)": found["control"]}
    return measures


def _summary(values: "pd.Series[float] | pd.Series[str]") -> str:
    if not pd.api.types.is_numeric_dtype(values):
        return ", ".join(f"{word} ({count})" for word, count in values.value_counts().items())
    if np.isnan(numbers := values.to_numpy(dtype=float)).all():
        return ""
    name = str(values.name)
    digits = 1 if name.endswith(("(%)", "(points)")) else 4 if name.startswith(("CTL", "ICL")) else 3
    mean = f"{numbers.mean():z.{digits}f}".replace("-", "−")
    return mean if len(numbers) == 1 else f"{mean} ± {numbers.std(ddof=1):.{digits}f}"
