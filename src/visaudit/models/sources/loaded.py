"""What a model source returns: a network and its preprocessing. Importing this does not import torch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from visaudit.models.settings import ModelOptions
from visaudit.models.sources.preprocessing import Preprocessing, channels_for, first_layer_channels

if TYPE_CHECKING:
    from PIL import Image
    from torch import Tensor, nn


@dataclass(frozen=True)
class LoadedModel:
    """A network, and all that its source knows about it.

    Attributes:
        network: The whole model, from a batch of images to class scores.
        prepare: Turns one PIL image into the network's input.
        preprocessing_text: Describes `prepare`, for reports and for the cache's keys.
        preprocessing: The steps of `prepare`, if they are the usual ones.
        class_names: The names of the outputs, or of a detector's labels, if the source has them.
        independent: Whether each class has a separate sigmoid, in place of one softmax.
        collate: Makes a batch of what `prepare` returns, for a network whose batch is not a stacked tensor.
        detect: For a detector, gives each photo's `boxes` (left, top, right, bottom, in that photo's pixels), `labels`
            and `scores`, as tensors on the CPU. A detector is run through this alone.
        opaque: Whether something that `fingerprint` cannot read, such as a function's closure, shapes the outputs.
        name: What messages call the model. `load_model` fills in this field and those below.
        code: The user's source code, which shapes the outputs as the weights do.
        returns_logits: Whether the outputs are known to be logits.
        weights_text: Which of a checkpoint's weights were loaded, where it held several sets.
        warnings: Sentences about guesses that could be wrong, each with the option that settles it.
    """

    network: nn.Module
    prepare: Callable[[Image.Image], Any]
    preprocessing_text: str
    preprocessing: Preprocessing | None = None
    class_names: tuple[str, ...] = ()
    independent: bool = False
    collate: Callable[[list[Any]], Any] | None = None
    detect: Callable[[list[Image.Image]], list[dict[str, Tensor]]] | None = None
    opaque: bool = False
    name: str = "the model"
    code: str = ""
    returns_logits: bool = False
    weights_text: str = ""
    warnings: tuple[str, ...] = ()

    @classmethod
    def with_preprocessing(
        cls, network: nn.Module, default: Preprocessing, options: ModelOptions, channel_count: int | None = None
    ) -> Self:
        """Pair a network with its default preprocessing, as changed by the user's options.

        The input has `channel_count` channels or, by default, one if the first convolution takes one.
        """
        if channel_count is None and (first := first_layer_channels(network)):
            channel_count = 1 if first == 1 else 3
        channels, one_channel = channels_for(channel_count, options)
        steps = replace(default.with_options(options), channels=channels, one_channel=one_channel)
        return cls(network, steps.prepare, steps.text, steps)

    def fingerprint(self) -> str:
        """Return a hash of the architecture and the weights, including any that lie outside the state dict."""
        from visaudit.models.fingerprints import fingerprint

        return fingerprint(self.network)
