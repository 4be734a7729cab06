"""A user's vocabulary, the split of their photos, and the control that their rules must pass."""

import re
import zlib
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, ttest_ind

from visaudit.arrays import unit_rows
from visaudit.errors import InputError
from visaudit.studies.explain.figures import draw
from visaudit.studies.explain.inputs import word_candidates
from visaudit.studies.explain.method.behaviours import Behaviour
from visaudit.studies.explain.method.classifier import AlignedClassifier
from visaudit.studies.explain.method.control import control_p_value
from visaudit.studies.explain.method.photo_vocabulary import photo_vocabulary
from visaudit.studies.explain.method.presence import Candidates, WordPresence
from visaudit.studies.explain.method.selection import select_words
from visaudit.studies.explain.method.split import Split
from visaudit.studies.explain.result import ExplainResult
from visaudit.studies.explain.run import ExplainInputs, run
from visaudit.studies.explain.settings import ExplainSettings

THINGS, SIDE = ["snow", "grass", "ball", "hat"], 64


def world(seed=0, count=180, snow=4.0):
    """Photos that show each thing a third of the time, and a model that says "sled" for snow."""
    rng = np.random.default_rng(seed)
    shows = rng.random((count, len(THINGS))) < 1 / 3
    embeddings = np.hstack([shows, rng.normal(0, 0.08, (count, SIDE - len(THINGS)))])
    others = np.hstack([np.zeros((200, len(THINGS))), unit_rows(rng.standard_normal((200, SIDE - len(THINGS))))])
    vectors = np.vstack([np.eye(len(THINGS), SIDE), others])
    names = (*THINGS, *(f"absent {number}" for number in range(20)))
    score = snow * (shows[:, 0] - 0.5) + rng.normal(0, 0.5, count)
    candidates = Candidates(names, vectors[: len(names)], np.zeros(len(names), bool), vectors)
    return embeddings, np.stack([0 * score, score], axis=1), candidates


def embed(texts):
    vectors = [np.random.default_rng(zlib.crc32(text.encode())).standard_normal(SIDE) for text in texts]
    return unit_rows(np.array(vectors))


def split_of(logits, groups=None):
    groups = np.arange(len(logits)) if groups is None else groups
    return Split.draw(groups, np.zeros(len(logits), int), logits.argmax(axis=1), seed=0)


def test_a_group_stays_on_one_side_and_counts_once_among_the_held_out():
    rng = np.random.default_rng(0)
    groups, predicted, selected = rng.integers(60, size=300), rng.integers(2, size=300), rng.random(300) < 0.5
    split = Split.draw(groups, predicted, predicted, seed=0)
    assert not set(groups[split.choosing]) & set(groups[~split.choosing])
    assert len(set(groups[split.choosing])) == 20
    choosing, held_out = split.sides(selected)
    assert sorted(choosing) == np.flatnonzero(selected & split.choosing).tolist() and selected[held_out].all()
    assert sorted(groups[held_out]) == sorted(set(groups[selected & ~split.choosing]))
    with pytest.raises(InputError, match="in one group"):
        Split.draw(0 * groups, predicted, predicted, seed=0)


def test_a_word_is_shown_only_if_it_stands_out_in_some_photos_and_not_in_all():
    embeddings, _, candidates = world()
    embeddings[:, THINGS.index("hat")] = 1  # Like a dog's name, in photos of dogs.
    embeddings[:, THINGS.index("ball")] -= 1  # Some photos are less unlike it, but none is like it.
    shown = WordPresence.fit(embeddings, candidates).shown
    assert shown[: len(THINGS)].tolist() == [True, True, False, False]


def test_a_word_is_not_shown_if_another_describes_its_photos_better():
    embeddings, _, candidates = world()
    vectors = candidates.vectors.copy()
    vectors[-1] = unit_rows(vectors[0] + vectors[-1])  # Like "sled", which stands out in any photo of snow.
    assert not WordPresence.fit(embeddings, candidates._replace(vectors=vectors)).shown[-1]
    vectors[0] = vectors[-2]
    assert WordPresence.fit(embeddings, candidates._replace(vectors=vectors)).shown[-1]


def test_the_chosen_words_are_well_conditioned_and_a_synonym_gives_way_to_the_clearer_word():
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((200, 5))
    presence = np.repeat(causes, 2, axis=1) + rng.normal(0, 0.2, (200, 10))
    targets, clearer_second = causes @ [[8.0], [4], [2], [1], [0.5]], presence * np.tile([1, 2], 5)
    chosen = select_words(presence, targets, 10, clearer_second)
    assert chosen[:4].tolist() == [1, 3, 5, 7] and len(chosen) == 5
    assert np.linalg.cond(np.corrcoef(presence[:, chosen].T)) < 2 < 20 < np.linalg.cond(np.corrcoef(presence.T))
    assert select_words(presence, targets, 1, last=np.arange(10) < 2)[0] in (2, 3)


def test_erasing_a_word_undoes_what_was_planted_and_held_out_logits_play_no_part():
    embeddings, logits, candidates = world()
    split, rows = split_of(logits), np.arange(len(logits))
    words = photo_vocabulary(embeddings, logits, candidates, split, 24, 0, seed=0).words
    problem, snowy = words.problem(rows), embeddings[:, 0] > 0.5
    assert words.names[0] == "snow"
    np.testing.assert_allclose(problem.head(problem.embeddings), logits, atol=1e-9)
    assert ((words.strengths(rows)[:, 0] > 0) == snowy).all()
    assert (words.strengths(rows)[snowy, 0] * words.fitted.weight[1, 0]).mean() == pytest.approx(4, abs=0.6)

    scrambled = np.where(split.choosing[:, None], logits, -logits)
    again = photo_vocabulary(embeddings, scrambled, candidates, split, 24, 0, seed=0).words
    assert again.names == words.names and (again.fitted.weight == words.fitted.weight).all()


def test_images_that_show_no_word_are_refused_unless_the_user_gave_some():
    embeddings, logits, candidates = world()
    blank = Candidates(("x", "y"), np.eye(2, SIDE, 2), np.zeros(2, bool), candidates.reference)
    embeddings[:, 2:4] *= 0.01
    with pytest.raises(InputError, match="no words suit these images"):
        photo_vocabulary(embeddings, logits, blank, split_of(logits), 24, 0, seed=0)
    given = photo_vocabulary(embeddings, logits, blank._replace(given=np.ones(2, bool)), split_of(logits), 24, 0, 0)
    assert given.absent and given.absent == set(given.words.names)


@pytest.mark.parametrize(("tiles", "refused"), [(0.1, False), (0.5, True)])
def test_everyday_words_do_not_explain_satellite_images_but_the_users_own_do(tiles, refused):
    images = embed(["a satellite image" if number < 100 * tiles else "snow" for number in range(100)])
    names = word_candidates(embed, images, ["Forest"], ["snow", "denim"], ["a field boundary"]).names
    assert names == ("a field boundary", "Forest", *(() if refused else ("snow", "denim")))
    if refused:
        with pytest.raises(InputError, match="look like satellite images"):
            word_candidates(embed, images, ["Forest"], ["snow", "denim"], [])


def test_an_animal_is_a_candidate_only_if_photos_match_it_better_than_other_animals():
    dog, crow, horse = embed(["dog", "crow", "horse"])
    images = unit_rows(np.array([dog] * 60 + [dog + 0.6 * crow] * 30 + [horse] * 10))  # Black dogs are like crows.
    words = ["dog", "crow", "horse", "snow"]
    assert word_candidates(embed, images, [], words, []).names == ("dog", "horse", "snow")
    assert "crow" in word_candidates(embed, images, ["crow"], words, []).names
    assert "crow" in word_candidates(embed, images, [], words, ["crow"]).names


def test_within_labels_a_word_gets_no_credit_for_the_class_that_it_comes_with():
    embeddings, logits, candidates = world(snow=2.0)
    labels = (embeddings[:, THINGS.index("hat")] > 0.5).astype(int)
    logits[:, 1] += 8 * labels
    split = split_of(logits)
    across, within = (
        photo_vocabulary(embeddings, logits, candidates, s, 24, 0, 0).words for s in (split, split.within(labels))
    )
    assert (across.names[0], within.names[0]) == ("hat", "snow")
    assert within.fitted.weight[1, 0] == pytest.approx(2, abs=0.5)
    assert split.within(np.array([0] * 6 + [1, 2])).strata.tolist() == [0] * 6 + [-1, -1]


def test_the_p_value_is_the_t_tests_against_the_draws_unless_one_does_as_well_or_photos_are_few():
    draws = np.array([0.1, 0.3, 0.2, 0.0])
    expected = ttest_ind(np.arctanh([0.7]), np.arctanh(draws), alternative="greater").pvalue
    assert control_p_value(0.7, draws, 500) == pytest.approx(expected)
    assert control_p_value(0.7, np.array([0.7] + [0] * 18), 500) == control_p_value(0.7, draws, 2) == 1


@pytest.mark.parametrize(("usual", "spread", "photos"), [(0.3, 0.15, 400), (0.3, 0, 50), (0, 0.1, 12)])
def test_one_more_draw_passes_at_most_at_the_level(usual, spread, photos):
    rng, runs, level = np.random.default_rng(0), 3000, 0.01
    margins = unit_rows(rng.standard_normal((1, photos)))[0]
    correlations = unit_rows(rng.standard_normal((500, photos))) @ margins
    draws = np.tanh(rng.normal(usual, spread, (runs, 20)) + np.arctanh(rng.choice(correlations, (runs, 20))))
    passed = sum(control_p_value(draw[0], draw[1:], photos) <= level for draw in draws)
    assert passed <= binom.ppf(0.999, runs, level)


def test_draws_that_find_no_rule_do_not_let_a_chance_correlation_pass():
    rng = np.random.default_rng(0)
    chance = [np.corrcoef(rng.standard_normal((2, 20)))[0, 1] for _ in range(2000)]
    passed = sum(control_p_value(correlation, np.zeros(19), 19) <= 0.01 for correlation in chance)
    assert 0 < passed <= binom.ppf(0.999, 2000, 0.01)


@pytest.fixture
def explained(monkeypatch, tmp_path):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)

    def explain(groups=None, absent=(), erasers=("ortho",), **options):
        embeddings, logits, candidates = world(**options)
        arrays = {"features": logits, "weight": np.eye(2), "bias": np.zeros(2), "embeddings": embeddings}
        arrays |= {"labels": np.zeros(len(logits), int), "class_vectors": candidates.reference[-2:]}
        settings, split = ExplainSettings(erasers=erasers, algorithms=["naive"]), split_of(logits, groups)
        classifier = AlignedClassifier.of_photos(arrays, candidates, ["cart", "sled"], split, settings, 0, draws=9)
        classifier = replace(classifier, absent=frozenset(absent))
        inputs = ExplainInputs("model", classifier, [""] * len(logits), {"source": "made up"}, split)
        run(inputs, Behaviour(kind="predicted", label="sled"), settings, seed=0).save(tmp_path)
        return ExplainResult.load(tmp_path)

    return explain


def test_the_planted_word_is_shown_under_one_level_for_every_eraser_and_kind(explained):
    alone, together = explained(), explained(erasers=["ortho", "splice", "leace"])
    assert "+snow" in alone.summary() and b"snow" in draw(alone)["coverage_model_predicted_as_sled_ortho.csv"]
    first, again = (result.tables["against_random"].query("kind == 'cxp'").iloc[0] for result in (alone, together))
    assert again.p_value / first.p_value == pytest.approx(3)


@pytest.mark.parametrize("options", [{"snow": 0.0}, {"absent": ["snow"]}, {"groups": np.arange(180) % 2}])
def test_no_rule_is_shown_that_fails_names_an_absent_word_or_rests_on_one_group(explained, options):
    result = explained(**options)
    rules = result.tables["rules"]
    assert len(rules) and not rules["beats_random"].any()
    assert "No rule:" in result.summary() or "Could not tell:" in result.summary()
    shown = [content for name, content in draw(result).items() if name.startswith(("summary", "coverage", "3_"))]
    assert not any(re.search(rf"\b({'|'.join(THINGS)})\b", content.decode()) for content in shown)
