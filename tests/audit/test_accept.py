"""Reading known findings, and recognising them in another audit."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from visaudit.audit.accept import match_known, read_known
from visaudit.errors import InputError
from visaudit.findings import Accuracy, Finding, Scope, Shares, Swap


def within(attribute, name="husky", effect=0.3, rival=None, **more):
    scope = Scope("confusion" if rival else "class", name, rival or name, name)
    return Finding(attribute, attribute, effect, (0.1, 0.5), 0.001, 20, 20, scope=scope, **more)


def swapped(name, other, also=()):
    swap = Swap("colour", other, 1, Shares(1, 0), Shares(0, 1), Accuracy(1, 0.5, 0), True, 0.1, also=also)
    base = within("colours", name, mean_with=0.9, mean_without=0.1)
    scope = base.scope._replace(title=f"{name} and {other}")
    return replace(base, study="shortcuts", evidence="swaps", swap=swap, scope=scope)


def report(*findings, without=()):
    records = [{key: value for key, value in f.record().items() if key not in without} for f in findings]
    Path("report.json").write_text(json.dumps({"format": "visaudit.audit", "format_version": 1, "findings": records}))
    return read_known(Path("report.json"))


@pytest.mark.parametrize(
    ("new", "known"),
    [
        (within("snow"), True),
        (within("ice", synonyms=("snow",)), True),
        (within("winter"), True),
        (within("snow", effect=-0.3, rival="wolf"), True),
        (within("ice", effect=-0.3, synonyms=("snow",)), False),
        (within("snow", rival="wolf"), False),
        (within("ice", "wolf", synonyms=("snow",)), False),
        (within("grass"), False),
        (swapped("b", "a"), True),
        (swapped("c", "b"), True),
        (swapped("a", "d"), False),
    ],
)
def test_a_finding_is_known_by_its_id_or_as_the_same_reliance(new, known):
    accepted = report(within("snow", synonyms=("winter",)), swapped("a", "b", also=("b and c",)))
    seen, not_seen = match_known(accepted, [new])
    assert seen == [new.id] * known and len(not_seen) == 2 - known


def test_a_report_of_the_first_release_has_no_ids_and_is_accepted_all_the_same():
    report(within("snow"), without=("id", "subject_kind", "cost", "condition", "measured"))
    Path("report.json").write_text(Path("report.json").read_text().replace('"kind": "word"', '"kind": "class"'))
    assert match_known(read_known(Path()), [within("snow"), within("ice")]) == ([within("snow").id], [])


FINDINGS = [within("blue sky", "tench, Tinca tinca"), within("snow", "crème brûlée"), within("hat")]


@pytest.mark.parametrize(
    ("form", "encoding"),
    [
        ("{0}\r\n{1}\r\n", "utf-16"),
        ("Known findings\n\n- `{0}`\n2. {1}.\n", "cp1252"),
        ("{0}  # Unlike {2}\n# {2}\n{1}", "utf-8-sig"),
        ('id,effect\n"{0}",-0.3\n{1},-0.2\n', "utf-8"),
        ("{0};{1}", "utf-8"),
        ('["{0}", "{1}"]', "utf-8"),
        ("['{0}', '{1}']", "utf-8"),
    ],
)
def test_a_list_of_ids_is_read_as_people_save_it(form, encoding):
    ids = [finding.id for finding in FINDINGS]
    Path("known.txt").write_bytes(form.format(*ids).encode(encoding))
    assert match_known(read_known(Path("known.txt")), FINDINGS) == (ids[:2], [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("snow\nhat", "lists no finding id"),
        ('{"format": "visaudit.leakage"}', "is not an audit's report"),
        ('{"format": "visaudit.audit", "findings": [{}]}', "are damaged"),
        ('{"format": ', "is not valid JSON"),
        ("<!doctype html>", "is a web page"),
    ],
)
def test_a_file_that_holds_no_findings_is_refused(content, message):
    Path("known").write_text(content)
    with pytest.raises(InputError, match=message):
        read_known(Path("known"))
