"""The sentences that sum up a result."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from visaudit.errors import on_one_line
from visaudit.studies.explain.method.explanations import KIND_NAMES, KINDS, Explanations
from visaudit.studies.explain.method.incidence import Incidence
from visaudit.studies.explain.settings import ENUMERATORS, ERASERS, EraserName
from visaudit.studies.explain.tables import FEWEST_TO_COMPARE, LEVEL, passed, where

_FEW_IMAGES = 20
_ROOM_FOR_THE_COUNT = 9
# Finding the commonest of more explanations would take more time and memory than the search did.
_MOST_TO_RANK = 2_000_000
_OF_A_BEHAVIOUR = ("searches", "against_random", "sizes", "rules")
_LEGEND = (
    "An abductive rule is enough to keep a prediction; erasing a contrastive one changes it. Rules are chosen on {} "
    "of a behaviour's images. A rule fires on an image that has its signs and for whose own prediction it holds."
)


class Heading(NamedTuple):
    """The title of a part of the summary."""

    text: str


class Paragraph(NamedTuple):
    """Some sentences, and the words among them that a page should stress."""

    text: str
    stressed: str = ""


Block = Heading | Paragraph | pd.DataFrame


def plain_text(blocks: Iterable[Block]) -> str:
    """Return a summary as text with no markup."""
    return "\n\n".join(
        block.to_string(index=False) if isinstance(block, pd.DataFrame) else on_one_line(block.text) for block in blocks
    )


def signed_words(positive: Sequence[str], negative: Sequence[str], width: int) -> str:
    """Return an explanation as text such as "+snow −sand", cut short to about `width` characters."""
    words = [f"+{word}" for word in positive] + [f"−{word}" for word in negative]
    shown = len(words)
    while shown > 1 and len(" ".join(words[:shown])) > width - (_ROOM_FOR_THE_COUNT if shown < len(words) else 0):
        shown -= 1
    return " ".join(words[:shown]) + (f", {len(words) - shown} more" if shown < len(words) else "")


def search_summary(found: Explanations, concept_names: Sequence[str], eraser: EraserName) -> Iterator[str]:
    """Yield the lines that describe one search."""
    yield (
        f"{found.count('axp'):,} abductive and {found.count('cxp'):,} contrastive explanations "
        f"for {len(found.explained()):,} of {found.images:,} images, in {found.seconds:.2f} s."
    )
    for kind in KINDS:
        if 0 < found.count(kind) <= _MOST_TO_RANK:
            incidence = Incidence.of(found, kind)
            plus, minus = (incidence.explanation(0).words(concept_names, sign) for sign in (1, -1))
            yield f"Commonest {kind}: {signed_words(plus, minus, width=80)} ({incidence.counts[0]:,} images)"
    if unchanged := len(found.skipped) - len(found.changed_by_eraser):
        yield f"Skipped {unchanged:,}: erasing every concept does not change their prediction."
    if changed := len(found.changed_by_eraser):
        yield f"Skipped {changed:,}: {ERASERS[eraser].title} changes their prediction with nothing erased."
    if found.unfinished:
        yield f"Partial: the time limit left {len(found.unfinished):,} images unfinished."
    if found.duplicate_concepts:
        names = ", ".join(concept_names[concept] for concept in found.duplicate_concepts)
        yield f"Left out as exact copies of earlier concepts: {names}"


def study_summary(tables: Mapping[str, pd.DataFrame], classifiers: Mapping[str, Mapping[str, Any]]) -> Iterator[Block]:
    """Yield the warnings about the classifiers, and then a heading and a few paragraphs for each behaviour."""
    for details in classifiers.values():
        yield from (Paragraph(f"Warning: {warning}", "Warning:") for warning in details.get("warnings", ()))
    tested = any("control_draws" in details for details in classifiers.values())
    yield Paragraph(_LEGEND.format("a third" if tested else "half"))
    for row in tables["behaviours"].to_dict("records"):
        key = {"classifier": row["classifier"], "behaviour": row["behaviour"]}
        yield Heading(f"{row['classifier']}: {row['behaviour']}")
        details = classifiers[row["classifier"]]
        if tested and row["images"]:
            yield from _tested_behaviour(row, details, {name: where(tables[name], **key) for name in _OF_A_BEHAVIOUR})
            continue
        yield _images(row, details["behaviours_with_images"])
        if row["qualify_with_words"]:
            yield from _caveats(where(tables["searches"], **key))
            yield from _verdict(where(tables["against_random"], **key))
            yield from _extremes(where(tables["sizes"], **key))
            yield from _rules(where(tables["rules"], **key))


def _tested_behaviour(
    row: dict[Any, Any], details: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
) -> Iterator[Block]:
    """Yield what a user reads about one behaviour. A rule that failed its control is left out."""
    if "vocabulary" in details:
        yield Paragraph(f"Images: {row['images']}. Words that can be erased: {', '.join(details['vocabulary'])}.")
    else:
        yield _images(row, details["behaviours_with_images"])
    if row["qualify_with_words"]:
        yield from _caveats(tables["searches"])
        yield from _extremes(tables["sizes"])
    control = f"{details['control_draws']} draws of random directions"
    if len(rules := passed(tables["rules"])):
        yield Paragraph(f"These rules beat {control} on held-out images (p ≤ {LEVEL}, for all the tests together).")
        yield from _rules(rules)
    elif tables["rules"].empty:
        yield _stressing("No rule:", " no one or two words decide these predictions, or too few images have them.")
    elif (held_out := tables["rules"]["held_out_images"].max()) < FEWEST_TO_COMPARE:
        yield _stressing("Could not tell:", f" too few distinct images were held out to test a rule on: {held_out}.")
    else:
        yield _stressing("No rule:", f" on {held_out} held-out images, words do no better than {control}.")


def _images(row: dict[Any, Any], behaviours_with_images: str) -> Paragraph:
    if not row["images"]:
        return Paragraph(f"No image has this behaviour. These do have images: {behaviours_with_images}.")
    text = (
        f"Images: {row['images']}, less {row['changed_by_alignment']} whose prediction the alignment changes. "
        f"{row['qualify_with_words']} qualify with words, and {row['qualify_with_random']} with random directions."
    )
    if row["qualify_with_words"]:
        return Paragraph(text)
    advice = "erasing every concept changes no prediction. Use more concepts, or fewer dimensions."
    return Paragraph(f"{text} Nothing found: {advice}", "Nothing found:")


def _stressing(opening: str, rest: str = "") -> Paragraph:
    return Paragraph(opening + rest, opening)


def _caveats(searches: pd.DataFrame) -> Iterator[Paragraph]:
    if (explained := where(searches, directions="words")["explained"].max()) < _FEW_IMAGES:
        yield _stressing(f"Only {explained} could be explained, too few to trust what follows.")
    for name, eraser in ERASERS.items():
        rows = where(searches, eraser=name).drop_duplicates("directions").to_dict("records")
        if losses := " and ".join(
            f"{row['changed_by_eraser']} of {row['images']} ({row['directions']})"
            for row in rows
            if row["changed_by_eraser"]
        ):
            yield Paragraph(f"{eraser.title} changes the prediction with nothing erased for {losses}, which it skips.")
    if cut_short := (searches["unfinished"] > 0).sum():
        yield _stressing("Partial:", f" the time limit cut short {cut_short} of {len(searches)} searches.")


def _verdict(comparisons: pd.DataFrame) -> Iterator[Paragraph]:
    better, no_better, untested = (where(comparisons, words_are=word) for word in ("better", "no better", "untested"))
    if len(better):
        tested = len(better) + len(no_better)
        yield Paragraph(f"Words beat random directions in {len(better)} of {tested} comparisons (p ≤ {LEVEL}).")
    if len(better) and len(no_better):
        groups = [
            f"{ERASERS[str(eraser)].title} {KIND_NAMES[str(kind)]} ({', '.join(rows['algorithm'].map(ENUMERATORS))})"
            for (eraser, kind), rows in no_better.groupby(["eraser", "kind"], sort=False)
        ]
        yield _stressing("Words do no better", f" for {'; '.join(groups)}.")
    elif len(no_better):
        yield _stressing("Words do no better than random directions", ", so their coverage is no evidence of meaning.")
    if len(untested):
        erasers = ", ".join(ERASERS[name].title for name in untested["eraser"].unique())
        reason = f"one side explains under {FEWEST_TO_COMPARE} images"
        yield Paragraph(f"Not compared with random directions, as {reason}: {erasers}.")


def _extremes(sizes: pd.DataFrame) -> Iterator[Paragraph]:
    medians = [
        f"{ERASERS[row['eraser']].title} {row['algorithm']} {KIND_NAMES[row['kind']]} {row['median']:g}"
        for row in sizes.to_dict("records")
        if row["algorithm"] not in ENUMERATORS and row["explanations"]
    ]
    if medians:
        yield Paragraph(f"Median number of concepts: {'; '.join(medians)}.")


def _rules(rules: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield a table that has, for each eraser and kind, the rules of the algorithm whose first rule covered most."""
    if rules.empty:
        return
    shown = []
    for _, candidates in rules.groupby(["eraser", "kind"], sort=False):
        firsts = where(candidates, rank=1).sort_values("chosen_on", kind="stable")
        shown += where(candidates, algorithm=firsts.iloc[-1]["algorithm"]).to_dict("records")

    def share(value: float | None) -> str:
        return "" if value is None or pd.isna(value) else f"{value:.0%}"

    yield pd.DataFrame(
        {
            "Eraser": ERASERS[rule["eraser"]].title,
            "Kind": KIND_NAMES[rule["kind"]],
            "Rule": signed_words(rule["positive"], rule["negative"], width=60),
            f"Fires on {rule['held_out_images']} held-out images": share(rule["held_out"]),
            **({"Random directions": share(rule["control_share"])} if "control_share" in rule else {}),
            "With the rules above": share(rule["held_out_together"]),
            f"Fires on {rule['outside_images']} outside the behaviour": share(rule["fires_outside"]),
        }
        for rule in shown
    )
