"""FIND's results in plain words."""

from collections.abc import Mapping
from typing import Any

from visaudit.studies.find.method.results import ALL

MEASURES = {
    "success": "NMSE below 0.1",
    "scale_free_success": "scale-free error below 0.1",
    "exact_match": "exact match",
    "unit_test": "unit tests passed",
    "interval_found": "corrupted intervals found",
    "false_interval": "intervals claimed where there is none",
    "judge_ceiling": "unit tests passed by the true description",
    "neuron_agreement": "unit tests passed by the neuron itself",
    "failed": "answers missing or refused",
}
_OF_THE_BENCHMARK = ("judge_ceiling", "neuron_agreement")


def part_sentences(summary: Mapping[str, Any]) -> list[str]:
    rates = [own for own in summary["measures"] if own["subset"] == ALL and own["measure"] in MEASURES]
    rates = [own for own in rates if own["value"] or own["measure"] != "failed"]
    rates.sort(key=lambda own: list(MEASURES).index(own["measure"]))
    models = [f"{role} {summary[role]}" for role in ("llm", "neuron", "judge") if summary[role]]
    lines = [
        f"{summary['functions']} {summary['source']} functions of the {summary['family']} family, with up to "
        f"{summary['query_budget']} queries each{''.join(f'; {own}' for own in models)}."
    ]
    for interpreter in dict.fromkeys(own["interpreter"] for own in rates):
        own = [row for row in rates if row["interpreter"] == interpreter and row["measure"] not in _OF_THE_BENCHMARK]
        lines.append(f"{interpreter}: {'; '.join(_rate(row) for row in own)}.")
    if limits := {row["measure"]: _rate(row) for row in rates if row["measure"] in _OF_THE_BENCHMARK}:
        lines.append(f"For scale, with chance at 0.33: {'; '.join(limits.values())}.")
    return lines


def _rate(row: Mapping[str, Any]) -> str:
    return f"{MEASURES[row['measure']]}, {row['value']:.2f} ({row['low']:.2f} to {row['high']:.2f})"
