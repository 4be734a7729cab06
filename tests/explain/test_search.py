"""The fast searches, held to the definitions: one real erasure and one head evaluation per question."""

import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import explain_arrays

from visaudit.errors import InputError
from visaudit.explain.problem import Problem
from visaudit.explain.search import search
from visaudit.explain.settings import SearchSettings

problems = st.builds(
    lambda seed, classes: Problem.checked(**explain_arrays(seed, classes=classes)),
    st.integers(0, 10_000),
    st.integers(2, 5),
)


def predict_after_erasing(problem, image, erased):
    embedding, concepts = problem.embeddings[image], problem.concepts
    projections = concepts @ embedding * np.isin(np.arange(len(concepts)), list(erased))
    return problem.head(embedding - np.linalg.lstsq(concepts, projections, rcond=None)[0]).argmax()


def holds(problem, image, kind, members):
    own = predict_after_erasing(problem, image, [])
    if kind == "cxp":
        return predict_after_erasing(problem, image, members) != own
    return predict_after_erasing(problem, image, set(range(len(problem.concepts))) - set(members)) == own


def subsets(members, sizes):
    return [subset for size in sizes for subset in combinations(members, size)]


def is_minimal(problem, image, kind, members):
    return not any(holds(problem, image, kind, subset) for subset in subsets(members, range(1, len(members))))


def brute_force(problem, images, depth):
    return {
        (image, kind, members)
        for image in images
        for kind in ("axp", "cxp")
        for members in subsets(range(len(problem.concepts)), range(1, depth + 1))
        if holds(problem, image, kind, members) and is_minimal(problem, image, kind, members)
    }


def rows_of(problem, seed=0, **settings):
    return search(problem, SearchSettings(**settings), seed).to_table().to_pylist()


def identities(rows):
    return {(row["image"], row["kind"], tuple(row["concepts"])) for row in rows}


@given(problems, st.integers(1, 4))
def test_naive_enum_finds_exactly_the_small_minimal_sets(problem, depth):
    found = search(problem, SearchSettings(algorithm="naive", depth=depth))
    unchanged = tuple(image for image in range(3) if holds(problem, image, "axp", ()))
    rows = found.to_table().to_pylist()
    assert found.skipped == unchanged
    assert identities(rows) == brute_force(problem, set(range(3)) - set(unchanged), depth)
    assert len(identities(rows)) == len(rows)


@given(problems, st.sampled_from(["minimal", "paper"]))
def test_xpenum_returns_sets_that_hold_and_flags_the_minimal_ones(problem, shrink):
    for row in rows_of(problem, shrink=shrink, iterations=30):
        question = (problem, row["image"], row["kind"], row["concepts"])
        assert holds(*question)
        assert row["minimal"] == is_minimal(*question)
        assert row["minimal"] or shrink == "paper"
        assert row["concepts"] == sorted(set(row["concepts"]))
        assert row["signs"] == np.sign(problem.concepts[row["concepts"]] @ problem.embeddings[row["image"]]).tolist()


def test_one_pass_leaves_reducible_sets():
    rows = [row for seed in range(40) for row in rows_of(Problem.checked(**explain_arrays(seed)), shrink="paper")]
    assert {row["minimal"] for row in rows} == {True, False}


def monotone_problem(support, threshold):
    """Class 0 wins while the support of the concepts left exceeds the threshold."""
    size = len(support)
    return Problem.checked(
        [np.ones(size)], np.eye(size), list(map(str, range(size))), [support, [0] * size], [0, threshold]
    )


def test_xpenum_exhausts_a_small_monotone_problem():
    problem = monotone_problem([4, 3, 2, 1], 4.5)
    assert identities(rows_of(problem)) == brute_force(problem, [0], 4)


def test_a_set_too_large_to_prove_is_not_called_minimal():
    (axp,) = [row for row in rows_of(monotone_problem([1] * 14, 13.5)) if row["kind"] == "axp"]
    assert (len(axp["concepts"]), axp["minimal"]) == (14, False)


@pytest.mark.parametrize("algorithm", ["naive", "xpenum"])
def test_a_tie_goes_to_the_lower_class(algorithm):
    problem = monotone_problem([1, 1], 1)
    assert identities(rows_of(problem, algorithm=algorithm)) == {(0, "axp", (0,)), (0, "axp", (1,)), (0, "cxp", (0, 1))}


def test_one_seed_gives_one_answer():
    problem = monotone_problem([1] * 10, 4.5)
    assert rows_of(problem, seed=3, iterations=20) == rows_of(problem, seed=3, iterations=20)
    assert rows_of(problem, seed=3, iterations=20) != rows_of(problem, seed=4, iterations=20)


def test_duplicate_concepts_are_left_out_and_indices_stay_the_users():
    arrays = explain_arrays(5)
    plain = rows_of(Problem.checked(**arrays), algorithm="naive")
    order = [0, 0, 1, 2, 3, 4, 5, 6]
    doubled = Problem.checked(**arrays | {name: arrays[name][order] for name in ("concepts", "concept_names")})
    found = search(doubled, SearchSettings(algorithm="naive"))
    assert found.duplicate_concepts == (1,)
    assert plain
    assert [[order[c] for c in row["concepts"]] for row in found.to_table().to_pylist()] == [
        r["concepts"] for r in plain
    ]


def test_dependent_concepts_are_refused_with_the_number_that_works():
    with pytest.raises(InputError, match="keep only the first 9 concepts"):
        search(Problem.checked(**explain_arrays(0, concepts=12)), SearchSettings())
    arrays = explain_arrays(0)
    arrays["concepts"][4] = arrays["concepts"][0] - arrays["concepts"][2]
    with pytest.raises(InputError, match="concept 4 is zero or a combination"):
        search(Problem.checked(**arrays), SearchSettings())


def test_a_hopeless_depth_is_refused_at_once():
    with pytest.raises(InputError, match="Use depth 3 or less"):
        search(
            Problem.checked(**explain_arrays(0, concepts=300, dimensions=300)),
            SearchSettings(algorithm="naive", depth=6),
        )


def test_naive_enum_matches_the_authors_answers_set_for_set(outside):
    arrays = dict(np.load(outside("reference/eurosat_forest.npz")))
    answers = json.loads(outside("reference/eurosat_forest_ortho_naive.json").read_text())
    problem = Problem.checked(
        arrays["embeddings"][:2], *(arrays[n] for n in ("concepts", "concept_names", "weight", "bias"))
    )
    expected = {(a["image"], kind, tuple(members)) for a in answers for kind in ("axp", "cxp") for members in a[kind]}
    assert len(expected) > 1000
    assert identities(rows_of(problem, algorithm="naive")) == expected
