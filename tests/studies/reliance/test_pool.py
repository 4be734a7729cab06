import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from visaudit.data.groups import duplicate_groups
from visaudit.studies.reliance.method.pool import PhotoPool


def test_a_duplicate_must_be_alike_in_both_meaning_and_layout():
    rng = np.random.default_rng(0)
    embeddings, thumbnails = rng.standard_normal((1200, 40)), rng.random((1200, 8, 8, 3))
    embeddings[-4:] = embeddings[:4] + 0.2 * rng.standard_normal((4, 40))
    thumbnails[-4], thumbnails[-3] = 0.5 * thumbnails[0] + 0.3, thumbnails[1, :, ::-1]
    thumbnails[600] = thumbnails[5]
    thumbnails[-1], embeddings[-1] = thumbnails[-4], embeddings[-4] + 0.2 * rng.standard_normal(40)
    groups = duplicate_groups(embeddings, thumbnails)
    assert groups[0] == groups[-4] == groups[-1] and groups[1] == groups[-3]
    assert len(set(groups)) == 1200 - 3


@given(st.lists(st.integers(1, 5), min_size=24, max_size=60), st.integers(0, 99))
def test_no_group_crosses_the_split(sizes, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    split = PhotoPool((None,) * len(groups), groups[:, None], groups).split(np.random.default_rng(seed))
    parts = [set(groups[rows]) for rows in split]
    assert sum(map(len, parts)) == len(set.union(*parts)) == len(sizes)
    assert len(split.confirmation) == len(parts[2]) == len(sizes) // 2


def test_exemplars_and_their_copies_test_nothing():
    groups = np.append(np.arange(40), [3, 40, 41])
    split = PhotoPool((None,) * 43, groups[:, None], groups, exemplars=3).split(np.random.default_rng(0))
    assert {3, 40, 41, 42} < set(split.experiments)
