"""Manifests and feature tables, as people save them."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from wtban import InputError
from wtban.data import sheets
from wtban.data.options import DataOptions
from wtban.data.sources import open_data

MANIFEST = """image,label,patient,site
a/patient0x000.png,Normal,007,North
a/patient0x001.png,Normal,7,North
b/patient1x000.png,TB,007,South
b/patient1x001.png,TB,,
"""
TABLE = "ID,size,glcm_Id,Target\nx1,1.5,2,a\nx2,,4000.25,b\nx1,-3,1e-05,a\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write_images):
    return write_images(tmp_path_factory.mktemp("export"), per_class=3, names="ab")


def read(folder, text, name="list.csv", **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return open_data(folder / name, DataOptions(**options)).load(64)


def essence(data):
    return (
        data.fingerprint,
        data.groups.tolist(),
        {k: v.tolist() for k, v in data.subgroups.items()},
    )


def test_a_patient_is_text_and_may_have_several_labels(folder):
    data = read(folder, MANIFEST, by="site")
    assert (data.classes, data.groups.tolist(), sum(map(bool, data.patients))) == (
        ["Normal", "TB"],
        [0, 1, 0, 2],
        3,
    )
    assert data.subgroups["site"].tolist() == ["North", "North", "South", "unknown"]


HABITS = [
    lambda text: text.replace("image,label,patient", "Image,LABEL,Patient ID"),
    lambda text: text.replace("a/p", ".\\A\\P"),
    lambda text: text.replace("Normal,7", "normal,7"),
    lambda text: text.replace("North\n", "North\n\n,,,\n", 1),
    lambda text: text + "b/patient1x002.png,N/A,9,South\n" + text.splitlines()[-1] + "\n",
    lambda text: text.replace(",", " , "),
    lambda text: "Label,,,\nExported on Monday\n\n" + text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.sampled_from(range(len(HABITS)))), st.sampled_from(",;\t"))
def test_a_manifest_reads_the_same_however_it_was_saved(folder, habits, delimiter):
    text = MANIFEST
    for habit in sorted(habits):
        text = HABITS[habit](text)
    data = read(folder, text.replace(",", delimiter), by="site")
    assert essence(data) == essence(read(folder, MANIFEST, by="site"))
    assert data.left_out == ({"rows with no label": 1, "repeated rows": 1} if 4 in habits else {})


def test_excel_and_other_column_names(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    page = book.create_sheet()
    page.append(["Chest films"])
    page.append(["Bild", "Befund", "MRN", "site"])
    for line in MANIFEST.splitlines()[1:]:
        page.append([7.0 if cell == "7" else cell or None for cell in line.split(",")])
    book.save(folder / "list.XLSX")
    options = DataOptions(image_column="bild", target="Befund", patient_column="mrn")
    assert essence(open_data(folder / "list.XLSX", options).load(64)) == essence(
        read(folder, MANIFEST)
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (MANIFEST.replace("1x001", "gone"), {}, "do not exist: b/patientgone.png"),
        (MANIFEST.replace("label", "Befund"), {}, "has no labels. Name their column with --target"),
        (MANIFEST.replace("site", "class"), {}, "Choose one with --target"),
        (MANIFEST.replace("site", "split"), {}, "Line 2 of"),
        (MANIFEST, {"by": "sex"}, "has no column 'sex'"),
        (MANIFEST, {"by": "patient"}, "identifies samples"),
        (MANIFEST.encode("utf-16"), {}, "not a UTF-8 CSV"),
        (TABLE.replace("4000.25", "coarse"), {}, "column 'glcm_Id'"),
        (
            TABLE.replace("4000.25", '"4,000"'),
            {},
            "has '4,000' under 'glcm_Id', which is ambiguous",
        ),
        (TABLE.replace("Target", "Status"), {}, "Name the labels' column with --target"),
        (TABLE.replace("glcm_Id", "Size"), {}, "two columns named size"),
        ("a;b;label\n0,5;1.234;x\n", {}, "'1.234' under 'b', which is ambiguous"),
        ("", {}, "has no header row"),
    ],
    ids=range(13),
)
def test_what_is_wrong_is_named(folder, text, options, message):
    with pytest.raises(InputError) as error:
        read(folder, text, **options)
    assert message in str(error.value)


def test_a_table_reads_the_same_in_every_format(tmp_path):
    clean = read(tmp_path, TABLE)
    np.testing.assert_array_equal(clean.images, [[1.5, 2], [-3, 1e-5], [np.nan, 4000.25]])
    assert (clean.columns, clean.groups.tolist()) == (["size", "glcm_Id"], [0, 0, 1])
    frame = pd.read_csv(tmp_path / "list.csv")
    frame.set_index("ID").to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx")
    others = [open_data(tmp_path / name, DataOptions()).load() for name in ("t.parquet", "t.xlsx")]
    others += [
        read(tmp_path, gzip.compress(TABLE.encode()), "t.gz"),
        read(tmp_path, TABLE.replace(",", ";").replace(".", ",").replace(";;", ";NA;")),
        read(tmp_path, frame.assign(lesion_id=1, ImageID=[1, 2, 3], outcome=[0, 1, 0]).to_csv()),
        read(tmp_path, TABLE.replace("ID", "Nr").replace("Target", "case"), id="nr", target="case"),
    ]
    assert all(essence(other) == essence(clean) for other in others)
    savemat(tmp_path / "t.mat", {"X": clean.images, "Y": [[-1], [-1], [1]]})
    mat = open_data(tmp_path / "t.mat", DataOptions()).load()
    assert (mat.digests, mat.classes) == (clean.digests, ["-1", "1"])


@pytest.mark.parametrize("name", ["t.mat", "t.parquet", "t.xlsx", "t.gz"])
def test_a_damaged_table_is_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(tmp_path, TABLE, name)


def test_a_table_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="more than the limit"):
        read(tmp_path, gzip.compress(TABLE.encode() + b"\n" * 20_000), "t.gz")


def test_the_real_tables_need_no_options(real_data):
    shapes = {
        f.name: open_data(f, DataOptions()).load().images.shape
        for f in (real_data / "tables").iterdir()
    }
    assert shapes["madelon.mat"] == (2600, 500) and shapes["colon.mat"] == (62, 2000)
    frame = pd.read_csv(real_data / "tables" / "LNDb.gz")
    assert shapes["LNDb.gz"] == frame.drop(columns=["ID", "Target"]).shape


@pytest.mark.parametrize(
    "text",
    [
        "image,label,Left mask,Right mask\n{a},x,l.png,r.png\n{b},y,l.png,\n",
        "image,label,mask\n{a},x,l.png\n{a},x,r.png\n{b},y,l.png\n{b},y,l.png\n",
    ],
)
def test_a_manifest_may_give_a_mask_per_lung(folder, text):
    (folder / "list.csv").write_text(text.format(a="a/patient0x000.png", b="b/patient1x000.png"))
    left, right = folder / "l.png", folder / "r.png"
    entries = open_data(folder / "list.csv", DataOptions()).entries
    assert [entry.mask for entry in entries] == [(left, right), left]
