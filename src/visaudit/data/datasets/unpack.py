"""The unpacking of plain files from an archive, and only ever below the folder that is given."""

import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from visaudit.errors import InputError, first_line


class DamagedArchiveError(InputError):
    """An archive is broken or is not the expected one, so that downloading it again may help."""


class _Member(NamedTuple):
    name: str
    size: int
    plain: bool
    open: Callable[[], IO[bytes] | None]


def unpack(archive: Path, folder: Path, landmark: str, keep: Sequence[str] = ("*",)) -> None:
    """Unpack the archive's folder that holds `landmark` as `folder`, keeping the files that match `keep`.

    Nothing is written unless every member is safe.
    """
    try:
        with _members(archive) as members:
            paths = [_relative(archive, member) for member in members]
            leads = [f"/{path}/".partition(f"/{landmark}/")[0] for path in paths if f"/{landmark}/" in f"/{path}/"]
            if not leads:
                raise DamagedArchiveError(f"{archive.name} holds no {landmark}, so it is not the expected archive")
            lead = min(leads, key=len) + "/"
            inside = {
                f"/{p}".removeprefix(lead): m for p, m in zip(paths, members, strict=True) if f"/{p}".startswith(lead)
            }
            wanted = {name: m for name, m in inside.items() if any(fnmatchcase(name, pattern) for pattern in keep)}
            folder.mkdir(parents=True, exist_ok=True)
            if (size := sum(member.size for member in wanted.values())) > shutil.disk_usage(folder).free:
                raise InputError(f"{archive.name} unpacks to {size / 1e9:,.1f} GB, more than is free. Make room")
            for name, member in wanted.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                if source := member.open():
                    with source, (folder / name).open("wb") as file:
                        shutil.copyfileobj(source, file)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise DamagedArchiveError(f"{archive.name} is damaged ({first_line(error)})") from error


def _relative(archive: Path, member: _Member) -> str:
    path = PureWindowsPath(member.name)  # It splits at both kinds of slash, and knows drives.
    if not member.plain or path.anchor or ".." in path.parts:
        raise DamagedArchiveError(f"{archive.name} holds {member.name!r}, which is not a plain file inside it")
    return path.as_posix()


@contextmanager
def _members(archive: Path) -> Iterator[list[_Member]]:
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            yield [
                _Member(m.filename, m.file_size, not stat.S_ISLNK(m.external_attr >> 16), partial(zipped.open, m))
                for m in zipped.infolist()
                if not m.is_dir()
            ]
    else:
        with tarfile.open(archive) as tar:
            yield [_Member(m.name, m.size, m.isfile(), partial(tar.extractfile, m)) for m in tar if not m.isdir()]
