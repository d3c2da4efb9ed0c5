"""Each numbered folder is a study of phantoms in that stored format. Never write one again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from bench import run_study
from bench.record.folder import Record
from bench.record.formats import FORMAT, read_study
from bench.results.summary import rebuild
from wtban import load_model


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_study_and_its_model_open_whole(number, tmp_path):
    stored = Path(__file__).with_name(str(number))
    results = rebuild(Record(shutil.copytree(stored, tmp_path / "study")))
    before = pd.read_csv(stored / "comparison.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(results.folder / "comparison.csv")[before.columns], before
    )
    predicted = pd.read_csv(stored / "test_predictions.csv")
    expected = predicted[predicted["arm"] == results.scored.winner.job.arm].filter(regex="^p_")
    images = np.load(stored / "test_images.npy")
    np.testing.assert_allclose(load_model(stored).predict_proba(images), expected, atol=1e-5)


@pytest.mark.parametrize("number", [1])  # other tests resume today's format
def test_a_stored_study_goes_on(number, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = Record(shutil.copytree(Path(__file__).with_name(str(number)), tmp_path / "study"))
    space = json.loads((tmp_path / "study" / "study.json").read_text())["space"]
    (tmp_path / "space.yaml").write_text(yaml.safe_dump(space, sort_keys=False))
    options = {"classes": "nodule,normal", "per_class": 15, "workers": 1, "quiet": True}
    results = run_study(space="space.yaml", out="study", trials=4, **options)
    after = Record(results.folder)
    assert after.trials()[:2] == before.trials() and len(after.trials()) == 4
    assert after.arrays.splits_like(before.arrays) and not after.damaged_lines
    assert after.runs[0] == before.runs[0] and len(after.runs) == 2
    assert results.scored.finals.after_trials == 4 and results.scored.winner_is_saved


def test_the_confounders_of_format_1_are_read():
    fields = json.loads((Path(__file__).with_name("1") / "study.json").read_text())
    found = {"property": "format", "value": "JPEG", "files": 8, "label": "normal", "p_value": 1e-5}
    fields["audit"]["giveaways"] = [found | {"share": 0.75}]
    [confounder] = read_study(fields).audit.confounders
    assert confounder.model_dump() == found | {"fraction": 0.75}


def test_a_stored_ga_is_the_plain_one_and_its_default_folder_is_found(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    record = Record(
        shutil.copytree(Path(__file__).with_name("1"), Path("studies/phantoms-selectors-abcdef"))
    )
    jobs = [outcome.job for outcome in record.outcomes.values()]
    assert {job.params.get("ga_operators") for job in jobs if job.arm == "ga"} == {"plain"}
    assert record.study.space.domains("ga")["ga_operators"] == "plain"
    run_study(classes="nodule,normal", per_class=15, dry_run=True)
    shown = " ".join(capsys.readouterr().out.split())
    assert "In studies/phantoms-selectors-abcdef" in shown and "top_k 1 ga 1" in shown
