"""The photos of the comparison on birds and backgrounds, what each method is shown, and its tables and claims."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from visaudit.data.imageset import Box, ImageSet, as_sample
from visaudit.errors import InputError
from visaudit.ledger.table import judge
from visaudit.pipeline.stages.repair.waterbirds_check import waterbirds_checks
from visaudit.store.atomic import write_files
from visaudit.studies.repair.figures.waterbirds import draw
from visaudit.studies.repair.method.waterbirds.composites import Cutouts, Pool
from visaudit.studies.repair.method.waterbirds.heads import two_outputs
from visaudit.studies.repair.waterbirds.blocks import Blocks
from visaudit.studies.repair.waterbirds.claims import claims
from visaudit.studies.repair.waterbirds.cutouts import cut_out, draw_cutouts
from visaudit.studies.repair.waterbirds.names import AFRESH, GROUP_LABELS, OURS, PLAIN, UNBIASED
from visaudit.studies.repair.waterbirds.result import Score, WaterbirdsResult
from visaudit.studies.repair.waterbirds.run import Backends, Comparison
from visaudit.studies.repair.waterbirds.settings import WaterbirdsSettings

BLOCKS = Blocks(train=2, validation=2, test=2)


def settings(**changes):
    real = {"network": {"model": "timm:test_resnet"}, "birds": "cub", "backgrounds": "places", "size": 16}
    return WaterbirdsSettings(**real | changes)


def flat_pool(counts=(120, 120), backgrounds=24):
    """Red shows a bird's class faintly and a background's place plainly. Green is the row of either."""
    rng, labels, places = np.random.default_rng(0), np.repeat([0, 1], counts), np.repeat([0, 1], backgrounds)

    def squares(red):
        colours = np.column_stack([red, np.arange(len(red)) % 256, rng.integers(20, size=len(red))]).astype(np.uint8)
        return np.broadcast_to(colours[:, None, None], (len(red), 16, 16, 3))

    masks = np.zeros((len(labels), 16, 16), dtype=bool)
    masks[:, 4:12, 4:12] = True
    birds = squares(100 + 20 * labels + rng.integers(18, size=len(labels)))
    return Pool.deal(Cutouts(birds, masks, labels, squares(200 * places), places), BLOCKS, 2, rng)


def rows_in(pool, *selections):
    """Return the birds and the backgrounds that the pixels really show."""
    photos = [photo for selection in selections for photo in pool.render(selection)]
    return {photo[8, 8, 1] for photo in photos}, {photo[0, 0, 1] for photo in photos}


def group_sizes(pool, selection):
    return np.bincount(2 * pool.cutouts.labels[selection.birds] + selection.places, minlength=4).tolist()


@pytest.mark.parametrize(("correlation", "seed"), [(0.95, 0), (0.95, 1), (1, 2)])
def test_no_bird_or_background_serves_two_splits(correlation, seed):
    split = (pool := flat_pool()).split(correlation, seed)
    parts = [rows_in(pool, split.train, split.unbiased), rows_in(pool, split.validation, split.held_out)]
    parts.append(rows_in(pool, split.test))
    for first, second in itertools.combinations(parts, 2):
        assert not first[0] & second[0]
        assert not first[1] & second[1]
    assert sum(len(birds) for birds, _ in parts) == 240
    assert set(split.backgrounds) == parts[0][1]


def test_the_splits_have_the_stated_correlations():
    pool = flat_pool((180, 60))
    mostly, wholly = pool.split(0.95, 0), pool.split(1, 0)
    assert group_sizes(pool, mostly.train) == group_sizes(pool, mostly.held_out) == [57, 3, 1, 19]
    assert group_sizes(pool, mostly.validation) == [30, 30, 10, 10]
    for selection in (wholly.train, wholly.held_out, wholly.validation):
        assert group_sizes(pool, selection) == [60, 0, 0, 20]
    assert group_sizes(pool, wholly.test) == [120, 120, 40, 40]
    assert np.array_equal(mostly.test, wholly.test)
    assert set(pool.split(1, 1).test.birds) != set(wholly.test.birds)
    assert [photo[0, 0, 0] // 200 for photo in pool.render(mostly.train)] == mostly.train.places.tolist()


def test_too_few_photos_for_the_blocks_are_refused():
    with pytest.raises(InputError, match="there are 11 waterbirds, and 6 blocks need 12"):
        flat_pool((60, 11))
    with pytest.raises(InputError, match="there are 6 land backgrounds"):
        flat_pool(backgrounds=6)


def image_set(labels, **fields):
    pixels = np.zeros((40, 100, 3), dtype=np.uint8)
    pixels[10:30, 75:95] = 255
    return ImageSet(tuple(replace(as_sample(Image.fromarray(pixels)), label=label, **fields) for label in labels))


def test_birds_are_classed_by_whole_words_and_kept_only_with_an_outline():
    species = ["Western Meadowlark", "Cardinal", "Cardinal", "Arctic Tern", "Western Gull"]
    birds, scenery = image_set(species, crop=Box("bird", 75, 10, 20, 20)), image_set(["sea", "street", "forest"])
    outline, box = np.tri(8, dtype=bool), np.pad(np.ones((4, 4), dtype=bool), 2)

    def find_masks(images):
        assert {(sample.crop[1:], sample.boxes) for sample in images.samples} == {
            ((60, 0, 40, 40), (birds.samples[0].crop,))
        }
        found = {"Cardinal": box, "Western Gull": None}
        return SimpleNamespace(masks=[found.get(sample.label, outline) for sample in images.samples])

    cutouts = cut_out(birds, scenery, settings(), find_masks, seed=0)
    assert cutouts.labels.tolist() == [0, 1]
    assert cutouts.places.tolist() == [1, 0]
    assert (cutouts.birds[:, 8, 10] > 250).all()


@pytest.mark.parametrize(
    ("species", "crop", "places", "message"),
    [
        (["Cardinal"], Box("bird", 0, 0, 9, 9), ["sea", "forest"], "no species has one of the words"),
        (["Cardinal", "Gadwall"], None, ["sea", "forest"], "has no box around its bird"),
        (["Cardinal", "Gadwall"], Box("bird", 0, 0, 9, 9), ["sea", "woods"], "forest"),
    ],
)
def test_datasets_that_do_not_fit_are_refused(species, crop, places, message):
    with pytest.raises(InputError, match=message):
        cut_out(image_set(species, crop=crop), image_set(places), settings(), None, seed=0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backgrounds": None}, "both 'birds' and 'backgrounds'"),
        ({"birds": None, "backgrounds": None}, "give 'per_class'"),
        ({"land": ["sea"]}, "both land and water"),
        ({"correlations": [1, 1.0]}, "given twice"),
    ],
)
def test_settings_that_contradict_themselves_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        settings(**changes)


def test_drawn_objects_lie_inside_their_masks():
    names = {
        "waterbirds": ["bus"],
        "land": ["night"],
        "water": ["beach"],
        "blocks": Blocks(train=1, validation=2, test=1),
    }
    cutouts = draw_cutouts(settings(birds=None, backgrounds=None, per_class=3, size=128, copies=1, **names), seed=0)
    for bird, mask in zip(cutouts.birds, cutouts.masks, strict=True):
        assert bird[mask].any(axis=1).all()
        assert bird[~mask].any(axis=1).mean() < 0.03
    brightness = cutouts.backgrounds.mean(axis=(1, 2, 3))
    assert brightness[cutouts.places == 0].max() < brightness[cutouts.places == 1].min()


def red_at_centre_and_corner(photos):
    return np.array([[photo[8, 8, 0], photo[0, 0, 0], photo[8, 8, 2]] for photo in photos], dtype=np.float32)


def test_a_run_scores_every_method_and_shows_our_repair_only_biased_held_out_photos():
    pool, calls = flat_pool(), []

    def repair(features, head, photos, masks, side, seed):
        calls.append((photos, masks))
        return head if masks[0][0] is None else two_outputs(np.array([1.0, 0, 0]), -118.5)

    encoder = SimpleNamespace(
        images=lambda samples: np.array([np.eye(2)[sample.open().getpixel((0, 0))[0] // 200] for sample in samples]),
        texts=lambda words: np.array([[word == "forest", word == "sea"] for word in words], dtype=float),
    )
    backends = Backends(
        red_at_centre_and_corner, 16, repair, lambda images: SimpleNamespace(masks=[None] * len(images)), encoder
    )
    comparison = Comparison(pool, "flat colours", settings(repair_photos=15), backends)
    scores = comparison.run(1.0, seed=3, afresh=True).by_seed().set_index("method")
    assert list(scores.index) == list(GROUP_LABELS)
    assert scores.loc[[PLAIN, "JTT", "B2T", "GroupDRO", "DFR", AFRESH], "worst_group"].tolist() == [0] * 6
    assert scores.loc[PLAIN, ["mean_accuracy", "biased_accuracy"]].tolist() == [50, 100]
    assert scores.loc[OURS, "worst_group"] == 100
    assert scores.loc[UNBIASED, "worst_group"] > 85
    assert scores.loc[AFRESH, "chosen"] == "head unchanged; 30 photos, 0 with a mask"
    for label, photos in enumerate(calls[0][0]):
        assert [photo[0, 0, 0] for photo in photos] == [200 * label] * 15
        assert {photo[8, 8, 1] for photo in photos} <= rows_in(pool, pool.split(1.0, 3).held_out)[0]
    b2t = comparison.run(0.95, seed=3).by_seed().set_index("method").loc["B2T"]
    assert "sea against forest; 100% of training places" in b2t["chosen"]
    assert b2t["worst_group"] > 70


def made_up_result(worst):
    """The seeds differ far more than the methods do, so only a paired interval tells those apart."""
    rng, sizes = np.random.default_rng(0), {"train_sizes": [19, 1, 1, 19], "test_sizes": [50] * 4, "chosen": ""}
    scores = [
        Score(
            correlation=correlation,
            seed=seed,
            method=method,
            accuracies=[1, worst.get((method, correlation), 0.5) + seed / 20 + rng.normal(0, 0.002), 0.95, 1],
            **sizes,
        )
        for seed, correlation, method in itertools.product(range(5), (0.95, 1.0), GROUP_LABELS)
        if method != AFRESH or seed == 0
    ]
    return WaterbirdsResult(scores, "made-up scores", "network")


def test_differences_are_paired_by_seed_and_survive_saving(tmp_path):
    made_up_result({(OURS, 1.0): 0.52}).save(tmp_path)
    result = WaterbirdsResult.load(tmp_path)
    ours, dfr = (
        [
            100 * score["accuracies"][1]
            for score in result.scores
            if (score["method"], score["correlation"]) == (name, 1)
        ]
        for name in (OURS, "DFR")
    )
    leads = result.differences().set_index(["correlation", "method", "measure", "other"]).sort_index()
    leads = leads.loc[1.0, OURS, "worst_group"]
    assert leads.loc["DFR", ["low", "high"]].tolist() == pytest.approx(stats.ttest_rel(ours, dfr).confidence_interval())
    assert leads.loc[AFRESH, "seeds"] == 1
    assert np.isnan(leads.loc[AFRESH, "low"])


@pytest.mark.slow
def test_the_ledger_judges_the_drawn_tables(tmp_path):
    at_95 = {(OURS, 0.95): 0.58, ("DFR", 0.95): 0.6, ("JTT", 0.95): 0.4}
    result = made_up_result(at_95 | {(OURS, 1.0): 0.6, ("LEACE", 1.0): 0.65, (UNBIASED, 1.0): 0.7})
    write_files(tmp_path, draw(result))
    jtt, *_, within, first = (judge(claim, tmp_path) for claim in claims())
    assert [row["verdict"] for row in (jtt, within, first)] == ["differs", "holds", "differs"]
    assert [row["ours"] for row in (jtt, within, first)] == pytest.approx([-10, -2, -5], abs=0.5)
    assert "The best published method is LEACE" in result.summary().splitlines()[1]


def test_a_skipped_run_draws_nothing_and_says_so(tmp_path):
    result = WaterbirdsResult.joined([])
    assert draw(result) == {}
    assert "skipped" in result.summary()
    assert {judge(claim, tmp_path)["verdict"] for claim in claims()} == {"not run"}


def test_the_checks_need_a_shortcut_and_half_its_gap_closed(tmp_path):
    at_95 = {(PLAIN, 0.95): 0.5, (OURS, 0.95): 0.6, (UNBIASED, 0.95): 0.6}
    at_100 = {(PLAIN, 1.0): 0.1, (OURS, 1.0): 0.3, (UNBIASED, 1.0): 0.7}
    made_up_result(at_95 | at_100).save(tmp_path / "repair_waterbirds")
    assert [check.passed for check in waterbirds_checks(tmp_path)] == [False, True, True, False]
