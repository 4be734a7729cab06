"""Writes differences and lists as every sentence about a finding does."""

from collections.abc import Sequence

_LISTED = 5


def points(share: float) -> str:
    """Write a difference between two shares in percentage points, with its sign."""
    return f"{100 * share:+z.0f}".replace("-", "−").replace("+0", "0")


def points_interval(interval: Sequence[float]) -> str:
    """Write an interval of such differences."""
    return f"{points(interval[0])} to {points(interval[1])}"


def quoted(words: Sequence[str]) -> str:
    """List words, each in quotation marks."""
    return ", ".join(f"'{word}'" for word in words)


def listed(names: Sequence[str]) -> str:
    """List the first few names in quotation marks, and count the rest."""
    return quoted(names[:_LISTED]) + (f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else "")
