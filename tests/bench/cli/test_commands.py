"""The commands, on real Ray, MLflow and Keras."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from bench import run_study
from tests.studies import runs_in

read = pd.read_csv


def test_the_terminal_shows_the_tables_and_no_library_noise(finished):
    assert finished.result.stderr == ""
    for text in "Comparison on test data", "Time over all trials", "<b>x", "report.html":
        assert text in finished.result.stdout
    assert not re.search("ray|tensorflow|INFO|WARNING", finished.result.stdout.replace("X-ray", ""))


def test_only_loopback_is_bound_or_contacted(finished):
    if not (log := finished.root / "net.log").exists():
        pytest.skip("needs strace")
    found = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', log.read_text()))
    assert found and found <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_home_gets_only_the_documented_cache(finished, user_environment):
    home = Path(user_environment["HOME"])
    assert {path.relative_to(home).parts[:2] for path in home.rglob("*")} == {
        (".cache",),
        (".cache", "wtban"),
    }


def test_no_file_name_reaches_what_may_be_shared(finished):
    private = {"splits.csv", "audit_files.csv"}
    assert b"patient0x" in (finished.folder / "splits.csv").read_bytes()
    places = [*finished.folder.rglob("*"), *(finished.root / "mlruns").rglob("*")]
    for file in [*places, finished.root / "mlflow.db"]:
        if file.is_file() and not (file.name in private and file.parent == finished.folder):
            content = file.read_bytes()
            if zipfile.is_zipfile(file):
                with zipfile.ZipFile(file) as archive:
                    content = b"".join(map(archive.read, archive.namelist()))
            assert not re.search(rb"patient\dx", content), file


def test_mlflow_has_each_trial_with_its_curves_and_the_tables(finished):
    client, parent, children = runs_in(finished.root)
    trials = read(finished.folder / "trials.csv").set_index("trial")
    assert sorted(int(run.data.params["trial"]) for run in children) == list(range(12))
    for run in children:
        trial = trials.loc[int(run.data.params["trial"])]
        assert (run.info.status, run.data.params["model"]) == ("FINISHED", trial["model"])
        assert run.data.metrics["select_s"] == trial["select_s"]
        if trial["status"] != "empty":
            assert run.data.metrics["val_balanced_accuracy"] == trial["val_balanced_accuracy"]
            assert (
                len(client.get_metric_history(run.info.run_id, "epoch_loss")) == trial["epochs_run"]
            )
    assert "tables/comparison.csv" in [
        a.path for a in client.list_artifacts(parent.info.run_id, "tables")
    ]


def test_a_moved_model_and_the_mlflow_model_repeat_the_test_predictions(
    finished, command, tmp_path, user_environment
):
    shutil.copytree(finished.folder / "model", tmp_path / "moved")
    splits = read(finished.folder / "splits.csv").query("split == 'test'")
    files = [str(finished.root / "images" / name.lstrip("'")) for name in splits["sample"]]
    winner = re.search(r"(\w+) won on validation", finished.result.stdout)[1]
    expected = read(finished.folder / "test_predictions.csv").query(
        f"arm == '{winner}' and seed == 0"
    )
    assert expected["number"].tolist() == splits["number"].tolist()

    result = command("bench.predict", "moved", *files, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    predicted = read(tmp_path / "predictions.csv")
    assert predicted["predicted"].tolist() == expected["predicted"].tolist()
    np.testing.assert_array_equal(predicted.filter(regex="^p_"), expected.filter(regex="^p_"))

    script = (
        "import sys; from bench.cluster.environment import prepare_mlflow; prepare_mlflow(); "
        "import mlflow;mlflow.set_tracking_uri(sys.argv[1]); model = "
        "mlflow.pyfunc.load_model(sys.argv[2]);model.predict(sys.argv[3:]).to_csv('mlflow.csv')"
    )
    model = f"runs:/{runs_in(finished.root)[1].info.run_id}/model"
    line = [sys.executable, "-c", script, f"sqlite:///{finished.root}/mlflow.db", model, *files]
    subprocess.run(line, cwd=tmp_path, env=user_environment, check=True)
    served = read(tmp_path / "mlflow.csv")
    np.testing.assert_array_equal(served.filter(regex="^p_"), expected.filter(regex="^p_"))


def test_an_external_test_leaves_training_images_out(finished, command, tmp_path):
    shutil.copytree(finished.root / "images", tmp_path / "new")
    splits = read(finished.folder / "splits.csv")
    trained = tmp_path / "new" / splits.query("split == 'train'")["sample"].iloc[0]
    Image.open(trained).resize((90, 90)).save(trained.with_name("copy.jpg"), quality=90)
    result = command("bench.predict", finished.folder, "new", "--out", "p.csv", cwd=tmp_path)
    assert "97 of these were training images" in result.stdout
    assert "Scores on 24 samples" in result.stdout and "External" not in result.stdout
    assert set(read(tmp_path / "p.csv")["label"]) == {"<b>x", "'=1+1", "$a_b$ é"}


def test_the_report_is_rebuilt_from_the_record_alone(finished, command, tmp_path):
    for name in "study.json", "record.jsonl", "data.npz":
        shutil.copy(finished.folder / name, tmp_path)
    assert command("bench.report", ".", cwd=tmp_path).returncode == 0
    for name in "comparison.csv", "trials.csv", "tables/pairs.tex", "report.html":
        assert (tmp_path / name).read_bytes() == (finished.folder / name).read_bytes(), name


def test_replaying_from_python_repeats_a_studys_scores(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = run_study(
        data=finished.root / "images",
        space=finished.root / "small.yaml",
        replay=finished.folder / "trials.csv",
        quiet=True,
    )
    original = read(finished.folder / "trials.csv")
    whole = original["status"] == "ok"
    assert "pruned" not in set(results.trials["status"])
    column = "val_balanced_accuracy"
    assert results.trials[column][whole].tolist() == original[column][whole].tolist()
    assert not (results.folder / "model").exists()
