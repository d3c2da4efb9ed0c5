"""Label files in the shapes of the public sets, read by the commands that the manual gives."""

import csv
import re
import shlex
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image

from wtban import InputError
from wtban.data.options import DataOptions
from wtban.data.phantoms import phantoms
from wtban.data.sources import open_data

N = 60  # images, three of each patient
ROWS = range(N)


@cache
def pictures():
    return np.round(255 * phantoms(per_class=N // 4).load(64).images).astype(np.uint8)


def save(file, n):
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix in (".dcm", ".dicom"):
        data = pydicom.Dataset()
        data.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
        data.set_pixel_data(pictures()[n], "MONOCHROME2", 8)
        data.save_as(file, enforce_file_format=True)
    else:
        Image.fromarray(pictures()[n]).save(file)


def write(file, header, rows):
    with file.open("w", newline="") as stream:
        csv.writer(stream).writerows([header.split(","), *rows])


def code(n):
    return np.random.default_rng(n).bytes(16).hex()


def chexpert(file):
    header = (
        "Path,Sex,Age,Frontal/Lateral,AP/PA,No Finding,Enlarged Cardiomediastinum,Cardiomegaly,"
        "Lung Opacity,Lung Lesion,Edema,Consolidation,Pneumonia,Atelectasis,Pneumothorax,"
        "Pleural Effusion,Pleural Other,Fracture,Support Devices"
    )
    rows = []
    for n in ROWS:
        view = ("Frontal", "Frontal", "Lateral")[n % 3]
        path = f"train/patient{n // 3 + 1:05}/study{n % 3 + 1}/view1_{view.lower()}.jpg"
        save(file.parent / path, n)
        findings = [""] * 14
        findings[5], findings[13] = ("1.0", "1.0", "0.0", "", "-1.0")[n % 5], ("", "1.0")[n % 2]
        rows.append([f"CheXpert-v1.0-small/{path}", "Male", 30 + n // 3, view, "AP", *findings])
    write(file, header, rows)
    return {"Edema": 16, "not Edema": 16}, 20


def nih(file):
    header = (
        "Image Index,Finding Labels,Follow-up #,Patient ID,Patient Age,Patient Gender,"
        "View Position,OriginalImage[Width,Height],OriginalImagePixelSpacing[x,y],"
    )
    labels = [
        "No Finding",
        "Effusion",
        "Cardiomegaly|Effusion",
        "Pleural_Thickening",
        "Mass|Nodule",
    ]
    rows = []
    for n in ROWS:
        name = f"{n // 3 + 1:08}_{n % 3:03}.png"
        save(file.parent / f"images_{n // 25 + 1:03}" / "images" / name, n)
        rows.append(
            [name, labels[n % 5], n % 3, n // 3 + 1, 58, "M", "PA", 2500 + n, 2048, 0.143, 0.143]
        )
    write(file, header, rows)
    return {"Effusion": 24, "not Effusion": 36}, 20


def rsna(file):
    rows = []
    for n in ROWS:
        name = f"{code(n)[:8]}-{code(n)[8:12]}-{code(n)[12:24]}"
        save(file.parent / "stage_2_train_images" / f"{name}.dcm", n)
        boxes = [[name, x + n, 152.0, 213.0, 379.0, 1] for x in (264.0, 562.0)]
        rows += [[name, "", "", "", "", 0]] if n % 3 else boxes
    write(file, "patientId,x,y,width,height,Target", rows)
    return {"0": 40, "1": 20}, N


def vindr(file):
    rows = []
    for n in ROWS:
        save(file.parent / "train" / f"{code(n)}.dicom", n)
        for reader in range(3):
            seen = [("Nodule/Mass", 8), ("Cardiomegaly", 3)] if reader < n % 4 else []
            rows += [[code(n), *s, f"R{reader + 8}", 691.0 + n, 1375, 1653, 1831] for s in seen]
            rows += [] if seen else [[code(n), "No finding", 14, f"R{reader + 8}", "", "", "", ""]]
    order = np.random.default_rng(0).permutation(len(rows))
    header = "image_id,class_name,class_id,rad_id,x_min,y_min,x_max,y_max"
    write(file, header, [rows[number] for number in order])
    return {"Cardiomegaly": 30, "not Cardiomegaly": 30}, N


def padchest(file):
    header = (
        ",ImageID,ImageDir,StudyDate_DICOM,StudyID,PatientID,PatientBirth,Projection,Pediatric,"
        "Rows_DICOM,Columns_DICOM,Report,MethodLabel,Labels,Localizations,labelCUIS"
    )
    labels = [["normal"], ["pleural effusion"], ["copd signs", " pleural effusion"], [""], None]
    rows = []
    for n in ROWS:
        study, patient = int(code(n), 16), int(code(100 + n // 3), 16)
        save(file.parent / str(n % 4) / (name := f"{study}_02-094-102.png"), n)
        facts = [n, name, n % 4, 20140915, study, patient, 1930.0, ("PA", "PA", "L")[n % 3], "No"]
        report = [2800 + n, 3000, "sin hallazg, sin cambi .", "Physician"]
        rows.append([*facts, *report, labels[n % 5], "['loc right']", "['C0024117' 'C2073625']"])
    write(file, header, rows)
    return {"not pleural effusion": 16, "pleural effusion": 16}, 20


def covid(file):
    header = (
        "patientid,offset,sex,age,finding,RT_PCR_positive,survival,temperature,view,modality,date,"
        "location,folder,filename,doi,url,license,clinical_notes,other_notes,"
    )
    labels = ["Pneumonia/Viral/COVID-19"] * 2 + ["Pneumonia/Viral/SARS", "No Finding", "todo"]
    rows = []
    for n in ROWS:
        kind, folder, name = "X-ray", "images", f"{code(n)[:9]}.fig{n % 3}.{('jpeg', 'PNG')[n % 2]}"
        if n % 3 == 2:
            kind, folder, name = "CT", "volumes", f"coronacases_{n}.nii.gz"
        else:
            save(file.parent / folder / name, n)
        facts = [f"{n // 3}{'b' * (n > 50)}", n % 3, "M", 65, labels[n % 5], "Unclear", "Y", 38.2]
        rows.append(
            [*facts, "PA", kind, 2020, "Italy", folder, name, "", "", "", "Fever, cough.", ""]
        )
    write(file, header, rows)
    return {"COVID-19": 16, "not COVID-19": 16}, 20


SETS = {make.__name__: make for make in (chexpert, nih, rsna, vindr, padchest, covid)}


def documented(name):
    """The file and the options of the manual's command."""
    manual = (Path(__file__).parents[3] / "docs" / "data.md").read_text()
    words = shlex.split(re.search(rf"bench\.run --data ({name}/.*)", manual)[1])
    options = {"where": []}
    for flag, value in zip(words[1::2], words[2::2], strict=True):
        name = flag.removeprefix("--")
        options[name] = [*options[name], value] if name == "where" else value
    return words[0], options


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    root = tmp_path_factory.mktemp("downloads")

    @cache
    def make(name):
        path, options = documented(name)
        (root / name).mkdir()
        return root / path, options, SETS[name](root / path)

    return make


@pytest.mark.parametrize("name", SETS)
def test_the_documented_command_reads_the_set(download, name):
    file, options, (counts, groups) = download(name)
    data = open_data(file, DataOptions(**options)).load(32)
    assert Counter(data.classes[label] for label in data.labels) == counts
    assert len(set(data.groups)) == groups


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("chexpert", "Support Devices (30), Edema (24)"),
        ("nih", "Effusion (24), "),
        ("vindr", "Cardiomegaly (45)"),
        ("padchest", "pleural effusion (24), "),
    ],
)
def test_without_a_finding_they_are_listed(download, name, counts):
    with pytest.raises(InputError, match="--finding NAME") as error:
        open_data(download(name)[0], DataOptions())
    assert counts in str(error.value)


@pytest.mark.parametrize("name", SETS)
def test_a_label_file_without_its_images_is_never_a_table(download, name, tmp_path):
    file, options, _ = download(name)
    (alone := tmp_path / file.name).write_bytes(file.read_bytes())
    with pytest.raises(InputError, match=r"0 of its \d+ images were found.*--images"):
        open_data(alone, DataOptions(**options))
    moved = open_data(alone, DataOptions(**options, images=file.parent))
    assert moved.entries == open_data(file, DataOptions(**options)).entries
