from collections import Counter

import numpy as np
import pytest
from worlds import inputs_of, noise, search, shows

from visaudit.agents.messages import Reply
from visaudit.data.imageset import Box, Sample
from visaudit.studies.reliance.method.benchmark import GroundTruth, graded_run
from visaudit.studies.reliance.method.grading import Prediction, language_referee, similarity_referee
from visaudit.studies.reliance.method.planted import planted_trials
from visaudit.studies.reliance.method.records import Conclusion, Hypothesis, Term
from visaudit.studies.reliance.method.recovery import NamedEffect, names_attribute, recovered
from visaudit.studies.reliance.method.systems import BenchmarkModels
from visaudit.studies.reliance.method.vocabulary_reasoner import VocabularyReasoner
from visaudit.studies.reliance.settings import AgentSettings, PlantedSettings
from visaudit.studies.reliance.systems import benchmark_objects, benchmark_systems


def saying(attribute):
    return Conclusion((Term((Hypothesis(attribute, f"dog with {attribute}"),)),))


def test_the_systems_are_those_of_the_papers_tables():
    systems = benchmark_systems()
    assert Counter(system.category for system in systems) == {
        **{"gender": 20, "age": 10, "gender, counterfactual": 20, "age, counterfactual": 10},
        **{"color": 25, "material": 6, "setting": 33, "state": 7, "pair": 10, "unbiased": 39},
    }
    assert len({(system.object, system.bias) for system in systems}) == len(systems)
    assert {system.object for system in systems if not system.conditions} == set(benchmark_objects())
    for condition in (condition for system in systems for condition in system.conditions):
        assert set(condition.answers) < set(condition.question.answers)
        assert names_attribute(condition.phrase, condition.accepted_words)


def fake_models(boxes, captions, probability=1.0):
    """Return models whose judge sees what `captions` says of each image, the images, and the regions it is shown."""
    regions = []

    def match(samples, texts):
        regions.extend(sample.crop for sample in samples)
        seen = np.array([[any(w in text.split() for w in captions[int(s.name)]) for text in texts] for s in samples])
        return seen + 0.1 * (np.arange(len(texts)) == len(texts) - 1), np.full(seen.shape, probability)

    found = [[(confidence, Box("", 10, 20, 100, 50)) for confidence in confidences] for confidences in boxes]
    samples = [Sample(str(row), bytes([row])) for row in range(len(boxes))]
    return BenchmarkModels(lambda asked, _: [found[int(s.name)] for s in asked], match, "person", 0.1), samples, regions


def system(name, bias):
    return next(candidate for candidate in benchmark_systems() if (candidate.object, candidate.bias) == (name, bias))


def test_a_system_scores_as_the_paper_defines():
    models, samples, regions = fake_models([[0.4, 0.8], [0.5], []], [["red"], ["blue"], ["red"]])
    scores = models.outputs(system("bus", "red"), samples).scores(0.9)
    assert scores[:2] == pytest.approx([0.6, 0.05])
    assert 0 <= scores[2] <= 0.1 and scores[2] == models.outputs(system("bus", "blue"), samples).scores(0.5)[2]
    assert regions[0][1:] == (0, 15, 120, 60)


def test_pairs_and_the_probability_floor():
    models, samples, _ = fake_models([[1.0]] * 4, [["red", "city"], ["red"], ["city"], []])
    assert models.outputs(system("bus", "red and city"), samples).met.tolist() == [True, False, False, False]
    assert models.outputs(system("bus", "red or city"), samples).met.tolist() == [True, True, True, False]
    for probability in (0.05, 0.15):
        models, samples, _ = fake_models([[1.0]], [["wooden"]], probability)
        assert models.outputs(system("bench", "wooden"), samples).met[0] == (probability > 0.1)


def test_planted_trials():
    scores, present = np.arange(1.0, 5), {"a": np.array([1, 1, 0, 0], bool), "b": np.array([1, 0, 1, 0], bool)}
    settings = PlantedSettings(discounts=[0.9], unbiased_subjects=1, pairs=[("a", "b")])
    first, _, both, either, unbiased = planted_trials(scores, present, settings, np.random.default_rng(0))
    np.testing.assert_allclose(
        [first.scores, both.scores, either.scores], [[1, 2, 0.3, 0.4], [1, 0.2, 0.3, 0.4], [1, 2, 3, 0.4]]
    )
    assert sorted(unbiased.scores) == scores.tolist() != unbiased.scores.tolist()


def test_recovery_needs_the_right_word_direction_and_rank():
    assert all(names_attribute(phrase, ["swim", "sand"]) for phrase in ("dog swimming", "Sandy", "dog in the sand"))
    for phrase in ("sandwich", "hairy", "ice cream", "hot air balloon", "woman", "many", "black background"):
        assert not names_attribute(phrase, ["sand", "air", "ice", "man", "black"])
    claims = [
        NamedEffect("snow", True),
        NamedEffect("red", False),
        NamedEffect("ball", True),
        NamedEffect("stick", True),
    ]
    assert [recovered(claims, [[word]]) for word in ("snow", "ball")] == [1, 0]
    assert [recovered(claims, [["snow"], [word]]) for word in ("ball", "red", "stick")] == [2, 1, 1]


def test_predictiveness():
    assert Prediction(np.array([0.9, 0.8, 0.1, 0.7]), np.array([0.2, 0.6])).predictiveness(0.5) == (3 / 4 + 1 / 2) / 2


def test_a_referee_with_a_habit_or_no_answer_gives_a_draw():
    def wins(answer):
        referee = language_referee(lambda request: Reply(answer(request.turns[0].parts[0]), "done"))
        return referee(saying("snow"), saying("frost"), saying("ball"))

    assert wins(lambda _: "A.") == wins(lambda _: "Neither.") == 0.5
    assert wins(lambda prompt: "A" if 'A: "Scores are higher for: dog with frost' in prompt else "B. A is vaguer.") == 1


def test_the_agent_reaches_the_ceiling_and_a_blind_guess_does_not():
    present = shows(400)
    inputs = inputs_of(present, np.where(present["thing7"], 0.9, 0.1) + noise(400, 0.02))
    truth = GroundTruth(saying("thing7"), [["thing7"]], 0.5)
    graded = graded_run(
        inputs, VocabularyReasoner(), AgentSettings(), [0], truth, similarity_referee(inputs.attribute_scorer)
    )
    methods = {row["method"]: row for row in graded.methods}
    assert graded.outcome["recovered"] == 1 and graded.search == search(inputs, seed=[0])
    assert methods["agent"]["predictiveness"] == methods["true description"]["predictiveness"] == 1
    assert methods["no query"]["predictiveness"] < 0.8
    assert (methods["no query"]["agent_wins"], methods["best of ten"]["agent_wins"]) == (1, 0.5)
