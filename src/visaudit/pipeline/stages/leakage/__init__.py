"""The leakage study's parameters and stages."""

from pydantic import Field, PositiveInt

from visaudit.models.settings import BottleneckSettings, HeadSettings
from visaudit.pipeline.params import DatasetParams, Name, StudyParams
from visaudit.pipeline.study import Stage, Study
from visaudit.studies.leakage.settings import LeakageSettings, ValidationSettings


class VariantsParams(HeadSettings):
    """How to train every kind of bottleneck, on the main one's backbone, for each dataset."""

    seeds: PositiveInt
    frozen: bool


class LeakageParams(StudyParams):
    """The `leakage` section of a profile."""

    datasets: dict[Name, DatasetParams] = Field(min_length=1)
    bottleneck: BottleneckSettings
    study: LeakageSettings
    variants: VariantsParams
    validation: ValidationSettings

    @property
    def dataset(self) -> str:
        """The first dataset, which the bottleneck is trained on. Any others serve only to compare the variants."""
        return next(iter(self.datasets))


STUDY = Study(
    LeakageParams,
    stages=(
        Stage(
            "train_leakage",
            "Train the concept bottleneck, and the same backbone on the label alone.",
            module="train",
            inputs=("data/leakage",),
            params=("seed", "leakage.bottleneck"),
        ),
        Stage(
            "embed_leakage",
            "Pass the images through the bottleneck, its checkpoints and the other backbones.",
            module="embed",
            inputs=("data/leakage", "train_leakage"),
            params=("seed",),
        ),
        Stage(
            "leakage",
            "Probe the backbones, measure leakage over training, and test the verdict on planted leaks.",
            module="measure",
            inputs=("data/leakage", "embed_leakage"),
            params=("seed", "leakage.study", "leakage.validation"),
        ),
        Stage(
            "leakage_variants",
            "Compare the kinds of bottleneck, over datasets and seeds.",
            module="variants",
            inputs=("data/leakage",),
            params=("seed", "leakage.bottleneck", "leakage.study", "leakage.variants"),
        ),
    ),
    plotted=("leakage", "leakage_variants"),
    data_params=("leakage.datasets",),
    position=3,
)
