import os
from pathlib import Path

import pytest
from hypothesis import settings

# Before any library is imported: tests reach no server and send no telemetry.
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", DVC_NO_ANALYTICS="1", VISAUDIT_DEVICE="cpu")
for variable in ("VISAUDIT_DATA", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
    os.environ.pop(variable, None)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("VISAUDIT_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def outside():
    """Finds a file among the real datasets and reference answers, which the repository does not hold."""
    root = Path(os.environ.get("VISAUDIT_TEST_DATA") or Path(__file__).parents[2] / "shared")

    def find(name):
        if not (root / name).exists():
            pytest.skip(f"needs {name} in the folder that VISAUDIT_TEST_DATA names")
        return root / name

    return find


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A real CLIP, tokenizer and image processor, small and with random weights, saved as a hub model is."""
    import string

    import torch
    import transformers

    letters = string.ascii_lowercase + ".-"
    tokens = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    tower = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    ends = {"bos_token_id": len(tokens) - 2, "eos_token_id": len(tokens) - 1}
    config = transformers.CLIPConfig(
        text_config=tower | ends | {"vocab_size": len(tokens), "max_position_embeddings": 48},
        vision_config=tower | {"image_size": 32, "patch_size": 8},
        projection_dim=24,
    )
    folder = tmp_path_factory.mktemp("clip")
    torch.manual_seed(0)
    transformers.CLIPModel(config).save_pretrained(folder)
    transformers.CLIPProcessor(
        transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32}),
        transformers.CLIPTokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=[]),
    ).save_pretrained(folder)
    return f"hf:{folder}"


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    from visaudit.data.scenes.generate import write_scenes

    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder, copies=1)
    return folder
