"""The names and keys of the study's tables, and the comparison with the control that is derived from them."""

from typing import Any

import pandas as pd
from scipy.stats import fisher_exact

from visaudit.studies.explain.settings import ControlSettings

TABLES = (
    "alignment behaviours by_size counts cover decay generalisability rcic rules searches seconds sizes top validity"
).split()
# The columns that identify a behaviour, and those that identify a search.
BEHAVIOUR = ["classifier", "behaviour"]
SEARCH = [*BEHAVIOUR, "eraser", "algorithm", "directions"]
_COMPARISON = [*BEHAVIOUR, "eraser", "algorithm", "kind"]
_COMPARISON_COLUMNS = [*_COMPARISON, *"words_cover of_images random_covers of_random_images p_value words_are".split()]

LEVEL = ControlSettings().level
FEWEST_TO_COMPARE = 10


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """Return the rows that have the given value in each of the named columns."""
    return table[(table[list(values)] == list(values.values())).all(axis=1)]


def with_plain_words(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with its lists of words as text, for a CSV file."""
    if table.empty or "positive" not in table:
        return table
    return table.assign(positive=table["positive"].map("; ".join), negative=table["negative"].map("; ".join))


def against_random(cover: pd.DataFrame, searches: pd.DataFrame) -> pd.DataFrame:
    """Return whether each search's commonest explanation covers a larger share than the control's, by Fisher's test."""
    if cover.empty:
        return pd.DataFrame(columns=_COMPARISON_COLUMNS)
    rows = []
    for key, pair in where(cover, k=1).merge(searches[[*SEARCH, "explained"]]).groupby(_COMPARISON, sort=False):
        counts = {
            row["directions"]: (round(row["coverage"] * row["explained"]), row["explained"])
            for row in pair.to_dict("records")
        }
        (words, images), (random, random_images) = counts.get("words", (0, 0)), counts.get("random", (0, 0))
        if words or random:
            contingency = [[words, images - words], [random, random_images - random]]
            p_value = fisher_exact(contingency, alternative="greater").pvalue
            verdict = "better" if p_value <= LEVEL else "no better"
            verdict = "untested" if min(images, random_images) < FEWEST_TO_COMPARE else verdict
            rows.append((*key, words, images, random, random_images, p_value, verdict))
    return pd.DataFrame(rows, columns=_COMPARISON_COLUMNS)


def against_draws(rules: pd.DataFrame) -> pd.DataFrame:
    """Return the same table for rules that were tested on held-out images. The draws' counts are pooled."""
    rows = []
    for rule in where(rules, rank=1).to_dict("records"):
        images, tries = rule["held_out_images"], rule["held_out_images"] * rule["control_draws"]
        counts = round(rule["held_out"] * images), images, round(rule["control_share"] * tries), tries
        verdict = "better" if rule["beats_random"] else "untested" if images < FEWEST_TO_COMPARE else "no better"
        rows.append((*(rule[key] for key in _COMPARISON), *counts, rule["p_value"], verdict))
    return pd.DataFrame(rows, columns=_COMPARISON_COLUMNS)


def passed(rules: pd.DataFrame) -> pd.DataFrame:
    """Return those of the tested rules that beat random directions."""
    return rules if rules.empty else rules[rules["beats_random"]]


def among_rules(top: pd.DataFrame, rules: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `top` whose explanation is one of these rules."""

    def identity(row: dict[Any, Any]) -> tuple[object, ...]:
        words = (frozenset(row[sign]) for sign in ("positive", "negative"))
        return (*(row[key] for key in (*BEHAVIOUR, "eraser", "directions", "kind")), *words)

    known = set(map(identity, rules.to_dict("records")))
    return top.loc[[identity(row) in known for row in top.to_dict("records")]]
