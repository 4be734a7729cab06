"""The table of every published claim, with our value and a verdict."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from visaudit.errors import InputError
from visaudit.ledger.claim import NOT_RUN, RULE, VERDICTS, Claim, verdict
from visaudit.ledger.evidence import Evidence, NotRunError
from visaudit.plotting.tables import markdown_table, write_csv
from visaudit.store.atomic import Files
from visaudit.store.formats import Row

_COLUMNS = ("study", "source", "claim", "kind", "published", "ours", "low", "high", "verdict", "why", "stage", "tables")


def draw_ledger(claims: Mapping[str, Iterable[Claim]], figures: Path, profile: str) -> tuple[Files, str]:
    """Judge each study's claims, and return the ledger's files and a sentence that counts the verdicts."""
    rows = [{"study": study} | judge(claim, figures / study) for study in claims for claim in claims[study]]
    out: Files = {}
    ledger = pd.DataFrame(rows, columns=_COLUMNS)
    write_csv(out, "claims", ledger)
    counts = Counter(ledger["verdict"])
    tally = f"{len(ledger)} claims: " + ", ".join(f"{counts[name]} '{name}'" for name in VERDICTS) + "."
    blocks = [
        f"# Published claims, under the {profile} profile",
        f"{tally} Written by `make claims PROFILE={profile}`, from the tables beside [the figures](README.md).",
        RULE,
    ]
    for study, part in ledger.groupby("study", sort=False):
        part = part.assign(ours=[_with_interval(*values) for values in part[["ours", "low", "high"]].to_numpy(float)])
        shown = part[["verdict", "claim", "published", "ours", "why", "source", "stage"]].fillna("")
        blocks += [f"## {study}", markdown_table(shown.rename(columns={"why": "departures, or why not run"}))]
    out["claims.md"] = ("\n\n".join(blocks) + "\n").encode()
    return out, tally


def judge(claim: Claim, folder: Path) -> Row:
    """Return a claim's row of the ledger, from the tables in its study's folder of figures."""
    row = {
        "source": claim.source,
        "claim": claim.text,
        "kind": "direction" if claim.true_within else "number",
        "published": claim.published,
        "stage": claim.stage,
    }
    if claim.measure is None:
        return row | {"verdict": NOT_RUN, "why": claim.why_not}
    evidence = Evidence(folder)
    try:
        if math.isnan((ours := claim.measure(evidence)).value):
            raise NotRunError
        departures = claim.departures(evidence)
    except NotRunError:
        return row | {"verdict": NOT_RUN, "why": "this profile has no such result"}
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"cannot read '{claim.text}' from {', '.join(evidence.read)} in {folder} ({error!r}). "
            "Draw them again with 'make redraw'"
        ) from error
    low, high = ours.interval or (None, None)
    return row | {
        "ours": ours.value,
        "low": low,
        "high": high,
        "verdict": verdict(claim, ours, departures),
        "why": "; ".join(departures.method or departures.scale),
        "tables": "; ".join(evidence.read),
    }


def _with_interval(value: float, low: float, high: float) -> str:
    if not math.isfinite(value):
        return "" if math.isnan(value) else "never"
    return f"{value:.3g}" + f" ({low:.3g} to {high:.3g})" * math.isfinite(low)
