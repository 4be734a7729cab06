"""The comparison's page: one HTML file in the style of an audit's report."""

from jinja2 import ChoiceLoader, PackageLoader

from visaudit.audit.compare.result import LABELS, Comparison
from visaudit.audit.report.page import page_environment
from visaudit.audit.report.terms import Glossary
from visaudit.audit.settings import AuditSettings
from visaudit.store.atomic import Files


def draw(comparison: Comparison) -> Files:
    """Return `compare.html`, which needs no network."""
    environment = page_environment()
    environment.loader = ChoiceLoader([PackageLoader(f"visaudit.audit.{name}", ".") for name in ("compare", "report")])
    # Only the term "p" states the level, and this page shows no p-value.
    environment.globals |= {"comparison": comparison, "labels": LABELS, "glossary": Glossary(AuditSettings().level)}
    return {"compare.html": environment.get_template("templates/compare.html").render().encode()}
