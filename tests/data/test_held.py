import datasets
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from samples import write_images
from torch.utils.data import ConcatDataset, DataLoader, Dataset, Subset, SubsetRandomSampler, TensorDataset
from torchvision import transforms
from torchvision.datasets import ImageFolder

from visaudit.data.held import HeldPhotos
from visaudit.data.photos import load_photos
from visaudit.data.settings import PhotoOptions
from visaudit.errors import InputError

NAMES, LABELS = ["cat/1.png", "cat/2.png", "dog/1.png", "dog/3.png"], ["cat", "cat", "dog", "dog"]
NORMALISED = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.45, 0.22)])


@pytest.fixture
def files(tmp_path):
    write_images(tmp_path, NAMES)
    return [tmp_path / name for name in NAMES]


class Own(Dataset):
    classes = ("cat", "dog")

    def __init__(self, files, transform=None, prepare=lambda image: image):
        self.files, self.transform, self.prepare = files, transform, prepare

    def __len__(self):
        return len(self.files)

    def __getitem__(self, row):
        image = self.prepare(Image.open(self.files[row]))
        return self.transform(image) if self.transform else image, torch.tensor(row // 2), row


def hugging_face(files):
    features = datasets.Features({"img": datasets.Image(), "label": datasets.ClassLabel(names=["dog", "cat"])})
    stored = [{"bytes": file.read_bytes(), "path": None} for file in files]
    return datasets.Dataset.from_dict({"img": stored, "label": [1, 1, 0, 0]}, features)


def folder_of(files):
    return ImageFolder(files[0].parents[1], NORMALISED)


def pixels(image):
    return np.asarray(image).tobytes()


SOURCES = {
    "ImageFolder": lambda files: [folder_of(files)],
    "DataLoader": lambda files: [DataLoader(folder_of(files), batch_size=3, shuffle=True, drop_last=True)],
    "joined subsets": lambda files: [ConcatDataset([Subset(folder_of(files), [0, 1]), Subset(Own(files), [2, 3])])],
    "own dataset": lambda files: [Own(files, NORMALISED)],
    "tensors from 0 to 1": lambda files: [Own(files, prepare=transforms.ToTensor())],
    "floats to 255": lambda files: [Own(files, prepare=lambda image: np.asarray(image, np.float32))],
    "Hugging Face": lambda files: [hugging_face(files).with_transform(lambda batch: {"x": [0]})],
    "data frame": lambda files: [pd.DataFrame({"where": files, "breed": LABELS}, index=[7, 5, 3, 1])],
    "paths": lambda files: [list(map(str, files))],
    "map": lambda files: [dict(zip(files, LABELS, strict=True))],
    "images": lambda files: [list(map(Image.open, files)), LABELS],
    "array": lambda files: [np.stack([np.asarray(Image.open(file)) for file in files]), np.array(LABELS)],
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_each_source_gives_the_files_own_pixels_and_classes(files, source):
    images, _ = load_photos(HeldPhotos(*source(files)))
    assert [sample.label for sample in images.samples] == LABELS
    assert [pixels(sample.open()) for sample in images.samples] == [pixels(Image.open(file)) for file in files]
    assert len({sample.name for sample in images.samples}) == len(files)


def test_a_loader_gives_only_what_its_sampler_draws_and_keeps_its_transform(files):
    loader = DataLoader(folder_of(files), sampler=SubsetRandomSampler([3, 0]))
    images, notes = load_photos(HeldPhotos(loader))
    assert [sample.name for sample in images.samples] == ["cat/1.png", "dog/3.png"]
    assert loader.dataset.transform is NORMALISED and "transform was not applied" in notes[0]


def test_hugging_faces_parquet_file_holds_its_own_images(files, tmp_path):
    hugging_face(files).to_parquet(tmp_path / "train.parquet")
    assert [sample.label for sample in load_photos(tmp_path / "train.parquet")[0].samples] == LABELS


def test_a_table_labels_a_list_of_paths(files, tmp_path):
    (tmp_path / "table.csv").write_text("file,class,site\ndog/1,pug,a\n2,tabby,b")
    images, notes = load_photos(HeldPhotos(files), tmp_path / "table.csv", groups="site")
    assert [(s.name, s.label, s.group) for s in images.samples] == [("cat/2.png", "tabby", "b"), (NAMES[2], "pug", "a")]
    assert "left out: 2" in notes[0]


def test_a_vector_of_zeros_and_ones_gives_several_labels():
    dataset = TensorDataset(torch.zeros(3, 3, 8, 8), torch.tensor([[1.0, 1, 0], [0, 0, 0], [0, 0, 1]]))
    assert [sample.labels for sample in load_photos(HeldPhotos(dataset))[0].samples] == [{"0", "1"}, set(), {"2"}]
    dataset.classes = ["a", "b", "c"]
    assert [sample.labels for sample in load_photos(HeldPhotos(dataset))[0].samples] == [{"a", "b"}, set(), {"c"}]


def test_normalised_tensors_are_refused_unless_their_range_is_given(files):
    held = HeldPhotos(Own(files, prepare=NORMALISED))
    with pytest.raises(InputError, match="looks normalised"):
        load_photos(held)
    images, _ = load_photos(held, options=PhotoOptions(pixel_range=(-0.45 / 0.22, 0.55 / 0.22)))
    assert pixels(images.samples[0].open()) == pixels(Image.open(files[0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([7], "'images' is a int"),
        ([[]], "holds no images"),
        ([["absent.png"]], r"there is no file absent\.png"),
        ([np.zeros((8, 8, 3), np.uint8)], "is one image"),
        ([[torch.zeros(2, 3, 8, 8)]], "2 × 3 × 8 × 8, not one image"),
        ([[Image.new("L", (8, 8))], ["a", "b"]], "2 entries for 1 photos"),
        ([[(Image.new("L", (8, 8)), {"boxes": []})]], "not a class"),
        ([[(Image.new("L", (8, 8)), 0.3)]], "0.3 is not a class"),
        ([pd.DataFrame({"a": ["x"], "b": ["y"]})], "file_column"),
    ],
)
def test_other_objects_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        load_photos(HeldPhotos(*arguments))
