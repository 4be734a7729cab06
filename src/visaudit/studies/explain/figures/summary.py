"""Each behaviour in a few plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from scipy.stats import fisher_exact

from visaudit.plotting.tables import markdown_table, markdown_text
from visaudit.studies.explain.figures.saved import SEARCH, Saved, where
from visaudit.studies.explain.figures.wording import KIND_NAMES, signed_words
from visaudit.studies.explain.settings import ENUMERATOR_NAMES, ERASER_NAMES

_LEVEL = 0.01
_FEW_IMAGES = 20
_FEWEST_TO_COMPARE = 10
_LEGEND = (
    "An abductive rule is enough to keep a prediction; erasing a contrastive one changes it. Rules are chosen on half "
    "of a behaviour's images. A rule fires on an image that has its signs and for whose own prediction it holds."
)


def against_random(saved: Saved) -> pd.DataFrame:
    """For each search, whether its commonest explanation covers a larger share than the control's, by Fisher's test."""
    best = saved.table("cover").query("k == 1").merge(saved.table("searches")[[*SEARCH, "explained"]])
    rows = []
    for key, pair in best.groupby([*SEARCH[:-1], "kind"], sort=False):
        counts = {
            row["directions"]: (round(row["coverage"] * row["explained"]), row["explained"])
            for row in pair.to_dict("records")
        }
        (words, images), (random, random_images) = counts.get("words", (0, 0)), counts.get("random", (0, 0))
        p_value = fisher_exact(
            [[words, images - words], [random, random_images - random]], alternative="greater"
        ).pvalue
        verdict = "better" if p_value <= _LEVEL else "no better"
        if words or random:
            rows.append(
                (
                    *key,
                    words,
                    images,
                    random,
                    random_images,
                    p_value,
                    "untested" if min(images, random_images) < _FEWEST_TO_COMPARE else verdict,
                )
            )
    counted = ["words_cover", "of_images", "random_covers", "of_random_images"]
    return pd.DataFrame(rows, columns=[*SEARCH[:-1], "kind", *counted, "p_value", "words_are"])


def summarise(saved: Saved, comparisons: pd.DataFrame) -> str:
    rules, searches = saved.table("rules"), saved.table("searches")
    blocks = ["# Explanations", _LEGEND]
    for row in saved.behaviours.to_dict("records"):
        key = {"classifier": row["classifier"], "behaviour": row["behaviour"]}
        blocks += [markdown_text(f"## {row['classifier']}: {row['behaviour']}"), _images(row, saved)]
        if row["qualify_with_words"]:
            blocks += _caveats(where(searches, **key))
            blocks += _verdict(where(comparisons, **key))
            blocks += _extremes(where(saved.table("sizes"), **key))
            blocks += _rules(where(rules, **key))
    return "\n\n".join(blocks) + "\n"


def _images(row: dict[Any, Any], saved: Saved) -> str:
    if not row["images"]:
        others = saved.details["classifiers"][row["classifier"]]["behaviours_with_images"]
        return f"No image has this behaviour. These do have images: {markdown_text(others)}."
    text = (
        f"Images: {row['images']}, less {row['changed_by_alignment']} whose prediction the alignment changes. "
        f"{row['qualify_with_words']} qualify with words, and {row['qualify_with_random']} with random directions."
    )
    nothing = " **Nothing found:** erasing every concept changes no prediction. Use more concepts, or fewer dimensions."
    return text if row["qualify_with_words"] else text + nothing


def _caveats(searches: pd.DataFrame) -> Iterator[str]:
    words = where(searches, directions="words")
    if (explained := words["explained"].max()) < _FEW_IMAGES:
        yield f"**Only {explained} could be explained, too few to trust what follows.**"
    splice = where(searches, eraser="splice").drop_duplicates("directions").to_dict("records")
    if losses := [
        f"{row['changed_by_eraser']} of {row['images']} ({row['directions']})"
        for row in splice
        if row["changed_by_eraser"]
    ]:
        yield f"SpLiCE changes the prediction with nothing erased for {' and '.join(losses)}, which it skips."
    if searches["unfinished"].any():
        yield f"**Partial:** the time limit cut short {(searches['unfinished'] > 0).sum()} of {len(searches)} searches."


def _verdict(comparisons: pd.DataFrame) -> Iterator[str]:
    if comparisons.empty:
        return
    better, no_better, untested = (where(comparisons, words_are=word) for word in ("better", "no better", "untested"))
    if len(better):
        tested = len(better) + len(no_better)
        yield f"Words beat random directions in {len(better)} of {tested} comparisons (p ≤ {_LEVEL})."
    if len(better) and len(no_better):
        groups = [
            f"{ERASER_NAMES[str(eraser)]} {KIND_NAMES[str(kind)]} ({', '.join(own['algorithm'].map(ENUMERATOR_NAMES))})"
            for (eraser, kind), own in no_better.groupby(["eraser", "kind"], sort=False)
        ]
        yield f"**Words do no better** for {'; '.join(groups)}."
    elif len(no_better):
        yield "**Words do no better than random directions**, so their coverage is no evidence of meaning."
    if len(untested):
        erasers = ", ".join(untested["eraser"].map(ERASER_NAMES).unique())
        yield f"Not compared with random directions, as one side explains under {_FEWEST_TO_COMPARE} images: {erasers}."


def _extremes(sizes: pd.DataFrame) -> Iterator[str]:
    medians = [
        f"{ERASER_NAMES[row['eraser']]} {row['algorithm']} {KIND_NAMES[row['kind']]} {row['median']:g}"
        for row in sizes.to_dict("records")
        if row["algorithm"] not in ENUMERATOR_NAMES and row["explanations"]
    ]
    if medians:
        yield f"Median number of concepts: {'; '.join(medians)}."


def _rules(rules: pd.DataFrame) -> Iterator[str]:
    """For each eraser and kind, the rules of the algorithm whose first rule covered most where it was chosen."""
    if rules.empty:
        return
    shown = []
    for _, own in rules.groupby(["eraser", "kind"], sort=False):
        firsts = where(own, rank=1).sort_values("chosen_on", kind="stable")
        shown += where(own, algorithm=firsts.iloc[-1]["algorithm"]).to_dict("records")

    def share(value: float | None) -> str:
        return "" if value is None or pd.isna(value) else f"{value:.0%}"

    table = [
        {
            "Eraser": ERASER_NAMES[rule["eraser"]],
            "Kind": KIND_NAMES[rule["kind"]],
            "Rule": signed_words(rule["positive"], rule["negative"], width=60),
            f"Fires on {rule['held_out_images']} held-out images": share(rule["held_out"]),
            "With the rules above": share(rule["held_out_together"]),
            f"Fires on {rule['outside_images']} outside the behaviour": share(rule["fires_outside"]),
        }
        for rule in shown
    ]
    yield markdown_table(pd.DataFrame(table))
