"""The one type of finding, and the sentences that tell of it."""

from visaudit.findings.finding import (
    UNNAMED,
    Accuracy,
    AttributeKind,
    Control,
    Cost,
    Evidence,
    Example,
    Finding,
    PairedTest,
    Rows,
    Scope,
    Shares,
    Swap,
    SwapKind,
)
from visaudit.findings.sentences import FEWEST_PAIRS
from visaudit.findings.wording import listed, points, points_interval, quoted

__all__ = [
    "FEWEST_PAIRS",
    "UNNAMED",
    "Accuracy",
    "AttributeKind",
    "Control",
    "Cost",
    "Evidence",
    "Example",
    "Finding",
    "PairedTest",
    "Rows",
    "Scope",
    "Shares",
    "Swap",
    "SwapKind",
    "listed",
    "points",
    "points_interval",
    "quoted",
]
