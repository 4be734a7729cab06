"""Moves one profile's datasets, checkpoints and results through a DVC remote, and checks that all of it arrived."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from visaudit.errors import InputError, first_line, missing_extra
from visaudit.pipeline.graph import Graph
from visaudit.pipeline.objects import Stored, cache_file, drop_damaged, locked_objects, refill, stage_outputs
from visaudit.pipeline.repository import Repository, open_repository
from visaudit.pipeline.run import Run
from visaudit.store.atomic import atomic_file


def push(run: Run, remote_name: str | None) -> None:
    """Send a profile's recorded outputs to the named remote, or else to the default one."""
    with open_repository(run) as repo, _remote(repo, remote_name) as remote:
        again = f"make reproduce PROFILE={run.profile}"
        targets = _recorded_stages(run, repo, f"Run '{again}' first")
        objects = locked_objects(repo, targets)
        drop_damaged(repo, (md5 for md5, _ in objects))
        refill(repo, objects)
        if absent := _absent(repo, objects):
            raise InputError(f"there is no whole copy of {_named(run, absent)} here to push. Run '{again}' first")
        repo.push(targets, remote=remote.name)
        # DVC takes a folder's listing as proof that its files are there, so it never replaces a lost one.
        for md5 in sorted(_not_on(remote, objects)):
            remote.odb.add(str(cache_file(repo, md5)), repo.cache.local.fs, md5)
        if lost := _not_on(remote, objects):
            raise InputError(f"{len(lost)} files did not reach the remote '{remote.name}'. Push again")
        print(
            f"The remote '{remote.name}' holds the {run.profile} profile: {_size(repo, objects)}. "
            "Commit dvc.lock, which says what to pull."
        )


def pull(run: Run, remote_name: str | None) -> None:
    """Fetch a profile's recorded outputs from the named remote, or else the default one, and check them out."""
    from dvc.exceptions import DownloadError
    from dvc_data.index import DataIndexDirError

    with open_repository(run) as repo, _remote(repo, remote_name) as remote:
        targets = _recorded_stages(run, repo, "Check out the commit that was pushed, with its dvc.lock")
        drop_damaged(repo, (md5 for md5, _ in locked_objects(repo, targets)))
        repo.drop_data_index()  # It remembers what a remote once held.
        _fetch_singly(repo, remote, _absent(repo, locked_objects(repo, targets)))  # The folders' listings.
        objects = locked_objects(repo, targets)
        # DVC fetches in parallel, but one lost file makes it fail, with an error that varies and names no file of ours.
        if not _not_on(remote, _absent(repo, objects)):
            with suppress(DownloadError, DataIndexDirError):  # What is absent is named below.
                repo.fetch(targets, remote=remote.name)
        _fetch_singly(repo, remote, _absent(repo, objects))
        damaged = drop_damaged(repo, (md5 for md5, _ in objects))
        if corrupt := [stored for stored in objects if stored.md5 in damaged]:
            raise InputError(
                f"the remote '{remote.name}' has a corrupt copy of {_named(run, corrupt)}. "
                f"Delete {remote.odb.oid_to_path(corrupt[0].md5)} there, and push again from a whole checkout"
            )
        if absent := _absent(repo, objects):
            lacking = _not_on(remote, absent)
            raise InputError(
                f"the remote '{remote.name}' {'lacks' if lacking else 'did not deliver'} {_named(run, absent)}. "
                + (f"Run 'make push PROFILE={run.profile}' where this dvc.lock was made" if lacking else "Pull again")
            )
        repo.checkout(targets)
        print(f"Pulled the {run.profile} profile: {_size(repo, objects)}. Next: make redraw PROFILE={run.profile}")


@contextmanager
def _remote(repo: Repository, name: str | None) -> Iterator[Any]:
    from dvc.config import NoRemoteError
    from dvc.exceptions import DvcException
    from dvc_objects.fs.base import RemoteMissingDepsError

    logging.disable(logging.ERROR)  # DVC logs a traceback for each file that fails.
    try:
        yield repo.cloud.get_remote(name)
    except NoRemoteError:
        raise InputError(
            "no DVC remote is set, and this project hosts none. Add one with "
            "'.venv/bin/dvc remote add --local --default NAME URL', where URL can be a folder or s3://BUCKET/PATH"
        ) from None
    except RemoteMissingDepsError as error:
        if error.protocol == "s3":
            raise missing_extra("an S3 remote", "s3", "dvc-s3") from error
        raise InputError(f"this remote needs a DVC plug-in. Install it: pip install dvc-{error.protocol}") from error
    except (InputError, DvcException):
        raise
    except Exception as error:  # Each kind of storage has errors of its own.
        raise InputError(f"cannot use the remote ({first_line(error)}). Check its address and keys") from error
    finally:
        logging.disable(logging.NOTSET)


def _recorded_stages(run: Run, repo: Repository, advice: str) -> list[str]:
    targets = [f"{name}@{run.profile}" for name in Graph.of(run).experiments("figures")]
    outputs = stage_outputs(repo)
    for target in targets:
        if not all(out.hash_info for out in outputs[target]):
            raise InputError(f"dvc.lock records no finished run of {target}. {advice}")
    return targets


def _fetch_singly(repo: Repository, remote: Any, objects: Sequence[Stored]) -> None:
    for md5 in sorted({md5 for md5, _ in objects} - _not_on(remote, objects)):
        with atomic_file(cache_file(repo, md5)) as scratch:
            remote.fs.get_file(remote.odb.oid_to_path(md5), str(scratch))


def _absent(repo: Repository, objects: Sequence[Stored]) -> list[Stored]:
    return [stored for stored in objects if not cache_file(repo, stored.md5).exists()]


def _not_on(remote: Any, objects: Sequence[Stored]) -> set[str]:
    remote.fs.fs.invalidate_cache()
    wanted = {md5 for md5, _ in objects}
    return wanted - set(remote.odb.list_oids_exists(sorted(wanted)))


def _named(run: Run, objects: Sequence[Stored]) -> str:
    return f"{objects[0].place.relative_to(run.root)}" + f" and {len(objects) - 1} more" * (len(objects) > 1)


def _size(repo: Repository, objects: Sequence[Stored]) -> str:
    files = {md5 for md5, _ in objects if not md5.endswith(".dir")}
    return f"{len(files):,} files, {sum(cache_file(repo, md5).stat().st_size for md5 in files) / 1e6:,.0f} MB"
