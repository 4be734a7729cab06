"""One Markdown page that shows a profile's figures and tables, each under the name of its published counterpart."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote

from visaudit.ledger.claim import Publication
from visaudit.plotting.style import PHOTOS
from visaudit.plotting.tables import markdown_text
from visaudit.store.atomic import Files
from visaudit.store.formats import PROVENANCE

_OURS = "Ours, with no published counterpart"
_FORMS = {".pdf": "PDF", ".csv": "numbers", ".md": "Markdown", ".tex": "LaTeX"}


def draw_index(publications: Mapping[str, Publication], figures: Path, profile: str, tally: str) -> Files:
    """Return the page for the tables and figures in `figures`. `tally` is the ledger's count of its verdicts."""
    blocks = [f"# Figures of the {profile} profile", f"[The ledger](claims.md) has {tally}"]
    for study, about in publications.items():
        blocks.append(f"## {about.question}")
        if any((figures / study).glob("*.csv")):
            blocks += [*_preface(figures / study), *_entries(figures / study, about, profile)]
        else:
            blocks.append(f"Not run yet: `make {study} PROFILE={profile}`")
    return {"README.md": ("\n\n".join(blocks) + "\n").encode()}


def _preface(folder: Path) -> Iterator[str]:
    if (summary := folder / "summary.md").exists():
        yield _link("The findings in plain words", summary, folder)
    if not (record := folder / "provenance.json").exists():
        yield "These have no record of the commit and packages that made them. Each footer names its data."
        return
    yield _link("What made them: commit, parameters, seed, packages, models and data", record, folder)
    stages = PROVENANCE.read_json(record)["stages"].values()
    for what, why in {what: why for stage in stages for what, why in stage["skipped"].items()}.items():
        yield markdown_text(f"Skipped {what}: {why}.")


def _entries(folder: Path, about: Publication, profile: str) -> Iterator[str]:
    headings = {pattern: f"{about.source}: {name}" for pattern, name in about.figures.items()} | {"*": _OURS}
    waiting = sorted(folder.rglob("*.csv"), key=lambda table: (not table.with_suffix(".png").exists(), table.stem))
    for pattern, heading in headings.items():
        matching = [table for table in waiting if any(fnmatchcase(table.stem, part) for part in pattern.split())]
        waiting = [table for table in waiting if table not in matching]
        yield from [f"### {heading}"] * bool(matching)
        for table in matching:
            forms = {name: table.with_suffix(suffix) for suffix, name in _FORMS.items()}
            links = ", ".join(_link(name, path, folder) for name, path in forms.items() if path.exists())
            if table.parent.name == PHOTOS:
                links = _link("drawn but not committed, since it shows photos", table.with_suffix(".png"), folder)
            elif table.with_suffix(".png").exists():
                yield "!" + _link(table.stem, table.with_suffix(".png"), folder)
            command = f"make redraw PROFILE={profile} FIGURE={folder.name}/{table.stem}"
            yield f"{markdown_text(table.stem)}: {links}. `{command}`"


def _link(text: str, path: Path, folder: Path) -> str:
    return f"[{markdown_text(text)}]({quote(path.relative_to(folder.parent).as_posix())})"
