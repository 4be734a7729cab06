"""What the figures and sentences call things."""

from visaudit.plotting.style import BLUE, CONTROL, GREEN, INK, ORANGE

BACKBONES = {
    "bottleneck": ("Trained on concepts (bottleneck)", BLUE, "o"),
    "standard": ("Trained on the label (standard)", ORANGE, "s"),
    "pretrained": ("Pretrained only (ImageNet)", GREEN, "D"),
    "untrained": ("Random weights (control)", CONTROL, "^"),
    "shuffled": ("Features of other images (control)", INK, "x"),
}
REMOVALS = {
    "hard": "binary predicted concepts",
    "soft": "predicted probabilities",
    "logits": "predicted logits",
    "true": "true concepts",
    "probe_span": "span of the concept probes",
}
BESIDE_THE_SCORE = {
    "shuffled": "shuffled concepts",
    "random_subspace": "a random subspace",
    "leace": "LEACE erasure",
    "true_concepts": "the true concepts",
    "standard_backbone": "the standard backbone",
}
PURITY = {"ctl": "CTL", "icl": "ICL", "oracle_impurity": "Oracle impurity", "niche_impurity": "Niche impurity"}


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
