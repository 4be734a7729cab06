"""Imagenette (fast.ai): ten of ImageNet's classes, in class folders that are named by WordNet id."""

from visaudit.data.datasets import Archive, Dataset

DATASET = Dataset(
    name="imagenette",
    title="Imagenette",
    holds=("train/n01440764/*", "val/n03888257/*"),
    images=13_394,
    gigabytes=0.4,
    archives=(
        Archive(
            "https://s3.amazonaws.com/fast-ai-imageclas/imagenette2-320.tgz",
            "3df6f0d01a2c9592104656642f5e78a3",
            "train/n01440764",
        ),
    ),
)
