"""The experiments, their figures, their rows in the ledger and the demo's checks."""

import numpy as np
import pytest
from samples import encoded, noise_image

from visaudit.data.imageset import Box, ImageSet, Sample
from visaudit.ledger.table import judge
from visaudit.pipeline.params import CheckParams
from visaudit.pipeline.stages.labels.check import checks
from visaudit.store.atomic import write_files
from visaudit.studies.labels.benchmark import judges, policies, relations
from visaudit.studies.labels.benchmark.result import BenchmarkResult
from visaudit.studies.labels.claims import claims
from visaudit.studies.labels.figures import draw_profile
from visaudit.studies.labels.method.concepts import Concepts
from visaudit.studies.labels.settings import PlantedPool, PolicySettings

NAMES = ("car", "bus", "kite", "dog")
BOXED = np.random.default_rng(0).random((500, 4)) < 0.25
SMALL = np.arange(500) % 2 == 0
PHOTO = encoded(noise_image(0))


def photos():
    samples = []
    for row, boxed in enumerate(BOXED):
        names = np.array(NAMES)[boxed].tolist()
        boxes = tuple(Box(name, 0, 0, *[2 if SMALL[row] else 20] * 2) for name in names)
        samples.append(Sample(str(row), PHOTO, attributes=frozenset(names), captions=("a street",), boxes=boxes))
    return ImageSet(tuple(samples), attribute_names=NAMES)


@pytest.fixture(scope="module")
def rows():
    concepts, groups = Concepts.given(["cars", *NAMES[1:]], BOXED), np.arange(500)
    pool = policies.Pool("some photos", concepts, concepts, groups, BOXED, {name: [name] for name in NAMES})
    plan = PlantedPool(dataset="some", cases=6, sizes=(100,), baselines=True)
    missing_small_cars = BOXED & ~(SMALL[:, None] & (np.arange(4) == 0))
    lists = {"medium": [("medium::red ink", "medium::ink"), ("medium::ink", "medium::oil")]}
    return (
        relations.planted("some", photos(), 0)
        | relations.against_lists([*lists["medium"][0], "medium::oil"], lists, 0),
        policies.run(pool, plan, PolicySettings(), 0)
        | judges.run(photos(), NAMES, {"detector": missing_small_cars}, groups, PolicySettings(), 0),
    )


def save(rows, folder):
    for stage, found in zip(("labels_relations", "labels"), rows, strict=True):
        BenchmarkResult(found, ["some photos"]).save(folder / stage)


def test_a_judge_that_misses_small_cars_is_found_out_and_nothing_else(rows):
    departure, *pooled = rows[1]["departures"]
    assert {row["object"] for row in pooled} == {judges.ANY} and pooled[0]["effect"] < 0
    assert (departure["object"], departure["rate"], departure["others_rate"]) == ("car", 0, 1)
    assert "its box under" in departure["word"]


@pytest.mark.parametrize(
    ("word", "accepted", "right"),
    [("swimming", "swim", True), ("waves", "wave", True), ("snowman", "snow", False), ("ice cream", "ice", False)],
)
def test_only_a_form_of_an_accepted_word_names_an_attribute(word, accepted, right):
    assert policies.names(word, [accepted]) == right


@pytest.mark.slow
def test_the_ledger_reads_the_figures(rows, tmp_path):
    save(rows, tmp_path)
    write_files(tmp_path / "figures", draw_profile(tmp_path))
    ours = {claim.text: judge(claim, tmp_path / "figures").get("ours") for claim in claims()}
    assert [value for value in ours.values() if value is not None] == [0.5, 1, 0]


@pytest.mark.parametrize(
    ("stage", "table", "change", "failure"),
    [
        (0, "cleaning", {}, None),
        (0, "planted_relations", {"found": 2}, "finds the planted relations"),
        (0, "cleaning", {"by_chance": 2}, "shuffled labels"),
        (0, "cleaning", {"low": 0.5}, "cleaning restores"),
        (1, "planted", {"recovered": False}, "are named"),
        (1, "noise", {"flagged": 1}, "seldom flagged"),
    ],
)
def test_each_check_fails_on_its_own_fault(rows, tmp_path, stage, table, change, failure):
    changed = list(rows)
    changed[stage] = rows[stage] | {table: [row | change for row in rows[stage][table]]}
    save(changed, tmp_path)
    failed = [
        check.claim
        for check in checks(tmp_path, CheckParams.model_construct(max_false_alarms=0.06))
        if not check.passed
    ]
    assert [failure in claim for claim in failed] == ([True] if failure else [])
