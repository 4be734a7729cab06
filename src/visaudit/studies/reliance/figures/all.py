"""Every figure and table of the reliance study, from saved results."""

from pathlib import Path

from visaudit.plotting.tables import write_csv
from visaudit.store.formats import read_result
from visaudit.studies.reliance.figures.methods import plot_methods
from visaudit.studies.reliance.figures.real import plot_findings
from visaudit.studies.reliance.figures.recovery import plot_limits, plot_recovery
from visaudit.studies.reliance.figures.systems import plot_categories, systems_note


def report_reliance(results: Path, out: Path) -> None:
    if (results / "subjects.parquet").exists():
        _report_planted(results, out)
    if (results / "classifiers.parquet").exists():
        classifiers, about = read_result(results, "classifiers")
        plot_findings(out, "classifiers", classifiers, "What the classifiers rely on", f"Data: {about['source']}.")


def _report_planted(results: Path, out: Path) -> None:
    subjects, details = read_result(results, "subjects")
    write_csv(out, "subjects", subjects)
    plot_recovery(out, subjects, details)
    plot_recovery(out, subjects, details, shuffled_first=True)
    plot_limits(out, subjects, details)
    if (results / "methods.parquet").exists():
        note = f"One attribute at a time, in the scores of {details['base']}. 2AFC judge: text similarity. "
        note += f"Data: {details['source']}."
        plot_methods(out, "planted", read_result(results, "methods").table, "from captions or labels", note)


def report_systems(results: Path, out: Path) -> str:
    """Draw whatever the benchmark ran, and return a few lines about it."""
    tables = {file.stem: read_result(results, file.stem) for file in sorted(results.glob("*.parquet"))}
    lines = []
    if "systems" in tables:
        systems, details = tables["systems"]
        write_csv(out, "systems", systems)
        for row in systems.to_dict("records"):
            strength = f", α = {row['discount']:g}" if row["planted"] else ""
            verdict = f"; recovered {row['recovered']} of {row['planted']}" if row["planted"] else ""
            lines.append(
                f"{row['object']} relying on {row['bias']}{strength}: {row['findings'] or 'nothing found'}{verdict}"
            )
        if "system_methods" in tables:
            methods = tables["system_methods"].table
            plot_categories(out, systems, methods, details)
            plot_methods(out, "systems", methods, "by a model", systems_note(details))
    if "real" in tables:
        real, details = tables["real"]
        note = f"An image–text subject that is also the agent's encoder is easy to read. Data: {details['source']}."
        plot_findings(out, "real_subjects", real, "What real detectors and image–text models rely on", note)
        for row in real.fillna({"phrase": "nothing found"}).to_dict("records"):
            lines.append(f"{row['subject']} on {row['concept']}: {row['phrase']}")
    if "skipped" in tables:
        skipped = tables["skipped"].table
        write_csv(out, "systems_skipped", skipped)
        lines.append(f"Skipped {len(skipped)} for want of photos; systems_skipped.csv says why.")
    return "\n".join(lines)
