import huggingface_hub
import numpy as np
import pytest

from visaudit.arrays import unit_rows
from visaudit.data.words import audit_phrases
from visaudit.models import vocabulary_vectors
from visaudit.models.encoders import Encoder
from visaudit.models.lazy_encoder import TEMPLATE
from visaudit.models.settings import DEFAULT_ENCODER
from visaudit.store.cache import VectorCache
from visaudit.store.files import Format

ARRAYS, DETAILS = Format("vocabulary-vectors").read_arrays(vocabulary_vectors.FILE)


def test_they_are_those_of_todays_words_and_default_encoder():
    expected = DEFAULT_ENCODER, [TEMPLATE.format(word.text) for word in audit_phrases()]
    assert (DETAILS["encoder"], DETAILS["prompts"]) == expected, "run 'make vocabulary'"


@pytest.mark.slow
def test_they_equal_the_default_encoders_own(tmp_path):
    if not isinstance(huggingface_hub.try_to_load_from_cache(DEFAULT_ENCODER[3:], "model.safetensors"), str):
        pytest.skip("SigLIP is not downloaded; the demo fetches it")
    encoder = Encoder(DEFAULT_ENCODER, VectorCache(tmp_path))
    rows = np.random.default_rng(0).choice(len(DETAILS["prompts"]), 6, replace=False)
    prompts = [DETAILS["prompts"][row] for row in rows]
    np.testing.assert_array_equal(encoder.text_pass(prompts, ["{}"]).run(), ARRAYS["vectors"][rows])
    np.testing.assert_allclose(encoder.embed_texts(prompts), unit_rows(encoder.run_text_tower(prompts)), atol=5e-4)


def test_another_encoder_of_the_same_width_does_not_get_them():
    stored = dict(zip(DETAILS["prompts"], ARRAYS["vectors"].astype(np.float32), strict=True))

    def tuned(by):
        noise = by * np.random.default_rng(0).standard_normal(ARRAYS["vectors"].shape[1]) / np.sqrt(768)
        return lambda prompts: unit_rows(np.array([stored[prompt] for prompt in prompts])) + noise

    assert vocabulary_vectors.shipped_vectors(tuned(1e-4)).keys() == stored.keys()
    assert vocabulary_vectors.shipped_vectors(tuned(0.02)) == {}


def test_only_the_prompts_that_are_not_shipped_need_the_network(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(vocabulary_vectors, "FILE", tmp_path / "vectors.safetensors")
    encoder, prompts = Encoder(tiny_encoder, VectorCache(tmp_path)), [f"a {word.text}" for word in audit_phrases()[:64]]
    expected = encoder.run_text_tower([*prompts, "snow"])
    vocabulary_vectors.write_vectors(tiny_encoder, prompts, expected[:-1])
    asked, run = [], encoder.run_text_tower
    monkeypatch.setattr(encoder, "run_text_tower", lambda batch: asked.extend(batch) or run(batch))
    np.testing.assert_allclose(encoder.embed_texts(prompts), unit_rows(expected[:-1]), atol=1e-3)
    assert len(asked) == 4
    np.testing.assert_allclose(encoder.embed_texts([prompts[0], "snow"]), unit_rows(expected[[0, -1]]), atol=1e-3)
