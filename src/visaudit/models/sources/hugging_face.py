"""Loads classifiers from the Hugging Face hub, or from a folder in its format."""

import inspect
from functools import partial
from typing import Any

from visaudit.errors import InputError
from visaudit.models.settings import ModelOptions
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.preprocessing import describe_preprocessing


def load(name: str, options: ModelOptions, pretrained: bool) -> LoadedModel:
    """Load a model with its image processor and class names. Its stored weights are always read."""
    import torch
    import transformers
    from PIL import Image

    transformers.logging.disable_progress_bar()
    network, report = transformers.AutoModelForImageClassification.from_pretrained(
        name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
    )
    if report["missing_keys"] and pretrained:
        raise InputError(f"hf:{name} has no trained classifier head. Choose a model for image classification")

    load_processor = partial(transformers.AutoImageProcessor.from_pretrained, name, trust_remote_code=False)
    statistics = {"image_mean": options.mean, "image_std": options.std}
    overrides: dict[str, Any] = {key: value for key, value in statistics.items() if value}
    if size := options.image_size:
        default, square = load_processor(), {"height": size, "width": size}
        crops = getattr(default, "do_center_crop", False) or "shortest_edge" in default.to_dict()["size"]
        overrides |= {"size": {"shortest_edge": size}, "crop_size": square} if crops else {"size": square}
        if "interpolate_pos_encoding" in inspect.signature(network.forward).parameters:
            network.forward = partial(network.forward, interpolate_pos_encoding=True)
    processor, config = load_processor(**overrides), network.config

    def prepare(image: Image.Image) -> torch.Tensor:
        return processor([image], return_tensors="pt")["pixel_values"][0]

    side = prepare(Image.new("RGB", (64, 64))).shape[-1]
    mean, std = (getattr(processor, key, None) or () for key in statistics)
    labels = tuple(config.id2label[index] for index in range(config.num_labels))
    return LoadedModel(
        network,
        prepare,
        describe_preprocessing(f"{side} px, by its own processor", mean, std),
        class_names=labels if any(label != f"LABEL_{index}" for index, label in enumerate(labels)) else (),
        independent=config.problem_type == "multi_label_classification",
    )
