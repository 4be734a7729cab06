"""Loads a model from Python objects: a module, a function, a program or a session, with or without a preprocessing."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import nn

from visaudit.errors import InputError
from visaudit.models.checkpoints import Checkpoint
from visaudit.models.fingerprints import is_opaque, source_code, users_code
from visaudit.models.settings import ModelOptions
from visaudit.models.sources.detection import detector_or_classifier
from visaudit.models.sources.libraries import timm_preprocessing
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.onnx import load_onnx, load_session
from visaudit.models.sources.preprocessing import IMAGENET, describe_channels, photo_changes
from visaudit.models.sources.supplied import with_supplied_preprocessing
from visaudit.models.sources.wrappers import FunctionNetwork, ProgramNetwork, is_exported
from visaudit.models.weights import WeightsReport, load_checkpoint
from visaudit.store.cache import content_key

_Prepare = Callable[[Image.Image], Any]


def load_objects(
    name: str, objects: Any, options: ModelOptions, checkpoint: Checkpoint | None, trial: Image.Image, copy: bool
) -> LoadedModel:
    """Load a model, or a pair of a model and its preprocessing. With `copy`, the caller's module is left as it is."""
    model, prepare = objects if isinstance(objects, tuple | list) and len(objects) == 2 else (objects, None)
    if prepare is None or callable(prepare):
        if isinstance(model, torch.export.ExportedProgram):
            model = model.module()
        if isinstance(model, nn.Module):
            loaded = _load_module(name, model, prepare, options, checkpoint, copy)
            return detector_or_classifier(loaded, prepare, options, trial)
        if isinstance(model, str | Path) and Path(model).suffix.lower() == ".onnx":
            return load_onnx(Path(model), prepare, options)
        if type(model).__name__ == "InferenceSession":
            options.refuse(("weights",), f"{name} holds its own weights")
            return load_session(model, name, "", prepare, options)
        if callable(model) and not isinstance(model, type):
            loaded = _load_function(name, model, prepare, options)
            return detector_or_classifier(loaded, prepare, options, trial)
    raise InputError(
        f"{name} is a {type(objects).__name__}. Give a torch.nn.Module, that and a function from a PIL image to a "
        "tensor, or a function from a list of PIL images to their scores"
    )


def _load_module(
    name: str,
    network: nn.Module,
    prepare: _Prepare | None,
    options: ModelOptions,
    checkpoint: Checkpoint | None,
    copy: bool,
) -> LoadedModel:
    if isinstance(network, nn.DataParallel):
        network = network.module
    if copy and (checkpoint or not is_exported(network)):
        with suppress(RuntimeError, TypeError):  # Some modules cannot be copied.
            network = deepcopy(network)  # The caller's module keeps its device, mode and weights.
    report = load_checkpoint(network, checkpoint, name, options) if checkpoint else WeightsReport("", (), False)
    code, opaque = users_code(network), is_opaque(network)
    shape: tuple[int | None, ...] = (None, None, None)
    if isinstance(network, torch.jit.ScriptModule) or is_exported(network):
        network, opaque = ProgramNetwork(network), True
        shape = network.input_shape[1:]
    from_timm = hasattr(network, "pretrained_cfg")
    default = timm_preprocessing(network) if from_timm else IMAGENET
    loaded = with_supplied_preprocessing(network, prepare, options, default, from_timm, shape)
    warnings = loaded.warnings + report.warnings
    return replace(loaded, name=name, code=code, opaque=opaque, weights_text=report.text, warnings=warnings)


def _load_function(
    name: str, function: Callable[..., Any], prepare: _Prepare | None, options: ModelOptions
) -> LoadedModel:
    """Wrap a function of a list of PIL images or, if it comes with a preprocessing, of a stacked tensor."""
    options.refuse(("weights",), f"{name} is a function")
    code = source_code(function) or source_code(type(function))
    network = FunctionNetwork(function, content_key(code))
    if prepare is not None:
        loaded = with_supplied_preprocessing(network, prepare, options, IMAGENET, known=False)
    else:
        options.refuse(("mean", "std"), f"{name} takes PIL images")
        change, resizing = photo_changes(options)
        text = describe_channels(options.channels) + (f"{resizing}, and then its own" if resizing else "its own")
        # Each image is a copy, since a function may change what it is given, as `thumbnail` does.
        loaded = LoadedModel(network, lambda image: change(image.copy()), text, collate=list)
    return replace(loaded, name=name, code=code, opaque=True)
