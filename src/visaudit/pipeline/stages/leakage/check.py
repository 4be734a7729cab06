"""The leakage study's part of the `check` stage."""

from collections.abc import Iterator
from pathlib import Path

from visaudit.pipeline.params import CheckParams
from visaudit.pipeline.stages.check import Check
from visaudit.store.formats import read_result
from visaudit.studies.leakage.result import LEAKAGE

_CONCEPT_ACCURACY = 0.95


def checks(results: Path, params: CheckParams) -> Iterator[Check]:
    """Check that the bottleneck has learnt its concepts, and that the verdict tells a leak from noise."""
    folder = results / "leakage"
    accuracy = LEAKAGE.read_json(folder / "leakage.json")["concept_accuracy"]
    yield Check(
        f"the bottleneck gets at least {_CONCEPT_ACCURACY:.0%} of its concepts right",
        accuracy >= _CONCEPT_ACCURACY,
        f"{accuracy:.1%}",
    )
    probes = read_result(folder, "probes").table
    aucs = probes[probes["stage"] == 4].groupby("backbone")["auc"].mean()
    observed = f"AUC {aucs['bottleneck']:.3f} against {aucs['untrained']:.3f}"
    yield Check(
        "probes read them better from it than from random weights",
        bool(aucs["bottleneck"] > aucs["untrained"]),
        observed,
    )

    verdicts = {row["scores"]: row for row in read_result(folder, "soft_scores").table.to_dict("records")}
    for case, expected in (("planted leak", True), ("noisy copies", False)):
        row = verdicts[case]
        observed = f"accuracy {row['accuracy_true']:.2f} → {row['accuracy_with_scores']:.2f}, p = {row['p_value']:.2g}"
        yield Check(f"leakage {'flags the' if expected else 'clears the'} {case}", row["leak"] is expected, observed)
