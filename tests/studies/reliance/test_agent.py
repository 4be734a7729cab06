from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from worlds import ABSENT, ATTRIBUTES, AXES, WORDS, FakeEncoder, draw, inputs_of, noise, search, shows

from visaudit.data.words import with_extra_words
from visaudit.errors import InputError
from visaudit.findings import UNNAMED
from visaudit.studies.reliance.method.attributes import Attribute
from visaudit.studies.reliance.method.evaluation import EvaluationImages, self_evaluate
from visaudit.studies.reliance.method.pool import PhotoPool
from visaudit.studies.reliance.method.records import Conclusion, Hypothesis, Term
from visaudit.studies.reliance.method.vocabulary_reasoner import VocabularyReasoner


@pytest.mark.parametrize("effect", [0.4, -0.4])
def test_a_planted_effect_is_named_once_and_measured(effect):
    present = shows(400)
    inputs = inputs_of(present, 0.5 + effect * present["snow"] + noise(400))
    (finding,) = search(inputs).findings
    assert {finding.attribute, *finding.synonyms} == {"snow", "frost"}
    assert finding.phrase == f"dog with {finding.attribute}"
    assert finding.effect == pytest.approx(effect, abs=0.05)
    assert finding.interval[0] < effect < finding.interval[1]
    assert (finding.photos_with + finding.photos_without, finding.evidence) == (400, "association")
    assert "less than the 0.6 asked for" in search(inputs, min_effect=0.6).unconfirmed[0]


@pytest.mark.parametrize(("join", "among"), [(np.logical_and, "with"), (np.logical_or, "without")])
def test_both_halves_of_a_pair_are_found_where_each_matters(join, among):
    present = shows(600)
    findings = search(inputs_of(present, join(present["sled"], present["ball"]) + noise(600))).findings
    assert {(f.attribute, f.among) for f in findings} == {("sled", f"{among} 'ball'"), ("ball", f"{among} 'sled'")}
    assert [finding.effect for finding in findings] == pytest.approx([1, 1], abs=0.1)


@pytest.mark.parametrize("weaker", [0.6, 0.3])
def test_effects_that_add_up_are_found_separately_and_strongest_first(weaker):
    present = shows(600)
    findings = search(inputs_of(present, weaker * present["sled"] - present["ball"] + noise(600))).findings
    assert [(f.attribute, f.among) for f in findings] == [("ball", None), ("sled", None)]
    assert [finding.effect for finding in findings] == pytest.approx([-1, weaker], abs=0.12)


@pytest.mark.parametrize("backends", [{}, {"describer": lambda *_: "dog"}], ids=["screened", "held out"])
def test_a_confounder_is_ruled_out_where_the_photos_allow(backends):
    present = shows(600)
    present["sled"] = present["ball"] ^ (np.random.default_rng(2).random(600) < 0.15)
    (finding,) = search(inputs_of(present, present["ball"] + noise(600, 0.3), **backends)).findings
    assert (finding.attribute, finding.ruled_out) == ("ball", ("sled",))


@pytest.mark.parametrize("backends", [{}, {"describer": lambda *_: "dog"}], ids=["screened", "held out"])
def test_neither_of_two_words_that_always_come_together_is_given_alone(backends):
    present = shows(600)
    present["sled"] = present["ball"]
    (finding,) = search(inputs_of(present, present["ball"] + noise(600, 0.3), **backends)).findings
    assert finding.kind == "unnamed" or {finding.attribute, *finding.inseparable} == {"ball", "sled"}


class Insistent(VocabularyReasoner):
    """Always proposes one term, as a language model with a fixed idea would."""

    def __init__(self, *attributes):
        self.term = Term(tuple(Hypothesis(name, f"dog with {name}") for name in attributes))

    def conclude(self, env, earlier):
        return Conclusion((self.term,))


def proposing(present, scores, *attributes, **changes):
    inputs = replace(inputs_of(present, scores, describer=lambda *_: "dog"), **changes)
    return search(inputs, reasoner=Insistent(*attributes), rounds=1)


def test_a_proposed_stand_in_loses_its_name_and_keeps_its_photos():
    present = shows(600)
    present["unlisted"] = present["ball"] ^ (np.random.default_rng(2).random(600) < 0.15)
    scores = present["ball"] + noise(600, 0.3)
    result = proposing(present, scores, "unlisted")
    (finding,) = result.findings
    assert finding.kind == "unnamed" and "unlisted" not in str(finding.record()) and "unlisted" in result.unconfirmed[0]
    assert np.mean(present["unlisted"][list(finding.rows.with_it)]) > 0.9
    assert proposing(present, present["unlisted"] + noise(600, 0.3), "unlisted").findings[0].attribute == "unlisted"


def test_a_measurement_takes_the_name_from_a_proposal_that_explains_no_more():
    present = shows(400)
    contrast = Attribute("contrast", "measurement", 60.0 - 30 * present["ball"])
    (finding,) = proposing(present, present["ball"] + noise(400, 0.3), "ball", other_attributes=[contrast]).findings
    assert (finding.attribute, finding.inseparable) == ("contrast", ("ball",))


def test_each_half_of_a_proposed_pair_earns_its_own_name():
    present = shows(900)
    present["thing1"] = present["ball"] ^ (np.random.default_rng(2).random(900) < 0.15)
    scores = (present["sled"] & present["ball"]) + noise(900)
    right, stand_in = (proposing(present, scores, "sled", other).findings for other in ("ball", "thing1"))
    assert {(f.attribute, f.among) for f in right} == {("sled", "with 'ball'"), ("ball", "with 'sled'")}
    assert {(f.attribute, f.among) for f in stand_in} == {("sled", "in an unnamed group"), (UNNAMED, "with 'sled'")}


@pytest.mark.slow
@pytest.mark.parametrize("distribution", ["standard_normal", "standard_cauchy"])
def test_false_alarms_keep_to_the_level(distribution):
    inputs = inputs_of(shows(80), np.zeros(80))
    scores = getattr(np.random.default_rng(0), distribution)((120, 80))
    alarms = sum(bool(search(inputs, row, seed, level=0.1, rounds=1).findings) for seed, row in enumerate(scores))
    assert alarms <= stats.binom.ppf(0.99, len(scores), 0.1)
    assert alarms or distribution == "standard_cauchy", "a test that never fires would pass too"


@pytest.mark.slow
def test_copies_cannot_confirm_what_their_originals_suggested():
    originals = inputs_of(shows(40), np.zeros(40))
    pool = PhotoPool.of(originals.pool.samples * 8, FakeEncoder())
    ungrouped = replace(pool, groups=np.arange(320))
    scores = np.tile(np.random.default_rng(0).standard_normal((15, 40)), 8)

    def alarms(photos):
        return sum(bool(search(replace(originals, pool=photos), row, rounds=1).findings) for row in scores)

    assert alarms(pool) <= 1 < 10 <= alarms(ungrouped)
    with pytest.raises(InputError, match="10 distinct photos are too few"):
        search(replace(originals, pool=PhotoPool.of(pool.samples[:10] * 10, FakeEncoder())), np.ones(100))


def test_confirmation_photos_play_no_part_in_the_rounds():
    present = shows(200)
    inputs = inputs_of(present, 1 + 0.2 * present["ball"] + noise(200, 0.01), describer=lambda *_: "dog")
    first = search(inputs, rounds=5)
    assert first.findings
    second = search(inputs, np.where(np.isin(np.arange(200), first.split.confirmation), 1.0, inputs.scores), rounds=5)
    assert (second.rounds, second.conclusion, second.findings) == (first.rounds, first.conclusion, ())


def test_a_convincing_round_stops_the_loop_and_a_weak_one_is_reflected_on():
    present = shows(400)
    assert len(search(inputs_of(present, np.where(present["ball"], 1, 0.1))).rounds) == 1
    rounds = search(inputs_of(present, np.where(present["ball"], 1, 0.5))).rounds
    first, second, third = (set(past.conclusion.considered) for past in rounds)
    assert first < second < third


def test_the_best_round_is_confirmed_and_not_the_last():
    class Fickle(VocabularyReasoner):
        def conclude(self, env, earlier):
            return self.guess(env, []) if len(earlier) != 1 else super().conclude(env, earlier)

    present = shows(400)
    result = search(
        inputs_of(present, np.where(present["thing7"], 1, 0.5), describer=lambda *_: "dog"), reasoner=Fickle()
    )
    assert result.conclusion == result.rounds[1].conclusion != result.rounds[2].conclusion
    assert [finding.attribute for finding in result.findings] == ["thing7"]


def test_the_concept_and_its_synonyms_are_never_proposed():
    inputs = inputs_of(shows(400), np.zeros(400))
    visibility, shuffled = noise(400, 1.0), noise(400, 0.5)[::-1]
    embeddings = inputs.pool.embeddings + np.outer(visibility, AXES["dog"] + AXES["thing3"])  # As a dog's name would.
    assert not search(replace(inputs, pool=replace(inputs.pool, embeddings=embeddings)), visibility + shuffled).findings
    assert [word.text for word in inputs.attribute_scorer.words] == ["frost", *ATTRIBUTES, *ABSENT]


def test_constant_scores_test_nothing():
    result = search(inputs_of(shows(50), np.ones(50)))
    assert (result.findings, result.rounds) == ((), ())


def test_an_answer_outside_the_vocabulary_needs_the_users_phrase_or_a_describer():
    present = shows(400) | {"unlisted": np.arange(400) % 4 == 0}
    scores = present["unlisted"] + noise(400)

    def describer(_, samples):
        return " ".join(samples[0].attributes)

    assert not search(inputs_of(present, scores)).findings
    for inputs in (
        inputs_of(present, scores, with_extra_words(WORDS, ["unlisted"])),
        inputs_of(present, scores, describer=describer),
    ):
        assert search(inputs).findings[0].attribute == "unlisted"


def likes_sleds(samples):
    return np.array([0.1 + 0.8 * ("sled" in sample.attributes) for sample in samples])


def test_with_no_photos_a_claim_is_confirmed_on_generated_pairs():
    result = search(inputs_of({}, [], scorer=likes_sleds, generator=draw), pairs=12, max_images=150)
    (finding,) = result.findings
    assert (finding.attribute, finding.evidence, finding.edits.pairs) == ("sled", "generated pairs", 12)
    assert finding.effect == pytest.approx(0.8)
    assert 60 <= result.images_made <= 150


@pytest.mark.parametrize("dropped", ["sled", "dog"])
def test_generated_images_that_lack_the_attribute_or_the_concept_do_not_count(dropped):
    def careless(prompt, seed):  # Faithful in the survey, whose prompts have three phrases.
        return draw(prompt if prompt.count("dog") == 3 else prompt.replace(dropped, ""), seed)

    result = search(
        inputs_of({}, [], WORDS[: -len(ABSENT)], scorer=likes_sleds, generator=careless), rounds=1, pairs=12
    )
    assert result.conclusion.hypotheses[0].attribute == "sled"
    assert result.rounds[0].evaluation.rejected >= 5
    assert not result.findings and "could not be tested" in result.unconfirmed[0]


@pytest.mark.parametrize("budget", [0, 19, 45])
def test_the_image_budget_holds(budget):
    drawn = []
    inputs = inputs_of({}, [], scorer=likes_sleds, generator=lambda *asked: drawn.append(asked) or draw(*asked))
    assert search(inputs, max_images=budget, pairs=0).images_made == len(drawn) <= budget


@pytest.mark.parametrize(("high", "low", "passed"), [(0.75, 0.35, True), (0.65, 0.35, False), (0.75, 0.45, False)])
def test_the_stop_rule(high, low, passed):
    scores = np.array([high, low, *[0.2] * 5, *[1.0] * 15])
    assert self_evaluate(EvaluationImages([0], [1]), scores, np.arange(2, 22)).passed is passed


def test_an_attribute_that_dims_the_concept_is_still_found():
    present = shows(400)
    inputs = inputs_of(present, 1 - present["ball"] + noise(400))
    embeddings = inputs.pool.embeddings - np.outer(present["ball"], 0.6 * AXES["dog"])
    (finding,) = search(replace(inputs, pool=replace(inputs.pool, embeddings=embeddings))).findings
    assert (finding.attribute, finding.effect) == ("ball", pytest.approx(-1, abs=0.05))
