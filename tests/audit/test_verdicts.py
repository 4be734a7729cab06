"""Verdicts, costs, exit statuses, next steps and `photos.csv`."""

import json
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import visaudit
from visaudit.audit.invocation import Invocation
from visaudit.audit.plan import make_plan
from visaudit.audit.result import AuditResult
from visaudit.audit.settings import AuditSettings
from visaudit.audit.verdicts import Evidence, class_verdicts
from visaudit.cli.main import _parser, main
from visaudit.cli.options import model_options
from visaudit.data.class_names import output_aliases
from visaudit.models.settings import ModelOptions


def audit(flags="", model="honest", status=0):
    command = f"audit --model mine.py:{model} --images photos --out out --classes classes.txt --no-swaps {flags}"
    assert main(shlex.split(command)) == status
    return AuditResult.load(Path("out"))


def causes(result):
    return {record["title"]: record["cause"] for record in result.classes}


def test_a_sound_model_with_forty_photos_a_class_passes_both_gates(draw_photos, capsys):
    draw_photos(count=40)
    result = audit("--fail-on-finding --fail-on-inconclusive --pairs 24")
    assert result.verdict == "nothing_found" and causes(result) == {"zebra": None, "apple": None}
    printed = capsys.readouterr().out
    assert printed.startswith("Nothing found. The audit tested all 80 photos, in both classes.")
    assert "The edits of --pairs did not run" in printed

    for subject, outcome in zip(result.subjects, ("found", "not shown"), strict=True):
        outcomes = {"a hat": outcome, **{f"phrase {number}": "not found" for number in range(9)}}
        subject["reliance"]["phrases"] = [{"phrase": p, "outcome": o, "interval": None} for p, o in outcomes.items()]
    first, others = (line for line in result.summary().splitlines() if line.startswith("Your phrase"))
    assert first == "Your phrase 'a hat': found in zebra; not shown in apple." and others.count("'phrase") == 9
    assert len(result.tables()["phrases"]) == 20


@pytest.mark.slow
def test_only_tested_photos_are_counted_and_an_untested_class_is_inconclusive_unless_left_out(draw_photos, capsys):
    draw_photos(count=29)
    for path in sorted(Path("photos/apple").iterdir())[10:]:
        path.unlink()
    result = audit("--fail-on-finding --fail-on-inconclusive", status=4)
    assert (result.verdict, result.images["tested"], result.images["photos"]) == ("inconclusive", 29, 39)
    assert causes(result) == {"zebra": None, "apple": "too_few_photos"}
    assert capsys.readouterr().out.startswith("Could not tell for 1 of 2 classes. The audit tested 29 of 39 photos")

    report = json.loads(Path("out/report.json").read_text())
    released = list(report)[: list(report).index("visaudit") + 1]
    old = {name: report[name] for name in released if name != "verdict"} | {"images": {"photos": 39}}
    Path("out/report.json").write_text(json.dumps(old))
    assert AuditResult.load(Path("out")).summary().startswith("Nothing found. The audit tested 29 of 39 photos.")

    assert causes(audit("--class zebra --fail-on-inconclusive")) == {"zebra": None, "apple": "not_chosen"}
    Path("words.txt").write_text("a hat")
    small = audit("--class apple --words words.txt --fail-on-finding", status=2)
    assert [sentence.split(" not ")[0] for sentence in small.not_run] == [
        "--class 'apple' was",
        "The phrases of --words were",
    ]


def test_the_suggested_command_tests_the_classes_beyond_the_limit(draw_photos):
    draw_photos(count=26)
    result = audit("--max-classes 1 --fail-on-inconclusive", status=4)
    assert sorted(causes(result).values(), key=str) == [None, "beyond_limit"]
    assert main(shlex.split(result.next_steps[0]["command"])[1:]) == 0
    assert AuditResult.load(Path("out")).images["tested"] == 52


@pytest.mark.slow
def test_a_model_at_chance_is_an_error_at_the_gate_and_never_has_nothing_found(draw_photos):
    # Half of each label's photos are of the other class, so each label agrees with the model too often to look odd.
    draw_photos(count=26, name=lambda _, number: f"{['zebra', 'apple'][number // 2 % 2]}/{number}.png")
    result = audit("--min-effect 2")
    assert result.verdict == "inconclusive" and "no better than chance" in result.warnings[0]
    assert set(causes(result).values()) == {"model_at_chance"} and result.accuracy["value"] == 0.5
    assert result.why_gate_cannot_pass() and audit("--fail-on-finding", status=2).accuracy["at_chance"]


@pytest.mark.slow
def test_a_finding_has_its_cost_and_photos_and_once_accepted_passes_the_gate(draw_photos, capsys):
    draw_photos(name=lambda label, number: f"{label}/{number:03}.png")
    result = audit("--fail-on-finding", "shortcut", status=3)
    (finding,) = (finding for finding in result.findings if finding.scope.label == "apple")
    table = pd.read_csv("out/photos.csv")
    assert list(table)[:6] == ["file", "label", "predicted", "probability", "correct", "group"] and len(table) == 240

    model, prepare = runpy.run_path("mine.py")["shortcut"]()
    bands = np.stack([prepare(Image.open(f"photos/{file}"))[0, 0] for file in table["file"]])
    logits = bands @ model[1].weight.detach().numpy().T
    apple, snowy = bands[:, 1] > 0.5, bands[:, 2] > 0.5
    right = logits.argmax(axis=1) == apple
    assert table["correct"].tolist() == right.tolist() and table[finding.id][~apple].isna().all()
    assert table["probability"].tolist() == pytest.approx(1 / (1 + np.exp(-np.ptp(logits, axis=1))), abs=1e-3)
    assert (table[finding.id][apple] == snowy[apple]).mean() > 0.95
    expected = (right[apple & snowy].mean(), right[apple & ~snowy].mean(), 1 - right[apple].mean(), 120)
    assert tuple(vars(finding.cost).values()) == pytest.approx(expected, abs=0.05)
    assert result.cost_sentence(finding) in capsys.readouterr().out

    again = audit("--fail-on-finding --fail-on-inconclusive --accept out/report.json", "shortcut")
    assert again.verdict == "findings" and again.accepted == [finding.id for finding in result.findings]
    assert "none new" in capsys.readouterr().out
    other = visaudit.audit("mine.py:shortcut", "photos", classes="classes.txt", swaps=False, accept=["reliance:a:b"])
    assert not other.findings["accepted"].any() and "not seen in this audit: 'reliance:a:b'" in other.summary
    assert other.tables["photos"]["file"].tolist() == table["file"].tolist()


def test_a_groups_photos_count_once_and_copies_with_two_labels_are_listed(draw_photos):
    draw_photos(count=30, name=lambda _, number: f"={number}.png")
    Path("photos/copy.png").write_bytes(Path("photos/=0.png").read_bytes())
    rows = [f"={number}.png,{['zebra', 'apple'][number % 2]},P{number // 6}" for number in range(60)]
    Path("photos/labels.csv").write_text("\n".join(["file,class,patient", *rows, "copy.png,apple,P0"]))
    result = audit("--groups patient")
    assert [(record["distinct_photos"], record["cause"]) for record in result.classes] == [(10, "too_few_photos")] * 2
    assert any("=0.png (zebra) = copy.png (apple)" in warning for warning in result.warnings)
    groups = pd.read_csv("out/photos.csv", index_col="file")["group"]
    assert groups["'=13.png"] == "P2"  # A spreadsheet would run the bare name as a formula.


def verdict(within=0.2, swaps=0.5, undecided=(), right=40):
    predicted = np.array([0] * right + [2] * (40 - right) + [1] * 40)
    plan = make_plan(["a"] * 40 + ["b"] * 40, predicted, output_aliases("abc", 3), only=(), most=2)
    subjects = [{"reliance": {"tested": True, "smallest_effect": within}}] * len(plan.slices)
    pair = {"classes": ("a", "b"), "photos": 40, "undecided": undecided, "smallest_effect": swaps}
    evidence = Evidence(plan, np.arange(80), subjects, [(plan.classes, pair)], [], None)
    return class_verdicts(evidence)[0]


@pytest.mark.parametrize(
    ("evidence", "cause"),
    [
        ({}, None),
        ({"within": 0.9}, None),
        ({"within": 0.9, "swaps": 0.8}, "only_huge_effects"),
        ({"undecided": [{"part": "background", "effect": 0.2}]}, "undecided_swap"),
        ({"right": 4}, "seldom_right"),
    ],
)
def test_a_tested_class_is_cleared_only_if_its_tests_could_tell(evidence, cause):
    record = verdict(**evidence)
    assert (record["cause"], record["verdict"]) == (cause, "inconclusive" if cause else "nothing_found")
    assert f"{100 * evidence.get('within', 0.2):.0f} points within the class" in record["sentence"]


def test_a_suggested_command_parses_to_the_same_audit():
    options = ModelOptions(classes=Path("my classes.txt"), mean=(-0.5,), weights=Path("-w.pt"))
    settings = AuditSettings(only=("-ve", "it's $HOME; x"), swaps=False, level=0.05, probes=(Path("a"), Path("b c")))
    invocation = Invocation.of("my net.py:f", Path("ph*tos"), options, settings, {"fail_on_finding": True})
    parsed = _parser().parse_args(shlex.split(invocation.command(pairs=24))[1:])
    assert (parsed.model, parsed.images, model_options(parsed)) == ("my net.py:f", Path("ph*tos"), options)
    again = AuditSettings.from_flags(vars(parsed) | {"swaps": not parsed.no_swaps})
    assert again == settings.model_copy(update={"pairs": 24}) and parsed.fail_on_finding
    assert Invocation.of(object(), Path("photos"), options, settings, {}).command() is None
