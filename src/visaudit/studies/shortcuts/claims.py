"""The study's place in the index. The swap tests are ours, so no published claim is judged."""

from collections.abc import Iterator

from visaudit.ledger.claim import Claim, Publication

PUBLICATION = Publication("What do a class's photos share, besides the object, that the model uses?", "", {})


def claims() -> Iterator[Claim]:
    """Yield no claim."""
    yield from ()
