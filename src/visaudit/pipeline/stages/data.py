"""Loads each study's datasets, checks every image and stores the chosen subsets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from visaudit.data.attributes import define_attributes
from visaudit.data.class_level import vote_by_class
from visaudit.data.coco import load_coco
from visaudit.data.cub import load_cub
from visaudit.data.folders import load_class_folders
from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.labelled import load_labelled_folder
from visaudit.data.prepared import read_image_set, write_image_set
from visaudit.data.rival10 import load_rival10
from visaudit.data.subsets import choose_subset
from visaudit.data.word_sources import candidate_words
from visaudit.errors import InputError, unknown_name
from visaudit.pipeline.params import DatasetParams, SelectionParams
from visaudit.pipeline.run import Run
from visaudit.pipeline.scenes import mention_unpinned_scenes
from visaudit.pipeline.sources import Sources
from visaudit.store.formats import WORDS


def data(run: Run) -> None:
    sources = Sources.locate(run)
    if sources.uses_scenes():
        mention_unpinned_scenes(run.root)
    with run.output("data") as out:
        for study, datasets in run.params.datasets().items():
            for name, params in datasets.items():
                write_image_set(out / study / f"{name}.parquet", _load(sources.path(params), params))
        for name, parts in run.params.reliance.selections.items():
            write_image_set(out / "reliance" / f"{name}.parquet", _select(out / "reliance", parts))
        WORDS.write_json(out / "explain" / "words.json", {"words": candidate_words(**sources.vocabulary_files())})
    sources.remember()


def _select(folder: Path, parts: Sequence[SelectionParams]) -> ImageSet:
    samples: list[Sample] = []
    for part in parts:
        images = read_image_set(folder / f"{part.dataset}.parquet")
        for name in filter(None, (part.having, part.lacking)):
            if name not in images.attribute_names:
                raise unknown_name("attribute", name, images.attribute_names)
        half = images.samples[int(part.half == "second") :: 2] if part.half else images.samples
        kept = [s for s in half if part.having in (None, *s.attributes) and part.lacking not in s.attributes]
        samples += (replace(sample, label=part.label, train=True) for sample in kept[: part.limit])
    return ImageSet(tuple(samples), tuple(dict.fromkeys(part.label for part in parts if part.label)))


def _load(path: Path, params: DatasetParams) -> ImageSet:
    match params.format:
        case "scenes":
            images = replace(load_labelled_folder(path), note="generated scenes")
        case "labelled":
            images = load_labelled_folder(path)
        case "folders":
            images = load_class_folders(path, params.rename)
        case "cub":
            images = load_cub(path)
        case "rival10":
            images = load_rival10(path)
        case "coco":
            images = load_coco(path / params.images, [path / file for file in params.annotations])
    if params.attributes:
        images = define_attributes(images, path / params.attributes)
    images = choose_subset(images, params.classes, params.train_per_class, params.test_per_class)
    if not len(images):
        raise InputError(f"no images were selected from {path}. Check its entry in params.yaml")
    return vote_by_class(images) if params.concept_labels == "class" else images
