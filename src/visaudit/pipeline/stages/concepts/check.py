"""The concepts study's part of the `check` stage."""

from collections.abc import Iterator
from pathlib import Path

from visaudit.pipeline.params import CheckParams
from visaudit.pipeline.stages.check import Check
from visaudit.store.formats import read_result
from visaudit.studies.concepts.result import CONCEPTS


def checks(results: Path, params: CheckParams) -> Iterator[Check]:
    """Check that ELUDE finds the concept that was withheld from it."""
    folder = results / "concepts" / params.withheld_case
    claim = f"ELUDE's first residual direction is the withheld {params.attribute}"
    if "elude_directions" not in CONCEPTS.read_json(folder / "concepts.json")["tables"]:
        yield Check(claim, False, "nothing found")
        return
    first = read_result(folder, "elude_directions").table.iloc[0]
    found = first["concept"] == params.attribute and first["withheld"] and first["auc_low"] > first["random_auc"]
    yield Check(claim, bool(found), f"{first['concept']}, AUC {first['auc']:.2f}; random {first['random_auc']:.2f}")
