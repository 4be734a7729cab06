"""`visaudit compare`."""

import argparse
from pathlib import Path

from visaudit.audit.compare.folders import audit_folder, require_another_folder
from visaudit.cli.exits import FOUND, INCONCLUSIVE, Outcome
from visaudit.cli.options import Commands, add_command
from visaudit.errors import InputError
from visaudit.store.atomic import require_writable_folder, write_files


def add_commands(commands: Commands) -> None:
    """Add `visaudit compare`."""
    add = add_command(commands, "compare", "show which findings are gone, remain or are new in a later audit", _compare)
    add("old", type=Path, metavar="OLD", help="the folder of the first audit")
    add("new", type=Path, metavar="NEW", help="the folder of the second audit, as after retraining")
    add("--fail-on-regression", action="store_true", help=f"exit with status {FOUND} if a finding is new or stronger")
    add("--fail-on-inconclusive", action="store_true", help=f"exit with status {INCONCLUSIVE} if it cannot tell")


def _compare(options: argparse.Namespace) -> Outcome:
    old, new = audit_folder(options.old), audit_folder(options.new)
    require_another_folder(options.out, old, new)
    require_writable_folder(options.out)
    from visaudit.audit.compare.page import draw
    from visaudit.audit.compare.run import read_audit, run

    comparison = run(read_audit(old), read_audit(new))
    write_files(options.out, comparison.files() | draw(comparison))
    page = options.out / "compare.html"
    text = f"{comparison.summary()}\nOpen {page}"
    if options.fail_on_regression and comparison.regressions:
        return Outcome(text, FOUND)
    if options.fail_on_regression and (reason := comparison.why_gate_cannot_pass):
        raise InputError(f"the gate cannot pass: in the second audit, {reason}. See {page}")
    return Outcome(text, INCONCLUSIVE if options.fail_on_inconclusive and comparison.leaves_doubt else 0)
