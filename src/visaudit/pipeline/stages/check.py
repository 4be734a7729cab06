"""Fails a run that misses what was planted, or finds something in a control."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from visaudit.errors import CheckError
from visaudit.pipeline.params import CheckParams
from visaudit.pipeline.run import Run
from visaudit.store.formats import CHECKS, CONCEPTS, FIND_SUMMARY, LEAKAGE, read_result
from visaudit.studies.reliance.method.recovery import names_attribute

_CONCEPT_ACCURACY = 0.95


class Check(NamedTuple):
    claim: str
    passed: bool
    seen: str


def check(run: Run) -> None:
    checks = list(run_checks(run.results, run.params.check)) if run.params.check else []
    for claim, passed, seen in checks:
        print(f"{'ok    ' if passed else 'FAILED'} {claim}: {seen}")
    if failed := [check.claim for check in checks if not check.passed]:
        raise CheckError(f"{len(failed)} of {len(checks)} checks failed: {'; '.join(failed)}")
    with run.output("check") as out:
        CHECKS.write_json(out / "checks.json", {"checks": [check._asdict() for check in checks]})


def run_checks(results: Path, params: CheckParams) -> Iterator[Check]:
    yield from _reliance(results / "reliance", params)
    yield from _explain(results / "explain", params)
    yield from _leakage(results / "leakage")
    yield from _find(results / "find")
    yield _concepts(results / "concepts" / params.withheld_case, params.attribute)


def _reliance(results: Path, params: CheckParams) -> Iterator[Check]:
    classifiers, details = read_result(results, "classifiers")
    classifiers = classifiers.drop_duplicates("subject")  # The strongest finding of each.
    found = classifiers.dropna(subset="finding").set_index("subject")["finding"].to_dict()
    raising = classifiers[classifiers["effect"].astype(float) > 0]["subject"].tolist()
    shortcut, control = params.shortcut_classifier, params.control_classifier
    named = shortcut in raising and names_attribute(found[shortcut], details["attribute_words"][params.attribute])
    yield Check(f"reliance finds {params.attribute} in '{shortcut}'", named, found.get(shortcut, "nothing found"))
    yield Check(f"reliance finds nothing in '{control}'", control not in found, found.get(control, "nothing found"))

    subjects = read_result(results, "subjects").table
    recovered = subjects[(subjects["planted"] == 1) & (subjects["variant"] == "whole pool")]["recovered"]
    alarms = subjects[subjects["planted"] == 0]["finding"].notna()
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


def _explain(results: Path, params: CheckParams) -> Iterator[Check]:
    table, details = read_result(results, "top")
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


def _leakage(results: Path) -> Iterator[Check]:
    accuracy = LEAKAGE.read_json(results / "leakage.json")["concept_accuracy"]
    yield Check(
        f"the bottleneck gets at least {_CONCEPT_ACCURACY:.0%} of its concepts right",
        accuracy >= _CONCEPT_ACCURACY,
        f"{accuracy:.1%}",
    )
    probes = read_result(results, "probes").table
    aucs = probes[probes["stage"] == 4].groupby("backbone")["auc"].mean()
    seen = f"AUC {aucs['bottleneck']:.3f} against {aucs['untrained']:.3f}"
    yield Check(
        "probes read them better from it than from random weights", bool(aucs["bottleneck"] > aucs["untrained"]), seen
    )

    verdicts = {row["scores"]: row for row in read_result(results, "soft_scores").table.to_dict("records")}
    for case, expected in (("planted leak", True), ("noisy copies", False)):
        row = verdicts[case]
        seen = f"accuracy {row['accuracy_true']:.2f} → {row['accuracy_with_scores']:.2f}, p = {row['p_value']:.2g}"
        yield Check(f"leakage {'flags the' if expected else 'clears the'} {case}", row["leak"] is expected, seen)


def _find(results: Path) -> Iterator[Check]:
    for folder in sorted(results.iterdir()):
        summary = FIND_SUMMARY.read_json(folder / "summary.json")
        low, control = summary["success_interval"][0], summary["control_rate"]
        if control is not None and summary["source"] != "withheld":
            seen = f"{summary['success_rate']:.2f}, and at least {low:.2f}, against {control:.2f}"
            yield Check(f"FIND's interpreter beats its control on '{folder.name}'", low > control, seen)


def _concepts(results: Path, attribute: str) -> Check:
    claim = f"ELUDE's first residual direction is the withheld {attribute}"
    if "elude_directions" not in CONCEPTS.read_json(results / "concepts.json")["tables"]:
        return Check(claim, False, "nothing found")
    first = read_result(results, "elude_directions").table.iloc[0]
    found = first["concept"] == attribute and first["withheld"] and first["auc_low"] > first["random_auc"]
    return Check(claim, bool(found), f"{first['concept']}, AUC {first['auc']:.2f}; random {first['random_auc']:.2f}")
