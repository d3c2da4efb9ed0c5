import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtban.data.phantoms import phantoms
from wtban.training.copies import KnownRows
from wtban.training.memory import Memory
from wtban.training.patients import KnownPatients, patient_keys
from wtban.training.usual_images import UsualImages


@given(st.integers(0, 99), st.integers(4, 60), st.floats(0.3, 1e6))
def test_rounded_rows_are_known_and_unseen_ones_are_not(seed, width, scale):
    rng = np.random.default_rng(seed)
    table = scale * (rng.normal(size=(300, width)) + rng.normal(size=width))
    table[rng.random(table.shape) < 0.02] = np.nan
    known = KnownRows.of(table[:200])
    assert known.find(table[:200].astype(np.float32).round(3)).all()
    assert known.find(table[200:]).mean() <= 0.03


@pytest.mark.parametrize("width", [2, 3])
def test_trying_rows_does_not_rebuild_a_narrow_table(width):
    rng = np.random.default_rng(0)
    known = KnownRows.of(table := rng.normal(size=(100, width)))
    tried = rng.normal(size=(100_000, width))
    stored = set(map(bytes, known.readings))
    hits = tried[[bytes(reading) in stored for reading in known._positions(tried).astype(np.uint8)]]
    is_a_row = (abs(hits[:, None] - table).max(axis=2) < 0.02).any(axis=1)
    assert len(hits) > 50 and is_a_row.mean() < 0.15


def test_patients_lists_show_neither_who_is_on_them_nor_how_many():
    keys = patient_keys([str(number) for number in range(1001, 1081)])
    known = KnownPatients.of(keys, np.random.default_rng(0).normal(size=(80, 30)))
    assert known.lists.shape[0] == 40 and known.lists.min() == 0  # every ID has a full list
    assert np.ptp(np.bincount(known.lists.ravel())) <= 1  # and no sketch stands out


def test_a_table_with_constant_and_empty_columns_is_like_itself(tmp_path):
    table = np.c_[np.random.default_rng(0).normal(size=(50, 9)), [[0.1, 0, np.nan]] * 50]
    Memory.of(table, np.arange(50)).save(tmp_path)
    memory = Memory.load(tmp_path, of_table=True, stored_format=2)
    assert set(memory.differences(table, list("abcdefghijkl"))) == {""}
    assert memory.copies.find(table[:1]).all()


def test_few_unseen_images_are_marked_and_all_inverted_ones():
    images = phantoms(per_class=60).load(64).images
    usual = UsualImages.of(images, np.arange(0, 240, 4))
    unseen = np.delete(images, np.s_[::4], axis=0)
    assert np.mean([bool(why) for why in usual.differences(unseen)]) <= 0.02
    assert all(usual.differences(1 - unseen))
