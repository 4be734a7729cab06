"""Merges a peft adapter, such as a LoRA, into the Hugging Face classifier that it was trained on."""

from pathlib import Path
from typing import Any

import transformers

from visaudit.errors import InputError, missing_extra
from visaudit.models.checkpoints import State
from visaudit.models.sources.hub_networks import load_network
from visaudit.models.weight_sets import saved_by_transformers

_PREFIX = "base_model.model."
_HEADS = ("classifier", "head", "fc")


def load_adapted(name: str, base: str | None) -> Any:
    """Return an adapter's base model with the adapter merged into it, and with the adapter's head if it has one."""
    try:
        import peft
    except ImportError as error:
        raise missing_extra(f"hf:{name} is a peft adapter, which", "adapters", "peft") from error

    if not base or ((Path(base).is_absolute() or base.startswith(".")) and not Path(base).is_dir()):
        raise InputError(
            f"hf:{name} is a peft adapter, and its base model ({base or 'unnamed'}) is not here. "
            "Set base_model_name_or_path in its adapter_config.json"
        )
    stored = {key.removeprefix(_PREFIX): value for key, value in peft.load_peft_weights(name, "cpu").items()}
    network, settings = _load_base(name, base, stored), peft.PeftConfig.from_pretrained(name)
    settings.megatron_config = None  # With this, peft would import a module that the file names.
    stored = _with_current_names(stored, network, settings)
    adapted = peft.get_peft_model(network, settings)
    # peft passes over weights for which it finds no layer, and layers for which it finds no weights.
    places = {key.removeprefix(_PREFIX) for key in peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)}
    if places != stored.keys():
        raise InputError(
            f"the adapter hf:{name} does not fit its base model, as only one has '{min(places ^ stored.keys())}'. "
            "Merge it where it was trained, and save the whole model"
        )
    peft.set_peft_model_state_dict(adapted, {_PREFIX + key: value for key, value in stored.items()})
    return adapted.merge_and_unload()


def _load_base(name: str, base: str, stored: State) -> Any:
    has_config = Path(name, "config.json").is_file()
    config = transformers.AutoConfig.from_pretrained(name if has_config else base, trust_remote_code=False)
    for key, value in stored.items():
        if key.startswith(_HEADS) and value.ndim == 2 and "lora" not in key:
            config.num_labels = len(value)  # This leaves the names alone if their number is right.
    network, untrained = load_network(
        "AutoModelForImageClassification", base, config=config, ignore_mismatched_sizes=True
    )
    if untrained - stored.keys():
        raise InputError(
            f"neither the adapter hf:{name} nor its base model has a trained '{min(untrained - stored.keys())}'. "
            "Train it with modules_to_save=['classifier'], or merge it and save the whole model"
        )
    return network


def _with_current_names(stored: State, network: Any, settings: Any) -> State:
    """Rename the weights and targets of a LoRA from before transformers 5, which renamed many layers."""
    layers = {old.rpartition(".")[0]: new.rpartition(".")[0] for old, new in saved_by_transformers(network).items()}
    targets = {key.partition(".lora_")[0] for key in stored if ".lora_" in key}
    # Settings for single layers go by the old names too, and would be lost.
    if (
        all(layers.get(target, target) == target for target in targets)
        or settings.alpha_pattern
        or settings.rank_pattern
    ):
        return stored
    settings.target_modules, settings.layers_to_transform = {layers.get(target, target) for target in targets}, None
    parts = {key: key.partition(".lora_") for key in stored}
    return {layers.get(layer, layer) + mark + rest: stored[key] for key, (layer, mark, rest) in parts.items()}
