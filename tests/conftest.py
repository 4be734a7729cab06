import os
from pathlib import Path

import pytest
from hypothesis import settings

_FROM_MAKE = [f"VISAUDIT_{name}" for name in ("DATA", "JOBS", "RAY", "REMOTE", "FIGURE", "BASE_IMAGE")]

# Before any library is imported: tests reach no server and send no telemetry.
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", DVC_NO_ANALYTICS="1")
os.environ["VISAUDIT_DEVICE"] = os.environ.get("VISAUDIT_TEST_DEVICE", "cpu")
os.environ.update(AWS_EC2_METADATA_DISABLED="true", RAY_USAGE_STATS_ENABLED="0")
os.environ["VISAUDIT_MIRROR"] = "none://datasets"  # No client speaks it, so a stray download fails at once.
for variable in list(os.environ):
    if variable.startswith(("ANTHROPIC_", "OPENAI_", "DOCKER_")) or variable in _FROM_MAKE:
        del os.environ[variable]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("VISAUDIT_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def no_real_segmenter(monkeypatch):
    """A machine that has downloaded SAM must run the same tests as one that has not, and as quickly."""
    monkeypatch.setattr("visaudit.edits.masks.SAM_MODEL", "nobody/nothing")


@pytest.fixture(scope="session", autouse=True)
def no_views():
    """The views would double the time of a tiny audit, so only the tests that ask for `with_views` have them."""
    from visaudit.audit import run

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "with_views", lambda result, *_: result)
        yield


@pytest.fixture
def with_views(monkeypatch):
    """DINOv2 cannot be loaded here, whether or not this machine has downloaded it."""
    from visaudit.audit import run, views
    from visaudit.errors import InputError

    def refuse(name):
        raise InputError(f"no {name} in the tests")

    monkeypatch.setattr(run, "with_views", views.with_views)
    monkeypatch.setattr("visaudit.studies.views.networks.PatchEncoder", refuse)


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
    import torch
    import transformers
    from tiny_models import TEXT_TOWER, TOWER, letter_tokenizer

    config = transformers.CLIPConfig(
        text_config=TEXT_TOWER,
        vision_config=TOWER | {"image_size": 32, "patch_size": 8},
        projection_dim=24,
    )
    folder = tmp_path_factory.mktemp("clip")
    torch.manual_seed(0)
    transformers.CLIPModel(config).save_pretrained(folder)
    transformers.CLIPProcessor(
        transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32}),
        letter_tokenizer(),
    ).save_pretrained(folder)
    return f"hf:{folder}"


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    from visaudit.data.scenes.generate import write_scenes

    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder, copies=1)
    return folder
