"""The ledger as a page: a summary, the claims that were tested, and then the rest."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from visaudit.ledger.claim import AS_FAR_AS_KNOWN, DIFFERS, HOLDS, NOT_RUN, PUBLISHED_SET_UP, RULE, VERDICTS
from visaudit.plotting.tables import markdown_table, markdown_text

_TERMS = (
    'A *number* is a published figure, and a *direction* is a statement such as "A exceeds B". A claim was *tested* '
    "if it holds or differs. One marked *implied* is not stated by its source, but its method rests on it. "
    "Our values are followed by their 95% intervals."
)


def draw_page(ledger: pd.DataFrame, questions: Mapping[str, str], profile: str) -> str:
    """Return the page for a table of judged claims. `questions` says what each study asks."""
    aims, tested = ledger["kind"] == "aim", ledger["verdict"].isin([HOLDS, DIFFERS])
    shown, set_ups = _for_reading(ledger)
    blocks = [
        f"# Published claims, under the {profile} profile",
        f"Written by `make claims PROFILE={profile}`, from the tables beside [the figures](README.md). {_TERMS}",
        "## Summary",
        *_summary(ledger[~aims], ledger[aims], questions),
        "## Claims that were tested",
        "Those that differ come first. A number under *set-up* points to [how ours differs](#set-ups).",
    ]
    for study, part in shown[tested & ~aims].groupby("study", sort=False):
        blocks += [f"### {markdown_text(questions.get(str(study), str(study)))}", _table(part)]
    if aims.any():
        about = "Nobody published these. We set them for our methods. One holds only if our whole interval meets it."
        blocks += ["## Our own aims", about, _table(shown[aims])]
    blocks += ["## How a verdict is reached", RULE, "## Claims that were not tested"]
    for study, part in shown[~tested & ~aims].groupby("study", sort=False):
        blocks += [f"### {study}", _table(part)]
    listed = (f"{number}. {text}" for number, text in enumerate(set_ups, 1))
    return "\n\n".join([*blocks, "## Set-ups", "\n".join(listed) or "No claim has a value of ours."]) + "\n"


def _summary(claims: pd.DataFrame, aims: pd.DataFrame, questions: Mapping[str, str]) -> Iterator[str]:
    tested = claims[claims["verdict"].isin([HOLDS, DIFFERS])]
    verdicts, set_ups = tested["verdict"].value_counts(), tested["set_up"].value_counts()
    yield (
        f"**{len(tested)} of {len(claims)} published claims were tested: "
        f"{verdicts.get(HOLDS, 0)} held and {verdicts.get(DIFFERS, 0)} differed.** "
        f"Of those, {set_ups.get(PUBLISHED_SET_UP, 0)} ran in the published set-up, and "
        f"{set_ups.get(AS_FAR_AS_KNOWN, 0)} in one that matches it as far as it is known. Any other verdict says "
        "whether a pattern recurs with other models, data or sizes, and neither reproduces nor refutes a paper."
    )
    counts = (
        {"study": study, "question": questions.get(str(study), "")}
        | {name: int((part["verdict"] == name).sum()) for name in VERDICTS}
        for study, part in claims.groupby("study", sort=False)
    )
    yield markdown_table(pd.DataFrame(counts))
    if not (differing := tested[tested["verdict"] == DIFFERS]).empty:
        yield "These differed:"
        yield "\n".join(
            markdown_text(f"- {row['claim']}. Claimed: {row['published']}. Ours: {_ours(row)}. ({row['source']})")
            for _, row in differing.iterrows()
        )
    if len(aims):
        yield f"We met {(aims['verdict'] == HOLDS).sum()} of [our own {len(aims)} aims](#our-own-aims)."


def _for_reading(ledger: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows as they are shown, and the distinct set-ups that they refer to by number."""
    numbers: dict[str, int] = {}

    def set_up(row: "pd.Series[Any]") -> str:
        if row["verdict"] == NOT_RUN:
            return str(row["why"])
        told = {"Differs": row["why"], "Assumed": row["assumed"]}
        parts = [f"{lead}: {str(text).removesuffix('.')}." for lead, text in told.items() if text]
        if not parts:
            return str(row["set_up"])
        text = f"**{row['study']}.** {markdown_text(' '.join(parts))}"
        return f"{row['set_up']} ({numbers.setdefault(text, len(numbers) + 1)})"

    rows = [row for _, row in ledger.iterrows()]
    return ledger.assign(ours=list(map(_ours, rows)), set_up=list(map(set_up, rows))), list(numbers)


def _table(part: pd.DataFrame) -> str:
    part = part.sort_values("verdict", key=lambda verdicts: verdicts != DIFFERS, kind="stable")
    shown = part[["verdict", "claim", "published", "ours", "set_up", "source", "stage"]]
    title = "set-up" + ", or why not run" * bool((part["verdict"] == NOT_RUN).any())
    return markdown_table(shown.rename(columns={"set_up": title}))


def _ours(row: "pd.Series[Any]") -> str:
    value, low, high = row[["ours", "low", "high"]].to_numpy(float)
    if not math.isfinite(value):
        return "" if math.isnan(value) else "never"
    return f"{value:.3g}" + f" ({low:.3g} to {high:.3g})" * math.isfinite(low)
