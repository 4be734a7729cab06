from random import Random

import diffusers
import huggingface_hub
import pytest
import torch
from samples import noise_image
from tiny_models import save_pipeline

from visaudit.data.imageset import as_sample
from visaudit.data.scenes.generate import Scene, draw_scene
from visaudit.errors import InputError
from visaudit.models.diffusion import Diffusion
from visaudit.models.language_models import Captioner
from visaudit.models.replay import recorded_image
from visaudit.store.journal import Journal
from visaudit.studies.reliance.backends import BackendLoader
from visaudit.studies.reliance.method.prompts import DESCRIBE
from visaudit.studies.reliance.settings import BackendSettings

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
    editor = Diffusion(save_pipeline("StableDiffusionInstructPix2Pix", tmp_path), size=16, steps=25, edit_steps=2)
    edited = editor.edit(noise_image(0), "red", 0)
    assert edited.size == noise_image(0).size
    assert editor.edit(noise_image(1), "red", 0) != edited != editor.edit(noise_image(0), "blue", 0)
    with pytest.raises(InputError, match="cannot draw new ones"):
        editor.generate("a dog", 0)


@pytest.mark.slow
def test_instruct_pix2pix_edits_with_the_published_guidance_and_steps(tmp_path):
    folder = save_pipeline("StableDiffusionInstructPix2Pix", tmp_path)
    image, pipeline = noise_image(0).resize((16, 16)), diffusers.DiffusionPipeline.from_pretrained(folder)
    published = {"guidance_scale": 7.5, "image_guidance_scale": 1.5, "num_inference_steps": 100}
    (reference,) = pipeline("red", image, generator=torch.Generator().manual_seed(3), **published).images
    assert Diffusion(folder, size=16, steps=2).edit(image, "red", 3).tobytes() == reference.tobytes()


def test_edits_of_the_first_release_replay_but_are_not_resumed_from(tmp_path):
    folder = save_pipeline("StableDiffusionInstructPix2Pix", tmp_path / "editor")
    settings, photo = (
        BackendSettings(editor=f"diffusers:{folder}", draw_size=16, edit_steps=1),
        as_sample(noise_image(0)),
    )
    request = [folder, 16, 25, photo, "red", 0]
    released = recorded_image(Journal(tmp_path / "log"), "edited image", request, lambda: noise_image(1))

    def edit(replay):
        return BackendLoader(settings, Journal(tmp_path / "log", replay)).for_run("", len).editor(photo, "red", 0).key()

    assert edit(replay=True) == released.key() != edit(replay=False) == edit(replay=True)


def test_smolvlm_describes_a_scene():
    if not isinstance(huggingface_hub.try_to_load_from_cache(SMOLVLM, "model.safetensors"), str):
        pytest.skip(f"{SMOLVLM} is not downloaded; any run with --describer hf:{SMOLVLM} fetches it")
    caption = Captioner(f"hf:{SMOLVLM}")(DESCRIBE, [draw_scene(Scene("car", "red", "snow"), Random(0))])
    assert "car" in caption and "snow" in caption
