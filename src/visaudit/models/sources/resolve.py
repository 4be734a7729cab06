"""Turns whatever a user gives as a model into a network: a name, a function in a file, or Python objects."""

import inspect
import runpy
import sys
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from visaudit.errors import InputError, first_line
from visaudit.models.loading import loading
from visaudit.models.settings import ModelOptions
from visaudit.models.sources import SOURCES, model_forms
from visaudit.models.sources.libraries import timm_preprocessing
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.preprocessing import IMAGENET
from visaudit.models.weights import load_weights

_CHECKPOINT_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt", ".safetensors")


def load_model(model: object, options: ModelOptions, pretrained: bool) -> LoadedModel:
    """Load `PREFIX:NAME`, `FILE.py:FUNCTION`, a module, or a module and its preprocessing, with the user's weights."""
    loaded = _build(model, options, pretrained and options.weights is None)
    if options.weights:
        load_weights(loaded.network, options.weights, loaded.name)
    return loaded


def _build(model: object, options: ModelOptions, pretrained: bool) -> LoadedModel:
    if not isinstance(model, str | Path):
        return _from_objects("the model", model, options, copy=True)
    spec = str(model)
    prefix, _, name = spec.partition(":")
    if prefix in SOURCES and name:
        with loading(spec):
            return replace(SOURCES[prefix].load(name, options, pretrained), name=spec, returns_logits=True)
    if spec.lower().endswith(_CHECKPOINT_SUFFIXES):
        raise InputError(f"{spec} holds only weights. Name the architecture too: --model timm:NAME --weights {spec}")
    if not (file := spec.rpartition(":")[0]).endswith(".py"):
        raise InputError(f"cannot tell what the model '{spec}' is. Write {model_forms()}")
    factory = load_function(spec)
    try:
        objects = factory()
    except (Exception, SystemExit) as error:
        raise InputError(f"{spec} raised {type(error).__name__} ({first_line(error)}). Repair it") from error
    loaded = _from_objects(spec, objects, options, copy=False)
    return replace(loaded, code=loaded.code + Path(file).read_text(errors="replace"))


def load_function(spec: str) -> Callable[..., Any]:
    """Return the user's function `FILE.py:FUNCTION`. Its file can import the files beside it."""
    file, _, name = spec.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"there is no file '{file or name}'. Write it as path/to/file.py:function")
    if (folder := str(Path(file).resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        function = runpy.run_path(file).get(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"{file} raised {type(error).__name__} ({first_line(error)}). Repair it") from error
    if not callable(function):
        raise InputError(f"{file} has no function '{name}'. Write it as path/to/file.py:function")
    return function


def _from_objects(name: str, objects: Any, options: ModelOptions, copy: bool) -> LoadedModel:
    network, prepare = objects if isinstance(objects, tuple | list) and len(objects) == 2 else (objects, None)
    if not isinstance(network, nn.Module) or not (prepare is None or callable(prepare)):
        raise InputError(
            f"{name} is a {type(objects).__name__}. "
            "Give a torch.nn.Module, or that and a function from a PIL image to a tensor"
        )
    if isinstance(network, nn.DataParallel):
        network = network.module
    if copy:
        with suppress(RuntimeError, TypeError):  # Some modules cannot be copied.
            network = deepcopy(network)  # The caller's module keeps its device, mode and weights.
    code = _forward_code(network)
    if prepare is not None and not (options.image_size or options.mean or options.std):
        return LoadedModel(network, prepare, "its own", name=name, code=code)
    from_timm = hasattr(network, "pretrained_cfg")
    loaded = LoadedModel.with_preprocessing(network, timm_preprocessing(network) if from_timm else IMAGENET, options)
    guessed = not from_timm and not (options.image_size and options.mean and options.std)
    warning = (
        f"The model came without its preprocessing, so this was assumed: {loaded.preprocessing_text}. "
        "If that is wrong, return it with the model, or give --image-size, --mean and --std."
    )
    return replace(loaded, name=name, code=code, warnings=(warning,) * guessed)


def _forward_code(network: nn.Module) -> str:
    """Return the source of each `forward` that the user wrote, where it can be read."""
    code = ""
    for kind in dict.fromkeys(type(layer) for layer in network.modules()):
        if not kind.__module__.startswith(("torch", "timm", "transformers")):
            with suppress(OSError, TypeError):
                code += inspect.getsource(kind.forward)
    return code
