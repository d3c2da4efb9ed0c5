"""A study of one finding in a label file, from its options to its predictions."""

import pytest

from bench.study.options import read_options
from wtban import InputError
from wtban.data.sources import open_data


def test_a_study_of_a_finding_resumes_and_predicts(simulate, predict, write_images, tmp_path):
    films = write_images(tmp_path / "set" / "private_films", names="abc")
    answers = {"a": "1.0", "b": "", "c": "-1.0"}
    rows = [f"{f.stem},{answers[f.parent.name]},1.0,ward_7" for f in sorted(films.glob("*/*"))]
    (file := tmp_path / "set" / "list.csv").write_text("\n".join(["scan,Edema,Mass,unit", *rows]))

    def run(**given):
        given = {"finding": "Edema", "where": ["unit=ward_7"], "test_size": 0.2} | given
        data = open_data(file, read_options(given)).load(64)
        return simulate(tmp_path / "study", data, **given)

    run(images=films)
    stored = (tmp_path / "study" / "study.json").read_text()
    assert "private_films" not in stored and "ward_7" not in stored
    run(images=films.rename(films.with_name("moved")))
    with pytest.raises(InputError, match="holds another study: --where was"):
        run(where=["Mass=1"])

    table = predict(tmp_path / "study", file).table
    assert table["label"].tolist() == ["Edema"] * 12 + ["not Edema"] * 12 + [""] * 12
    (elsewhere := tmp_path / "labels").mkdir()
    (elsewhere / "l.csv").write_text(file.read_text())
    some = predict(tmp_path / "study", elsewhere / "l.csv", images=file.parent, where="Edema=1")
    assert (some.table["label"].tolist(), some.error) == (["Edema"] * 12, None)
    assert "no use" in predict(tmp_path / "study", file.parent, where="Edema=1").error
    file.write_text(
        "\n".join(["image_id,Hernia", *(f"{f.stem},1" for f in file.parent.glob("*/a/*"))])
    )
    assert "label" not in predict(tmp_path / "study", file).table


def test_no_id_of_where_has_a_digest_of_its_own():
    def stored(*ids):
        return read_options({"where": [f"patient={n}" for n in ids]}).in_place_of_private["where"]

    assert stored(1, 2) == stored(2, 1)
    assert set(stored(1, 2)).isdisjoint(stored(1) + stored(2))
