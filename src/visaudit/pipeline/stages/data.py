"""Loads each study's datasets, checks every image and stores the chosen subsets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from visaudit.data.attributes import define_attributes, vote_by_class
from visaudit.data.datasets.catalogue import DATASETS
from visaudit.data.imageset import ImageSet, Sample, choose_subset
from visaudit.data.labelled import load_labelled_folder
from visaudit.data.photos import load_class_folders
from visaudit.data.prepared import read_image_set, write_image_set
from visaudit.data.text import read_text
from visaudit.data.words.sources import candidate_words
from visaudit.errors import InputError, unknown_name
from visaudit.pipeline.params import DatasetParams, SelectionParams
from visaudit.pipeline.run import Run
from visaudit.pipeline.scenes import mention_unpinned_scenes
from visaudit.pipeline.sources import Sources
from visaudit.store.files import file_hash, tree_hash
from visaudit.store.formats import CONTENTS, WORDS
from visaudit.studies.find.records import copy_records


def data(run: Run) -> None:
    sources = Sources.choose(run)
    sources.require()
    if sources.uses_scenes():
        mention_unpinned_scenes(run.root)
    with run.output("data") as out:
        for study, datasets in run.params.datasets().items():
            _prepare(sources, study, datasets, out / study)
        _copy_records(sources.records(), out / "find")
        WORDS.write_json(out / "explain" / "words.json", {"words": candidate_words(**sources.vocabulary_files())})
    sources.remember()


def _prepare(sources: Sources, study: str, datasets: Mapping[str, DatasetParams], out: Path) -> None:
    params, contents = getattr(sources.run.params, study), {}
    absent = {name: _why_absent(dataset) for name, dataset in datasets.items() if not sources.path(dataset).exists()}
    for name in (name for name in datasets if name not in absent):
        write_image_set(out / f"{name}.parquet", images := _load(sources, datasets[name]))
        contents[name] = {"images": len(images), "note": images.note, "sha256": file_hash(out / f"{name}.parquet")}
    for name, parts in getattr(params, "selections", {}).items():
        if reasons := [absent[part.dataset] for part in parts if part.dataset in absent]:
            absent[name] = reasons[0]
        else:
            write_image_set(out / f"{name}.parquet", _select(out, parts))
    uses = params.uses() if absent else {}
    skipped = {use: absent[name] for use, names in uses.items() for name in names if name in absent}
    CONTENTS.write_json(out / "contents.json", {"datasets": contents, "skipped": skipped})


def _copy_records(official: Path | None, out: Path) -> None:
    contents = {}
    if official:
        count = copy_records(official, out)
        contents["official"] = {"functions": count, "note": "", "sha256": tree_hash(out)}
    CONTENTS.write_json(out / "contents.json", {"datasets": contents, "skipped": {}})


def _why_absent(params: DatasetParams) -> str:
    name = Path(params.path).parts[0]
    return f"the dataset '{name}' is absent" + f" (see: visaudit data fetch {name})" * (name in DATASETS)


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


def _load(sources: Sources, params: DatasetParams) -> ImageSet:
    path = sources.path(params)
    if params.format in ("scenes", "labelled"):
        images = replace(load_labelled_folder(path), note="generated scenes" if params.format == "scenes" else "")
    elif params.format in DATASETS and (load := DATASETS[params.format].load):
        images = load(path, params)
    else:
        images = load_class_folders(path, params.rename)
    if params.only:
        listed = set(read_text(sources.run.root / params.only).split())
        images = replace(images, samples=tuple(s for s in images.samples if Path(s.name).stem in listed))
    if params.attributes:
        images = define_attributes(images, path / params.attributes)
    if params.caption_concepts:
        images = define_attributes(images, sources.run.root / params.caption_concepts)
    images = choose_subset(images, params.classes, params.train_per_class, params.test_per_class)
    if not len(images):
        raise InputError(f"no images were selected from {path}. Check its entry in params.yaml")
    return vote_by_class(images) if params.concept_labels == "class" else images
