from random import Random

import huggingface_hub
import pytest
from samples import noise_image
from tiny_models import save_pipeline

from visaudit.data.scenes.generate import Scene, draw_scene
from visaudit.errors import InputError
from visaudit.models.diffusion import Diffusion
from visaudit.models.language_models import Captioner
from visaudit.studies.reliance.method.prompts import DESCRIBE

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.mark.parametrize("kind", ["StableDiffusion", "StableDiffusion3", "Flux"])
def test_a_prompt_and_a_seed_fix_an_image(kind, tmp_path):
    pipeline = Diffusion(save_pipeline(kind, tmp_path), size=16, steps=2)
    image = pipeline.generate("a dog", 0)
    assert (image.size, image.mode) == ((16, 16), "RGB")
    assert pipeline.generate("a cat", 0) != image == pipeline.generate("a dog", 0) != pipeline.generate("a dog", 1)
    with pytest.raises(InputError, match="takes no image to edit"):
        pipeline.edit(image, "make it red", 0)


def test_an_edit_follows_its_image_and_instruction_and_keeps_the_size(tmp_path):
    editor = Diffusion(save_pipeline("StableDiffusionInstructPix2Pix", tmp_path), size=16, steps=2)
    edited = editor.edit(noise_image(0), "red", 0)
    assert edited.size == noise_image(0).size
    assert editor.edit(noise_image(1), "red", 0) != edited != editor.edit(noise_image(0), "blue", 0)
    with pytest.raises(InputError, match="cannot draw new ones"):
        editor.generate("a dog", 0)


def test_smolvlm_describes_a_scene():
    if not isinstance(huggingface_hub.try_to_load_from_cache(SMOLVLM, "model.safetensors"), str):
        pytest.skip(f"{SMOLVLM} is not downloaded; any run with --describer hf:{SMOLVLM} fetches it")
    caption = Captioner(f"hf:{SMOLVLM}")(DESCRIBE, [draw_scene(Scene("car", "red", "snow"), Random(0))])
    assert "car" in caption and "snow" in caption
