"""Finding a manifest's files, and giving each one label. No file is decoded."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtban import InputError
from wtban.data.findings import split_findings
from wtban.data.image_files import ImageFiles
from wtban.data.options import DataOptions
from wtban.data.sources import open_data


def touch(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return touch(tmp_path_factory.mktemp("list"), *(f"films/{name}.png" for name in "abcdefgh"))


def opened(folder, text, **options):
    (folder / "list.csv").write_text(text.replace(" / ", "\n"))
    return open_data(folder / "list.csv", DataOptions(**options))


def labels(folder, text, **options):
    listing = opened(folder, text, **options)
    return {entry.file.stem: entry.label for entry in listing.entries}, listing.left_out


@given(st.integers(0, 4), st.booleans(), st.booleans(), st.sampled_from(["", "/mnt/old/"]))
def test_any_end_of_a_path_finds_its_file(start, has_extension, is_upper, elsewhere):
    with tempfile.TemporaryDirectory() as top:
        root = touch(Path(top, "up", "set"), "part1/p1/a.b.png", "part1/p1/a.b.json", "p1/b.png")
        name = "/".join(["up", "set", "part1", "p1", "a.b"][start:]) + ".png" * has_extension
        name = elsewhere * (start < 3) + (name.upper() if is_upper else name)
        assert ImageFiles(root).locate([name, "c"]) == {name: "part1/p1/a.b.png"}


def test_two_files_for_one_name_are_both_shown(tmp_path):
    files = ImageFiles(touch(tmp_path, "x/1.png", "y/1.png", "x/2.png", "masks/2.png"))
    with pytest.raises(InputError, match=r"1 fits both \S*x/1\.png and \S*y/1\.png"):
        files.locate(["1"])
    assert files.locate(["2"]) == {"2": "x/2.png"}
    assert files.locate(["2"], of_masks=True) == {"2": "masks/2.png"}


def test_a_missing_file_does_not_borrow_anothers(tmp_path):
    files = ImageFiles(touch(tmp_path, "1.png", "sick/2.png", "3.png"))
    names = ["sick/1.png", "well/1.png", "well/2.png", "3.png", "old/3.png", "1.jpg"]
    assert files.locate(names) == {"3.png": "3.png"}


def test_part_of_a_download(folder):
    text = "image,label / a,0.0 / b,1.0 / c,2.0 / y,0.0 / z,1.0"
    with pytest.raises(InputError, match=r"y, z\. 3 of its 5 images were found.*--skip-missing"):
        opened(folder, text)
    assert labels(folder, text, skip_missing=True, classes="0,1") == (
        {"a": "0.0", "b": "1.0"},
        {"whose file is missing": 2},
    )


def test_folders_that_the_names_lack_still_give_the_patients(tmp_path):
    touch(tmp_path, *(f"patient{n // 2}/IM{n}" for n in range(8)))
    listing = opened(tmp_path, "Bild,label" + "".join(f" / IM{n},{n % 2}" for n in range(8)))
    assert len({entry.patient for entry in listing.entries}) == 4
    assert listing.notes == ["The column Bild names the images."]


def test_features_stay_a_table_beside_their_images(folder):
    rows = "".join(f" / {name},{n % 2}" + f",{n}.5" * 5 for n, name in enumerate("abcd"))
    assert opened(folder, "id,label,p,q,r,s,t" + rows).columns == list("pqrst")
    assert opened(folder, "id,label,p,q,r,s,t" + rows, images=folder).columns is None


def test_what_a_findings_column_may_hold(folder):
    text = "image,Big Heart / a,1.0 / b,0 / c, / d,-1.0E+00 / e,NA / f,Yes / g,−1"
    assert labels(folder, text, finding="big_heart") == (
        {"a": "big_heart", "f": "big_heart", "b": "not big_heart", "c": "not big_heart"},
        {"with an uncertain label": 3},
    )
    assert opened(folder, text, finding="Big Heart").notes[0].startswith("1 blank")
    only_stated = labels(folder, text, finding="Big Heart", where=["big heart=0", "big heart=1"])
    assert only_stated[0] == {"a": "Big Heart", "b": "not Big Heart"}


@pytest.mark.parametrize("both", ["A|B", "A; B", "B,A", "A + B", "A B", "['A', ' B']", '["A","B"]'])
def test_a_combination_is_never_a_class(folder, both):
    text = f"image\tlabel / a\tA / b\tB / c\t{both} / d\tNo finding / e\t"
    with pytest.raises(InputError, match=r"--finding NAME. It has: A \(2\), B \(2\), No finding"):
        opened(folder, text)
    with pytest.raises(InputError, match="has no finding 'C'"):
        opened(folder, text, finding="C")
    assert labels(folder, text, finding="A")[0] == dict(a="A", c="A", b="not A", d="not A")  # noqa: C408
    assert labels(folder, text, classes="A,B") == (
        {"a": "A", "b": "B"},
        {"with several findings": 1, "rows with no label": 1},
    )


@pytest.mark.parametrize(
    "names",
    [["Viral Pneumonia", "Pneumonia"], ["+", "++", "+/-"], ["0,5", "1,0"], ["[0, 5)", "TB, old"]],
)
def test_a_classs_own_name_is_not_split(names):
    assert split_findings(names) == {name: [name] for name in names}


def test_rows_that_disagree_vote(folder):
    text = "image,label / a,1 / a,0 / a,1.0 / b,0 / b,1 / c,0 / c, / d,1"
    assert labels(folder, text) == (
        {"a": "1", "c": "0", "d": "1"},
        {"repeated rows": 4, "whose rows disagree": 1},
    )
    text = "image_id,rad_id,Mass / a,R1,1 / a,R2,0 / a,R3,0 / b,R1,1 / b,R1,0 / c,R1,-1 / c,R2,1"
    assert labels(folder, text, finding="Mass")[0] == {"a": "not Mass", "b": "Mass"}


def test_a_row_per_finding_adds_up(folder):
    text = "image,label / a,Mass / a,Edema / a,Edema / b,Edema / b,Hernia / c,Hernia"
    with pytest.raises(InputError, match="several findings"):
        opened(folder, text)
    assert labels(folder, text, finding="Mass")[0] == {
        "a": "Mass",
        "b": "not Mass",
        "c": "not Mass",
    }


VIEWS = "image,label,view,sex / a,x,PA,F / b,y,AP,F / c,y,L,F / d,x,pa,M"


def test_where_takes_any_value_of_a_column_and_every_column(folder):
    found = labels(folder, VIEWS, where=["view=PA", "View = ap", "sex=F"])
    assert found == ({"a": "x", "b": "y"}, {"rows outside --where": 2})


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("view=LAT", r"has 'LAT' under view. Its values are PA \(1\), AP"),
        ("side=L", "has no column 'side'"),
        (["view=L", "sex=M"], "meets every --where"),
    ],
)
def test_a_condition_that_nothing_meets_is_named(folder, where, message):
    with pytest.raises(InputError, match=message):
        opened(folder, VIEWS, where=where)


@pytest.mark.parametrize("text", ["image label / a.png x / b.png y", "7 a.png x / 8 b.png y"])
def test_columns_parted_by_spaces_are_named(folder, text):
    with pytest.raises(InputError, match="parts its columns with spaces"):
        opened(folder, text)
