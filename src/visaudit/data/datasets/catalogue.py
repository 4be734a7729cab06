"""The real datasets: who publishes each, and what its folder holds."""

from dataclasses import dataclass
from pathlib import Path

from visaudit.errors import unknown_name


@dataclass(frozen=True)
class Archive:
    """`landmark` is a path inside the dataset's folder. Whatever leads to it in the archive is dropped."""

    url: str
    md5: str | None
    landmark: str
    keep: tuple[str, ...] = ("*",)

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Dataset:
    """`holds` has a pattern for each thing that the folder must contain. `images` and `gigabytes` are the release's."""

    name: str
    title: str
    holds: tuple[str, ...]
    images: int
    gigabytes: float
    archives: tuple[Archive, ...] = ()
    steps: tuple[str, ...] = ()

    def lacks(self, folder: Path) -> str | None:
        return next((pattern for pattern in self.holds if not any(folder.glob(pattern))), None)


_COCO = "http://images.cocodataset.org"  # Its certificate is for another name, so the checksums do that job.

# docs/datasets.md says where each checksum comes from.
_DATASETS = (
    Dataset(
        "cub",
        "CUB-200-2011",
        ("**/images.txt", "**/attributes.txt", "**/attributes/image_attribute_labels.txt", "**/images/*/*.jpg"),
        images=11_788,
        gigabytes=1.2,
        archives=(
            Archive(
                "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
                "97eceeb196236b17998738112f37df78",
                "CUB_200_2011/images.txt",
            ),
        ),
    ),
    Dataset(
        "eurosat",
        "EuroSAT (RGB)",
        ("AnnualCrop/*.jpg", "SeaLake/*.jpg"),
        images=27_000,
        gigabytes=0.1,
        archives=(
            Archive(
                "https://zenodo.org/records/7711810/files/EuroSAT_RGB.zip",
                "f46e308c4d50d4bf32fedad2d3d62f3b",
                "AnnualCrop/AnnualCrop_1.jpg",
            ),
        ),
    ),
    Dataset(
        "imagenette",
        "Imagenette",
        ("train/n01440764/*", "val/n03888257/*"),
        images=13_394,
        gigabytes=0.4,
        archives=(
            Archive(
                "https://s3.amazonaws.com/fast-ai-imageclas/imagenette2-320.tgz",
                "3df6f0d01a2c9592104656642f5e78a3",
                "train/n01440764",
            ),
        ),
    ),
    Dataset(
        "coco",
        "COCO val2017",
        ("val2017/*.jpg", "annotations/instances_val2017.json", "annotations/captions_val2017.json"),
        images=5_000,
        gigabytes=1.1,
        archives=(
            Archive(f"{_COCO}/zips/val2017.zip", "442b8da7639aecaf257c1dceb8ba8c80", "val2017"),
            Archive(
                f"{_COCO}/annotations/annotations_trainval2017.zip",
                "f4bbac642086de4f52a3fdda2de5fa2c",
                "annotations/instances_val2017.json",
                keep=("annotations/instances_val2017.json", "annotations/captions_*.json"),
            ),
        ),
    ),
    Dataset(
        "find",
        "FIND",
        ("numeric/data.json", "numeric/func_name_dict.json", "neurons_entities/data.json"),
        images=0,
        gigabytes=0.1,
        # Only the records: its scripts and pickled networks never reach the disk.
        archives=(
            Archive(
                "https://zenodo.org/record/8039658/files/FIND-dataset.zip", None, "numeric/data.json", keep=("*.json",)
            ),
        ),
    ),
    Dataset(
        "broden",
        "Broden",
        ("index.csv", "label.csv", "images/ade20k/*", "images/pascal/*"),
        images=63_000,
        gigabytes=1,
        archives=(Archive("http://netdissect.csail.mit.edu/data/broden1_224.zip", None, "index.csv"),),
    ),
    Dataset(
        "rival10",
        "RIVAL10",
        (
            *("meta/train_test_split_by_url.json", "meta/wnid_to_class.json", "meta/label_mappings.json"),
            *("train/ordinary/*", "test/ordinary/*"),
        ),
        images=26_000,
        gigabytes=4,
        steps=(
            "Follow the download link at https://mmoayeri.github.io/RIVAL10/. Its photos are under ImageNet's terms.",
            "Unpack it so that train/, test/ and meta/ are in {folder}.",
        ),
    ),
    Dataset(
        "dogs",
        "Flickr8k's photos of dogs",
        ("images/*", "captions.json", "attributes.json"),
        images=2_000,
        gigabytes=0.3,
        steps=(
            "Request Flickr8k at https://forms.illinois.edu/sec/1713398.",
            "Unpack Flickr8k_Dataset.zip and Flickr8k_text.zip into {data}/flickr8k.",
            "Run this command again, to copy the photos of dogs to {folder}.",
        ),
    ),
)
DATASETS = {dataset.name: dataset for dataset in _DATASETS}


def dataset_named(name: str) -> Dataset:
    key = {"flickr8k": "dogs"}.get(name.lower(), name.lower())
    if key not in DATASETS:
        raise unknown_name("dataset", name, [*DATASETS, "flickr8k"])
    return DATASETS[key]
