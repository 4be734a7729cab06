"""Tables of predictions, in the forms that scripts and libraries save."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from visaudit.data.imageset import Sample
from visaudit.data.predictions import predictions_in
from visaudit.data.tables import read_rows_for
from visaudit.errors import InputError

NAMES = ["owl", "cat", "dog"]
FILES = [f"{row}.png" for row in range(12)]
CHANCES = pd.DataFrame(softmax(np.random.default_rng(0).normal(0, 2, (12, 3)), axis=1), FILES, NAMES)
TOP, BEST = CHANCES.idxmax(axis=1), CHANCES.max(axis=1)
INDEX, OTHER = TOP.map(NAMES.index), np.linspace(0.1, 0.9, 12)


@pytest.fixture
def read(tmp_path):
    def scores(columns, classes=(), labels=NAMES, multi_label=False):
        pd.DataFrame(columns, FILES).to_csv(path := tmp_path / "scores.csv", index_label="file")
        table, _ = read_rows_for(path, [Sample(name, Path(name)) for name in FILES])
        found = predictions_in(table, classes, labels, multi_label)
        return pd.DataFrame(found.scores, FILES, list(found.class_names))

    return scores


@pytest.mark.parametrize(
    "columns",
    [
        CHANCES.assign(pred_idx=INDEX, quality_score=OTHER, p_id=range(12)),
        CHANCES.add_prefix("prob_").assign(pred_idx=INDEX, quality_score=OTHER, true_class_prob=BEST),
        np.log(CHANCES).add_prefix("logit_").join(CHANCES.add_prefix("pred_prob_")),
        CHANCES.rename(columns="P({})".format),
        (100 * CHANCES).astype(str) + "%",
        {"probs": [row.to_json() for _, row in CHANCES.iterrows()]},
    ],
)
def test_a_column_for_each_class_is_told_from_those_beside_it(read, columns):
    pd.testing.assert_frame_equal(read(columns), CHANCES)


@pytest.mark.parametrize(
    "columns", [CHANCES.set_axis(["class_0", "class_1", "class_2"], axis=1), {"scores": CHANCES.to_numpy().tolist()}]
)
def test_numbered_scores_take_the_names_of_the_classes(read, columns):
    pd.testing.assert_frame_equal(read(columns, NAMES), CHANCES)


@pytest.mark.parametrize(
    "columns",
    [
        {"index_0": INDEX, "index_1": (INDEX + 1) % 3, "prob_0": BEST, "prob_1": CHANCES.median(axis=1)},
        {"top1": TOP, "top1_prob": BEST, "top2": CHANCES.idxmin(axis=1), "top2_prob": CHANCES.min(axis=1)},
        {"predicted": [TOP.iloc[0].upper(), *TOP[1:]], "predicted_class_probability": BEST},
        {"pred_idx": INDEX, "pred_name": TOP, "pred_prob": BEST},
        {"predicted_class_name": TOP, "confidence": 100 * BEST, "blur_score": 90 * OTHER},
        {"pred": TOP, "conf": BEST, **pd.get_dummies(TOP[::-1].set_axis(FILES)).astype(int)},
    ],
)
def test_the_likeliest_class_keeps_its_confidence(read, columns):
    scores = read(columns, NAMES)
    assert list(scores.idxmax(axis=1)) == list(TOP)
    np.testing.assert_allclose(scores.max(axis=1), BEST)


def test_percentages_need_not_sum_to_a_hundred(read):
    chances = CHANCES[["owl", "cat"]]
    pd.testing.assert_frame_equal(read(100 * chances, labels=["owl", "cat"], multi_label=True), chances)


@pytest.mark.parametrize(
    ("columns", "labels", "message"),
    [
        ({"index": INDEX, "prob": BEST}, NAMES, "which class does 'prob'"),
        ({"label": ["cat", "dog"] * 6, "score": 0.5 + OTHER / 2}, ["cat", "dog"], "which class does 'score'"),
        ({"scores": np.sort(CHANCES)[:, ::-1].tolist()}, NAMES, "no columns that plainly hold predictions"),
        ({"quality_score": OTHER}, NAMES, "which class does 'quality_score'"),
        ({"predicted": ["cat|dog", "owl"] * 6}, NAMES, "lists several classes"),
        ((CHANCES / 2).assign(fox=OTHER), NAMES, "is 'fox'"),
    ],
)
def test_a_table_that_could_be_read_in_two_ways_is_asked_about(read, columns, labels, message):
    with pytest.raises(InputError, match=message):
        read(columns, labels=labels)
