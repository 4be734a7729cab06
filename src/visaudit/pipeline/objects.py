"""Checks the files in DVC's cache, which DVC itself trusts once they are there."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from visaudit.pipeline.repository import Repository
from visaudit.store.atomic import atomic_file


class Stored(NamedTuple):
    """A file in the cache, and the place in the checkout that it is a copy or a listing of."""

    md5: str
    place: Path


def cache_file(repo: Repository, md5: str) -> Path:
    """Return where DVC's cache keeps the file with this hash."""
    return Path(repo.cache.local.oid_to_path(md5))


def stage_outputs(repo: Repository) -> dict[str, list[Any]]:
    """Return each stage's outputs by its name. Asking DVC stage by stage would parse its files again for each."""
    return {stage.name: stage.outs for stage in repo.index.stages if hasattr(stage, "name")}


def locked_objects(repo: Repository, targets: Iterable[str]) -> list[Stored]:
    """Return all that `dvc.lock` records for these stages. A folder's files are known once its listing is cached."""
    found, outputs = [], stage_outputs(repo)
    for out in (out for target in targets for out in outputs[target]):
        if out.use_cache and out.hash_info:
            found.append(whole := Stored(out.hash_info.value, Path(out.fs_path)))
            listing = cache_file(repo, whole.md5)
            if out.hash_info.isdir and _matches(listing, whole.md5):
                found += (Stored(e["md5"], whole.place / e["relpath"]) for e in json.loads(listing.read_bytes()))
    return found


def drop_damaged(repo: Repository, only: Iterable[str] | None = None) -> set[str]:
    """Remove each cached file that no longer has the hash it is named by, and return those names."""
    names = set(repo.cache.local.all() if only is None else only)
    damaged = {md5 for md5 in names if cache_file(repo, md5).exists() and not _matches(cache_file(repo, md5), md5)}
    for md5 in damaged:
        cache_file(repo, md5).unlink()
    return damaged


def refill(repo: Repository, objects: Iterable[Stored]) -> None:
    """Put back what the cache lacks and the checkout still has, which spares its stage a rerun."""
    for md5, place in objects:
        if not cache_file(repo, md5).exists() and _matches(place, md5):
            with atomic_file(cache_file(repo, md5)) as scratch:
                shutil.copyfile(place, scratch)


def _matches(path: Path, md5: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() == md5.removesuffix(
            ".dir"
        )
