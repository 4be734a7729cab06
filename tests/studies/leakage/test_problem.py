import numpy as np
import pytest
from samples import leakage_arrays

from visaudit.errors import InputError
from visaudit.studies.leakage.method.concepts import concept_groups, concept_kind, skipped_concepts
from visaudit.studies.leakage.method.problem import LeakageProblem


def test_labels_may_be_names_or_any_integers():
    arrays = leakage_arrays(0)
    for labels in (arrays["labels"] * 10 - 5, np.array(list("abcdefgh"))[arrays["labels"]]):
        assert (LeakageProblem.checked(**arrays | {"labels": labels}).labels == arrays["labels"]).all()


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("concept_scores", lambda values: values * 9 - 4, "Apply a sigmoid"),
        ("features", lambda values: np.where(values > 1, np.nan, values), "NaN or infinite"),
        ("labels", lambda values: values[1:], r"'labels' has shape \(1199,\)"),
        ("labels", lambda values: np.where(np.arange(1200) == 1, 99, values), "class '99' has no training rows"),
        ("concept_labels", lambda values: values * 2, "only 0 and 1"),
        ("labels", lambda values: values / 3, "holds fractions"),
        ("train", np.ones_like, "same in every row"),
    ],
)
def test_bad_arrays_are_refused_by_name(name, spoil, message):
    arrays = leakage_arrays(0)
    with pytest.raises(InputError, match=message):
        LeakageProblem.checked(**arrays | {name: spoil(arrays[name])})


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"head_weight": np.ones((4, 8))}, r"'head_weight' has shape \(4, 8\), but should have shape \(8, 4\)"),
        ({"head_bias": np.ones(8)}, "without 'head_weight'"),
        ({"head_weight": np.ones((8, 4)), "head_input": "logit"}, "Did you mean 'logits'"),
        ({"concept_names": list("abca")}, "'a' 2 times"),
        ({"standard_features": np.ones((5, 3))}, "'standard_features' has shape"),
    ],
)
def test_bad_optional_arrays_are_refused_by_name(extra, message):
    with pytest.raises(InputError, match=message):
        LeakageProblem.checked(**leakage_arrays(0), **extra)


def test_rare_and_constant_concepts_are_listed_with_the_reason():
    columns = [[1, 1, 0, 0, 0, 1, 0, 0], [1, 0, 0, 0, 0, 1, 0, 0], [1, 1, 0, 0, 0, 0, 0, 0], [1] * 8]
    assert skipped_concepts("abcd", np.array(columns, dtype=bool).T, np.arange(8) < 5, 0.3) == {
        "b": "in under 30% of the training rows",
        "c": "constant in the held-out rows",
        "d": "constant in training",
    }


def test_concepts_have_a_kind_and_a_group():
    names = [
        "has_wing_color::blue",
        "has_wing_color::red",
        "has_bill_length::long",
        "has_shape::owl-like",
        "tool::saw",
        "snow",
    ]
    assert list(map(concept_kind, names)) == ["colour", "colour", "size", "shape", "tool", "ungrouped"]
    assert np.bincount(concept_groups(names))[concept_groups(names)].tolist() == [2, 2, 1, 1, 1, 1]
