import pytest

from visaudit.audit.repair.result import RepairResult

GAIN = {"before": 0.6, "after": 0.0, "change_interval": (-0.8, -0.4), "edited": True}
WEAKER = "It is clearly weaker."


def repaired_border(**second_audit):
    rows = [
        {"id": name, "title": name.title(), "outcome": outcome, "regression": outcome == "new", "sentence": WEAKER}
        for name, outcome in second_audit.items()
    ]
    return RepairResult(
        outcome="repaired",
        model={},
        settings={},
        visaudit="",
        findings=[{"id": "border", "title": "Border", "kind": "region", "undecided": False, "effect": GAIN}],
        second_audit={"headline": "", "verdict": "findings", "findings": rows},
    )


@pytest.mark.parametrize(
    ("second_audit", "headline"),
    [
        ({"border": "gone"}, "Repaired"),
        ({"border": "inconclusive"}, "Repaired"),
        ({"border": "gone", "colour": "remaining"}, "Repaired"),
        ({"border": "remaining"}, "Partly repaired"),
        ({"border": "gone", "city": "new"}, "Repaired, but the second audit has a new or stronger finding"),
        ({"border": "remaining", "city": "new"}, "Partly repaired, but the second audit has a new or stronger finding"),
    ],
)
def test_a_model_is_only_partly_repaired_while_its_audit_finds_what_the_repair_aimed_at(second_audit, headline):
    lines = repaired_border(**second_audit).summary().splitlines()
    assert lines[0] == f"{headline}."
    still_found = [line.strip() for line in lines if "Still found" in line]
    assert still_found == [f"Still found: Border. {WEAKER}"] * (second_audit["border"] == "remaining")
