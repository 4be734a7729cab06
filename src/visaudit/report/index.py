"""One Markdown page that shows a profile's figures and links its tables."""

from pathlib import Path
from urllib.parse import quote

from visaudit.report.style import PHOTOS
from visaudit.store.atomic import atomic_file

_STUDIES = {
    "reliance": "Which attribute does it rely on?",
    "explain": "Which concepts explain its behaviour?",
    "leakage": "Does its concept bottleneck tell the truth?",
}


def write_index(folder: Path, profile: str) -> None:
    def link(text: str, path: Path) -> str:
        return f"[{text}]({quote(path.relative_to(folder).as_posix())})"

    blocks = [f"# Figures of the {profile} profile", f"Written by `make figures PROFILE={profile}`."]
    for study, question in _STUDIES.items():
        blocks.append(f"## {question}")
        if (summary := folder / study / "summary.md").exists():
            blocks.append(link("The findings in plain words", summary))
        tables = []
        for table in sorted((folder / study).glob("*.csv")):
            if table.with_suffix(".png").exists():
                blocks.append("!" + link(table.stem, table.with_suffix(".png")))
                blocks.append(f"{link('PDF', table.with_suffix('.pdf'))}, {link('numbers', table)}")
            else:
                tables.append(link(table.name, table))
        blocks.append(f"Tables: {', '.join(tables)}")
        if photos := [link(path.stem, path) for path in sorted((folder / study / PHOTOS).glob("*.png"))]:
            blocks.append(f"These show a dataset's photos, so they are drawn but not committed: {', '.join(photos)}")
    with atomic_file(folder / "README.md") as scratch:
        scratch.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
