"""How to train. Kept apart from the training loop so that checking parameters does not import torch."""

import math
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from visaudit.settings import Settings

_WARM_UP_SHARE = 0.1


class Schedule(Settings):
    epochs: PositiveInt
    optimiser: Literal["sgd", "adamw"]
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.0
    batch_size: int = Field(default=32, ge=4)
    decay: Literal["none", "cosine"] = "none"
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"  # auto is mixed on CUDA alone.

    def rate_factor(self, share_done: float) -> float:
        if self.decay == "none":
            return 1.0
        return min(1.0, 0.1 + share_done / _WARM_UP_SHARE) * (1 + math.cos(math.pi * share_done)) / 2
