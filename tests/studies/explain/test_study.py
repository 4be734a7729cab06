import numpy as np
import pytest

from visaudit.errors import InputError
from visaudit.stats.regression import AffineMap
from visaudit.studies.explain.figures import draw
from visaudit.studies.explain.method.alignment import align, zero_shot
from visaudit.studies.explain.method.behaviours import Behaviour
from visaudit.studies.explain.method.classifier import AlignedClassifier
from visaudit.studies.explain.method.vocabulary import distinct_words, word_subspace
from visaudit.studies.explain.result import ExplainResult
from visaudit.studies.explain.run import ExplainInputs, run
from visaudit.studies.explain.settings import ExplainSettings
from visaudit.studies.explain.tables import where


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
    predicted, true = np.array([0, 1, 2, 0, 1]), np.array([0, 0, 0, 1, 1])
    assert (
        np.flatnonzero(
            Behaviour(**behaviour).indexed(predicted, true, "a b c".split()).select(predicted, true)
        ).tolist()
        == rows
    )


def test_classes_are_names_or_indices_and_a_bare_confusion_is_the_commonest():
    def indexed(**behaviour):
        return Behaviour(**behaviour).indexed(np.array([1, 2, 2, 0]), np.array([0, 1, 1, 0]), ["cat", "dog", "fox"])

    assert indexed(kind="confused") == indexed(kind="confused", label="Dog", other=2)
    assert indexed(kind="confused").code() == "B512"
    with pytest.raises(ValueError, match="needs its other class"):
        indexed(kind="confused", label="cat")
    with pytest.raises(InputError, match="Did you mean 'cat'"):
        indexed(kind="correct", label="cats")
    with pytest.raises(InputError, match="Indices run from 0 to 2"):
        indexed(kind="correct", label=3)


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


def test_the_zero_shot_head_scores_embeddings_against_the_class_names():
    embeddings, classes = np.split(np.random.default_rng(0).standard_normal((53, 8)) + 1, [50])
    alignment = zero_shot(embeddings, np.eye(8), classes, np.arange(50) < 40)
    np.testing.assert_allclose(alignment.head(alignment.embeddings), embeddings @ classes.T)
    assert not zero_shot(embeddings, np.eye(8)[:, :2], classes, np.arange(50) < 40).faithful.all()


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    """Rendering is slow, and the command's own test covers it."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


def snow_classifier(settings, word_vectors):
    """The classifier says "car" exactly when the third feature is above 1."""
    features = np.random.default_rng(0).standard_normal((400, 40))
    arrays = {
        "features": features,
        "embeddings": features * (1 + np.eye(40)[2]),
        "labels": np.ones(400, int),
        "train": np.arange(400) < 320,
    }
    arrays |= {"weight": np.stack([np.zeros(40), np.eye(40)[2]]), "bias": np.array([1.0, 0])}
    arrays |= {"word_vectors": word_vectors, "class_vectors": np.eye(40)[[39, 2]] + np.eye(40)[38]}
    names = ["red", "blue", "snow", *(f"word {number}" for number in range(len(word_vectors) - 3))]
    return AlignedClassifier.build(arrays, names, ["bus", "car"], settings, seed=0)


def reported(folder, word_vectors, *behaviours, **options):
    settings = ExplainSettings(
        **{"erasers": ["ortho"], "algorithms": ["naive"], "depth": 1, "concepts": 30, "ridge": 0} | options
    )
    inputs = ExplainInputs("model", snow_classifier(settings, word_vectors), [""] * 400, {"source": "made up"})
    ExplainResult.joined([run(inputs, behaviour, settings, seed=0) for behaviour in behaviours]).save(folder)
    result = ExplainResult.load(folder)
    return result, draw(result)["summary.md"].decode()


def test_the_word_that_a_head_reads_is_the_rule_and_beats_random_directions(tmp_path):
    behaviours = Behaviour(kind="predicted", label="car"), Behaviour(kind="missed", label="bus")
    result, summary = reported(tmp_path, np.eye(40)[:31], *behaviours, judge="openai:some-model")
    rule = where(result.tables["rules"], kind="axp").iloc[0]
    assert (list(rule["positive"]), rule["fires_outside"]) == (["snow"], 0)
    assert rule["held_out"] > 0.9
    assert rule["signs_outside"] == pytest.approx(0.34 / 0.84, abs=0.08)  # Between 0 and 1, of those below 1.
    assert "Words beat random directions in 2 of 2" in summary
    assert "No image has this behaviour. These do have images: car, predicted correctly" in summary
    assert result.tables["behaviours"]["judge"][0] == "text similarity, since OPENAI_API_KEY is not set"


@pytest.mark.parametrize("directions", ["words", "random"])
def test_the_choice_of_axes_for_the_reduced_space_changes_nothing(monkeypatch, directions):
    def projections():
        problem = snow_classifier(ExplainSettings(concepts=10, dimensions=20), words).problems[directions]
        return problem.embeddings @ problem.concepts.T

    rng = np.random.default_rng(3)
    words, rotation = rng.standard_normal((31, 40)), np.linalg.qr(rng.standard_normal((20, 20)))[0]
    expected = projections()
    monkeypatch.setattr(
        "visaudit.studies.explain.method.classifier.word_subspace", lambda *given: word_subspace(*given) @ rotation
    )
    np.testing.assert_allclose(projections(), expected, atol=1e-9)


def test_the_summary_says_when_words_do_no_better(tmp_path):
    meaningless = np.random.default_rng(2).standard_normal((31, 40))
    _, summary = reported(tmp_path, meaningless, Behaviour(kind="predicted", label="car"))
    assert "Words do no better than random directions" in summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeout": 1e-9}, "**Partial:**"),
        ({"algorithms": ["robust"]}, "Ortho robust abductive 1."),
        ({"erasers": ["splice"], "concepts": 1, "label": "bus"}, "too few to trust"),
        ({"max_images": 1}, "Only 1 could be explained"),
    ],
)
def test_a_search_that_finds_little_is_still_reported(tmp_path, options, message):
    behaviour = Behaviour(kind="predicted", label=options.pop("label", "car"))
    assert message in reported(tmp_path, np.eye(40)[:31], behaviour, **options)[1]


def test_a_short_word_list_is_used_whole():
    settings = ExplainSettings(dimensions=30)
    classifier = snow_classifier(settings, np.eye(40)[:20])
    assert len(classifier.problems["words"].concept_names) == 20
    assert len(classifier.qualifying("words", classifier.alignment.predicted == 1, settings))
