"""Which columns of a table or a manifest are patients, give the label away, or are features."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import loadmat

from wtban import InputError
from wtban.data.audit import audit
from wtban.data.label_leaks import BLANK, COUNTER, RECODED, leaking_columns
from wtban.data.options import DataOptions
from wtban.data.sheets import open_sheet
from wtban.data.sources import open_data
from wtban.data.tables import read_table

N = 240
ROW = np.arange(N)
PERSON, CLASS = ROW // 4, ROW // 80
FEATURES = [f"f{n}" for n in range(6)]
RNG = np.random.default_rng(0)
SHUFFLED = RNG.permutation(N)


def noise(labels=CLASS, **columns):
    values = np.random.default_rng(1).normal(size=(N, 6)).round(4)
    return pd.DataFrame(values, columns=FEATURES).assign(label=labels, **columns)


def visits(**columns):
    """One person's rows are alike, and have one random label."""
    frame = noise(np.random.default_rng(2).integers(0, 2, N)[PERSON], **columns)
    frame[FEATURES] = frame[FEATURES].to_numpy()[PERSON] + frame[FEATURES] / 3
    return frame


def opened(folder, frame, **options):
    frame.to_csv(folder / "t.csv", index=False)
    return open_data(folder / "t.csv", DataOptions(**options))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")
    for row in ROW:
        (folder / f"{row}.png").touch()
    return folder


def as_manifest(frame):
    return frame.drop(columns=FEATURES).assign(image=[f"{row}.png" for row in frame.index])


PATIENTS = {
    "participant_id": PERSON,
    "Patient\nID": PERSON + 1000,
    "PatID": [f"{p:03}" for p in PERSON],
    "case_id": PERSON,
    "study_id": PERSON * 7,
    "clinic_patient_id": PERSON * 11,
    "Hospital No.": PERSON * 31 + 700000,
    "Probandin": PERSON + 1,
    "NHC": RNG.permutation(10**5)[PERSON] + 10**5,
    "Kennung": [f"K-{p}" for p in PERSON],
    "Nom": ["".join(chr(97 + int(d)) for d in f"{p:03}") + " Roy" for p in PERSON],
}


@pytest.mark.parametrize("heading", PATIENTS)
@pytest.mark.parametrize("order", [ROW, SHUFFLED], ids=["in order", "shuffled"])
@pytest.mark.parametrize("form", [as_manifest, lambda frame: frame], ids=["manifest", "table"])
def test_a_column_of_patients_is_found(folder, heading, order, form):
    frame = visits(Alter=RNG.integers(18, 90, N)[PERSON], **{heading: PATIENTS[heading]})
    source = opened(folder, form(frame.iloc[order]))
    assert set(Counter(entry.patient for entry in source.entries).values()) == {4}
    assert {e.patient_from for e in source.entries} == {"the column " + heading.replace("\n", " ")}
    assert source.columns in (None, [*FEATURES, "Alter"])


NOT_PATIENTS = {
    "Geschlecht": np.array(["F", "M"])[PERSON % 2],
    "Klinik": [f"H{p % 5}" for p in PERSON],
    "site_id": PERSON % 25,
    "hospital_number": PERSON % 5,
    "Projektion": np.array(["PA", "AP", "LL"])[ROW % 3],
    "Alter": RNG.integers(18, 90, N)[PERSON],
    "Edad": [f"{age:03}Y" for age in RNG.integers(18, 90, N)[PERSON]],
    "Patient Age": PERSON,
    "Datum": [f"2020-{p % 12 + 1:02}-{p % 28 + 1:02}" for p in PERSON],
    "Breite": RNG.integers(2000, 2060, N),
    "case": PERSON % 2,
}


@pytest.mark.parametrize("heading", NOT_PATIENTS)
def test_what_else_repeats_in_a_manifest_is_no_patient(folder, heading):
    frame = as_manifest(visits(**{heading: NOT_PATIENTS[heading]}))
    assert {entry.patient for entry in opened(folder, frame).entries} == {""}


def test_a_feature_that_is_constant_in_each_patient_is_kept(folder):
    frame = visits(case_id=PERSON, voxels=RNG.permutation(10**5)[PERSON])
    assert opened(folder, frame).columns == [*FEATURES, "voxels"]


def test_an_id_may_hold_the_patient(folder):
    data = opened(folder, visits(sample=[f"sub-{n // 4}_ses-{n % 4}" for n in ROW])).load()
    assert (len(set(data.groups)), data.patients_from) == (60, ["the column sample"])


@pytest.mark.parametrize(("heading", "patient"), [("PatID", "7"), ("case_id", "7"), ("id", "")])
def test_a_lone_row_has_the_patient_that_its_heading_gives(folder, heading, patient):
    (folder / "new.csv").write_text(f"{heading},f0\n7,0.5\n")
    with open_sheet(folder / "new.csv", ["f0"]) as sheet:
        (entry,), _ = read_table(sheet, DataOptions(), ["f0"])
    assert entry.patient == patient


WITH_GAPS = np.cumsum(RNG.integers(1, 6, N))
LEAKS = {
    "recoded": (np.array([7.5, -1, 3])[CLASS], RECODED),
    "one_hot": (CLASS == 1, RECODED),
    "finer": (2 * CLASS + ROW % 2, RECODED),
    "with_blanks": (np.where(ROW % 9, CLASS, np.nan), RECODED),
    "size_of_the_lesion": (np.where(CLASS, np.sin(ROW), np.nan), BLANK),
    "row_number": (ROW + 1, COUNTER),
    "backwards": (-10 * ROW, COUNTER),
    "restarts": (ROW % 80, COUNTER),
    "restarts_often": (ROW % 20, COUNTER),
    "gaps": (WITH_GAPS, COUNTER),
    "gaps_and_restarts": (WITH_GAPS - WITH_GAPS[80 * CLASS], COUNTER),
    "repeats": (np.cumsum(RNG.random(N) < 0.4) + CLASS, COUNTER),
    "wide_gaps": (np.cumsum(RNG.integers(1, 5000, N)), COUNTER),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_column_that_gives_the_label_away_is_set_aside(folder, name):
    column, reason = LEAKS[name]
    clean = opened(folder, noise(), per_class=10).load()
    data = opened(folder, noise(x=column), per_class=10).load()
    assert (data.fingerprint, data.patients_from) == (clean.fingerprint, [])
    splits = pd.DataFrame(columns=["task", "split", "label"])
    assert audit(data, splits).set_aside == {"x": reason}


def test_a_row_number_is_known_after_the_rows_were_shuffled(folder):
    frame = noise(x=ROW, y2=WITH_GAPS).iloc[SHUFFLED]
    assert opened(folder, frame).set_aside == {"x": COUNTER, "y2": COUNTER}
    with pytest.raises(InputError, match="The only features, x, y2, give the label away"):
        opened(folder, frame.drop(columns=FEATURES))


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([None, "apart", "count", "score", "voxels"]))
def test_strong_features_are_kept_however_the_table_is_sorted(folder, seed, key):
    rng = np.random.default_rng(seed)
    frame = noise(
        apart=10 * CLASS + rng.normal(size=N),
        count=rng.poisson(3 + 9 * CLASS),
        score=rng.normal(1000 + 20 * CLASS, 6).round(),
        voxels=rng.lognormal(8 + CLASS, 1).round(),
        sign=(CLASS == 0) ^ (ROW % 20 == 0),
        rare=ROW == 3,
    )
    table = opened(folder, frame.sort_values(key) if key else frame)
    assert table.columns == list(frame.columns.drop("label"))
    assert {entry.patient for entry in table.entries} == {""}


def test_features_that_are_all_ranks_are_kept():
    ranks = noise()[FEATURES].rank().to_numpy()
    assert leaking_columns(list(ranks), list(CLASS)) == {}


@pytest.mark.long
def test_no_feature_of_the_real_tables_is_lost(real_data, folder):
    for file in (real_data / "tables").iterdir():
        if file.suffix == ".mat":
            content = loadmat(file)
            frame = pd.DataFrame(content["X"]).add_prefix("x").assign(Target=content["Y"])
        else:
            frame = pd.read_csv(file).drop(columns="ID")
        for rows in frame, frame.sort_values("Target", kind="stable"):
            data = opened(folder, rows).load()
            assert (data.images.shape[1], data.patients_from) == (frame.shape[1] - 1, []), file


def test_per_class_leaves_a_given_test_set_whole(folder):
    frame = noise(split=np.where(ROW % 4, "train", "test"))
    entries = opened(folder, frame, per_class=5).entries
    assert Counter((entry.label, entry.split) for entry in entries) == {
        (label, split): count for label in "012" for split, count in (("train", 5), ("test", 20))
    }
    with pytest.raises(InputError, match="60 images outside the test set"):
        opened(folder, frame, per_class=61)


@pytest.mark.parametrize("form", [as_manifest, lambda frame: frame], ids=["manifest", "table"])
def test_a_dash_is_a_class_only_among_plus_signs(folder, form):
    graded = opened(folder, form(noise(np.array(["-", "+", "++"])[CLASS])))
    assert Counter(entry.label for entry in graded.entries) == {"-": 80, "+": 80, "++": 80}
    worded = opened(folder, form(noise(np.array(["-", "Normal", "COVID+"])[CLASS])))
    assert (len(worded), worded.left_out) == (160, {"rows with no label": 80})


def test_pyradiomics_batch_output(folder):
    names = {name: f"original_glcm_{name}" for name in FEATURES}
    frame = noise().rename(columns=names | {"label": "Outcome"})
    frame["diagnostics_Versions_Numpy"], frame["diagnostics_Mask-original_VoxelNum"] = "1.2.3", 90
    frame = frame.mask((frame.index < 2)[:, None] & (frame.columns != "Outcome"))
    frame = frame.assign(Image=[f"{n}.nrrd" for n in ROW], Mask="m.nrrd", Label=1 + ROW % 2, age=50)
    data = opened(folder, frame).load()
    assert (data.classes, data.columns) == (["0", "1", "2"], [*names.values(), "age"])
    assert (len(data.labels), data.patients_from) == (N - 2, [])
    assert data.left_out == {"rows on which PyRadiomics failed": 2}
    with pytest.raises(InputError, match="Label is the mask's value"):
        opened(folder, frame.drop(columns="Outcome"))
    assert opened(folder, frame.drop(columns="Outcome"), target="Label").load().classes == [
        "1",
        "2",
    ]
    own = frame.drop(columns="Outcome").assign(Label=np.array(["a", "b"])[ROW % 2])
    assert opened(folder, own).load().classes == ["a", "b"]


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (["ill", "Ill.", "ill", "well."], {"classes": "ill,well"}, {"ill": 180, "well.": 60}),
        (["a", "b", "a b", "b a"], {"classes": "a,b,a b"}, {"a": 60, "b": 60, "a b": 60}),
        (["M; N", "E, M.", "E and M", "No M"], {"finding": "M"}, {"M": 180, "not M": 60}),
    ],
)
def test_labels_as_people_type_them(folder, labels, options, expected):
    table = opened(folder, noise(np.array(labels)[ROW % 4]), **options)
    assert Counter(entry.label for entry in table.entries) == expected


def test_a_narrow_table_beside_its_images_stays_a_table(folder):
    assert opened(folder, noise(id=ROW)[["id", "f0", "f1", "label"]]).columns == ["f0", "f1"]
    files = noise(scan=[f"{row}.png" for row in ROW])
    assert opened(folder, files[["scan", "f0", "f1", "label"]]).columns is None


def test_any_row_of_an_image_may_name_its_patient(folder):
    frame = pd.concat([as_manifest(noise(patient=name)) for name in ("", PERSON)])
    assert len({entry.patient for entry in opened(folder, frame).entries}) == 60
