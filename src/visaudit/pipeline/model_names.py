"""The pretrained and hosted models that parameters name, and which revision of each is on this machine."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from huggingface_hub import constants

from visaudit.agents.connection import is_hosted
from visaudit.store.files import tree_hash
from visaudit.studies.find.settings import FindPart

_SPEC = re.compile(r"(hf|timm|torchvision|open_clip|diffusers|encoder):.+|(anthropic|openai)(:.+)?")


def named_models(params: object) -> list[str]:
    """Return the models that parameters name, but for networks that start from random weights or from a file."""

    def walk(value: object) -> Iterator[str]:
        if isinstance(value, dict) and "interpreters" in value:  # Its defaults depend on its family.
            value = list(FindPart.model_validate(value).models)
        if isinstance(value, dict):
            local_weights = value.get("pretrained") is False or value.get("weights")
            value = [inner for name, inner in value.items() if not (local_weights and name == "model")]
        if isinstance(value, list):
            for inner in value:
                yield from walk(inner)
        elif isinstance(value, str) and _SPEC.fullmatch(value):
            yield value

    return sorted(set(walk(params)))


def hub_repository(spec: str) -> str | None:
    """Return a model's repository on Hugging Face, if it has one."""
    library, _, name = spec.partition(":")
    if library == "open_clip" and "/" in name and ":" not in name:
        import open_clip

        return "/".join(open_clip.get_pretrained_cfg(*name.split("/", 1)).get("hf_hub", "").split("/")[:2]) or None
    if library == "timm":
        return f"timm/{name}"
    return name.removeprefix("hf-hub:") if library in ("hf", "diffusers", "open_clip", "encoder") else None


def revision(spec: str) -> str | None:
    """Return a hub's commit, a folder's hash or torchvision's hashed file name, or None if the model is not here."""
    library, _, name = spec.partition(":")
    if is_hosted(spec):
        return "hosted: only its name is known"
    if library != "timm" and (folder := Path(name.removeprefix("local-dir:"))).is_dir():
        return f"sha256:{tree_hash(folder)}"
    if library == "torchvision":
        home = os.environ.get("TORCH_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "torch")
        return ", ".join(sorted(file.name for file in Path(home).glob(f"hub/checkpoints/{name}-*.pth"))) or None
    cached = f"models--{hub_repository(spec)}".replace("/", "--") + ".*" * (library == "timm" and "." not in name)
    commits = sorted(Path(constants.HF_HUB_CACHE).glob(f"{cached}/refs/main"))
    return ", ".join(commit.read_text().strip() for commit in commits) or None
