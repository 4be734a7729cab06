"""Each result comes back from its files as it was."""

import numpy as np
import pytest
from samples import explain_arrays

from visaudit.studies.explain.exchange import PaperSearches, export_explanations
from visaudit.studies.explain.figures import draw
from visaudit.studies.explain.method.behaviours import Behaviour
from visaudit.studies.explain.method.classifier import AlignedClassifier
from visaudit.studies.explain.result import ExplainResult, SearchResult
from visaudit.studies.explain.run import ExplainInputs, run, run_arrays
from visaudit.studies.explain.settings import ArraySettings, ExplainSettings

NAME, WARNING = r"my_model\*.py:net", "It was *guessed*."


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    arrays = {"embeddings": rng.standard_normal((60, 8)), "labels": np.zeros(60, int), "train": np.arange(60) < 48}
    arrays |= {"word_vectors": rng.standard_normal((7, 8)), "class_vectors": rng.standard_normal((2, 8))}
    settings = ExplainSettings(erasers=["ortho"], algorithms=["naive"], max_word_cosine=1)
    classifier = AlignedClassifier.build(arrays, list("abcdefg"), ["bus", "car"], settings, seed=0)
    inputs = ExplainInputs(NAME, classifier, [""] * 60, {"source": "made up", "warnings": [WARNING]})
    return run(inputs, Behaviour(kind="predicted", label="car"), settings, seed=0)


def test_a_study_is_loaded_as_it_was_saved(result, tmp_path):
    result.save(tmp_path)
    loaded = ExplainResult.load(tmp_path)
    assert len(loaded.searches) == 2
    assert (loaded.files(), loaded.summary()) == (result.files(), result.summary())


def test_joining_keeps_a_repeated_behaviour_once(result):
    assert ExplainResult.joined([result, result]).files() == result.files()


def test_the_summary_is_plain_text_and_only_the_page_is_escaped(result, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    assert result.summary().startswith(f"Warning: {WARNING}")
    assert f"\n{NAME}: predicted as car\n" in result.summary()
    assert r"**Warning:** It was \*guessed\*." in draw(result)["summary.md"].decode()


def test_the_papers_files_are_loaded_as_they_were_saved(result, tmp_path):
    result.save(tmp_path / "ours")
    exported = export_explanations(tmp_path / "ours")
    exported.save(tmp_path / "theirs")
    assert len(exported.searches) == 1  # The control is left out.
    assert PaperSearches.load(tmp_path / "theirs").files() == exported.files()


@pytest.mark.parametrize("options", [{"algorithm": "naive", "depth": 1}, {"shrink": "paper", "normalise": True}])
def test_a_search_of_arrays_is_loaded_as_it_was_saved(tmp_path, options):
    for seed in range(10):
        np.savez(tmp_path / "problem.npz", **explain_arrays(seed))
        searched = run_arrays(tmp_path / "problem.npz", ArraySettings(**options), seed)
        searched.save(tmp_path)
        loaded = SearchResult.load(tmp_path)
        assert (loaded.files(), loaded.summary()) == (searched.files(), searched.summary())
