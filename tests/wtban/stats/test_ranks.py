import numpy as np
import pytest
from scipy.stats import friedmanchisquare, kruskal

from wtban.stats.ranks import friedman_nemenyi, pairwise_mann_whitney, scheirer_ray_hare

# Sokal and Rohlf's data, then Mangiafico's, which have ties; C is unbalanced.
A = (
    [709, 679, 699, 657, 594, 677, 592, 538, 476, 508, 505, 539],
    (["male"] * 3 + ["female"] * 3) * 2,
    ["fresh"] * 6 + ["rancid"] * 6,
)
B = (
    [10, 4, 12, 5, 15, 4, 15, 9, 15, 11, 18, 12, 8, 13, 8, 15, 10, 17, 22, 22, 20, 22, 20, 25],
    np.arange(24) % 2,
    np.arange(24) // 6,
)
C = [np.delete(column, [0, 7, 9]) for column in B]


@pytest.mark.parametrize(
    ("data", "df", "h", "p"),
    [
        (A, 1, [0.641025641, 8.307692308, 0.410256410], [0.423339642, 0.003947752, 0.521839390]),
        (B, 3, [0.164693848, 15.056042671, 6.364240830], [0.684871263, 0.001769378, 0.095173049]),
        (C, 3, [0.000746625, 14.7634094, 4.17960817], [0.978200960, 0.002030411, 0.242711440]),
    ],
)
def test_scheirer_ray_hare_matches_rcompanion(data, df, h, p):
    table = scheirer_ray_hare(*data)
    assert table.effect.tolist() == ["first", "second", "interaction"]
    assert table.df.tolist() == [1, df, df]
    np.testing.assert_allclose(table[["h", "p_value"]].T, [h, p], rtol=1e-6)


def test_with_one_level_of_a_factor_it_is_kruskal_wallis():
    table = scheirer_ray_hare(B[0], ["only"] * 24, B[2])
    h, p = kruskal(*np.reshape(B[0], (4, 6)))
    np.testing.assert_allclose(table[["df", "h", "p_value"]], [[0, 0, 1], [3, h, p], [0, 0, 1]])


def test_an_empty_cell_costs_a_degree_of_freedom():
    table = scheirer_ray_hare(*(np.delete(column, [0, 2, 4]) for column in B))
    assert table.df.tolist() == [1, 3, 2]


@pytest.mark.parametrize("count", [1, 24])
def test_ties_throughout_show_nothing(count):
    table = scheirer_ray_hare(np.ones(count), B[1][:count], B[2][:count])
    assert (table.h == 0).all() and (table.p_value == 1).all()
    assert (pairwise_mann_whitney(np.ones(count), B[2][:count]).p_bonferroni == 1).all()


def test_pairs_come_in_order_of_appearance_with_exact_adjusted_p():
    values = [9, 10, 11, 12, 1, 3, 5, 7, 2, 4, 6, 8]
    table = pairwise_mann_whitney(values, list("zzzzaaaammmm"))
    pairs = table[["first", "second", "u"]].to_numpy().tolist()
    assert pairs == [["z", "a", 16], ["z", "m", 16], ["a", "m", 6]]
    # Two of the 70 ways to deal eight ranks are as extreme, and there are three pairs.
    np.testing.assert_allclose(table.p_bonferroni, [3 * 2 / 70, 3 * 2 / 70, 1])


def test_one_group_gives_no_pairs():
    table = pairwise_mann_whitney([1, 2], ["a", "a"])
    assert table.empty and table.columns.tolist() == ["first", "second", "u", "p_bonferroni"]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="values should be finite; got 1 missing"):
        pairwise_mann_whitney([1, np.nan], ["a", "b"])
    with pytest.raises(ValueError, match=r"values should be a list of numbers; got .*\(0,\)"):
        scheirer_ray_hare([], [], [])
    for labels in ["x"], ["x", None]:
        with pytest.raises(ValueError, match="second should label each of the 2 values; got 1"):
            scheirer_ray_hare([1, 2], ["a", "b"], labels)


def test_friedman_is_scipys_and_the_critical_difference_is_demsars():
    scores = np.random.default_rng(0).integers(0, 5, (14, 4)) + np.arange(4) // 2
    test = friedman_nemenyi(scores)
    assert (test.chi2, test.p_value) == pytest.approx(tuple(friedmanchisquare(*scores.T)))
    assert test.critical_difference == pytest.approx(2.569 * (4 * 5 / (6 * 14)) ** 0.5, abs=1e-3)
    apart = np.abs(test.ranks[:, None] - test.ranks) > test.critical_difference
    np.testing.assert_array_equal(test.p_nemenyi < 0.05, apart)
    assert friedman_nemenyi([[1, 0], [1, 0]]).ranks.tolist() == [1, 2]
    assert friedman_nemenyi(np.ones((3, 3))).p_value == 1
