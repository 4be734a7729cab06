"""The audit's explanations, and its switches."""

import shutil

import pytest

import visaudit
from visaudit.audit.explanations import Explainer


def audit():
    return visaudit.audit("mine.py:shortcut", "photos", classes="classes.txt", swaps=False).data


def confusion_rule(report):
    (confusion,) = (subject for subject in report["subjects"] if subject["kind"] == "confusion")
    return confusion["explanations"][0]


def test_eighty_photos_name_the_shortcut_and_the_switches_are_the_same_few_words(draw_photos, monkeypatch):
    switches, effects = [], Explainer.ablation_effects
    monkeypatch.setattr(Explainer, "ablation_effects", lambda *given: switches.append(effects(*given)) or switches[-1])
    draw_photos(count=40)
    report = audit()
    rule = confusion_rule(report)
    assert (rule["kind"], rule["positive"], rule["negative"], rule["beats_random"]) == ("cxp", ["snow"], [], True)
    assert "snow" in switches[-1].concept_names
    assert len(switches[-1].concept_names) == report["alignment"]["concepts"] <= 80 / 3 / 5


@pytest.mark.slow
def test_copies_of_photos_add_no_held_out_photos(draw_photos, tmp_path):
    draw_photos(count=40)
    once = confusion_rule(audit())["held_out"]
    for file in list(tmp_path.glob("photos/*/*.png")):
        for copy in "ab":
            shutil.copy(file, file.with_stem(file.stem + copy))
    assert confusion_rule(audit())["held_out"] == once
