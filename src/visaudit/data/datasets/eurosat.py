"""EuroSAT (Helber et al.): satellite images of ten kinds of land cover, in class folders."""

from visaudit.data.datasets import Archive, Dataset

DATASET = Dataset(
    name="eurosat",
    title="EuroSAT (RGB)",
    holds=("AnnualCrop/*.jpg", "SeaLake/*.jpg"),
    images=27_000,
    gigabytes=0.1,
    archives=(
        Archive(
            "https://zenodo.org/records/7711810/files/EuroSAT_RGB.zip",
            "f46e308c4d50d4bf32fedad2d3d62f3b",
            "AnnualCrop/AnnualCrop_1.jpg",
        ),
    ),
)
