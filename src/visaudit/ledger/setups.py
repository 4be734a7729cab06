"""Compares the record of a run with a published set-up. The profile's name counts for nothing."""

from collections.abc import Iterator, Mapping
from typing import Any

from visaudit.ledger.evidence import Evidence

NO_RECORD = "no record of the set-up"


def other_values(ours: Mapping[str, Any], published: Mapping[str, Any]) -> Iterator[str]:
    """`published` has dotted names, and for each the right value, or a start of it that ends in `*`."""
    for name, right in published.items():
        value: Any = ours
        for part in name.split("."):
            value = value and value.get(part)
        if value != right and not (str(right).endswith("*") and str(value).startswith(right[:-1])):
            yield f"{name} is {value}"


def other_data(record: Mapping[str, Any], dataset: str, images: int) -> Iterator[str]:
    """`images` is how many the publisher's release has."""
    about = record["datasets"][dataset]
    if about["images"] < images:
        yield f"{about['images']:,} images of {images:,}"
    if about["note"]:
        yield about["note"]


def on_scenes(evidence: Evidence, stage: str) -> tuple[str, ...]:
    datasets = (evidence.record(stage) or {}).get("datasets", {}).values()
    return ("generated scenes",) * any(about["note"] == "generated scenes" for about in datasets)
