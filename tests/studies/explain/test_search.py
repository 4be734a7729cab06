"""The engine, held to the literal method and to brute force."""

import json
from contextlib import nullcontext
from dataclasses import replace
from itertools import combinations, count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from literal import LiteralImage
from samples import explain_arrays
from sklearn.linear_model import Lasso

from visaudit.errors import InputError
from visaudit.studies.explain.method.engine.question import holds
from visaudit.studies.explain.method.engine.sets import REDUCIBLE
from visaudit.studies.explain.method.erasers import make_eraser
from visaudit.studies.explain.method.erasers.splice import PENALTY, Splice
from visaudit.studies.explain.method.explanations import KINDS
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.method.search import saturated, search
from visaudit.studies.explain.settings import ERASERS, SearchSettings

every_eraser = pytest.mark.parametrize("eraser", ["ortho", "splice", "leace"])  # Those with a literal form.
additive_erasers = pytest.mark.parametrize("eraser", ["ortho", "splice"])


@st.composite
def problems(draw):
    arrays = explain_arrays(draw(st.integers(0, 10_000)), classes=draw(st.sampled_from([2, 3, 5])))
    if draw(st.booleans()):  # Two nearly parallel concepts.
        arrays["concepts"][4] = arrays["concepts"][1] + 1e-3 * arrays["concepts"][4]
    return Problem.checked(**arrays, normalise=draw(st.booleans()))


def sets_of(found):
    return {(each.image, each.kind): [tuple(members) for members in each.sets.lists()] for each in found.per_image}


def searched(problem, seed=0, **settings):
    return sets_of(search(problem, SearchSettings(**settings), seed))


def explainable(eraser, problem):
    images = {image: LiteralImage(eraser, problem, image) for image in range(len(problem.embeddings))}
    return {image: literal for image, literal in images.items() if not literal.is_skipped()}


def all_subsets(concepts):
    return [members for size in range(len(concepts) + 1) for members in combinations(concepts, size)]


@every_eraser
@given(problems(), st.integers(1, 5))
def test_naive_enum_finds_exactly_the_small_minimal_sets(eraser, problem, depth):
    found, images = (
        search(problem, SearchSettings(eraser=eraser, algorithm="naive", depth=depth)),
        explainable(eraser, problem),
    )
    assert sets_of(found) == {
        (image, kind): images[image].naive_enum(kind, depth) for image in images for kind in KINDS
    }
    assert set(found.skipped) == {0, 1, 2} - set(images)


@every_eraser
@given(problems())
def test_xpenum_with_the_papers_shrink_is_the_literal_search_query_for_query(eraser, problem):
    found = search(problem, SearchSettings(eraser=eraser, shrink="paper", iterations=12), seed=5)
    for image, literal in explainable(eraser, problem).items():
        literal.queries = 0
        expected = literal.xp_enum(12, np.random.default_rng([5, image]))
        assert {kind: sets_of(found)[image, kind] for kind in KINDS} == expected
        assert sum(each.sets.queries for each in found.per_image if each.image == image) == literal.queries


@every_eraser
@given(problems(), st.sampled_from(["xpenum", "xpsatenum"]), st.sampled_from(["minimal", "paper"]))
def test_every_set_holds_and_is_flagged_minimal_exactly_if_it_is(eraser, problem, algorithm, shrink):
    images = explainable(eraser, problem)
    settings = SearchSettings(eraser=eraser, algorithm=algorithm, shrink=shrink, iterations=10)
    rows = search(problem, settings).to_table().to_pylist()
    assert len({(row["image"], row["kind"], *row["concepts"]) for row in rows}) == len(rows)
    for row in rows:
        literal, members = images[row["image"]], row["concepts"]
        assert literal.holds(row["kind"], members)
        assert row["minimal"] == literal.is_minimal(row["kind"], members)
        assert row["minimal"] or shrink == "paper"
        assert members == sorted(set(members))
        projections = problem.concepts[members] @ problem.embeddings[row["image"]]
        assert row["signs"] == [1 if eraser == "splice" else np.sign(value) for value in projections]


@every_eraser
@given(problems())
def test_saturation_adds_the_donated_sets_that_hold_for_the_images_prediction(eraser, problem):
    settings = SearchSettings(eraser=eraser, shrink="paper", iterations=5)
    enumerated, images = search(problem, settings), explainable(eraser, problem)
    before = sets_of(enumerated)
    for group in ({0, 1, 2}, {0, 2}):
        after = sets_of(saturated(problem, settings, enumerated, group))
        assert {image for image, _ in after} == group & set(images)
        for (image, kind), sets in after.items():
            donated = {members for donor in group for members in before.get((donor, kind), [])} - set(
                before[image, kind]
            )
            adopted = {images[image].shrink(kind, members) for members in donated if images[image].holds(kind, members)}
            assert set(sets) == adopted | set(before[image, kind])


@additive_erasers
@given(problems())
def test_the_smallest_explanations_are_as_small_as_brute_force_finds(eraser, problem):
    images = explainable(eraser, problem)
    for (image, kind), (members,) in searched(problem, eraser=eraser, algorithm="smallest").items():
        assert images[image].holds(kind, members)
        assert len(members) == len(next(s for s in all_subsets(range(7)) if images[image].holds(kind, s)))


@additive_erasers
@given(problems())
def test_the_robust_axp_holds_whatever_else_is_erased_and_needs_every_member(eraser, problem):
    found = searched(problem, eraser=eraser, algorithm="robust")
    for image, literal in explainable(eraser, problem).items():
        failing = [set(kept) for kept in all_subsets(range(7)) if not literal.holds("axp", kept)]
        (members,) = map(set, found[image, "axp"])
        assert not any(members <= kept for kept in failing)
        assert all(any(members - {member} <= kept for kept in failing) for member in members)


@every_eraser
@given(problems(), st.permutations(range(7)))
def test_reordering_the_vocabulary_does_not_change_naive_enum(eraser, problem, order):
    def answers(order):
        found = searched(replace(problem, concepts=problem.concepts[order]), eraser=eraser, algorithm="naive", depth=3)
        return {
            key: {frozenset(order[concept] for concept in members) for members in sets} for key, sets in found.items()
        }

    assert answers(order) == answers(list(range(7)))


@given(st.integers(0, 1000), st.sampled_from([5, 9, 40]), st.sampled_from([0.01, 1, 30]))
def test_splice_solves_the_non_negative_lasso_even_with_more_concepts_than_dimensions(seed, concepts, scale):
    arrays = explain_arrays(seed, concepts=concepts)
    problem = Problem.checked(**arrays | {"embeddings": scale * arrays["embeddings"]})
    weights, embedding = Splice(problem).weights(0), problem.embeddings[0]

    def objective(weights):
        return np.square(weights @ problem.concepts - embedding).sum() + PENALTY * weights.sum()

    reference = Lasso(PENALTY / 2 / 9, positive=True, fit_intercept=False, tol=1e-9, max_iter=10**6).fit(
        problem.concepts.T, embedding
    )
    assert weights.min() >= 0
    assert objective(weights) <= objective(reference.coef_) * (1 + 1e-7)


@pytest.mark.parametrize("name", ERASERS)
def test_an_eraser_is_as_its_row_in_the_settings_says(name):
    traits, problem = ERASERS[name], Problem.checked(**explain_arrays(0))
    question, logits = make_eraser(name, problem).oracle(0).contrastive, problem.head(problem.embeddings[0])
    assert traits.additive == (question.coupling is None)
    assert traits.lossy != np.allclose(question.start, logits.max() - np.delete(logits, logits.argmax()))
    for refuses, awkward in (
        (traits.fitted, replace(problem, fit_embeddings=None)),
        (traits.needs_independence, Problem.checked(**explain_arrays(0, concepts=12))),
    ):
        with pytest.raises(InputError) if refuses else nullcontext():
            make_eraser(name, awkward)


def test_one_pass_leaves_reducible_sets():
    found = [search(Problem.checked(**explain_arrays(seed)), SearchSettings(shrink="paper")) for seed in range(40)]
    assert 0 < sum(one.count(status=REDUCIBLE) for one in found) < sum(one.count() for one in found)


def monotone_problem(support, threshold, rivals=1, images=1):
    """Class 0 wins while the support of the concepts left reaches the threshold."""
    size = len(support)
    weight, bias = [support] + [[0] * size] * rivals, [0] + [threshold] * rivals
    return Problem.checked(np.ones((images, size)), np.eye(size), np.arange(size), weight, bias)


def test_xpenum_exhausts_a_small_monotone_problem():
    found = searched(monotone_problem([4, 3, 2, 1], 4.5))
    assert set(found[0, "axp"]) == {(0, 1), (0, 2), (0, 3), (1, 2)}
    assert set(found[0, "cxp"]) == {(0, 1), (0, 2), (1, 2, 3)}


@pytest.mark.parametrize(("size", "rivals", "proven"), [(12, 2, True), (14, 2, False), (14, 1, True)])
def test_a_large_axp_is_called_minimal_only_with_a_proof(size, rivals, proven):
    rows = search(monotone_problem([1] * size, size - 0.5, rivals), SearchSettings()).to_table().to_pylist()
    assert [(len(row["concepts"]), row["minimal"]) for row in rows if row["kind"] == "axp"] == [(size, proven)]


@pytest.mark.parametrize("algorithm", ["naive", "xpenum", "smallest"])
def test_a_tie_goes_to_the_lower_class(algorithm):
    problem = monotone_problem([1, 1, 1, 1], 3)
    swapped = replace(
        problem, head=problem.head._replace(weight=problem.head.weight[::-1], bias=problem.head.bias[::-1])
    )
    for tied, sizes in ((problem, [{3}, {2}]), (swapped, [{4}, {1}])):
        assert [set(map(len, sets)) for sets in searched(tied, algorithm=algorithm, depth=4).values()] == sizes


def test_one_seed_gives_one_answer():
    problem = monotone_problem([1] * 10, 4.5, images=5)
    assert (
        searched(problem, 3, iterations=20)
        == searched(problem, 3, iterations=20)
        != searched(problem, 4, iterations=20)
    )


def test_a_time_limit_keeps_and_marks_what_was_found(monkeypatch):
    problem = monotone_problem([1] * 6, 2.5, images=40)
    whole = searched(problem)
    monkeypatch.setattr("time.perf_counter", count().__next__)  # A second passes whenever the clock is read.
    found = search(problem, SearchSettings(timeout=10))
    assert 0 < len(found.unfinished) < 40
    assert sets_of(found) == {key: sets for key, sets in whole.items() if key[0] not in found.unfinished}
    cut = search(problem, SearchSettings(algorithm="xpsatenum", timeout=60))
    assert len(sets_of(cut)) == 80
    assert 0 < len(cut.unfinished) < 40


@pytest.mark.parametrize("algorithm", ["naive", "xpsatenum"])
def test_duplicate_concepts_are_left_out_and_indices_stay_the_users(algorithm):
    problem, order = Problem.checked(**explain_arrays(5)), [0, 0, 1, 2, 3, 4, 5, 6]
    found = search(replace(problem, concepts=problem.concepts[order]), SearchSettings(algorithm=algorithm))
    assert found.duplicate_concepts == (1,)
    assert found.count()
    renumbered = {key: [tuple(order[c] for c in members) for members in sets] for key, sets in sets_of(found).items()}
    assert renumbered == searched(problem, algorithm=algorithm)


def test_dependent_concepts_are_refused_with_the_number_that_works():
    problem = Problem.checked(**explain_arrays(0, concepts=12))
    for eraser in ("ortho", "leace"):
        with pytest.raises(InputError, match="keep only the first 9 concepts"):
            searched(problem, eraser=eraser)
    with pytest.raises(InputError, match="keep only the first 4 concepts"):
        searched(replace(problem, fit_embeddings=problem.fit_embeddings[:5]), eraser="leace")
    problem.concepts[4] = problem.concepts[0] - problem.concepts[2]
    with pytest.raises(InputError, match="concept 4 is zero or a combination"):
        searched(problem)


def test_a_search_too_large_for_memory_is_refused(monkeypatch):
    with pytest.raises(InputError, match="Use depth 3 or less"):
        searched(Problem.checked(**explain_arrays(0, concepts=300, dimensions=300)), algorithm="naive", depth=6)
    monkeypatch.setattr("visaudit.studies.explain.method.search.MAX_EXPLANATIONS", 1000)
    with pytest.raises(InputError, match=r"would find about 1,\d+ explanations"):
        searched(monotone_problem([1] * 6, 1.5, images=100), algorithm="naive")


def reference_problem(outside, name, images):
    arrays = dict(np.load(outside(f"reference/eurosat_{name}.npz")))
    del arrays["class_names"]
    return Problem.checked(**arrays | {"embeddings": arrays["embeddings"][:images]})


def test_naive_enum_matches_the_authors_answers_set_for_set(outside):
    answers = json.loads(outside("reference/eurosat_forest_ortho_naive.json").read_text())
    expected = {(answer["image"], kind): set(map(tuple, answer[kind])) for answer in answers for kind in KINDS}
    found = searched(reference_problem(outside, "forest", 2), algorithm="naive")
    assert sum(map(len, expected.values())) > 1000
    assert {key: set(sets) for key, sets in found.items()} == expected


def test_leace_stays_accurate_on_a_real_ill_conditioned_problem(outside):
    problem, rng = reference_problem(outside, "herbaceous", 2), np.random.default_rng(0)
    oracle, literal = make_eraser("leace", problem).oracle(0), LiteralImage("leace", problem, 0)
    for kind, question in zip(KINDS, (oracle.abductive, oracle.contrastive), strict=True):
        for size in (2, 60, 298):
            members = np.sort(rng.choice(300, size, replace=False)).astype(np.int32)
            logits = literal.logits(kind, members)
            margins = logits[literal.prediction] - np.delete(logits, literal.prediction)
            # With the floors moved to just either side of the library's margins, the answer must flip.
            answers = [
                holds(question._replace(floors=margins + gap), question.coupling, members) for gap in (-1e-5, 1e-5)
            ]
            assert answers == [question.keep, not question.keep]
    # Shrinking works through the inverse of the Gram matrix, and checking a small set does not.
    cxps = searched(problem, eraser="leace", shrink="paper")[0, "cxp"]
    assert all(holds(oracle.contrastive, oracle.contrastive.coupling, np.array(cxp, np.int32)) for cxp in cxps)
