"""Loads object detectors, and gives all of them torchvision's convention in the pixels of the original photo."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision import models
from torchvision.transforms.v2 import functional

from visaudit.device import choose_device
from visaudit.errors import InputError, first_line
from visaudit.models.settings import ModelOptions
from visaudit.models.sources.hub_networks import label_names, load_network
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.preprocessing import describe_channels, describe_preprocessing, photo_changes
from visaudit.models.sources.processors import load_processor
from visaudit.models.sources.supplied import replaces_preprocessing

_LOWEST_SCORE = 0.05
_FIELDS = ("boxes", "labels", "scores")
_Find = Callable[[Any], Mapping[str, Any]]
_Prepare = Callable[[Image.Image], Any]


def load_hub_detector(name: str, options: ModelOptions, pretrained: bool) -> LoadedModel:
    """Load one of transformers' detectors for a fixed set of classes, such as DETR."""
    network, untrained = load_network("AutoModelForObjectDetection", name)
    if pretrained and any(not key.endswith("num_batches_tracked") for key in untrained):
        raise InputError(f"hf:{name} has no trained '{min(untrained)}'. Choose a model for object detection")
    process = load_processor([name], network.config, options).call
    change, text = _photo_changes(options, "resized by its own processor")

    def find(image: Image.Image) -> Mapping[str, Any]:
        inputs = process([image], return_tensors="pt", **({"do_resize": False} if options.image_size else {}))
        output = network(**inputs.to(network.device))
        return process.post_process_object_detection(output, _LOWEST_SCORE, [image.size[::-1]])[0]

    mean, std = (process.image_mean, process.image_std) if process.do_normalize else ((0.0,) * 3, (1.0,) * 3)
    loaded = LoadedModel(network, change, describe_preprocessing(text, mean, std))
    return _as_detector(replace(loaded, class_names=label_names(network.config), name=f"hf:{name}"), find, options)


def load_torchvision_detector(name: str, options: ModelOptions, pretrained: bool) -> LoadedModel:
    """Load one of torchvision's detectors, which resize and normalise each image themselves."""
    weights = models.get_model_weights(name).DEFAULT
    network = models.get_model(name, weights=weights if pretrained else None, weights_backbone=None)
    for layer in network.modules():
        if hasattr(layer, "score_thresh"):
            layer.score_thresh = min(layer.score_thresh, _LOWEST_SCORE)
    network.register_load_state_dict_post_hook(_recount_classes)
    loaded = _with_detector_transform(LoadedModel(network, _as_tensor, ""), options)
    loaded = replace(loaded, class_names=tuple(weights.meta["categories"]), name=f"torchvision:{name}")
    return _as_detector(loaded, _finder(network, as_list=True), options)


def detector_or_classifier(
    loaded: LoadedModel, prepare: _Prepare | None, options: ModelOptions, trial: Image.Image
) -> LoadedModel:
    """Return a user's module or function as a detector if it returns boxes for a trial image, and else unchanged.

    `prepare` is the preprocessing that came with it, if any.
    """
    network = loaded.network.eval()
    for as_list in (False, True):
        find = _finder(network, as_list=as_list or loaded.collate is not None)
        # A classifier may fail here too. It is run again, and then its failure is reported.
        with suppress(Exception), torch.no_grad(), torch.random.fork_rng([]):
            found = find(loaded.prepare(trial.copy()))
            if not isinstance(found, Mapping) or "boxes" not in found:
                return loaded
            break
    else:
        return loaded
    if loaded.collate is None and (prepare is None or replaces_preprocessing(options)):
        # The preprocessing that was assumed for a classifier does not apply, and neither does its warning.
        warnings = tuple(warning for warning in loaded.warnings if loaded.preprocessing_text not in warning)
        loaded = _with_detector_transform(replace(loaded, preprocessing=None, warnings=warnings), options)
    detector = _as_detector(loaded, find, options, may_move=prepare is not None)
    assert detector.detect is not None
    detector.detect([trial])
    return detector


def _finder(network: nn.Module, as_list: bool) -> _Find:
    """Return a function that runs the network on one prepared image, since padding to a common size changes answers."""

    def find(prepared: Any) -> Mapping[str, Any]:
        if not isinstance(prepared, Image.Image):
            prepared = torch.as_tensor(prepared)
            prepared = prepared[0] if prepared.ndim == 4 else prepared
            prepared = prepared.to(next((each for each in network.parameters() if each.is_floating_point()), prepared))
        returned = network([prepared] if as_list else prepared[None])
        if isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[1], list):
            returned = returned[1]  # Under TorchScript, torchvision's detectors return their losses first.
        return returned[0] if isinstance(returned, list | tuple) else {}

    return find


def _as_detector(loaded: LoadedModel, find: _Find, options: ModelOptions, may_move: bool = False) -> LoadedModel:
    """Give the model its `detect`. With `may_move`, its preprocessing is the user's, and may resize, crop or pad."""
    options.refuse(("output", "activation"), f"{loaded.name} is a detector")
    if options.resize == "crop":
        raise InputError("--resize crop would hide objects from a detector. Choose stretch or pad")
    placement = cache(lambda size: _placement(loaded.prepare, size))

    def detect(images: list[Image.Image]) -> list[dict[str, Tensor]]:
        loaded.network.eval().to(choose_device())
        detections = []
        for image in images:
            try:
                with torch.no_grad():
                    found = find(loaded.prepare(image))
            except Exception as error:
                raise InputError(
                    f"{loaded.name} cannot run on a photo of {image.width} × {image.height} pixels "
                    f"({first_line(error)}). Check the model, or set its size with --image-size"
                ) from error
            detection = _checked(found, loaded.name)
            if options.image_size or may_move:
                scale, shift = placement(image.size)
                detection["boxes"] = (detection["boxes"] - shift) / scale
            detections.append(detection)
        return detections

    return replace(loaded, detect=detect)


def _checked(found: Any, name: str) -> dict[str, Tensor]:
    """Return one image's detections as tensors on the CPU, and refuse any that break the convention."""
    fault = None
    try:
        boxes, labels, scores = (torch.as_tensor(found[key]).detach().cpu() for key in _FIELDS)
        boxes, labels, scores = boxes.float().reshape(len(boxes), 4), labels.flatten(), scores.float().flatten()
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        fault = f"are not three arrays of numbers ({first_line(error)})"
    else:
        if not len(boxes) == len(labels) == len(scores):
            fault = f"have {len(boxes)} boxes, {len(labels)} labels and {len(scores)} scores"
        elif not (boxes.isfinite().all() and scores.isfinite().all()):
            fault = "hold NaN or infinity"
        elif (boxes[:, 2:] < boxes[:, :2]).any():
            fault = "have a box that ends before it starts, as if it gave a width and a height"
        elif (labels != labels.long()).any():
            fault = "have labels that are not whole numbers"
    if fault:
        raise InputError(
            f"the detections of {name} {fault}. For each image, return 'boxes' (left, top, right, bottom, in pixels), "
            "'labels' (class numbers) and 'scores'"
        )
    return {"boxes": boxes, "labels": labels.long(), "scores": scores}


def _placement(prepare: _Prepare, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Return the scale and shift that take a box in a photo of this size to the prepared image.

    They are measured from where a white square on black ends up, so any resizing, cropping or padding is allowed for.
    """
    side = max(1, min(size) // 2)
    left, top = ((length - side) // 2 for length in size)
    black, marked = Image.new("RGB", size), Image.new("RGB", size)
    marked.paste("white", (left, top, left + side, top + side))
    square = (_as_map(prepare(marked)) - _as_map(prepare(black))).abs()
    scales, shifts = [], []
    for profile, start in ((square.sum(0), left), (square.sum(1), top)):
        scale = profile.sum() / profile[profile > profile.max() / 2].median() / side
        centre = (profile * (torch.arange(len(profile)) + 0.5)).sum() / profile.sum()
        scales.append(scale)
        shifts.append(centre - scale * (start + side / 2))
    return torch.stack(scales * 2), torch.stack(shifts * 2)


def _as_map(prepared: Any) -> Tensor:
    pixels = _as_tensor(prepared) if isinstance(prepared, Image.Image) else torch.as_tensor(prepared).float()
    return pixels.reshape(-1, *pixels.shape[-2:]).mean(0)


def _as_tensor(image: Image.Image) -> Tensor:
    pixels: Tensor = functional.pil_to_tensor(image) / 255
    return pixels


def _photo_changes(options: ModelOptions, otherwise: str) -> tuple[Callable[[Image.Image], Image.Image], str]:
    change, resizing = photo_changes(options)
    return change, describe_channels(options.channels) + (resizing or otherwise)


def _with_detector_transform(loaded: LoadedModel, options: ModelOptions) -> LoadedModel:
    """Give a module pixels from 0 to 1. If it resizes and normalises as torchvision's do, the options change that."""
    change, text = _photo_changes(options, "the whole photo")
    mean, std = options.mean or (0.0,) * 3, options.std or (1.0,) * 3
    transform = getattr(loaded.network, "transform", None)
    if not isinstance(transform, models.detection.transform.GeneralizedRCNNTransform):
        loaded = replace(loaded, prepare=lambda image: functional.normalize(_as_tensor(change(image)), mean, std))
        return replace(loaded, preprocessing_text=describe_preprocessing(text, mean, std))
    if shape := options.input_shape:
        if transform.fixed_size and tuple(transform.fixed_size) != shape:
            options.refuse(("image_size",), f"this detector takes only images of {transform.fixed_size[0]} px")
        transform.min_size, transform.max_size = (min(shape),), max(shape)
    transform.image_mean, transform.image_std = options.mean or transform.image_mean, options.std or transform.image_std
    text = describe_preprocessing(text, transform.image_mean, transform.image_std)
    return replace(loaded, prepare=lambda image: _as_tensor(change(image)), preprocessing_text=text)


def _recount_classes(network: Any, keys: object) -> None:
    """Tell a one-stage detector how many classes its resized head has. Two-stage detectors work that out."""
    head: Any = getattr(getattr(network, "head", None), "classification_head", None)
    if hasattr(head, "cls_logits"):
        head.num_classes = len(head.cls_logits.weight) // head.num_anchors
    elif head is not None:
        last = [layer for layer in head.modules() if isinstance(layer, nn.Conv2d)][-1]
        head.num_columns = len(last.weight) // network.anchor_generator.num_anchors_per_location()[-1]
