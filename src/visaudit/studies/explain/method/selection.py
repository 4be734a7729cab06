"""Forward selection of a few words that account for a model's logits, and that are not mixtures of each other."""

import numpy as np

from visaudit.arrays import Bools, Floats, Ints

_LEAST_NEW = 0.7  # The share of a word's variance that the earlier words must leave unexplained.
_DAMPING = 0.5  # In photos. It keeps a word that one photo shows from being chosen for that photo's logits.
_SYNONYM_CORRELATION, _SYNONYM_GAIN = 0.7, 0.85


def select_words(
    presence: Floats, targets: Floats, most: int, contrast: Floats | None = None, last: Bools | None = None
) -> Ints:
    """Return up to `most` columns of `presence`, each of which best explains what those before it leave of `targets`.

    Near-synonyms such as "bus" and "tram" fit almost equally well. With `contrast`, the choice among them goes to the
    one that stands out most in the photos concerned. The three arrays have a row per photo. The words marked `last`
    are taken only when no other is left.
    """
    centred = presence - presence.mean(axis=0)
    whole = np.square(centred).sum(axis=0)
    new, residual = centred.copy(), targets - targets.mean(axis=0)
    chosen: list[int] = []
    while len(chosen) < most:
        left = np.square(new).sum(axis=0)
        gains = np.where(left > _LEAST_NEW * whole, np.square(residual.T @ new).sum(axis=0) / (left + _DAMPING), 0)
        if last is not None and gains[~last].any():
            gains[last] = 0
        if not gains.any():
            break
        best = int(gains.argmax())
        if contrast is not None:
            alike = centred[:, best] @ centred > _SYNONYM_CORRELATION * np.sqrt(whole * whole[best])
            clarity = centred[:, best] @ contrast
            best = int(np.where(alike & (gains >= _SYNONYM_GAIN * gains[best]), clarity, -np.inf).argmax())
        chosen.append(best)
        axis = new[:, best] / np.sqrt(left[best])
        new -= np.outer(axis, axis @ new)
        residual = residual - np.outer(axis, axis @ residual)
    return np.array(chosen, dtype=np.int64)
