import itertools
from random import Random

import huggingface_hub
import numpy as np
import pytest
from samples import encoded

from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.labelled import load_labelled_folder
from visaudit.data.scenes.backgrounds import SETTINGS
from visaudit.data.scenes.generate import Scene, draw_scene
from visaudit.data.scenes.objects import COLOURS, OBJECTS
from visaudit.models.encoders import Encoder
from visaudit.store.cache import VectorCache

SIGLIP = "google/siglip-base-patch16-224"


def test_a_seed_fixes_a_scene():
    scene = Scene("car", "red", "snow")
    assert draw_scene(scene, Random(1)) == draw_scene(scene, Random(1)) != draw_scene(scene, Random(2))


def test_snow_marks_cars_in_the_shortcut_set_and_nothing_in_the_clean_one(scenes):
    shortcut, clean = load_labelled_folder(scenes / "shortcut"), load_labelled_folder(scenes / "clean")
    assert all((sample.label == "car") == ("snow" in sample.attributes) for sample in shortcut.samples)
    shares = [clean.attribute_matrix()[clean.labels() == label, :9].mean(axis=0) for label in range(6)]
    np.testing.assert_allclose(shares, [[1 / 4] * 4 + [1 / 5] * 5] * 6)
    assert len({sample.key() for sample in clean.samples}) == len(clean)


@pytest.mark.slow
def test_siglip_names_the_objects_colours_and_settings():
    if not isinstance(huggingface_hub.try_to_load_from_cache(SIGLIP, "model.safetensors"), str):
        pytest.skip(f"{SIGLIP} is not downloaded; 'make reproduce' fetches it")
    scenes = [Scene(*parts) for parts in itertools.product(OBJECTS, COLOURS, SETTINGS)]
    images = ImageSet(tuple(Sample(str(s), encoded(draw_scene(s, Random(n)))) for n, s in enumerate(scenes)))
    encoder = Encoder(f"hf:{SIGLIP}", VectorCache(), image_size=128)
    embeddings = encoder.embed_images(images)
    for part, choices, template in (
        ("object", OBJECTS, "a picture of a {}."),
        ("colour", COLOURS, "a picture of a {} object."),
        ("setting", SETTINGS, "a picture of a {} background."),
    ):
        named = np.array(list(choices))[(embeddings @ encoder.embed_texts(list(choices), [template]).T).argmax(axis=1)]
        accuracy = np.mean(named == [getattr(scene, part) for scene in scenes])
        print(f"{part}: {accuracy:.1%}")
        assert accuracy >= 0.9, part
