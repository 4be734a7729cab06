"""Each behaviour in a few plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from scipy.stats import fisher_exact

from visaudit.explain.settings import ENUMERATOR_NAMES, ERASER_NAMES
from visaudit.report.explain.saved import SEARCH, Saved, where
from visaudit.report.explain.wording import KIND_NAMES, signed_words
from visaudit.report.tables import markdown_table, markdown_text

_LEVEL = 0.01
_FEW_IMAGES = 20
_LEGEND = (
    "An abductive rule is enough to keep a prediction; erasing a contrastive one changes it. Rules are chosen on half "
    "of a behaviour's images. A rule fires on an image that has its signs and for whose own prediction it holds."
)


def against_random(saved: Saved) -> pd.DataFrame:
    """For each search, whether its commonest explanation covers more images than the control's, by Fisher's test."""
    best = saved.table("cover").query("k == 1").merge(saved.table("searches")[[*SEARCH, "images"]])
    rows = []
    for key, pair in best.groupby([*SEARCH[:-1], "kind"], sort=False):
        counts = {
            row["directions"]: (round(row["coverage"] * row["images"]), row["images"])
            for row in pair.to_dict("records")
        }
        (words, images), (random, random_images) = counts.get("words", (0, 0)), counts.get("random", (0, 0))
        p_value = fisher_exact(
            [[words, images - words], [random, random_images - random]], alternative="greater"
        ).pvalue
        verdict = "better" if p_value <= _LEVEL else "no better" if random_images else "no control"
        if words or random:
            rows.append((*key, words, images, random, random_images, p_value, verdict))
    counted = ["words_cover", "of_images", "random_covers", "of_random_images"]
    return pd.DataFrame(rows, columns=[*SEARCH[:-1], "kind", *counted, "p_value", "words_are"])


def summarise(saved: Saved, comparisons: pd.DataFrame) -> str:
    rules, searches = saved.table("rules"), saved.table("searches")
    blocks = ["# Explanations", _LEGEND]
    for row in saved.behaviours.to_dict("records"):
        key = {"classifier": row["classifier"], "behaviour": row["behaviour"]}
        blocks += [markdown_text(f"## {row['classifier']}: {row['behaviour']}"), _images(row, saved)]
        if row["qualify_with_words"]:
            blocks.append(_verdict(where(comparisons, **key)))
            blocks += _caveats(where(searches, directions="words", **key))
            blocks += _rules(where(rules, **key))
    return "\n\n".join(blocks) + "\n"


def _images(row: dict[Any, Any], saved: Saved) -> str:
    if not row["images"]:
        others = saved.details["classifiers"][row["classifier"]]["behaviours_with_images"]
        return f"No image has this behaviour. These do have images: {markdown_text(others)}."
    text = (
        f"Images: {row['images']}. The alignment changes the prediction of {row['changed_by_alignment']}, which are "
        f"left out. Erasing every concept changes it for {row['qualify_with_words']} with words, and for "
        f"{row['qualify_with_random']} with random directions."
    )
    if not row["qualify_with_words"]:
        return f"{text} **Nothing found.** Use more concepts, or fewer dimensions."
    return text + " **That is too few to trust what follows.**" * (row["qualify_with_words"] < _FEW_IMAGES)


def _verdict(comparisons: pd.DataFrame) -> str:
    if comparisons.empty:
        return "No explanation was found to compare with random directions."
    if (comparisons["words_are"] == "no control").all():
        return "Random directions change no prediction here, so there is no coverage to compare with."
    better = comparisons["words_are"] == "better"
    if not better.any():
        return (
            "**Words do no better than random directions** in any search, so their coverage is no evidence of meaning."
        )
    text = f"Words beat random directions in {better.sum()} of {len(better)} comparisons (p ≤ {_LEVEL})."
    others = [
        f"{ERASER_NAMES[row['eraser']]} {ENUMERATOR_NAMES[row['algorithm']]} ({KIND_NAMES[row['kind']]})"
        for row in comparisons[~better].to_dict("records")
    ]
    return text + (f" **Words do no better** for {', '.join(others)}." if others else "")


def _caveats(searches: pd.DataFrame) -> Iterator[str]:
    if changed := searches["changed_by_eraser"].max():
        yield f"SpLiCE cannot explain {changed} of the images: it changes their prediction with nothing erased."
    if searches["unfinished"].any():
        yield f"**Partial:** the time limit cut short {(searches['unfinished'] > 0).sum()} of {len(searches)} searches."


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
