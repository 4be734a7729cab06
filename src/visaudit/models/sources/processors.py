"""Applies a user's options to one of Hugging Face's image processors."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from visaudit.errors import InputError
from visaudit.models.settings import ModelOptions
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.preprocessing import (
    Preprocessing,
    channels_for,
    describe_channels,
    describe_preprocessing,
    describe_shape,
    in_channels,
)

if TYPE_CHECKING:
    from PIL import Image
    from torch import Tensor, nn

_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")


class Processor(NamedTuple):
    """An image processor with the user's normalisation, and whether it stands in for one that was not saved."""

    call: Any
    assumed: bool


def load_processor(places: list[str], config: Any, options: ModelOptions) -> Processor:
    """Load the processor from the first of these folders or hub names that has one."""
    import transformers
    from transformers.models.auto.image_processing_auto import IMAGE_PROCESSOR_MAPPING

    statistics = {"image_mean": options.mean, "image_std": options.std}
    overrides: dict[str, Any] = {key: value for key, value in statistics.items() if value}
    if overrides:
        overrides["do_normalize"] = True
    for place in places:
        if place is places[-1] and (not Path(place).is_dir() or config.model_type == "timm_wrapper"):
            break
        if any(_has_file(place, name) for name in _PROCESSOR_FILES):
            break
    else:
        if not (options.image_size and options.mean and options.std and type(config) in IMAGE_PROCESSOR_MAPPING):
            raise InputError(
                f"{places[0]} has no preprocessor_config.json. Save the image processor there, "
                "or give --image-size, --mean and --std"
            )
        backends = IMAGE_PROCESSOR_MAPPING[type(config)]
        kinds = [backends.get("torchvision"), *backends.values()] if isinstance(backends, dict) else backends[::-1]
        return Processor(next(filter(None, kinds))(**overrides), assumed=True)
    return Processor(
        transformers.AutoImageProcessor.from_pretrained(place, trust_remote_code=False, **overrides), False
    )


def with_processor(
    network: nn.Module, processor: Processor, channel_count: int | None, options: ModelOptions
) -> LoadedModel:
    """Pair a classifier that takes this many channels with its processor, as changed by the user's options."""
    from PIL import Image

    process, grey = processor.call, Image.new("RGB", (64, 64), (128, 128, 128))
    channels, one_channel = channels_for(channel_count, options)
    mean, std = (_three(getattr(process, key, None)) for key in ("image_mean", "image_std"))
    if one_channel and mean and std:
        process.image_mean, process.image_std = mean, std
    settings = process.to_dict()
    crops = bool(settings.get("do_center_crop")) or "shortest_edge" in (settings.get("size") or ())
    steps: Preprocessing | None = None
    sizes: dict[str, Any] = {}

    def prepare(image: Image.Image) -> Tensor:
        image = in_channels(steps.fit(image) if steps else image, channels)
        pixels = process([image], return_tensors="pt", **sizes)["pixel_values"][0]
        return pixels[:1] if one_channel else pixels

    height, width = shape = options.input_shape or prepare(grey).shape[-2:]
    if options.image_size and "size" in settings:
        exact = {"height": height, "width": width}
        sizes = {"size": {"shortest_edge": height}, "crop_size": exact} if crops else {"size": exact}
    if options.resize or (crops and height != width and options.image_size) or prepare(grey).shape[-2:] != shape:
        interpolation = Image.Resampling(settings.get("resample") or Image.Resampling.BILINEAR).name.lower()
        steps = Preprocessing(height, _crop_share(settings), interpolation, mean, std)
        steps = replace(steps, resize="crop" if crops else "stretch")
        steps = steps.with_shape(height, width).with_options(options)
        sizes = {"do_resize": False, "do_center_crop": False}

    if prepare(grey).shape[-2:] != shape:
        options.refuse(("image_size", "resize"), "the model's processor fixes how photos are resized")
    if not mean or not std or abs(prepare(grey)[0].mean() * std[0] + mean[0] - 128 / 255) > 0.01:
        options.refuse(("mean", "std"), "the model's processor does not normalise in the usual way")
    resizing = steps.resizing_text if steps else f"{describe_shape((height, width))}, by its own processor"
    text = describe_channels(channels, one_channel) + describe_preprocessing(resizing, mean, std)
    warning = (
        f"The model came without its preprocessor_config.json, so photos are {'cropped' if crops else 'stretched'}, "
        "as is usual for its architecture. If that is wrong, give --resize."
    )
    loaded = LoadedModel(network, prepare, text)
    return replace(loaded, warnings=(warning,)) if processor.assumed and not options.resize else loaded


def _crop_share(settings: dict[str, Any]) -> float:
    """Return the share of a photo's shorter side that a processor keeps."""
    size, crop = settings.get("size") or {}, settings.get("crop_size") or {}
    resized = size.get("shortest_edge") or size.get("height")
    if settings.get("do_center_crop") and resized and crop.get("height"):
        return settings.get("crop_pct") or min(1, crop["height"] / resized)
    return settings.get("crop_pct") or 1


def _three(values: Any) -> tuple[float, ...]:
    """Return a processor's mean or deviation for each colour, or nothing if it has none."""
    listed = (values,) if isinstance(values, float | int) else tuple(values or ())
    return listed * 3 if len(listed) == 1 else listed


def _has_file(place: str, name: str) -> bool:
    from transformers.utils import cached_file

    return cached_file(place, name, _raise_exceptions_for_missing_entries=False) is not None
