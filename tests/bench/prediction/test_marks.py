import hashlib
import json
import shutil

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from wtban import load_model


def was_trained(record):
    splits = pd.read_csv(record.folder / "splits.csv").query("task == 'main'")
    in_order = splits.sort_values("sample", key=lambda names: names.str[4:].astype(int))
    return (in_order["split"] != "test").to_numpy()


def test_rounded_and_reordered_training_rows_are_known(study, predict, visits):
    record = study(frame := visits().drop(columns="patient"))
    result = predict(record.folder, frame.round(3).iloc[::-1, ::-1])
    assert result.table["training_image"].tolist() == was_trained(record)[::-1].tolist()
    assert "192 of these were training rows" in result.said
    assert "Scores on 48 samples" in result.said and "External" not in result.said


def test_new_rows_of_training_patients_are_known_and_strangers_are_not(
    study, predict, visits, tmp_path
):
    record = study(visits())
    moved = shutil.copytree(record.folder / "model", tmp_path / "elsewhere" / "model")
    trained = was_trained(record)
    for model, least in (record.folder, 1), (record.folder / "model", 1), (moved, 0.95):
        result = predict(model, visits(seed=1))
        found = result.table["training_patient"]
        assert found[trained].mean() >= least and found[~trained].mean() <= 1 - least
        assert not result.table["training_image"].any() and "External" not in result.said
        assert "External test on 240" in predict(model, visits(first=5001)).said


def test_one_row_of_each_patient_is_known_by_the_column_that_the_study_found(
    study, predict, visits
):
    record = study(visits().rename(columns={"patient": "who"}))
    result = predict(record.folder, visits(seed=1, each=1).rename(columns={"patient": "who"}))
    assert result.table["training_patient"].tolist() == was_trained(record)[::3].tolist()


def test_a_lone_image_of_a_training_patient_is_known_by_its_name(
    study, predict, write_images, tmp_path
):
    files = sorted(write_images(tmp_path / "old", per_class=30, names=("a", "b")).glob("*/*"))
    for number, file in enumerate(files):
        file.rename(file.with_name(f"IM-{number // 2:04}-{number % 2:04}.png"))
    record = study(tmp_path / "old")
    splits = pd.read_csv(record.folder / "splits.csv").query("task == 'main'")
    file = next(write_images(tmp_path / "new", per_class=1, names=("a",), seed=1).glob("a/*"))
    for split in "train", "test":
        name = splits[splits["split"] == split]["sample"].iloc[0]
        file = file.rename(file.with_name(f"day9_{name[2:9]}-0007.png"))
        assert predict(record.folder, file).table["training_patient"][0] == (split == "train")


def test_other_units_empty_columns_and_strange_labels_are_named(study, predict, visits):
    folder, new = study(visits()).folder, visits(first=5001)
    assert set(predict(folder, new).table["unlike_training"]) == {""}
    result = predict(folder, new.assign(f4=new["f4"] * 1000, f7=np.nan, f9=new["f9"] / 1000))
    assert set(result.table["unlike_training"]) == {"empty: f7; on another scale: f4, f9"}
    assert "240 rows are unlike the training data" in result.said and "f7" in result.said
    new.loc[5, "f2"] = 9999
    result = predict(folder, new.assign(label=new["label"].map({0: "no", 1: "yes"})))
    assert np.flatnonzero(result.table["unlike_training"] != "").tolist() == [5]
    assert "240 rows are labelled no, yes, which is none of" in result.said


def test_odd_flipped_and_unreadable_images_each_get_their_row(
    study, predict, write_images, tmp_path
):
    record = study(write_images(tmp_path / "old", per_class=30, names=("a", "b")))
    new = write_images(tmp_path / "new", per_class=3, names=("a", "other"), seed=1)
    trained = pd.read_csv(record.folder / "splits.csv").query("split == 'train'")["sample"].iloc[0]
    ImageOps.mirror(Image.open(tmp_path / "old" / trained)).save(new / "flipped.png")
    ImageOps.invert(Image.open(next(new.glob("a/*")))).save(new / "inverted.png")
    Image.new("L", (64, 64), 255).save(new / "white.png")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), "u1")).save(
        new / "noise.png"
    )
    (new / "cut.png").write_bytes((new / "noise.png").read_bytes()[:300])

    result = predict(record.folder, new)
    table = result.table.set_index(result.table["sample"].str.extract(r"(\w+)\.png")[0])
    assert len(table) == 11 and "1 of 11 files could not be used" in result.error
    assert table.query("predicted == ''").index.tolist() == ["cut"]
    assert table.query("error != ''").index.tolist() == ["cut"]
    assert table.query("training_image == 'True'").index.tolist() == ["flipped"]
    assert set(table.query("unlike_training != ''").index) - {"flipped"} == {
        "inverted",
        "noise",
        "white",
    }
    assert "3 images are labelled other" in result.said
    alone = predict(record.folder, new / "cut.png")
    assert len(alone.table) == 1 and "cannot be read" in alone.error


def test_a_format_1_model_of_a_table_predicts_and_says_what_it_cannot_check(study, predict, visits):
    folder = study(frame := visits().round(4).drop(columns="patient")).folder / "model"
    expected = predict(folder, frame).table
    description = json.loads((folder / "model.json").read_text())
    del description["keeps_training_rows"]
    (folder / "model.json").write_text(json.dumps(description | {"format": 1}))
    (folder / "training.npz").unlink()
    rows = frame.filter(like="f")[expected["training_image"]].to_numpy()
    hashes = [list(hashlib.sha512(row.tobytes()).digest()) for row in rows]
    np.save(folder / "trained_on.npy", np.array(hashes, np.uint8))

    pd.testing.assert_frame_equal(predict(folder, frame).table, expected)
    said = predict(folder, frame.round(2)).said
    assert "cannot tell for sure" in said and "External" not in said
    assert not load_model(folder).is_private
