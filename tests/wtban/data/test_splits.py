import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wtban.data.phantoms import phantoms
from wtban.data.splits import hold_out, k_folds


@given(st.integers(0, 999), st.integers(2, 5), st.integers(30, 200), st.integers(2, 5))
def test_no_group_crosses_a_split(seed, classes, n_groups, k):
    rng = np.random.default_rng(seed)
    labels, groups = rng.integers(classes, size=300), rng.integers(n_groups, size=300)
    folds = k_folds(labels, groups, k, seed)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(300))
    for kept, held in [*folds, hold_out(labels, groups, 0.2, seed)]:
        assert sorted([*kept, *held]) == list(range(300))
        assert not set(groups[kept]) & set(groups[held])
        assert set(labels[kept]) == set(labels[held]) == set(labels)


def test_each_class_gives_its_share_or_count():
    labels = np.repeat([0, 1, 2], [100, 50, 4])
    assert np.bincount(labels[hold_out(labels, None, 0.2, 0)[1]]).tolist() == [20, 10, 1]
    assert np.bincount(labels[hold_out(labels, None, 3, 0)[1]]).tolist() == [3, 3, 3]


def test_a_class_of_large_groups_still_reaches_both_sides():
    labels = np.repeat([0, 1], 20)
    groups = np.concatenate([np.arange(20), 20 + np.arange(20) // 10])
    assert np.bincount(labels[hold_out(labels, groups, 0.1, 0)[1]]).tolist() == [2, 10]


def test_phantoms_are_seeded_and_differ_by_class_at_their_findings():
    data = phantoms(per_class=150).load(64)
    np.testing.assert_array_equal(phantoms(per_class=3).load(64).images[:3], data.images[:3])
    assert phantoms(per_class=3, seed=1).load(64).digests[0] != data.digests[0]
    means = np.array([data.images[data.labels == c].mean(axis=0) for c in range(4)])
    spread = np.ptp(means, axis=0)
    assert data.findings[spread > 0.5 * spread.max()].all()
