"""Reads the findings that the user already knows, and recognises them in a new audit."""

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from visaudit.audit.advice import works_against
from visaudit.data.text import read_json, read_text
from visaudit.errors import InputError, first_line
from visaudit.findings import Finding

_WHAT_TO_GIVE = "Give an earlier report.json, its folder, or a list of finding ids such as reliance:snow:husky"
_STUDY = "(?:reliance|shortcuts|leakage):"
# An id holds no space. The ", " of a class's name is ",-" in it, and any other comma or semicolon ends it.
_ID = re.compile(rf"""(?<![^\W_]){_STUDY}(?:[^\s,;|"`“”\]]|[,;]-(?![0-9]))+""", re.IGNORECASE)
_COMMENT = re.compile(r"""(^["']?|\s)#.*""")


class KnownFinding(NamedTuple):
    """An accepted id, with the finding itself if it came from a report, or else the line that listed it."""

    id: str
    finding: Finding | None = None
    line: str = ""

    def covers(self, new: Finding) -> bool:
        """Return whether a finding of another audit is this one, perhaps under a synonym."""
        if self.finding is None:
            spellings = {_plain(text) for text in (self.id, *self.line.split())}
            return any(_plain(replace(new, attribute=name).id) in spellings for name in _names(new))
        return new.id in (self.id, self.finding.id) or _same_reliance(self.finding, new)


def read_known(source: Path | Sequence[str] | None) -> list[KnownFinding]:
    """Return the findings in a report, in its folder or in a list of ids. An empty list accepts nothing."""
    if not isinstance(source, Path):
        return _listed_ids(source or (), "'accept'")
    path = source / "report.json" if source.is_dir() else source
    if not path.exists():
        raise InputError(f"there is no file {path} to accept findings from. {_WHAT_TO_GIVE}")
    text = read_text(path).strip()
    if text.startswith("{"):
        return _reported(path)
    if text.startswith("<"):
        raise InputError(f"{path} is a web page. {_WHAT_TO_GIVE}")
    lines = text.splitlines()
    if text.startswith("["):
        with suppress(json.JSONDecodeError):  # Otherwise it is a list as Python prints it.
            lines = [str(entry) for entry in json.loads(text)]
    return _listed_ids(lines, str(path))


def match_known(known: Sequence[KnownFinding], findings: Sequence[Finding]) -> tuple[list[str], list[str]]:
    """Return the ids of the findings that are known, and the accepted ids that were not seen again."""
    seen = [finding.id for finding in findings if any(entry.covers(finding) for entry in known)]
    unseen = [entry.id for entry in known if not any(map(entry.covers, findings))]
    return seen, list(dict.fromkeys(unseen))


def _reported(path: Path) -> list[KnownFinding]:
    report = read_json(path)
    if report.get("format") != "visaudit.audit":
        raise InputError(f"{path} is not an audit's report. {_WHAT_TO_GIVE}")
    try:
        findings = [(record.get("id"), Finding.from_record(record)) for record in report["findings"]]
        return [KnownFinding(stored or finding.id, finding) for stored, finding in findings]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"the findings in {path} are damaged ({first_line(error)}). {_WHAT_TO_GIVE}") from error


def _listed_ids(lines: Sequence[str], where: str) -> list[KnownFinding]:
    """Pick the ids out of bullets, quotes, other columns and comments."""
    kept = [text for line in lines if (text := _COMMENT.sub("", line).strip())]
    known = [KnownFinding(found.rstrip("'\u2019.*"), line=line) for line in kept for found in _ID.findall(line)]
    if kept and not known:
        raise InputError(f"{where} lists no finding id. {_WHAT_TO_GIVE}")
    return known


def _same_reliance(old: Finding, new: Finding) -> bool:
    if old.study != new.study or not (old.scope and new.scope):
        return False
    if old.swap and new.swap:
        # A cause that several pairs of classes share is named after the strongest pair, which can change.
        return old.attribute == new.attribute and (_among_pairs(old, new) or _among_pairs(new, old))
    # What lowers a class's probability and what raises its rival's are one finding, which either may report.
    scopes = (old.scope, new.scope)
    same_class = old.scope.label == new.scope.label and len({scope.kind == "predicted" for scope in scopes}) == 1
    two_rivals = all(scope.kind == "confusion" for scope in scopes) and old.scope != new.scope
    named_alike = old.attribute in _names(new) or new.attribute in _names(old)
    return same_class and not two_rivals and named_alike and works_against(old) == works_against(new)


def _among_pairs(finding: Finding, other: Finding) -> bool:
    assert finding.scope and finding.swap and other.swap
    first, second = finding.scope.label, finding.swap.other_class
    return not {f"{first} and {second}", f"{second} and {first}"}.isdisjoint(other.swap.also)


def _names(finding: Finding) -> tuple[str, ...]:
    return (finding.attribute, *finding.synonyms)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
