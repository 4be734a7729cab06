"""The agent in a made-up embedding space, in which what each photo shows is known exactly."""

import numpy as np
import pytest
from visaudit.reliance.reasoner import VocabularyReasoner

from visaudit.arrays import unit_rows
from visaudit.data.words import Word
from visaudit.errors import InputError
from visaudit.reliance.agent import find_reliance
from visaudit.reliance.benchmark import benchmark_subjects, names_attribute, recovers
from visaudit.reliance.evaluation import self_evaluate
from visaudit.reliance.pool import PhotoPool
from visaudit.reliance.settings import AgentSettings, BenchmarkSettings

ATTRIBUTES = ["snow", "ball", *(f"thing{number}" for number in range(40))]
AXES = dict(zip(["dog", *ATTRIBUTES], np.eye(len(ATTRIBUTES) + 1), strict=True))
AXES |= {"dogs": AXES["dog"], "puppy": AXES["dog"] + 0.2 * AXES["ball"], "with": 0 * AXES["dog"]}
WORDS = [Word(text, "{concept} with {word}") for text in ("dogs", "puppy", *ATTRIBUTES)]


def embed(texts):
    return unit_rows(np.array([sum(AXES[token] for token in text.split()) for text in texts]))


def photos(count, seed=0):
    rng = np.random.default_rng(seed)
    shows = rng.random((count, len(ATTRIBUTES))) < 0.3
    embeddings = np.column_stack([rng.normal(3, 1, count), shows + 0.1 * rng.standard_normal(shows.shape)])
    return embeddings, dict(zip(ATTRIBUTES, shows.T, strict=True))


def audit(embeddings, scores, seed=0, reasoner=VocabularyReasoner, **settings):
    pool = PhotoPool(embeddings, "dog", WORDS, embed)
    return find_reliance(pool, scores, reasoner(pool), AgentSettings(**settings), np.random.default_rng(seed))


@pytest.mark.parametrize("effect", [0.4, -0.4])
def test_a_planted_effect_is_named_and_measured(effect):
    embeddings, shows = photos(400)
    scores = 0.5 + effect * shows["snow"] + np.random.default_rng(1).normal(0, 0.1, 400)
    (finding,) = audit(embeddings, scores).findings
    assert "snow" in finding.attribute
    assert finding.effect == pytest.approx(effect, abs=0.05)
    assert finding.interval[0] < effect < finding.interval[1]
    assert finding.photos_with + finding.photos_without == 200
    assert "less than the 0.6 asked for" in audit(embeddings, scores, min_effect=0.6).why_nothing


@pytest.mark.parametrize("distribution", ["standard_normal", "standard_cauchy"])
def test_false_alarms_keep_to_the_level(distribution):
    embeddings, _ = photos(60)
    scores = getattr(np.random.default_rng(0), distribution)((200, 60))
    alarms = sum(bool(audit(embeddings, row, seed, level=0.1).findings) for seed, row in enumerate(scores))
    assert 0 < alarms <= 20


def test_confirmation_photos_never_reach_the_reasoner():
    seen = set()

    class Spy(VocabularyReasoner):
        def hypothesise(self, evidence, earlier, count):
            seen.update(evidence.photos.tolist())
            return super().hypothesise(evidence, earlier, count)

    embeddings, shows = photos(200)
    scores = 1 + 0.2 * shows["snow"] + np.random.default_rng(0).normal(0, 0.01, 200)
    first = audit(embeddings, scores, reasoner=Spy, rounds=6)
    assert first.findings
    assert len(seen) <= 100
    discovery = np.random.default_rng(0).permutation(200)[:100]
    second = audit(embeddings, np.where(np.isin(np.arange(200), discovery), scores, 1.0), rounds=6)
    assert (second.rounds, second.findings) == (first.rounds, ())


def test_a_convincing_round_stops_the_loop_and_a_weak_one_is_reflected_on():
    embeddings, shows = photos(400)
    assert len(audit(embeddings, np.where(shows["ball"], 1, 0.1)).rounds) == 1
    rounds = audit(embeddings, np.where(shows["ball"], 1, 0.5)).rounds
    tested = [hypothesis.attribute for past in rounds for hypothesis in past.tested]
    assert [past.claim.attribute for past in rounds[:2]] == ["ball", "dog with ball"]
    assert len(set(tested)) == len(tested) == 12


def test_the_concept_and_its_synonyms_are_never_proposed():
    embeddings, _ = photos(400)
    result = audit(embeddings, embeddings[:, 0])
    assert not result.findings
    assert [word.text for word in PhotoPool(embeddings, "dog", WORDS, embed).words] == ATTRIBUTES


def test_constant_scores_find_nothing():
    assert not audit(photos(50)[0], np.ones(50)).findings


def test_copies_of_a_photo_count_once():
    embeddings, _ = photos(30)
    assert audit(np.tile(embeddings, (10, 1)), np.tile(np.arange(30.0), 10)).photos == 30
    with pytest.raises(InputError, match="10 distinct photos are too few"):
        audit(np.tile(embeddings[:10], (10, 1)), np.ones(100))


@pytest.mark.parametrize(("high", "low", "passed"), [(0.75, 0.35, True), (0.65, 0.35, False), (0.75, 0.45, False)])
def test_the_stop_rule(high, low, passed):
    scores = np.array([low] * 10 + [9.0] * 5 + [high] * 10)
    evaluation = self_evaluate(np.arange(25.0), scores, np.arange(25), np.array([0.2] * 5 + [1.0] * 15))
    assert (evaluation.expected_high, evaluation.expected_low) == pytest.approx((high, low))
    assert evaluation.passed is passed


def test_benchmark_subjects():
    scores, present = np.arange(1.0, 9), np.arange(8) < 2
    settings = BenchmarkSettings(discounts=[0.9], unbiased_subjects=1)
    planted, unbiased = benchmark_subjects(scores, {"snow": present}, settings, np.random.default_rng(0))
    assert planted.scores == pytest.approx([1, 2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8])
    assert sorted(unbiased.scores) == scores.tolist() != unbiased.scores.tolist()


def test_recovery_needs_the_right_word_and_the_right_direction():
    assert all(names_attribute(phrase, ["swim", "sand"]) for phrase in ("dog swimming", "Sandy", "dog in the sand"))
    assert not any(
        names_attribute(phrase, ["sand", "air", "ice"])
        for phrase in ("sandwich", "hairy", "ice cream", "hot air balloon")
    )
    embeddings, shows = photos(200)
    assert recovers(audit(embeddings, 1.0 * shows["snow"]).findings, ["snow"])
    assert not recovers(audit(embeddings, 1.0 * ~shows["snow"]).findings, ["snow"])
    assert not recovers((), ["snow"])
