"""What was published of the two standard tests. The swap tests are ours, so they have no claim to judge."""

from collections.abc import Iterator

from visaudit.ledger.claim import Claim, Publication

PUBLICATION = Publication("What do a class's photos share, besides the object, that the model uses?", "", {})

_IMAGENET_9, _IMAGENET_W = "Xiao et al. 2020, README", "Li et al. 2023, README"
_ONLY_IN_AUDITS = "'visaudit audit' runs this test on a user's photos, and no stage runs it on {}"


def claims() -> Iterator[Claim]:
    """Yield the headline figures of ImageNet-9 and ImageNet-W."""
    why = _ONLY_IN_AUDITS.format("ImageNet-9")
    yield Claim(_IMAGENET_9, "Background gap of ResNet-50, in points", "7.3", why_not=why)
    yield Claim(_IMAGENET_9, "Background gap of ResNet-50 trained on Mixed-Rand, in points", "0.2", why_not=why)
    model, why = "ResNet-50 with its last layer retrained", _ONLY_IN_AUDITS.format("ImageNet's validation set")
    yield Claim(_IMAGENET_W, f"Watermark gap of {model}, in points", "-25.40", why_not=why)
    yield Claim(_IMAGENET_W, f"Carton gap of {model}, in points", "30", why_not=why)
