import numpy as np
import pytest
from visaudit.explain.coverage import greedy_cover, images_by_explanation, most_common

from visaudit.errors import InputError
from visaudit.explain.alignment import align
from visaudit.explain.behaviours import Behaviour
from visaudit.explain.explanations import Explanations, Found, Sets
from visaudit.explain.settings import ExplainSettings, SearchSettings
from visaudit.explain.study import explain_behaviour
from visaudit.explain.vocabulary import Vocabulary, distinct_words
from visaudit.stats.regression import AffineMap


def test_coverage_worked_out_by_hand():
    plus, minus, pair = ((0, 1),), ((0, -1),), ((1, 1), (2, -1))
    per_image = [[plus, pair], [plus, pair], [plus], [minus], []]
    found = tuple(
        Found(
            image,
            "axp",
            Sets.of({tuple(concept for concept, _ in signed): True for signed in own}),
            np.array([sign for signed in own for _, sign in signed]),
        )
        for image, own in enumerate(per_image)
    )
    explanations = Explanations(found, 5, (), (), 0.0)
    images = images_by_explanation(explanations, "axp")
    assert most_common(images, 5) == [(plus, 3), (pair, 2), (minus, 1)]
    assert greedy_cover(images, 3) == [3, 4, 4]
    assert greedy_cover(images_by_explanation(explanations, "cxp"), 2) == [0, 0]


@pytest.mark.parametrize(
    ("behaviour", "rows"),
    [
        ({"kind": "predicted", "label": "a"}, [0, 3]),
        ({"kind": "correct", "label": "a"}, [0]),
        ({"kind": "missed", "label": "a"}, [1, 2]),
        ({"kind": "wrong"}, [1, 2, 3]),
        ({"kind": "confused", "label": "a", "other": "c"}, [2]),
        ({"kind": "false_alarm", "label": "a"}, [3]),
    ],
)
def test_behaviours(behaviour, rows):
    selected = Behaviour(**behaviour).select(np.array([0, 1, 2, 0, 1]), np.array([0, 0, 0, 1, 1]), ["a", "b", "c"])
    assert np.flatnonzero(selected).tolist() == rows


def test_a_behaviour_must_name_real_classes():
    with pytest.raises(ValueError, match="needs 'other'"):
        Behaviour(kind="confused", label="cat")
    with pytest.raises(InputError, match="Did you mean 'cat'"):
        Behaviour(kind="correct", label="cats").select(np.zeros(1), np.zeros(1), ["cat", "dog"])


def test_words_near_a_class_or_an_earlier_word_are_dropped():
    vectors = np.array([[1, 0, 0], [1, 0.1, 0], [0, 1, 0], [0, 0.1, 1]])
    vocabulary = distinct_words(["red", "scarlet", "snow", "auto"], vectors, np.array([[0.0, 0, 1]]), 0.9)
    assert vocabulary.names == ("red", "snow")
    assert vocabulary.strongest(vocabulary.directions[1:] * -2, 1).names == ("snow",)


def test_alignment_keeps_what_the_encoder_sees_and_reports_what_it_loses():
    rng = np.random.default_rng(0)
    features, train = rng.standard_normal((400, 4)) + 3, np.arange(400) < 300
    head = AffineMap(np.array([[0, 0, 0, 1.0], [0, 0, 0, 0]]), np.array([-3.0, 0]))
    complete = align(features, features @ rng.standard_normal((4, 9)) + 1, head, train, 0)
    np.testing.assert_allclose(complete.head(complete.embeddings), head(features), atol=1e-8)
    np.testing.assert_allclose(complete.embeddings[train].mean(axis=0), 0, atol=1e-9)

    blind = align(features, features[:, :3] @ rng.standard_normal((3, 9)), head, train, 0)
    assert blind.quality[1].r_squared == pytest.approx(0.75, abs=0.08)
    assert blind.quality[1].prediction_kept == pytest.approx(0.5, abs=0.15)


def test_the_word_that_a_head_reads_covers_its_behaviour_and_random_directions_do_not():
    features = np.random.default_rng(0).standard_normal((300, 60))
    head = AffineMap(np.stack([np.zeros(60), np.eye(60)[2]]), np.array([1.0, 0]))
    alignment = align(features, features, head, np.ones(300, dtype=bool), 0)
    settings = ExplainSettings(searches=[SearchSettings(algorithm="naive")], concepts=4)
    words = Vocabulary(("red", "blue", "snow", "sand"), np.eye(60)[:4])
    worded, control = explain_behaviour(alignment, features[:, 2] > 1, words, settings, seed=0)
    assert [coverage.top for coverage in worded.coverage] == [((("snow",), (), 1.0),)] * 2
    assert control.directions == "random"
    assert max(coverage.best_cover[-1] for coverage in control.coverage) < 0.5
    assert not list(explain_behaviour(alignment, np.zeros(300, dtype=bool), words, settings, seed=0))
