"""Finds the source files, data files and outside packages that a module uses, by reading its imports."""

import ast
import sys
from collections.abc import Iterable, Iterator
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

# A module that imports one of these reads the data files in its folder.
_READERS = {"importlib.resources", "jinja2.PackageLoader"}


class Used(NamedTuple):
    """Files of this project, and top-level modules from outside it and the standard library."""

    files: set[Path]
    outside: set[str]


class ImportGraph:
    """The imports of the package in `source`, those inside functions included.

    `installed` holds the names of the outside modules. A module that calls `import_module` is taken to import each of
    those that it has as a string.
    """

    def __init__(self, source: Path, installed: Iterable[str]) -> None:
        self._source, self._installed = source, set(installed)
        self._imports: dict[str, set[str]] = {}

    def used_by(self, modules: Iterable[str]) -> Used:
        """Return all that these modules use, directly or not."""
        used, seen, waiting = Used(set(), set()), set(), set(modules)
        while waiting:
            seen.add(module := waiting.pop())
            package, top = module.rpartition(".")[0], module.partition(".")[0]
            if not (self._source / top).is_dir():
                used.outside.update({top} - sys.stdlib_module_names)
                continue
            if file := self._file(module):
                if module not in self._imports:
                    self._imports[module] = set(self._read(file, module if file.stem == "__init__" else package))
                used.files.add(file)
                if self._imports[module] & _READERS:
                    used.files.update(p for p in file.parent.glob("[!.]*.*") if p.suffix not in (".py", ".typed"))
                waiting |= self._imports[module] - seen
            waiting |= {package or top} - seen  # Importing a module runs its package's `__init__.py`.
        return used

    def _file(self, module: str) -> Path | None:
        """Return None for a name that is defined inside a module."""
        path = self._source.joinpath(*module.split("."))
        files = (path / "__init__.py", path.with_suffix(".py"))
        # Exactly as listed, since some disks would take the class `Run` for the module `run`.
        return next((file for file in files if file.is_file() and file in file.parent.iterdir()), None)

    def _read(self, file: Path, package: str) -> Iterator[str]:
        nodes = list(_running(ast.parse(text := file.read_text(encoding="utf-8"), file)))
        for node in nodes:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield (module := resolve_name("." * node.level + (node.module or ""), package))
                yield from (f"{module}.{alias.name}" for alias in node.names)
        if "import_module(" in text:
            yield from self._installed & {node.value for node in nodes if isinstance(node, ast.Constant)}


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a syntax tree, without the blocks that only a type checker reads."""
    yield node
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING":
        children = node.orelse
    for child in children:
        yield from _running(child)
