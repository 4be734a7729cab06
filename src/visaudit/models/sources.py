"""Builds a user's classifier from timm, torchvision, Hugging Face or their own code, with its preprocessing."""

import inspect
import runpy
import sys
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import nn

from visaudit.errors import InputError, first_line
from visaudit.models.classifiers import LOADERS, Preprocessing, timm_preprocessing
from visaudit.models.loading import loading
from visaudit.models.settings import ModelOptions

_IMAGENET = Preprocessing(224, 0.875, "bilinear", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_CHECKPOINTS = (".pt", ".pth", ".bin", ".ckpt", ".safetensors")


@dataclass(frozen=True)
class Source:
    name: str
    network: nn.Module
    prepare: Callable[[Image.Image], Any]
    preprocessing: str  # In words.
    class_names: tuple[str, ...] = ()
    independent: bool = False  # Whether each class has a sigmoid of its own.
    code: str = ""  # The user's, which shapes the outputs as the weights do.
    from_library: bool = False  # And so known to return logits.
    guessed: bool = False  # Whether the preprocessing is only a guess.


def open_source(model: object, options: ModelOptions) -> Source:
    """`model` is a name, a module, or a module and its preprocessing."""
    if not isinstance(model, str | Path):
        return _from_objects("the model", model, options, copy=True)
    spec = str(model)
    library, _, name = spec.partition(":")
    if library in LOADERS and name:
        with loading(spec):
            network, preprocessing = LOADERS[library](name, options.weights is None, options.image_size)
        return replace(_standard(spec, network, preprocessing, options), from_library=True)
    if library == "hf" and name:
        with loading(spec):
            return _from_transformers(spec, name, options)
    if spec.lower().endswith(_CHECKPOINTS):
        raise InputError(f"{spec} holds only weights. Name the architecture too: --model timm:NAME --weights {spec}")
    if not spec.rpartition(":")[0].endswith(".py"):
        raise InputError(
            f"cannot tell what the model '{spec}' is. Write timm:NAME, torchvision:NAME, hf:NAME or FILE.py:FUNCTION"
        )
    factory = load_function(spec)
    try:
        made = factory()
    except (Exception, SystemExit) as error:
        raise InputError(f"{spec} raised {type(error).__name__} ({first_line(error)}). Repair it") from error
    source = _from_objects(spec, made, options, copy=False)
    return replace(source, code=source.code + Path(spec.rpartition(":")[0]).read_text(errors="replace"))


def load_function(spec: str) -> Callable[..., Any]:
    """The user's own code, named as `FILE.py:FUNCTION`. It can import the files beside it."""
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


def _from_objects(name: str, made: Any, options: ModelOptions, copy: bool) -> Source:
    network, prepare = made if isinstance(made, tuple | list) and len(made) == 2 else (made, None)
    if not isinstance(network, nn.Module) or not (prepare is None or callable(prepare)):
        raise InputError(
            f"{name} is a {type(made).__name__}. Give a torch.nn.Module, or that and a function from a PIL image to a "
            "tensor"
        )
    if isinstance(network, nn.DataParallel):
        network = network.module
    if copy:
        with suppress(RuntimeError, TypeError):  # Some modules cannot be copied.
            network = deepcopy(network)  # The caller's keeps its device, mode and weights.
    code = ""
    for kind in dict.fromkeys(type(part) for part in network.modules()):
        with suppress(OSError, TypeError):
            code += (
                "" if kind.__module__.startswith(("torch", "timm", "transformers")) else inspect.getsource(kind.forward)
            )
    if prepare is not None and not (options.image_size or options.mean or options.std):
        return Source(name, network, prepare, "its own", code=code)
    known = hasattr(network, "pretrained_cfg")
    preprocessing = timm_preprocessing(network) if known else _IMAGENET
    guessed = not known and not (options.image_size and options.mean and options.std)
    return replace(_standard(name, network, preprocessing, options), code=code, guessed=guessed)


def _standard(name: str, network: nn.Module, usual: Preprocessing, options: ModelOptions) -> Source:
    own = replace(
        usual, size=options.image_size or usual.size, mean=options.mean or usual.mean, std=options.std or usual.std
    )
    words = _in_words(f"{own.size} px, the central {own.crop_share:.0%}", own.mean, own.std)
    first = next((layer for layer in network.modules() if isinstance(layer, nn.Conv2d)), None)
    if first is not None and first.in_channels == 1:
        return Source(
            name,
            network,
            lambda image: own.normalise(own.pixels(image.convert("L").convert("RGB"))[None])[0, :1],
            f"greyscale, {words}",
        )
    return Source(name, network, lambda image: own.normalise(own.pixels(image)[None])[0], words)


def _from_transformers(spec: str, name: str, options: ModelOptions) -> Source:
    import transformers

    transformers.logging.disable_progress_bar()
    model, report = transformers.AutoModelForImageClassification.from_pretrained(
        name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
    )
    if report["missing_keys"] and not options.weights:
        raise InputError(f"{spec} has no trained classifier head. Choose a model for image classification")
    load_processor = partial(transformers.AutoImageProcessor.from_pretrained, name, trust_remote_code=False)
    own, changes = load_processor(), {"image_mean": options.mean, "image_std": options.std}
    changed: dict[str, Any] = {key: value for key, value in changes.items() if value}
    if size := options.image_size:
        square = {"height": size, "width": size}
        crops = getattr(own, "do_center_crop", False) or "shortest_edge" in own.to_dict()["size"]
        changed |= {"size": {"shortest_edge": size}, "crop_size": square} if crops else {"size": square}
        if "interpolate_pos_encoding" in inspect.signature(model.forward).parameters:
            model.forward = partial(model.forward, interpolate_pos_encoding=True)
    processor, config = load_processor(**changed), model.config

    def prepare(image: Image.Image) -> torch.Tensor:
        return processor([image], return_tensors="pt")["pixel_values"][0]

    side = prepare(Image.new("RGB", (64, 64))).shape[-1]
    words = _in_words(f"{side} px, by its own processor", *(getattr(processor, key, None) or () for key in changes))
    names = tuple(config.id2label[index] for index in range(config.num_labels))
    named = names if any(own != f"LABEL_{index}" for index, own in enumerate(names)) else ()
    return Source(
        spec, model, prepare, words, named, config.problem_type == "multi_label_classification", from_library=True
    )


def _in_words(size: str, *statistics: tuple[float, ...]) -> str:
    mean, std = (", ".join(f"{value:g}" for value in values) for values in statistics)
    return f"{size}; mean {mean}; standard deviation {std}"
