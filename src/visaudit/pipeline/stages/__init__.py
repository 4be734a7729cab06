"""The DVC stages. Each is a function of the same name that reads, calls and writes."""

import importlib
from collections.abc import Callable
from typing import Any

STUDIES = ("reliance", "explain", "leakage", "find", "concepts")
STAGE_MODULES = {
    "data": "data",
    "train_explain": "train",
    "train_leakage": "leakage_training",
    "train_reliance": "train",
    "train_concepts": "train",
    "embed_explain": "embed",
    "embed_leakage": "leakage_inputs",
    "embed_reliance": "reliance_inputs",
    "explain": "explain",
    "leakage": "leakage",
    "leakage_variants": "leakage_variants",
    "reliance": "reliance",
    "reliance_systems": "reliance_systems",
    "find": "find",
    "concepts": "concepts",
    **{f"plot_{study}": "figures" for study in STUDIES},
    "figures": "ledger",
    "check": "check",
}


def stage_function(stage: str, suffix: str = "") -> Callable[..., Any]:
    """Imported on demand, since most stages need neither torch nor matplotlib."""
    return getattr(importlib.import_module(f"{__name__}.{STAGE_MODULES[stage]}"), stage + suffix)
