"""Embeds images and texts with an image–text model, which is loaded only if the cache lacks something."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit

from visaudit.arrays import Floats, unit_rows
from visaudit.data.images import image_storage
from visaudit.data.imageset import ImageSet, Sample
from visaudit.device import choose_device, fastest_dtype
from visaudit.models.downloaded import downloaded_folder, folder_stamp
from visaudit.models.inference import CachedPass, speed_up_linear_layers
from visaudit.models.loading import loading, split_model_name, weights_key
from visaudit.models.quantisation import can_quantise, quantise
from visaudit.models.towers import LOADERS, Towers
from visaudit.models.vocabulary_vectors import shipped_vectors
from visaudit.store.cache import VectorCache, content_key

_USUAL_SIDE = 224
_QUANTISED_AT_ONCE = 4  # With more images, allocating memory takes much of the time that is gained.


class _Identity(NamedTuple):
    """What the cache's keys need to know of an encoder, and the scale and bias of its sigmoid if it has one."""

    weights: str
    preprocessing: str
    sigmoid: tuple[float, float] | None


class Encoder:
    """Embeds images and texts as unit vectors in one space.

    `spec` is `hf:NAME` (a hub name or a folder), `open_clip:ARCHITECTURE/WEIGHTS` or
    `open_clip:local-dir:FOLDER`. `image_size` overrides the model's own, trading accuracy for speed. So does
    `reduced`, which computes in bfloat16 where the device is faster at that.

    `quick` is for a model like the default one, and changes only the images' vectors. It decodes large JPEG files at a
    reduced size, and multiplies in 8-bit integers on an x86 CPU. Those vectors are cached apart.
    """

    def __init__(
        self, spec: str, cache: VectorCache, image_size: int | None = None, reduced: bool = False, quick: bool = False
    ) -> None:
        self._spec, self._cache, self._image_size = spec, cache, image_size
        self._quick, self._quantised = quick, quick and can_quantise()
        self._library, self._name = split_model_name(spec, LOADERS)
        self._device, self._dtype = choose_device(), fastest_dtype() if reduced else torch.float32
        folder, self._stamp = self._files()
        if self._stamp and (note := cache.get_notes([self._stamp]).get(self._stamp)):
            # From these very files, since the hub may have newer weights by the time that they are needed.
            self._name, self._identity = str(folder), _Identity(*json.loads(note))
            return
        self._identity, self._stamp = self._loaded[1], self._files()[1]
        if self._stamp:
            cache.put_notes({self._stamp: json.dumps(self._identity)})

    def load(self) -> object:
        """Load the networks now, if they are not loaded yet."""
        return self._loaded

    def embed_images(self, images: ImageSet) -> Floats:
        """Return a unit vector for each image."""
        return unit_rows(self.image_pass(images).run())

    def embed_texts(self, texts: Sequence[str], templates: Sequence[str] = ("{}",)) -> Floats:
        """Return a unit vector for each text: its mean over the templates, in which `{}` stands for the text."""
        vectors = unit_rows(self.text_pass(texts, templates).run())
        return unit_rows(np.mean(vectors.reshape(len(texts), len(templates), -1), axis=1))

    def image_pass(self, images: ImageSet) -> CachedPass[Sample]:
        """Return the pass that embeds the images, before its rows are scaled to unit length."""

        def prepare(sample: Sample) -> torch.Tensor:
            return self._towers.pixels([sample.open(self._decoded_side(sample))])

        def compute(batch: list[torch.Tensor]) -> torch.Tensor:
            pixels = torch.cat(batch).to(self._device, self._dtype)
            parts = pixels.split(_QUANTISED_AT_ONCE) if self._quantised else [pixels]
            return torch.cat([self._towers.encode_pixels(part) for part in parts])

        def item_key(sample: Sample) -> str:
            return f"{sample.key()} from {side} pixels" if (side := self._decoded_side(sample)) else sample.key()

        precision = ["linear layers in int8"] * self._quantised
        key = content_key("image", self._identity.weights, self._identity.preprocessing, *precision)
        large = self._image_size is None or self._image_size > 128
        return CachedPass(
            images.samples, item_key, compute, key, self._cache, "Embedding images", "images", large, prepare, self.load
        )

    def text_pass(self, texts: Sequence[str], templates: Sequence[str]) -> CachedPass[str]:
        """Return the pass that embeds each text in each template."""
        prompts = [template.replace("{}", text) for text in texts for template in templates]

        def compute(batch: list[str]) -> torch.Tensor:
            shipped = self._shipped
            rows = [shipped[prompt] for prompt in batch] if shipped.keys() >= {*batch} else self.run_text_tower(batch)
            return torch.from_numpy(np.stack([shipped.get(*pair) for pair in zip(batch, rows, strict=True)]))

        key, tokens = content_key("text", self._identity.weights), self._tokens(prompts)
        return CachedPass(prompts, tokens.__getitem__, compute, key, self._cache, "Embedding words", unit="prompts")

    def run_text_tower(self, prompts: list[str]) -> Floats:
        """Return the network's own vectors for one batch of prompts, with no cache."""
        towers = self._towers
        with torch.inference_mode():
            return towers.encode_tokens(towers.tokens(prompts).to(self._device)).float().cpu().numpy()

    def probabilities(self, cosines: Floats) -> Floats:
        """Return the probability that each image matches each text, from their cosines.

        Only a sigmoid model such as SigLIP can say. The others give ones.
        """
        if self._identity.sigmoid is None:
            return np.ones_like(cosines)
        scale, bias = self._identity.sigmoid
        return expit(cosines * scale + bias)

    def _decoded_side(self, sample: Sample) -> int | None:
        """Return the least side at which to decode a photo, or None unless it is large enough to come back smaller."""
        if not self._quick or sample.crop:
            return None
        side = 2 * max(self._image_size or 0, _USUAL_SIDE)  # With twice the pixels, resizing still does the filtering.
        storage = image_storage(sample.source, sample.name)
        return side if storage.format in ("JPEG", "MPO") and min(storage.size) >= 2 * side else None

    def _files(self) -> tuple[Path | None, str | None]:
        """Return the model's folder, and the key for notes on its files as they are now, if it is an `hf:` model."""
        folder = downloaded_folder(self._name) if self._library == "hf" else None
        if folder is None:
            return None, None
        return folder, content_key("encoder 1", folder_stamp(folder), f"{self._image_size} {self._dtype}")

    def _tokens(self, prompts: Sequence[str]) -> dict[str, str]:
        """Return each prompt's tokens as a text, which is what its vector is cached under."""
        keys = {prompt: content_key(self._stamp or "", ascii(prompt)) for prompt in prompts}
        known = self._cache.get_notes([*keys.values()]) if self._stamp else {}
        if missing := [prompt for prompt, key in keys.items() if key not in known]:
            rows = self._towers.tokens(missing).tolist()
            found = {keys[prompt]: str(row) for prompt, row in zip(missing, rows, strict=True)}
            self._cache.put_notes(found if self._stamp else {})
            known |= found
        return {prompt: known[key] for prompt, key in keys.items()}

    @cached_property
    def _shipped(self) -> dict[str, Floats]:
        return shipped_vectors(self.run_text_tower)

    @property
    def _towers(self) -> Towers:
        return self._loaded[0]

    @cached_property
    def _loaded(self) -> tuple[Towers, _Identity]:
        with loading(self._spec):
            towers = LOADERS[self._library](self._name, self._image_size)
            network = towers.network.to(self._dtype)
            bias = getattr(network, "logit_bias", None)
            sigmoid = None if bias is None else (network.get_parameter("logit_scale").exp().item(), bias.item())
            identity = _Identity(weights_key(network), towers.preprocessing, sigmoid)
            speed_up_linear_layers(network.eval().to(self._device))
            if self._quantised:
                quantise(network.get_submodule("vision_model.encoder"))
        return towers, identity
