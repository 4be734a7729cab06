"""Reads datasets, data frames and lists as records, each with an image and whatever is known about it.

No library of theirs is imported: whoever made the object has imported it already.
"""

import copy
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

from visaudit.data.boxes.objects import OBJECTS
from visaudit.data.cells import named_classes
from visaudit.data.held.pixels import is_pixels
from visaudit.errors import InputError, first_line

Record = Mapping[Any, Any]
WITHOUT_TRANSFORM = "The dataset's transform was not applied: photos are prepared as the model's options say."
ACCEPTED = (
    "Give the path of a folder or of a table, a torch Dataset or DataLoader, a Hugging Face dataset, a data frame, "
    "or a list of paths or images"
)


def records_of(images: Any, notes: list[str]) -> Iterator[Record]:
    """Yield a record for each photo, and add to `notes` what the user should be told."""
    if _is(images, "torch.utils.data", "DataLoader"):
        yield from _of_dataset(images.dataset, _sampled(images), notes)
    elif _is(images, "pandas", "DataFrame"):
        frame = images if images.index.dtype.kind in "iu" else images.reset_index()
        if frame.columns.has_duplicates:
            raise InputError("the data frame has two columns with the same name. Rename or remove one")
        yield from frame.astype(object).where(frame.notna(), None).to_dict("records")
    elif _is(images, "pandas", "Series"):
        by_file = images.index.dtype.kind not in "iu"
        yield from map(_record, images.items() if by_file else images)
    elif _is(images, "datasets", "DatasetDict", "IterableDatasetDict"):
        for split, part in images.items():
            yield from ({**record, "split": split} for record in records_of(part, notes))
    elif _is(images, "torch.utils.data", "Dataset") or _is(images, "datasets", "Dataset", "IterableDataset"):
        yield from _of_dataset(images, None, notes)
    elif isinstance(images, Mapping):
        yield from map(_record, images.items())
    elif isinstance(images, set | frozenset):
        yield from map(_record, sorted(images, key=str))
    elif isinstance(images, Iterable) and not isinstance(images, bytes):
        shape: tuple[int, ...] = getattr(images, "shape", ())
        if len(shape) == 3 and (shape[2] in (1, 3, 4) or shape[0] in (1, 3)):
            raise InputError("'images' is one image. Give a list of them")
        yield from map(_record, images)
    elif hasattr(images, "__getitem__") and hasattr(images, "__len__") and not isinstance(images, bytes):
        yield from _of_dataset(images, None, notes)
    else:
        raise InputError(f"'images' is a {type(images).__name__}. {ACCEPTED}")


def label_of(target: Any, classes: Sequence[Any] = ()) -> Any:
    """Return a target as a class or a list of classes, by name where the dataset has names."""
    if isinstance(target, Mapping) or is_pixels(target):
        raise InputError(
            f"the dataset's targets are each a {type(target).__name__}, not a class. Give a class for each photo, "
            "or a record of its 'boxes' and 'labels'"
        )
    target = target.tolist() if hasattr(target, "tolist") else target
    if isinstance(target, list | tuple | set | frozenset):
        parts = [label_of(part) for part in target]
        if len(parts) > 1 and len(parts) == len(classes) and set(parts) <= {0, 1}:
            parts = [position for position, flag in enumerate(parts) if flag]
        return [label_of(part, classes) for part in parts]
    if isinstance(target, float) and target.is_integer():
        target = int(target)
    if isinstance(target, float) and target == target:  # NaN stands for no label.
        raise InputError(f"the label {target:g} is not a class. Give a name or a whole number for each photo")
    if isinstance(target, int) and 0 <= target < len(classes):
        name = classes[target]
        return ", ".join(name) if isinstance(name, tuple) else name  # torchvision's ImageNet has synonyms.
    return target


def _is(value: object, module: str, *kinds: str) -> bool:
    # A user's own module may be called "datasets" too, and lack these.
    return isinstance(value, tuple(getattr(sys.modules.get(module), kind, ()) for kind in kinds))


def _record(item: Any, classes: Sequence[Any] = ()) -> Record:
    if isinstance(item, Mapping) and not is_pixels(item):
        if "boxes" in item and "labels" in item:
            rest = {key: value for key, value in item.items() if key not in ("boxes", "labels", "area", "iscrowd")}
            return {**rest, OBJECTS: _objects(item, classes)}
        labelled = {key: label_of(item[key], classes) for key in ("label", "labels", "target") if key in item}
        return {**item, **labelled}
    if not isinstance(item, tuple | list) or not item:
        return {"image": item}
    targets = [part for part in item[1:] if len(item) == 2 or not isinstance(part, str | PathLike)] or item[1:]
    if targets and (objects := _objects(targets[0], classes)) is not None:
        return {"image": item[0], OBJECTS: objects}
    # The class comes first, before such things as the photo's index or group.
    return {"image": item[0], "label": label_of(targets[0], classes)} if targets else {"image": item[0]}


def _objects(target: Any, classes: Sequence[Any]) -> Any:
    """Return a detection target as Hugging Face's column of objects holds it, or None if it is not one."""
    if isinstance(target, list) and target and isinstance(target[0], Mapping) and "bbox" in target[0]:  # COCO's.
        kept = ("bbox", "iscrowd")
        return [{"name": label_of(o.get("category_id"), classes), **{k: o[k] for k in kept if k in o}} for o in target]
    if isinstance(target, Mapping) and isinstance(voc := target.get("annotation"), Mapping):
        corners = ("xmin", "ymin", "xmax", "ymax")
        return [
            {"name": o["name"], "boxes": [o["bndbox"][at] for at in corners], "difficult": o.get("difficult")}
            for o in voc.get("object", ())
        ]
    if not (isinstance(target, Mapping) and "boxes" in target and "labels" in target):
        return None
    if (form := getattr(getattr(target["boxes"], "format", None), "name", "XYXY")) != "XYXY":
        raise InputError(f"the dataset's boxes are in the format {form}. Convert them to XYXY")
    fields = {key: target[key] for key in ("boxes", "labels", "iscrowd") if key in target}
    fields = {key: [v.tolist() if hasattr(v, "tolist") else v for v in values] for key, values in fields.items()}
    return fields | {"labels": [label_of(label, classes) for label in fields["labels"]]}


def _sampled(loader: Any) -> list[int] | None:
    """Return the part of its dataset that a loader draws from, where its sampler lists one."""
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    indices = (
        sampler if isinstance(sampler, Sequence) or hasattr(sampler, "tolist") else getattr(sampler, "indices", None)
    )
    return None if indices is None else sorted(set(map(int, indices)))


def _of_dataset(dataset: Any, rows: Sequence[int] | None, notes: list[str]) -> Iterator[Record]:
    """Yield the records at these rows of a dataset, or all of them."""
    if _is(dataset, "torch.utils.data", "Subset") and type(dataset).__name__ == "Subset":
        indices = list(map(int, dataset.indices))
        yield from _of_dataset(dataset.dataset, indices if rows is None else [indices[row] for row in rows], notes)
    elif _is(dataset, "torch.utils.data", "ConcatDataset"):
        for part, end in zip(dataset.datasets, dataset.cumulative_sizes, strict=True):
            start = end - len(part)
            yield from _of_dataset(part, rows and [row - start for row in rows if start <= row < end], notes)
    elif _is(dataset, "datasets", "Dataset", "IterableDataset"):
        yield from _of_hugging_face(dataset if rows is None else dataset.select(rows))
    else:
        yield from _of_torch(dataset, rows, notes)


def _of_hugging_face(dataset: Any) -> Iterator[Record]:
    """Yield the stored files and the names of the classes, whatever format or transform the dataset was given."""
    dataset, described = dataset.with_format(None), dataset.features.to_dict() if dataset.features else {}
    for column, feature in (dataset.features or {}).items():
        if _is(feature, "datasets", "Image"):
            dataset = dataset.cast_column(column, type(feature)(decode=False))
    for record in dataset:
        yield named_classes(record, described)


def _of_torch(dataset: Any, rows: Sequence[int] | None, notes: list[str]) -> Iterator[Record]:
    bare = copy.copy(dataset)
    transforms = [name for name in ("transform", "transforms") if getattr(dataset, "__dict__", {}).get(name)]
    for name in transforms:
        setattr(bare, name, None)
    if _reads_plain_files(dataset):
        bare.loader = str
    streams = _is(dataset, "torch.utils.data", "IterableDataset")
    rows = range(len(dataset)) if rows is None and not streams else rows
    if transforms:
        try:
            next(iter(bare)) if rows is None else [bare[row] for row in rows[:1]]
        except Exception:  # It cannot do without its transform, whose output is checked as any array is.
            bare = dataset
        else:
            notes += [WITHOUT_TRANSFORM] * (getattr(dataset, "transform", dataset) is not None)
    classes = _class_names(dataset)
    try:
        for item in bare if rows is None else (bare[row] for row in rows):
            yield _record(item, classes)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the dataset failed to give a photo ({first_line(error)}). Repair it") from error


def _reads_plain_files(dataset: Any) -> bool:
    """Return whether a dataset is torchvision's ImageFolder, with nothing of the user's in how it reads a file."""
    makers = (type(dataset).__getitem__, getattr(dataset, "loader", None)) if hasattr(dataset, "samples") else (None,)
    return all(getattr(maker, "__module__", "") == "torchvision.datasets.folder" for maker in makers)


def _class_names(dataset: Any) -> Sequence[Any]:
    """Return the names of a dataset's targets. One that transforms its targets has made them mean something else."""
    classes = getattr(dataset, "classes", ())
    if isinstance(categories := getattr(getattr(dataset, "coco", None), "cats", None), Mapping) and categories:
        classes = [categories[at]["name"] if at in categories else at for at in range(max(categories) + 1)]
    if getattr(dataset, "target_transform", None) is not None or not isinstance(classes, Iterable):
        return ()
    index = getattr(dataset, "class_to_idx", None)
    if isinstance(index, Mapping) and all(isinstance(name, str) for name in classes) and index:
        by_index = {position: name for name, position in index.items()}
        return [by_index.get(position, position) for position in range(max(by_index) + 1)]
    return list(classes) if isinstance(classes, list | tuple) or hasattr(classes, "tolist") else ()
