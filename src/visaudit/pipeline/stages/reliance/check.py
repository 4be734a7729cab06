"""The reliance study's part of the `check` stage."""

from collections.abc import Iterator
from pathlib import Path

from visaudit.pipeline.params import CheckParams
from visaudit.pipeline.stages.check import Check
from visaudit.store.formats import read_result
from visaudit.studies.reliance.method.recovery import names_attribute


def checks(results: Path, params: CheckParams) -> Iterator[Check]:
    """Check that the agent finds the shortcut and the planted reliances, and little in the controls."""
    folder = results / "reliance"
    classifiers, details = read_result(folder, "classifiers")
    classifiers = classifiers.drop_duplicates("subject")  # The strongest finding of each.
    found = classifiers.dropna(subset="finding").set_index("subject")["finding"].to_dict()
    raising = classifiers[classifiers["effect"].astype(float) > 0]["subject"].tolist()
    shortcut, control = params.shortcut_classifier, params.control_classifier
    named = shortcut in raising and names_attribute(found[shortcut], details["attribute_words"][params.attribute])
    yield Check(f"reliance finds {params.attribute} in '{shortcut}'", named, found.get(shortcut, "nothing found"))
    yield Check(f"reliance finds nothing in '{control}'", control not in found, found.get(control, "nothing found"))

    subjects = read_result(folder, "subjects").table
    recovered = subjects[(subjects["planted"] == 1) & (subjects["variant"] == "whole pool")]["recovered"]
    alarms = subjects[(subjects["planted"] == 0) & (subjects["variant"] != "bursts, ungrouped")]["finding"].notna()
    yield Check(
        f"reliance recovers at least {params.min_recovery:.0%} of planted attributes",
        bool(recovered.mean() >= params.min_recovery),
        f"{recovered.sum()} of {len(recovered)}",
    )
    yield Check(
        f"reliance flags at most {params.max_false_alarms:.0%} of unbiased subjects",
        bool(alarms.mean() <= params.max_false_alarms),
        f"{alarms.sum()} of {len(alarms)}",
    )
