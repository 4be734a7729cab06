"""Network dissection (Bau et al.): the concept whose regions best match each unit's strongest activations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from visaudit.arrays import Floats, Ints
from visaudit.studies.concepts.method.probe_set import OTHER, Regions

TOP_SHARE, MIN_IOU = 0.005, 0.04


class Dissection(NamedTuple):
    """The intersection over union (IoU) of each unit's strongest activations with each concept's regions."""

    ious: Floats  # Units × concepts.

    @property
    def labels(self) -> Ints:
        """Each unit's best concept, or `OTHER` where no IoU passes the threshold."""
        return np.where(self.ious.max(axis=1) > MIN_IOU, self.ious.argmax(axis=1), OTHER)


def dissect(regions: Regions, names: Sequence[str], rows: Ints, mask_rows: Ints | None = None) -> Dissection:
    """Measure the IoUs over all the `rows` at once. `mask_rows` takes each row's masks from another, as a control."""
    maps, columns = regions.maps, {name: column for column, name in enumerate(names)}
    units = range(maps.shape[1])
    thresholds = np.array([np.quantile(maps[rows, unit].astype(np.float32), 1 - TOP_SHARE) for unit in units])
    both, fired, covered = np.zeros((len(units), len(names))), np.zeros(len(units)), np.zeros(len(names))
    grid = next((mask.shape for row in rows for mask in regions.masks(int(row)).values()), maps.shape[2:])
    for row, mask_row in zip(rows, rows if mask_rows is None else mask_rows, strict=True):
        present = {
            columns[name]: mask.ravel() for name, mask in regions.masks(int(mask_row)).items() if name in columns
        }
        masks = np.array(list(present.values()), dtype=np.float32).reshape(len(present), grid[0] * grid[1])
        covered[list(present)] += masks.sum(axis=1)
        # Interpolation makes no new maximum, so only the few units that pass their threshold here are enlarged.
        if len(active := np.flatnonzero(maps[row].max(axis=(1, 2)) > thresholds)):
            small = torch.from_numpy(maps[row, active].astype(np.float32))
            large = torch.nn.functional.interpolate(small[:, None], grid, mode="bilinear").flatten(1).numpy()
            firing = (large > thresholds[active, None]).astype(np.float32)
            fired[active] += firing.sum(axis=1)
            both[np.ix_(active, np.array(list(present), dtype=int))] += firing @ masks.T
    return Dissection(both / np.maximum(fired[:, None] + covered - both, 1))
