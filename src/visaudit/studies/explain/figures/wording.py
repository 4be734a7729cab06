"""How explanations are put into words."""

from collections.abc import Sequence

KIND_NAMES = {"axp": "abductive", "cxp": "contrastive"}
_ROOM_FOR_THE_COUNT = 9


def signed_words(positive: Sequence[str], negative: Sequence[str], width: int) -> str:
    """Such as "+snow −sand", cut short to about `width` characters."""
    words = [f"+{word}" for word in positive] + [f"−{word}" for word in negative]
    shown = len(words)
    while shown > 1 and len(" ".join(words[:shown])) > width - (_ROOM_FOR_THE_COUNT if shown < len(words) else 0):
        shown -= 1
    return " ".join(words[:shown]) + (f", {len(words) - shown} more" if shown < len(words) else "")
