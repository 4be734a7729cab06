"""What every function of the API returns."""

import base64
import html
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from visaudit.errors import unknown_name
from visaudit.store.atomic import write_files


@dataclass(frozen=True)
class Figure:
    png: bytes = field(repr=False)

    def _repr_png_(self) -> bytes:
        return self.png


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """`summary` is in plain words, `tables` holds pandas frames, and `data` is the command's JSON file."""

    summary: str
    tables: Mapping[str, pd.DataFrame]
    data: Mapping[str, Any]
    _files: Mapping[str, bytes]

    @property
    def findings(self) -> pd.DataFrame:
        """Strongest first, and empty where nothing was found."""
        return self.tables["findings"]

    @property
    def figures(self) -> list[str]:
        return sorted(Path(name).stem for name in self._files if name.endswith(".png"))

    def figure(self, name: str) -> Figure:
        for file, content in self._files.items():
            if Path(file).name == f"{name}.png":
                return Figure(content)
        raise unknown_name("figure", name, self.figures)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the files that the command would."""
        write_files(Path(folder), self._files)

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        if page := self._files.get("report.html"):
            # A frame keeps the report's styles and scripts apart from the notebook's.
            style = "width: 100%; height: 720px; border: 0"
            return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page.decode())}"></iframe>'
        pictures = (base64.b64encode(self.figure(name).png).decode() for name in self.figures[:1])
        return (
            f'<pre style="white-space: pre-wrap">{html.escape(self.summary)}</pre>'
            + ("" if self.findings.empty else self.findings.to_html(index=False, max_rows=10, max_cols=10))
            + "".join(f'<img style="max-width: 100%" alt="" src="data:image/png;base64,{own}">' for own in pictures)
        )


def gather(folder: Path, summary: str, tables: Mapping[str, pd.DataFrame], data: Mapping[str, Any]) -> Result:
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()
    }
    return Result(summary.rpartition("\nWritten to ")[0] or summary, tables, data, files)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="visaudit-") as folder:
        yield Path(folder)
