"""The names and keys of the study's tables, and the comparison with the control that is derived from them."""

import pandas as pd
from scipy.stats import fisher_exact

TABLES = (
    "alignment behaviours by_size counts cover decay generalisability rcic rules searches seconds sizes top validity"
).split()
# The columns that identify a behaviour, and those that identify a search.
BEHAVIOUR = ["classifier", "behaviour"]
SEARCH = [*BEHAVIOUR, "eraser", "algorithm", "directions"]

LEVEL = 0.01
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
    keys = [*BEHAVIOUR, "eraser", "algorithm", "kind"]
    columns = [*keys, "words_cover", "of_images", "random_covers", "of_random_images", "p_value", "words_are"]
    if cover.empty:
        return pd.DataFrame(columns=columns)
    rows = []
    for key, pair in where(cover, k=1).merge(searches[[*SEARCH, "explained"]]).groupby(keys, sort=False):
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
    return pd.DataFrame(rows, columns=columns)
