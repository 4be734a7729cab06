"""The success rates of Schwettmann et al. 2023, unverified: they come from a third party's copy of their table."""

SOURCE = "Schwettmann et al. 2023 (second-hand)"
CAVEAT = "The search knows the function families, and the published interpreters did not."

_COLUMNS = (
    ("numeric", "success", "agent"),
    ("strings", "exact_match", "agent"),
    ("strings", "unit_test", "agent"),
    *(
        (family, "unit_test", interpreter)
        for family in ("entities", "relations")
        for interpreter in ("agent", "exemplars", "seeded")
    ),
)
_RATES = {
    "GPT-4": (0.33, 0.23, 0.82, 0.56, 0.89, 0.89, 0.74, 0.74, 0.92),
    "GPT-3.5": (0.12, 0.13, 0.66, 0.39, 0.81, 0.88, 0.64, 0.64, 0.68),
    "Llama-2-70b-chat": (0.01, 0.01, 0.33, 0.34, 0.61, 0.62, 0.47, 0.44, 0.46),
    "Llama-2-13b-chat": (0.0, 0.0, 0.33, 0.34, 0.54, 0.58, 0.46, 0.45, 0.42),
}
# By language model, then by family, measure and interpreter.
PUBLISHED = {model: dict(zip(_COLUMNS, rates, strict=True)) for model, rates in _RATES.items()}
