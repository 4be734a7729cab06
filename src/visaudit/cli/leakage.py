"""`visaudit leakage`."""

import argparse
from pathlib import Path

from visaudit.cli.options import Study


def add_commands(study: Study) -> None:
    add = study.command("arrays", "measure what a concept bottleneck hides from its concepts", _arrays)
    add("features", type=Path, metavar="FEATURES.npz", help="features, concept_scores, concept_labels, labels, train")


def _arrays(options: argparse.Namespace) -> str:
    from visaudit.audit.leakage import leakage_arrays

    return leakage_arrays(options.features, options.out, options.seed)
