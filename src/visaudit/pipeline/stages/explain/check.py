"""The explain study's part of the `check` stage."""

from collections.abc import Iterator
from pathlib import Path

from visaudit.pipeline.params import CheckParams
from visaudit.pipeline.stages.check import Check
from visaudit.store.formats import read_result
from visaudit.studies.reliance.method.recovery import names_attribute


def checks(results: Path, params: CheckParams) -> Iterator[Check]:
    """Check that the planted attribute explains the shortcut classifier, and not the control."""
    folder = results / "explain"
    table, details = read_result(folder, "top")
    # A reliance is what the prediction cannot lose, which is a contrastive explanation.
    table = table[(table["algorithm"] == "xpenum") & (table["kind"] == "cxp")]
    for classifier, expected in ((params.shortcut_classifier, True), (params.control_classifier, False)):
        claim = f"the commonest CXp of '{classifier}' {'is' if expected else 'is not'} {params.attribute}"
        rules = [rule for rule in table.to_dict("records") if rule["classifier"] == classifier]
        worded = [rule for rule in rules if rule["directions"] == "words"]
        if not worded:
            yield Check(claim, False, "no explanations")
            continue
        top = max(worded, key=lambda rule: rule["images"])
        random = max((rule["images"] for rule in rules if rule["directions"] == "random"), default=0)
        accepted = details["classifiers"][classifier]["attribute_words"][params.attribute]
        cited = any(names_attribute(word, accepted) for word in top["positive"])
        words = " ".join([*(f"+{word}" for word in top["positive"]), *(f"−{word}" for word in top["negative"])])
        yield Check(
            claim,
            cited and top["images"] > random if expected else not cited,
            f"{words} covers {top['images']} images, random directions {random}",
        )
