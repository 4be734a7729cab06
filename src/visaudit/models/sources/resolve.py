"""Turns whatever a user gives as a model into a network: a name, a file, a function in a file, or Python objects."""

import inspect
import runpy
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from visaudit.data.imageset import ImageSet
from visaudit.data.predictions import is_table
from visaudit.errors import InputError, first_line
from visaudit.models.checkpoints import Checkpoint, read_checkpoint
from visaudit.models.loading import loading
from visaudit.models.settings import ModelOptions
from visaudit.models.sources import SOURCES, model_forms
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.objects import load_objects
from visaudit.models.sources.preprocessing import first_layer_channels
from visaudit.models.trial_photos import made_up_images, trial_photos
from visaudit.models.weights import load_checkpoint

_CHECKPOINT_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt", ".safetensors", ".pth.tar")
_FOREIGN_SUFFIXES = (".h5", ".keras", ".pb", ".tflite", ".pkl", ".joblib", ".engine", ".mlmodel", ".mlpackage")


def load_model(model: object, options: ModelOptions, pretrained: bool, photos: ImageSet | None = None) -> LoadedModel:
    """Load a model in any of the forms in docs/models.md, with the user's weights and preprocessing.

    A user's own model is tried on one of the `photos`, or else on a made-up image, to see whether it is a detector.
    """
    trial = next((sample.open() for sample in trial_photos(photos, 1)), made_up_images()[-1])
    if options.weights is None:
        options.refuse(("weights_entry",), "no --weights are given")
    # The file is read first, so that a bad one is refused before any network is built.
    checkpoint = read_checkpoint(options.weights) if options.weights else None
    if not isinstance(model, str | Path):
        return load_objects("the model", model, options, checkpoint, trial, copy=True)
    spec = str(model)
    prefix, _, name = spec.partition(":")
    if prefix in SOURCES and name:
        with loading(spec):
            loaded = SOURCES[prefix].load(name, options, pretrained and checkpoint is None)
        loaded = replace(loaded, name=spec, returns_logits=True)
        return _with_weights(loaded, checkpoint, options) if checkpoint else loaded
    if spec.lower().endswith(".onnx"):
        return load_objects(spec, spec, options, checkpoint, trial, copy=False)
    if not (file := spec.rpartition(":")[0]).endswith(".py"):
        raise _not_a_model(spec)
    loaded = load_objects(spec, _objects_in_file(spec), options, checkpoint, trial, copy=False)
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


def _objects_in_file(spec: str) -> object:
    """Return what a factory returns. A module, or a function that needs an argument, is itself the model."""
    function = load_function(spec)
    if isinstance(function, nn.Module) or (not isinstance(function, type) and _needs_argument(function)):
        return function
    try:
        return function()
    except (Exception, SystemExit) as error:
        raise InputError(f"{spec} raised {type(error).__name__} ({first_line(error)}). Repair it") from error


def _needs_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    return False


def _with_weights(loaded: LoadedModel, checkpoint: Checkpoint, options: ModelOptions) -> LoadedModel:
    """Load the user's weights into a library's architecture, which is fitted to their outputs and channels."""
    network, steps, channels = loaded.network, loaded.preprocessing, first_layer_channels(loaded.network)
    report = load_checkpoint(network, checkpoint, loaded.name, options, fit_input=steps is not None)
    if steps is not None and first_layer_channels(network) != channels:
        grey = LoadedModel.with_preprocessing(network, steps, options)
        loaded = replace(loaded, prepare=grey.prepare, preprocessing=grey.preprocessing)
        loaded = replace(loaded, preprocessing_text=grey.preprocessing_text)
    names = () if report.resized else loaded.class_names
    return replace(loaded, class_names=names, weights_text=report.text, warnings=loaded.warnings + report.warnings)


def _not_a_model(spec: str) -> InputError:
    """Return the refusal that says what a name is, and how to give the model that it stands for."""
    path = Path(spec)
    if (path / "config.json").is_file() or (path / "adapter_config.json").is_file():
        return InputError(f"{spec} is a Hugging Face folder. Write it as hf:{spec}")
    if spec.lower().endswith(_FOREIGN_SUFFIXES):
        return InputError(
            f"{spec} is not a format that visaudit runs. Export it to ONNX, or load it in FILE.py:FUNCTION"
        )
    if spec.endswith(".py"):
        return InputError(f"name the function in {spec} too: --model {spec}:FUNCTION")
    if is_table(spec):
        return InputError(f"{spec} is a table, and this command runs the model. Give predictions to visaudit audit")
    if path.is_file():
        read_checkpoint(path)  # This refuses a program as what it is.
    if path.is_file() or spec.lower().endswith(_CHECKPOINT_SUFFIXES):
        return InputError(f"{spec} holds only weights. Name the architecture too: --model timm:NAME --weights {spec}")
    return InputError(f"cannot tell what the model '{spec}' is. Write {model_forms()}")
