"""The DVC stages. Each is a function of the same name that reads, calls and writes."""

import importlib
from collections.abc import Callable
from typing import Any

STUDIES = ("reliance", "explain", "leakage", "find", "concepts")
STAGE_MODULES = {
    "data": "data",
    "train_explain": "train",
    "train_leakage": "leakage.train",
    "train_reliance": "train",
    "train_concepts": "train",
    "embed_explain": "explain.embed",
    "embed_leakage": "leakage.embed",
    "embed_reliance": "reliance.embed",
    "explain": "explain.search",
    "leakage": "leakage.measure",
    "leakage_variants": "leakage.variants",
    "reliance": "reliance.discover",
    "reliance_systems": "reliance.systems",
    "find": "find.interpret",
    "concepts": "concepts.analyse",
    **{f"plot_{study}": "figures" for study in STUDIES},
    "figures": "ledger",
    "check": "check",
}


def stage_function(stage: str, suffix: str = "") -> Callable[..., Any]:
    """Imported on demand, since most stages need neither torch nor matplotlib."""
    return getattr(importlib.import_module(f"{__name__}.{STAGE_MODULES[stage]}"), stage + suffix)
