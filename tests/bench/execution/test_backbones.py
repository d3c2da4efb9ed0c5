"""Studies with pretrained backbones, and GPUs."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

from bench.cluster import gpus
from bench.cluster.local import Machine
from bench.cluster.memory import Footprint
from bench.execution import pilot
from bench.record.entries import Outcome
from bench.results.summary import rebuild
from bench.search import estimate
from bench.search.estimate import Estimate
from bench.study.options import Protocol
from bench.study.splitting import make_splits
from search_spaces import load_space
from search_spaces.variants import sized, with_backbone
from wtban import DeepFeatures, InputError, NetworkClassifier, load_model
from wtban.data.phantoms import phantoms


@pytest.fixture
def heads(space, tiny_backbone):
    """One arm: many heads on two selections."""
    del space["size_controls"]
    space["parameters"] |= {"level": 2, "model": "transfer", "backbone": tiny_backbone}
    space["arms"] = {"tl": {"selector": "top_k", "k": [100, 500]}}
    return space


def test_each_distinct_input_is_embedded_once(simulate, heads, tmp_path, monkeypatch):
    seen, extract = [], DeepFeatures._extract

    def spy(self, images):
        seen.extend(image.tobytes() for image in images if len(images) > 1)  # one is a warm-up
        return extract(self, images)

    monkeypatch.setattr(DeepFeatures, "_extract", spy)
    record = simulate(tmp_path, phantoms(per_class=25).load(32), trials=12, workers=3, test=False)
    assert {(trial.status, trial.n_features) for trial in record.trials()} == {
        ("ok", 100),
        ("ok", 500),
    }
    assert len(seen) == len(set(seen)) == 2 * 80
    assert len({trial.wall_s["features"] for trial in record.trials()}) == 2  # charged in full


def test_two_class_rows_keep_every_image_on_its_side(simulate, heads, tmp_path):
    heads |= {"two_class": ["Normal", "absent"], "refit_seeds": 1}
    heads["tables"] = {
        "table_2": {"title": "II", "columns": ["test_accuracy", "sensitivity", "epochs"]}
    }
    heads["arms"]["packed"] = {"selector": "bonferroni", "alpha": 1, "layout": "packed"}
    results = rebuild(simulate(tmp_path, phantoms(per_class=25).load(32), trials=2))
    splits = pd.read_csv(tmp_path / "splits.csv")
    pair = splits.query("task == 'main_2class'")
    assert set(pair["label"]) == {"consolidation", "normal"} and len(pair) == 50
    assert (splits.groupby("sample")["split"].nunique() == 1).all()
    table = results.tables["table_2"].set_index("arm")
    assert list(table.index) == ["tl", "tl_2class", "packed", "packed_2class"]
    predicted = results.tables["test_predictions"].query("arm == 'tl_2class'")
    right = predicted["label"] == predicted["predicted"]
    assert table.loc["tl_2class"].tolist() == pytest.approx(
        [right.mean(), right[predicted["label"] == "consolidation"].mean(), 4]
    )
    assert "border_only_2class" in set(results.comparison["arm"])
    assert "On consolidation against normal alone" in results.verdict[-1]


def test_running_out_of_gpu_memory_fails_one_trial(simulate, space, tmp_path, monkeypatch):
    import tensorflow as tf

    def fit(self, X, y, validation=None, original=NetworkClassifier.fit):
        if X.shape[1] == 50:
            raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor")
        return original(self, X, y, validation)

    monkeypatch.setattr(NetworkClassifier, "fit", fit)
    space["arms"]["top_k"]["k"] = [50, 60]
    trials = simulate(tmp_path, phantoms(per_class=20).load(32), trials=15, test=False).trials(
        arm="top_k"
    )
    assert {(trial.job.params["k"], trial.status) for trial in trials} == {
        (50, "failed"),
        (60, "ok"),
    }
    assert any("raise --gpus-per-trial" in trial.reason for trial in trials)


def test_the_papers_space_is_scaled_down_only_without_a_gpu():
    full, changes = sized(load_space("wtban"), gpu=True)
    assert (full.values("backbone"), changes) == (["vgg19"], [])
    small, changes = sized(load_space("wtban"), gpu=False)
    assert "backbone hf://timm/resnet18.a1_in1k for vgg19" in changes
    assert with_backbone(small, "resnet50").values("backbone") == ["resnet50"]
    assert (
        sum(small.trials_per_arm(40).values()) == 40
        and small.trials_per_arm(40)["ga_cnn_as_published"] == 1
    )
    with pytest.raises(InputError, match="no use in a space without a backbone"):
        with_backbone(load_space("selectors"), "vgg19")


def test_small_trials_share_a_card_and_the_largest_take_one():
    small, tuning = load_space("selectors"), load_space("wtban")
    machines = [(0, 8), (2, 6), (1, 64), (4, 2)]
    assert [gpus.default_gpu_share(small, 0, *each) for each in machines] == [0, 0.3333, 0.125, 1]
    assert (gpus.slots_on(2, 0.3333), gpus.slots_on(2, 0.4)) == (6, 4)
    backbones = [(small, 8e7), (tuning, 8e7), (tuning, 1e9)]
    assert [gpus.default_gpu_share(*each, 1, 16) for each in backbones] == [0.25, 0.5, 1]


def test_a_refit_stops_at_the_epoch_that_its_trial_kept(simulate, heads, tmp_path):
    heads["parameters"] |= {"keep_epoch": "best", "epochs": 30, "learning_rate": 0.05}
    record = simulate(tmp_path, phantoms(per_class=10).load(32), trials=1)
    scores = record.trials()[0].curves["val_balanced_accuracy"]
    [epochs] = {o.epochs_run for o in record.outcomes.values() if o.job.kind == "finalist"}
    assert epochs < 30 and scores[epochs - 1] == max(scores)


@pytest.fixture
def two_cards(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: A'; echo 'GPU 1: A'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")


def test_gpus_are_found_without_flags_or_reported_if_unusable(two_cards, monkeypatch):
    monkeypatch.setattr(gpus, "ASK", "print(2)")
    allotment = Machine(None).allot(Footprint(10, 10), 2, 1, gpu_share=0.5)
    assert (Machine(None).gpus, Machine(0).gpus, allotment.resources["gpu"]) == (2, 0, 0.5)
    with pytest.raises(InputError, match="too few for --workers 5"):
        Machine(None).allot(Footprint(10, 10), 5, 0, gpu_share=0.5)
    monkeypatch.setattr(gpus, "ASK", "print(0)")
    assert "cannot use this machine's 2 GPU(s), so trials run on CPUs" in Machine(None).notices[0]
    with pytest.raises(InputError, match="gpu extra"):
        Machine(0.5)


def test_a_pilot_foresees_a_long_trial_from_short_ones():
    asked = []

    def run(rows, params):
        asked.append(
            seconds := {"features": 0.1 + rows / 1000, "train": 0.2 + rows * params["epochs"] / 100}
        )
        return seconds

    expected = pilot.extrapolate(run, {"epochs": 100}, 16, 5000)
    assert expected == pytest.approx({"features": 5.1, "select": 0, "train": 5000.2})
    assert sum(sum(seconds.values()) for seconds in asked) < 10


def test_the_estimate_counts_shared_embeddings_once(simulate, heads, tmp_path, monkeypatch):
    data = phantoms(per_class=25).load(32)
    record = simulate(tmp_path, data, stop_after=0)
    tasks = make_splits(data, Protocol(test_size=0.2, folds=1), record.study.space)
    assert not Estimate(record, tasks, 30, False).jobs
    monkeypatch.setattr(estimate, "LONG_WITH_BACKBONE", 0)
    long = Estimate(record, tasks, 30, False)
    costs = {"features": 600, "train": 60}
    answers = [long.add(Outcome(job=job, status="ok", wall_s=costs), 1) for job in long.jobs]
    assert answers[0] is None and f"roughly {2 * 10 + 30} min" in answers[1]
    assert len({job.key for job in long.jobs}) == 2


def test_weights_that_cannot_be_downloaded_stop_the_run_at_the_start(command, tmp_path):
    nowhere = ["env", "https_proxy=http://127.0.0.1:1", "no_proxy="]
    result = command("bench.run", "--space", "wtban", "--full-size", cwd=tmp_path, prefix=nowhere)
    [line] = result.stderr.splitlines()
    assert "The weights of vgg19 cannot be had" in line and "vgg19:weights.h5" in line
    assert result.returncode == 1 and not list(tmp_path.iterdir())


def test_vgg19_runs_from_a_local_weights_file_into_a_complete_model(
    command, write_images, space, tmp_path
):
    from wtban.models.architectures import keras

    vgg19 = keras.applications.VGG19(include_top=False, weights=None, pooling="avg")
    vgg19.save_weights(weights := tmp_path / "Private Weights.weights.h5")
    write_images(tmp_path / "images", per_class=8, names="ab")
    del space["size_controls"]
    space["parameters"] |= {"model": "transfer", "backbone": "resnet50", "level": 1}
    space |= {"arms": {"tl": {"selector": "top_k", "k": 512}}, "refit_seeds": 1, "trials": 2}
    (tmp_path / "space.yaml").write_text(yaml.safe_dump(space))
    options = "--data", "images", "--space", "space.yaml", "--out", "study", "--workers", 1
    options += "--folds", 1
    cache = ["env", f"XDG_CACHE_HOME={tmp_path}/cache"]
    result = command(
        "bench.run", *options, "--backbone", f"VGG19:{weights}", cwd=tmp_path, prefix=cache
    )
    assert (result.returncode, result.stderr) == (0, "")
    trials = pd.read_csv(tmp_path / "study" / "trials.csv")
    assert re.fullmatch(r"vgg19@\w{16}", trials["backbone"][0]) and set(trials["device"]) == {"cpu"}
    assert b"Private" not in (tmp_path / "mlflow.db").read_bytes()

    shutil.rmtree(tmp_path / "cache" / "wtban" / "trunks")
    weights.unlink()
    model = load_model(tmp_path / "study")
    test = pd.read_csv(tmp_path / "study" / "splits.csv").query("split == 'test'")
    predicted = model.predict([tmp_path / "images" / name for name in test["sample"]])
    expected = pd.read_csv(tmp_path / "study" / "test_predictions.csv").query("arm == 'tl'")
    np.testing.assert_allclose(predicted["p_a"], expected["p_a"], rtol=1e-12)
    images = phantoms(per_class=1).load(32).images
    theirs = vgg19(keras.applications.vgg19.preprocess_input(255 * images[..., None].repeat(3, 3)))
    np.testing.assert_allclose(model.estimators[-1].embedder_.transform(images), theirs, atol=1e-5)
