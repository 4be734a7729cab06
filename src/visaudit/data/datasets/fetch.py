"""The fetching of the named datasets into one folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from visaudit.data.datasets import Dataset
from visaudit.data.datasets.catalogue import DATASETS, dataset_named
from visaudit.data.datasets.download import download
from visaudit.data.datasets.unpack import DamagedArchiveError, unpack
from visaudit.data.images import image_files
from visaudit.errors import InputError, for_terminal
from visaudit.progress import announce
from visaudit.store.atomic import atomic_folder, require_writable_folder

MIRROR = "VISAUDIT_MIRROR"


def fetch_datasets(names: Sequence[str], data: Path, mirror: str | None = None) -> str:
    """Fetch the named datasets, or all if none is named, and return a line about each.

    One that fails does not keep the others from being fetched.
    """
    lines, failures = [], []
    for dataset in dict.fromkeys(map(dataset_named, names)) or DATASETS.values():
        try:
            lines.append(fetch(dataset, data, mirror or os.environ.get(MIRROR)))
            if names and dataset.lacks(data / dataset.name):
                failures.append(f"{dataset.title} needs a manual download. Follow the steps above")
        except InputError as error:
            failures.append(str(error))
    if failures:
        for line in lines:
            print(for_terminal(line))
        raise InputError(". Also, ".join(failures))
    return "\n".join(lines)


def fetch(dataset: Dataset, data: Path, mirror: str | None) -> str:
    """Fetch a dataset, and return what its folder now holds or the steps that a person must take.

    Nothing that is already in the folder is replaced.
    """
    folder = data / dataset.name
    if not any(folder.glob("*")):
        if dataset.archives:
            _download_and_unpack(dataset, folder, mirror)
        elif dataset.derived_from and any((data / dataset.derived_from[0]).glob("*")):
            original, derive = dataset.derived_from
            with atomic_folder(folder) as scratch:
                derive(data / original, scratch)
        else:
            steps = (f"  {n}. {step.format(folder=folder, data=data)}" for n, step in enumerate(dataset.steps, 1))
            return "\n".join([f"{dataset.name}: {dataset.title} must be downloaded by hand.", *steps])
    if pattern := dataset.lacks(folder):
        advice = "Move it away, and run this again" if dataset.archives else "Unpack the whole dataset there"
        raise InputError(f"{folder} is not a whole copy of {dataset.title}: it has no {pattern}. {advice}")
    count = f", with {len(image_files(folder)):,} images" if dataset.images else ""
    return f"{dataset.name}: {dataset.title} is in {folder}{count}."


def _download_and_unpack(dataset: Dataset, folder: Path, mirror: str | None) -> None:
    downloads = folder.parent / "downloads"
    require_writable_folder(downloads)
    downloads.mkdir(parents=True, exist_ok=True)
    fetched = [file for archive in dataset.archives if not (file := downloads / archive.file_name).exists()]
    try:
        with FileLock(downloads / f".{dataset.name}.lock", timeout=0), atomic_folder(folder) as scratch:
            announce(f"Fetching {dataset.title}, about {dataset.gigabytes:g} GB. Its publisher's terms apply.")
            for archive in dataset.archives:
                file = downloads / archive.file_name
                download(f"{mirror.rstrip('/')}/{archive.file_name}" if mirror else archive.url, file, archive.md5)
                try:
                    unpack(file, scratch, archive.landmark, archive.keep)
                except DamagedArchiveError as error:
                    raise InputError(f"{error}. Delete {file}, and run this again") from error
    except Timeout:
        raise InputError(f"another run is fetching {dataset.title} into {folder}. Wait for it to finish") from None
    for archive in dataset.archives:
        if (file := downloads / archive.file_name) in fetched:
            file.unlink()
        else:  # The user may have saved it there.
            announce(f"{file} is unpacked, and no longer needed.")
