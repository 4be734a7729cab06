"""Reads a network and its class names with transformers, for a classifier or a detector."""

from typing import Any


def load_network(family: str, name: str, **changes: Any) -> tuple[Any, set[str]]:
    """Return the network that one of transformers' Auto classes loads, and the weights that its files lack."""
    import torch
    import transformers

    network, report = getattr(transformers, family).from_pretrained(
        name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, **changes
    )
    return network, {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}


def label_names(config: Any) -> tuple[str, ...]:
    """Return the names of a model's outputs, or none if its config only numbers them."""
    labels = tuple(config.id2label.get(index, f"LABEL_{index}") for index in range(max(config.id2label) + 1))
    return labels if any(label != f"LABEL_{index}" for index, label in enumerate(labels)) else ()
