"""Loads classifiers, their peft adapters and detectors from the Hugging Face hub, or from a folder in its format."""

import inspect
import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from visaudit.errors import InputError
from visaudit.models.settings import ModelOptions
from visaudit.models.sources.hub_networks import label_names, load_network
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.processors import load_processor, with_processor


def load(name: str, options: ModelOptions, pretrained: bool) -> LoadedModel:
    """Load a model with its image processor and class names. Its stored weights are always read."""
    import transformers

    transformers.logging.disable_progress_bar()
    if not Path(name).is_dir() and (Path(name).is_absolute() or name.startswith(".") or Path(name).exists()):
        raise InputError(f"there is no folder {name}. Name the folder that holds config.json")
    if adapter := transformers.utils.find_adapter_config_file(name):
        from visaudit.models.sources.adapters import load_adapted

        base = json.loads(Path(adapter).read_bytes()).get("base_model_name_or_path")
        network, places = load_adapted(name, base), [name, base]
    else:
        if Path(name).is_dir() and not Path(name, "config.json").is_file():
            raise InputError(f"{name} has no config.json. Name the folder that save_pretrained wrote")
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if type(config) in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
            from visaudit.models.sources.detection import load_hub_detector

            return load_hub_detector(name, options, pretrained)
        if type(config) in transformers.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING:
            raise InputError(f"hf:{name} detects whatever a text asks for. Wrap it, with your texts, in a function")
        network, untrained = load_network("AutoModelForImageClassification", name)
        if untrained and pretrained:
            raise InputError(f"hf:{name} has no trained classifier head. Choose a model for image classification")
        places = [name]

    if options.image_size and "interpolate_pos_encoding" in inspect.signature(network.forward).parameters:
        network.forward = partial(network.forward, interpolate_pos_encoding=True)
    return as_classifier(network, network.config, places, options)


def as_classifier(network: Any, config: Any, places: list[str], options: ModelOptions) -> LoadedModel:
    """Pair a network with what its config says of its outputs, and with the first processor in these places."""
    loaded = with_processor(
        network, load_processor(places, config, options), getattr(config, "num_channels", 3), options
    )
    independent = config.problem_type == "multi_label_classification"
    return replace(loaded, class_names=label_names(config), independent=independent)
