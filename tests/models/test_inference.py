import sqlite3
from contextlib import closing

import numpy as np
import torch

from visaudit.models.inference import CachedPass
from visaudit.store.cache import VectorCache


def test_a_damaged_vector_comes_back_bit_for_bit_though_rounding_depends_on_the_batch(tmp_path):
    def run():
        return CachedPass(range(75), str, network, "model", VectorCache(tmp_path), "Testing").run()

    def network(batch):
        sizes.append(len(batch))
        return torch.tensor(batch)[:, None] + len(batch) / 1000

    sizes = []
    first = run()
    for _ in range(2):
        with closing(sqlite3.connect(next(tmp_path.glob("*.sqlite")))) as database, database:
            database.execute("UPDATE vectors SET data = x'00' WHERE rowid % 10 = 0")
        sizes.clear()
        assert np.array_equal(run(), first) and 1 <= len(sizes) <= 2
