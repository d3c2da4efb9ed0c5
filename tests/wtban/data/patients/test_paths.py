"""Patients in the names of folders and files. Listing decodes nothing, so the files are empty."""

import hashlib
import random
import uuid
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtban import InputError
from wtban.data.entries import Entry
from wtban.data.folders import list_class_folders, list_entries
from wtban.data.options import DataOptions
from wtban.data.patients.paths import name_patients

CLASSES = ("ill", "well")


def hashed(value):
    return hashlib.md5(str(value).encode()).hexdigest()


def fields(n, visits=3):
    patient = n // visits + 1
    return {
        "n": n,
        "p": patient,
        "v": n % visits + 1,
        "c": CLASSES[patient % 2],
        "half": n // 2 + 1,
        "odd": n % 2,
        "few": n // 6 % 3,
        "letter": "abcde"[n % visits],
        "view": ("PA", "lateral", "AP", "left", "right")[n % visits],
        "hash": hashed(patient)[:12],
        "own": hashed(-n - 1),
        "uuid": uuid.UUID(hashed(n)),
        "name": "".join(random.Random(patient).choices("ghijklmnoqrstuvwxyz", k=6)),
    }


def named(paths):
    entries = [Entry(path, path.split("/")[0]) for path in paths]
    name_patients(entries)
    return entries


def partition(keys):
    first = {}
    return [first.setdefault(key or object(), n) for n, key in enumerate(keys)]


def touch(root, paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


IN_NAMES = [
    "person{p}_virus_{n}.jpeg",
    "IM-{p:04}-{v:04}.jpeg",
    "NORMAL2-IM-{p:04}-{v:04}.jpeg",
    "BACTERIA-{p}52-{v:04}.jpeg",
    "sub-{p:02}_ses-{v}.png",
    "{p:08}_{v:03}.png",
    "p{p}_{view}.png",
    "{view}_{p}.png",
    "{p}{letter}.png",
    "{p} ({v}).png",
    "P{p:03}V{v}.dcm",
    "2020-01-0{v}_{p}.png",
    "scan{n}_Patient_{p}.png",
    "Patient_2020_{p:03}_{v}.png",
    "{name}_{v}.png",
    "{hash}_{n}.png",
    "site{odd_patient}_{p}_{v}.png",
    "images_00{few}/{p:08}_{v:03}.png",
    "visit{v}/{p}_{n}.png",
    "visit {v}/{p:03}.png",
    "{view}/X{p}.png",
    "session{p}_{v}.png",
    "day{v}_A{p:03}.png",
    "2020010{v}_48{p:03}.png",
    "2019{p:04}_10{v}.png",
]
IN_FOLDERS = [
    "patient{p:05}/study{v}/view1.png",
    "p1{odd_patient}/p1{odd_patient}{p:06}/s5{n:07}/{own}.jpg",
    "{hash}/{own}/IM0001",
    "images/{p}/{v}.png",
    "{name}/{n}.png",
    "north{odd_patient}/{hash}/case{n}.png",
    "{p}/p{v}.png",
    "{hash}/visit{v}/IM{few}",
]
NO_PATIENTS = [
    "{c}-{half}.png",
    "images/{c}-{n}.png",
    "CHNCXR_{n:04}_{odd}.png",
    "{n}.png",
    "{uuid}.png",
    "{own}.png",
    "1.2.826.0.1.3680043.{n}.dcm",
    "images_{half:03}/{n}.png",
    "ward {few}/IM{n:04}",
    "site{half}/{n}.png",
    "site{half}_{n}.png",
    "x{few}/{n}.png",
    "x{few}_{n}.png",
    "p{few}_{n}.png",
    "ST{n:04}/IM0001",
]


def paths_of(form, count, visits=3):
    rows = (fields(n, visits) for n in range(count))
    return [("{c}/" + form).format(**row, odd_patient=row["p"] % 2) for row in rows]


@pytest.mark.parametrize("form", IN_NAMES + IN_FOLDERS)
@pytest.mark.parametrize(("count", "visits"), [(60, 3), (400, 5)])
def test_patients_are_found(form, count, visits):
    entries = named(paths_of(form, count, visits))
    assert partition(e.patient for e in entries) == [n - n % visits for n in range(count)]
    assert {e.patient_from for e in entries} == {"file names" if form in IN_NAMES else "folders"}


@pytest.mark.parametrize("form", NO_PATIENTS)
@pytest.mark.parametrize("count", [60, 600])
def test_what_else_files_share_is_no_patient(form, count):
    paths = list(dict.fromkeys(paths_of(form, count)))
    assert {entry.patient for entry in named(paths)} == {""}


def test_a_number_that_restarts_in_each_class_joins_nothing():
    for form in "{c}/{n}.png", "{c}/img_{n}_{c}.png", "{c}/{c}-{n}.png":
        paths = [form.format(c=c, n=n) for c in CLASSES for n in range(50)]
        assert {entry.patient for entry in named(paths)} == {""}


@given(st.sampled_from(IN_NAMES + IN_FOLDERS), st.randoms(use_true_random=False))
def test_the_order_of_files_does_not_matter(form, rng):
    paths = paths_of(form, 60)
    before = {entry.sample: entry.patient for entry in named(paths)}
    rng.shuffle(paths)
    assert {entry.sample: entry.patient for entry in named(paths)} == before


def test_kermanys_names_are_read_across_its_split_folders(tmp_path):
    truth = {}
    for n in range(150):
        split = "test" if n % 7 == 0 else "val" if n % 31 == 0 else "train"
        kind = ("virus", "bacteria")[n % 2]
        truth[f"{split}/PNEUMONIA/person{n // 3}_{kind}_{n}.jpeg"] = f"person{n // 3}"
        patient = f"{'NORMAL2-' * (n % 2)}IM-{n // 2:04}"
        for ending in ["-0001"] + ["-0001-0001", "-0002"] * (n % 9 == 0):
            truth[f"{split}/NORMAL/{patient}{ending}.jpeg"] = patient.lower()
    listing = list_class_folders(touch(tmp_path, truth))
    assert {entry.sample: entry.patient for entry in listing.entries} == truth
    assert {e.sample: e.patient for e in list_entries(tmp_path, Counter())} == truth


@pytest.mark.parametrize(
    ("path", "root", "patient"),
    [
        ("new/person12_virus_9.png", "new", "person12"),
        ("new/ill/Sub-01_ses-3.png", "new", "sub-01"),
        ("new/P12_left.png", "new", "p12"),
        ("new/patient007/study3/view1.png", "new", "patient007"),
        ("new/patient007/study3/view1.png", "new/patient007", "patient007"),
        ("new/COVID-12.png", "new", ""),
    ],
)
def test_a_lone_image_has_the_id_that_its_name_gives(tmp_path, path, root, patient):
    (entry,) = list_entries(touch(tmp_path, [path]) / root, Counter())
    assert entry.patient == patient


@pytest.mark.parametrize(
    "pattern", ["{label}/{patient}/*", "*/{patient}/*/*", "{patient}\\s*\\1", "{patient}/S*/1.png"]
)
def test_a_pattern_sees_the_whole_path(tmp_path, pattern):
    touch(tmp_path, [f"{CLASSES[n // 4]}/{'wxyz'[n // 2]}/s{n}/1.png" for n in range(8)])
    entries = list_class_folders(tmp_path, DataOptions(pattern=pattern)).entries
    assert [(e.label, e.patient, e.patient_from) for e in entries] == [
        (CLASSES[n // 4], "wxyz"[n // 2], "--pattern") for n in range(8)
    ]
    with pytest.raises(InputError, match="does not fit"):
        list_class_folders(tmp_path, DataOptions(pattern="train/{patient}/*"))
