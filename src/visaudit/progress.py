"""Progress bars with time left, on standard error."""

import sys
from typing import Any

from tqdm import tqdm

from visaudit.errors import for_terminal, on_one_line


def progress_bar(description: str, total: int, unit: str) -> "tqdm[Any]":
    """Return a bar that stays hidden for quick work or a single step, and redraws rarely when written to a log."""
    interactive = sys.stderr.isatty()
    return tqdm(
        desc=on_one_line(description),
        total=total,
        disable=total == 1,
        unit=f" {unit}",
        delay=1.0 if interactive else 5.0,
        mininterval=0.2 if interactive else 20.0,
        maxinterval=60.0,
        dynamic_ncols=True,
    )


def announce(message: str) -> None:
    """Print a message on standard error at once."""
    print(for_terminal(message), file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """Return a rough duration in words, such as "about 3 minutes"."""
    if seconds < 50:
        return "under a minute"
    minutes = round(seconds / 60)
    return f"about {minutes} minute{'s' * (minutes > 1)}" if minutes < 100 else f"about {minutes / 60:.1f} hours"
