"""Numbers and text in a table's cells."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtban import InputError
from wtban.data import sheets
from wtban.data.numbers import AmbiguousNumber, read_number
from wtban.data.options import DataOptions
from wtban.data.sources import open_data


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from([",.", ".,", " ,", "\u202f,", "'.", "\u00a0."]),
    st.sampled_from("-−–"),
)
def test_a_number_reads_the_same_in_any_style(cents, marks, minus):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.-", marks + minus))
    assert read_number(text, doubt=",.") == cents / 100


def test_a_lone_mark_is_in_doubt_only_before_three_digits():
    assert [read_number(text, ",") for text in ("0,123", "1234,567", "1,5e−3")] == [
        0.123,
        1234.567,
        0.0015,
    ]
    with pytest.raises(AmbiguousNumber):
        read_number("−1,234", ",")
    for text in "1,23,456", "1.2.3", "12 mm", "#12":
        with pytest.raises(ValueError, match="could not convert"):
            read_number(text)


def table(folder, delimiter="\t", where=None, **columns):
    count = len(next(iter(columns.values())))
    columns = {
        "label": ["a"] * (count - 1) + ["b"],
        "f": np.sin(np.arange(count)).round(2),
    } | columns
    rows = [columns, *zip(*columns.values(), strict=True)]
    (folder / "t.csv").write_text("\n".join(delimiter.join(map(str, row)) for row in rows))
    return open_data(folder / "t.csv", DataOptions(where=where)).load()


@pytest.mark.parametrize("delimiter", "\t;")
@pytest.mark.parametrize("cells", [["1,234", "1,234,567"], ["1.234", "1.234.567"]])
def test_a_column_settles_its_own_doubt(tmp_path, cells, delimiter):
    assert table(tmp_path, delimiter, v=cells).images[:, 1].tolist() == [1234, 1234567]


def test_a_late_separator_does_not_change_what_came_before(tmp_path):
    with pytest.raises(InputError, match=r"'1\.234\.567' under 'v', which is ambiguous"):
        table(tmp_path, v=["1.234"] * 120 + ["1.234.567"])


def test_spreadsheet_errors_are_missing(tmp_path):
    cells = ["#DIV/0!", "#NAME?", "#WERT!", "#NV", "Err:502", "—", "−2"]
    np.testing.assert_array_equal(table(tmp_path, v=cells).images[:, 1], [np.nan] * 6 + [-2])
    data = table(tmp_path, label=["a", "#REF!", "b"])
    assert (data.classes, data.left_out) == (["a", "b"], {"rows with no label": 1})


def test_remarks_and_paths_are_set_aside_and_named(tmp_path):
    data = table(
        tmp_path,
        Remarks=[""] * 119 + ["blurred"],
        Bemerkung=["seen again, by Dr. X", ""] * 60,
        path=[f"D:\\scans\\patient{n // 2}\\{n}.dcm" for n in range(120)],
        scanned=["2020-01-31"] * 120,
        view=["PA"] * 120,
        where="view=PA",
        **{name: np.cos(np.arange(120)).round(2) for name in "ghij"},
    )
    assert (data.columns, len(set(data.patients))) == (list("fghij"), 60)
    assert "Remarks, Bemerkung, path, scanned, view" in data.notes[0]


@pytest.mark.parametrize(
    "cells", [["M", "F", "F"], ["12 mm", "3 mm", "4 mm"], ["see the note", 1, 2]]
)
def test_text_that_may_be_meant_as_a_feature_is_refused(tmp_path, cells):
    with pytest.raises(InputError, match=r"column 'v' .* holds text"):
        table(tmp_path, v=cells)


def test_an_age_is_no_class(tmp_path):
    with pytest.raises(InputError, match=r"40 different numbers.*such as an age"):
        table(tmp_path, label=[20 + n % 40 for n in range(100)])
    assert len(table(tmp_path, label=[480 + n % 12 for n in range(60)]).classes) == 12


@pytest.mark.parametrize("parts", [1, 3])
def test_a_gzipped_table_past_the_limit_is_refused_before_any_row(tmp_path, monkeypatch, parts):
    monkeypatch.setattr(sheets, "MAX_BYTES", 2_000_000)
    monkeypatch.setattr(sheets, "GZIP_BLOCK", 700_000)
    digits = np.random.default_rng(0).bytes(1_200_000 // parts).hex().encode()
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"f,label\ntext,a,b\n" + digits, 1) * parts)
    with pytest.raises(InputError, match="more than the limit"):
        open_data(tmp_path / "t.gz", DataOptions())
