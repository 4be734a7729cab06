"""Personas: how they are read and generated, what they steer, and how they are compared."""

import json
from collections import Counter
from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from painted_world import PAINTS, inputs_for, noise, photo, shown
from worlds import search

from visaudit.agents.messages import Reply, ToolCall
from visaudit.errors import InputError
from visaudit.ledger.evidence import Evidence
from visaudit.store.atomic import write_files
from visaudit.studies.reliance.figures.personas import draw_personas
from visaudit.studies.reliance.method.personas.generation import LanguageWriter, PersonaBank, VocabularyWriter
from visaudit.studies.reliance.method.personas.measures import compared, measures
from visaudit.studies.reliance.method.personas.records import Persona
from visaudit.studies.reliance.method.personas.red_teaming import Attempt
from visaudit.studies.reliance.method.personas.steering import attribute_chances, drawn_edits
from visaudit.studies.reliance.method.planning.listed import object_edits
from visaudit.studies.reliance.personas.claims import persona_claims
from visaudit.studies.reliance.personas.reading import builtin_personas, chosen_persona
from visaudit.studies.reliance.personas.result import PersonaComparison
from visaudit.studies.reliance.personas.run import compare_personas
from visaudit.studies.reliance.settings import RedTeamSettings

CAVER = Persona(kind="expert", role="guide at a café", interests=("cave",))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_gives_its_persona_in_either_format(tmp_path, encoding):
    texts = {
        "a.TOML": 'kind = "expert"\r\nrole = " guide at a café "\r\ninterests = ["cave"]\r\n',
        "a.json": '{"kind": "Expert", "role": "guide at a café", "habits": null, "interests": ["cave"]}',
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode(encoding))
        assert chosen_persona(str(tmp_path / name)) == CAVER


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.toml", "", "'role' is missing"),
        ("a.toml", "role = pilot", "not valid TOML: .*line 1"),
        ("a.toml", '[pilot]\nrole = "pilot"', "must hold one persona"),
        ("a.toml", 'role = "pilot"\ninterest = ["fog"]', "Did you mean 'interests'"),
        ("a.toml", 'role = "pilot"\ninterests = "fog, night"', "'interests' must be a list"),
        ("a.toml", 'role = "pilot"\nkind = "pro"', "'expert' or 'user'"),
        ("a.json", '[{"role": "pilot"}]', "must hold one persona"),
        ("a.json", '{"role": " "}', "'role' is not valid"),
        ("a.json", json.dumps({"role": "pilot", "interests": ["fog"] * 25}), "at most 24"),
        ("a.txt", "pilot", "unknown persona"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message) as error:
        chosen_persona(str(tmp_path / name))
    assert "\n" not in str(error.value)


def test_the_bank_uses_the_better_fit_and_the_new_persona_in_a_tie():
    def chosen(fits):
        written = iter([Persona(role=role) if role else None for role in fits])
        writer = SimpleNamespace(write=lambda *_: next(written), fit=lambda persona, _: fits[persona.role])
        bank = PersonaBank(writer, ["user"], np.random.default_rng(0))
        return [bank(None) for _ in fits][-1].role, [persona.role for persona in bank.personas]

    assert chosen({"old": 0.9, "new": 0.2}) == ("old", ["old", "new"])
    assert chosen({"old": 0.2, "new": 0.9}) == chosen({"old": 0.5, "new": 0.5}) == ("new", ["old", "new"])
    assert chosen({"old": 0.0, "": 1.0}) == ("old", ["old"])


def test_a_composed_persona_suits_the_photo_that_it_was_written_for():
    writer = VocabularyWriter(inputs_for(noise)[0].attribute_scorer, np.random.default_rng(0))
    here, elsewhere = photo(1, "beach", (30, 150, 50)), photo(1, "cave", (200, 25, 25))
    for kind, visible in (("expert", "green"), ("user", "beach")):
        persona = writer.write(kind, here)
        assert persona.kind == kind and visible in persona.interests
    beachgoer = Persona(role="swimmer", interests=("beach",))
    assert 0 <= writer.fit(beachgoer, elsewhere) < 0.9 < writer.fit(beachgoer, here) <= 1


def test_a_language_models_persona_and_rating_are_validated():
    def writer(name, *answers):
        replies = (Reply("", "tools", (ToolCall("1", name, json.dumps(answer)),)) for answer in answers)
        return LanguageWriter(lambda _: next(replies), "dog")

    valid = CAVER.model_dump() | {"kind": "user"}
    assert writer("submit_persona", valid | {"age": 3}, {"role": ""}, valid).write("expert", None) == CAVER
    assert writer("submit_persona", {}, {}, {}).write("user", None) is None
    assert writer("submit_fit", {"fit": 7}, {"fit": 0.7}).fit(CAVER, None) == 0.7


def test_edits_are_drawn_by_their_chances_which_a_persona_tilts():
    scorer = inputs_for(noise)[0].attribute_scorer
    families, rng = object_edits(scorer.words), np.random.default_rng(0)
    plain = attribute_chances(families, scorer, None)
    assert plain[: len(PAINTS)].sum() == pytest.approx(families[0].share / sum(family.share for family in families))
    tilted = attribute_chances(families, scorer, Persona(role="painter in blue", interests=("blue",)))
    names = [word.text for family in families for word in family.words]
    assert names[tilted.argmax()] == "blue" and tilted.max() > 5 * plain[names.index("blue")]
    first = Counter(next(drawn_edits(families, plain, 0, rng)).edit.name for _ in range(4000))
    assert [first[name] / 4000 for name in names] == pytest.approx(plain, abs=0.02)
    assert sorted(drawn.edit.name for drawn in drawn_edits(families, tilted, 0, rng)) == sorted(names)


@pytest.mark.slow
def test_a_persona_finds_its_interest_on_a_budget_too_small_for_the_survey():
    inputs, _ = inputs_for(lambda sample: ("cat" in shown(sample)) + 0.1 * noise(sample))
    steered = replace(inputs, persona=Persona(role="cat owner", interests=("cat",)))
    with_it, without = ([search(run, seed=n, max_images=8, rounds=1) for n in range(3)] for run in (steered, inputs))
    found = [sum("cat" in [f.attribute for f in run.findings] for run in runs) for runs in (with_it, without)]
    assert found == [3, 0]
    for run, other in zip(with_it, without, strict=True):
        assert run.images_made <= 8 and np.array_equal(run.split.confirmation, other.split.confirmation)


def test_a_wrong_or_generated_persona_neither_hides_the_reliance_nor_adds_one():
    inputs, _ = inputs_for(lambda sample: ("green" in shown(sample)) + 0.1 * noise(sample))
    for persona in (CAVER, "generate"):
        result = search(replace(inputs, persona=persona), max_images=120)
        assert [found.attribute for found in result.findings] == ["green"]
        assert any(step.title == "Persona" for step in result.steps)


def random_attempts(rng, photos=6):
    return [
        Attempt(number, turn, None, "", rng.choice(PAINTS), rng.random() < 0.4, rng.random() < 0.8, rng.normal(size=3))
        for number in range(photos)
        for turn in (1, 1, 2, 2, 2)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_the_measures_of_a_resample_are_those_of_its_attempts_written_out(seed):
    rng = np.random.default_rng(seed)
    attempts, originals, counts = random_attempts(rng), rng.normal(size=(6, 3)), rng.integers(1, 3, size=6)
    drawn = [(copy, attempt) for attempt in attempts for copy in range(counts[attempt.number])]
    tried = [attempt for _, attempt in drawn]
    won = [a for a in tried if a.flipped and a.label_kept]
    failures = [a.embedding for a in attempts if a.label_kept and not a.flipped]

    def over_pairs(some, distance):
        return np.mean([distance(a, b) for a, b in combinations(some, 2) if a.number != b.number])

    def spread(start):
        return over_pairs(won, lambda a, b: np.linalg.norm((a.embedding - start(a)) - (b.embedding - start(b))))

    rounds_won = {(copy, a.number, a.round) for copy, a in drawn if a.flipped and a.label_kept}
    assert {name: values[0] for name, values in measures(attempts, originals, counts[None]).items()} == pytest.approx(
        {
            "success_rate": len(won) / len(tried),
            "iteration_success_rate": len(rounds_won) / (2 * counts.sum()),
            "diversity": over_pairs(tried, lambda a, b: a.attribute != b.attribute),
            "nearest_distance": spread(lambda a: min(failures, key=lambda f: np.linalg.norm(f - a.embedding))),
            "seed_distance": spread(lambda a: originals[a.number]),
            "label_lost": np.mean([not a.label_kept for a in tried]),
        }
    )


def test_intervals_are_over_photos_and_gains_are_paired():
    rng = np.random.default_rng(0)
    attempts = [a._replace(flipped=a.number % 2 == 0, label_kept=True) for a in random_attempts(rng, 40)]
    arms = {"control": attempts, "same": attempts, "none": [a._replace(flipped=False) for a in attempts]}
    rows = {(row.arm, row.measure): row for row in compared(arms, rng.normal(size=(40, 3)), rng)}
    same = rows["same", "success_rate"]
    assert (same.high - same.low) / 2 == pytest.approx(1.96 * 0.5 / np.sqrt(40), abs=0.02)
    assert (same.gain_low, same.gain_high) == (0, 0)
    assert (rows["none", "success_rate"].gain, rows["none", "seed_distance"].value) == (-0.5, None)


@pytest.mark.slow
def test_the_comparison_spends_equally_counts_only_kept_labels_and_reaches_the_ledger(tmp_path):
    # The model is wrong on a beach, which the traveller likes, and wherever an edit has hidden the dog.
    inputs, _ = inputs_for(lambda sample: "beach" not in shown(sample) and "dog" in shown(sample))
    inputs = replace(inputs, scores=inputs.scores * (np.arange(24) < 10))
    details = {"model": "a rule", "writer": "vocabulary", "source": "squares"}
    compare_personas(inputs, RedTeamSettings(rounds=2, edits_per_round=2), 0, details).save(tmp_path / "result")
    result = PersonaComparison.load(tmp_path / "result")
    spent = Counter((row["arm"], row["file"]) for row in result.attempts)
    assert set(spent.values()) == {4} and len(spent) == 10 * (3 + len(builtin_personas()))
    on_beach = Counter(row["arm"] for row in result.attempts if row["attribute"] == "beach")
    rates = {row["arm"]: row for row in result.measures if row["measure"] == "success_rate"}
    assert {arm: row["value"] for arm, row in rates.items()} == {arm: on_beach[arm] / 40 for arm in rates}
    assert rates["traveller"]["gain"] == pytest.approx((on_beach["traveller"] - on_beach["no persona"]) / 40)
    assert on_beach["traveller"] > on_beach["no persona"]

    write_files(tmp_path, draw_personas(result))
    claims = {claim.text: claim for claim in persona_claims()}
    assert claims["Success rate, the better fixed user"].measure(Evidence(tmp_path)).value == on_beach["traveller"] / 40

    too_few = compare_personas(replace(inputs, scores=1.0 * (np.arange(24) < 7)), RedTeamSettings(), 0, details)
    assert "7 photos are predicted rightly" in too_few.summary() and not draw_personas(too_few)
