"""FIND (Schwettmann et al. 2023): the records of a benchmark of functions to interpret. It has no images."""

from visaudit.data.datasets import Archive, Dataset

DATASET = Dataset(
    name="find",
    title="FIND",
    holds=("numeric/data.json", "numeric/func_name_dict.json", "neurons_entities/data.json"),
    images=0,
    gigabytes=0.1,
    # Only the records: its scripts and pickled networks never reach the disk.
    archives=(
        Archive(
            "https://zenodo.org/record/8039658/files/FIND-dataset.zip", None, "numeric/data.json", keep=("*.json",)
        ),
    ),
)
