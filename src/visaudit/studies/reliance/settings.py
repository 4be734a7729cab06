"""Parameters of the reliance study."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from visaudit.agents.connection import Connection
from visaudit.settings import Settings


class AgentSettings(Settings):
    """`max_images` bounds the images made during the rounds. Each claim's `pairs` come on top."""

    rounds: PositiveInt = 3
    turns: int = Field(default=20, ge=2)
    max_images: NonNegativeInt = 300
    max_tokens: PositiveInt = 2_000_000
    pairs: NonNegativeInt = 24
    level: float = Field(default=0.01, ge=1e-6, le=0.5)
    min_effect: NonNegativeFloat = 0.0


Discounts = Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], Field(min_length=1)]


class PlantedSettings(Settings):
    """`pairs` are planted under AND and under OR. `ablations` adds baselines, removed answers and shuffled bases."""

    discounts: Discounts = (0.9, 0.5)
    repeats: PositiveInt = 1
    unbiased_subjects: PositiveInt = 100
    pairs: tuple[tuple[str, str], ...] = ()
    pool_sizes: tuple[Annotated[int, Field(ge=24)], ...] = ()
    ablations: bool = False


class PartSettings(Connection):
    """Which model fills each part. `reasoner` is `vocabulary`, or a provider with an optional `:MODEL`."""

    reasoner: str = Field(default="vocabulary", pattern=r"^(vocabulary|(anthropic|openai)(:.+)?)$")
    describer: str | None = Field(default=None, pattern=r"^(hf:.+|(anthropic|openai)(:.+)?)$")
    generator: str | None = Field(default=None, pattern=r"^(diffusers:.+|openai(:.+)?)$")
    editor: str | None = Field(default=None, pattern=r"^diffusers:.+$")
    locator: str | None = Field(default=None, pattern=r"^hf:.+$")
    draw_size: int = Field(default=512, ge=16, multiple_of=16)
    draw_steps: PositiveInt = 25


class DetectorSettings(Settings):
    """`threshold` is the least confidence at which a box counts."""

    detector: str = "hf:google/owlvit-base-patch32"
    detector_size: PositiveInt | None = None
    threshold: float = Field(default=0.1, ge=0, le=1)


class SystemSettings(Settings):
    """`judge` plants the conditions, and `referee` decides forced choices; with none, text similarity does."""

    judge: str = "hf:google/siglip-base-patch16-224"
    judge_size: PositiveInt | None = None
    # The paper asks 0.1 of its large judge. The default judge hardly ever gives a crop that much.
    judge_floor: float = Field(default=0.0, ge=0, le=1)
    person: str = "person"
    referee: str | None = Field(default=None, pattern=r"^(anthropic|openai)(:.+)?$")
    discounts: Discounts = (0.9,)
    min_photos: int = Field(default=15, ge=12)
