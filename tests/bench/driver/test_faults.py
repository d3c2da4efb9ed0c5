"""Whatever fails, nothing that has finished is lost."""

import errno
import os
import signal
import sqlite3
import time

import pandas as pd
import psutil
import pytest
import yaml

from bench import run_study
from bench.cluster import memory
from bench.execution import executor as execution
from bench.record.folder import Record
from bench.results.summary import rebuild
from bench.tracking import tracker as tracking
from bench.tracking.tracker import Tracker, open_client
from tests.studies import assert_same_study, runs_in, survivors, wait_for_trials
from wtban import InputError
from wtban.data.phantoms import phantoms


def test_a_study_survives_a_dead_worker_a_stop_and_a_kill(finished, command, tmp_path):
    """It also runs on other numbers of workers, and is extended, with the same result."""
    for name in "images", "small.yaml":
        (tmp_path / name).symlink_to(finished.root / name)
    log = tmp_path / "study" / "record.jsonl"

    def start(*more):
        return command(
            "bench.run", *finished.arguments, "--out", "study", *more, cwd=tmp_path, wait=False
        )

    first = start("--workers", 1, "--trials", 600, "--no-test")
    wait_for_trials(log, 1)
    family = psutil.Process(first.pid).children(recursive=True)
    max(family, key=lambda process: process.memory_info().rss).kill()  # it has TensorFlow
    wait_for_trials(log, 4)
    first.send_signal(signal.SIGTERM)
    [message] = first.communicate(timeout=30)[1].strip().splitlines()
    assert "run the same command to go on" in message and first.returncode == 130
    assert not survivors(family)

    second = start("--workers", 3)
    wait_for_trials(log, 16)  # among the finals
    family = psutil.Process(second.pid).children(recursive=True)
    second.kill()
    psutil.wait_procs(family, 10)
    before = log.read_bytes().rpartition(b"\n")[0]

    last = start("--workers", 2)
    assert (last.communicate(timeout=200)[1], last.returncode) == ("", 0)
    assert log.read_bytes().startswith(before)
    assert log.read_bytes().count(b'"kind":"trial"') == 12
    assert_same_study(log.parent, finished.folder)
    assert [run.info.status for run in runs_in(tmp_path)[2]] == ["FINISHED"] * 12


def test_losing_the_shared_store_stops_the_study_and_fails_no_trial(finished, command, tmp_path):
    data, space = finished.root / "images", finished.root / "small.yaml"
    options = "--data", data, "--space", space, "--trials", 600, "--out", "study"
    study = command("bench.run", *options, cwd=tmp_path, wait=False)
    wait_for_trials(log := tmp_path / "study" / "record.jsonl", 1)
    family = psutil.Process(study.pid).children(recursive=True)
    next(p for p in family if "ray::Store" in " ".join(p.cmdline())).kill()
    [message] = study.communicate(timeout=60)[1].splitlines()
    assert study.returncode == 1 and "run the same command to go on" in message
    assert b'"failed"' not in log.read_bytes()


def test_a_trial_that_hangs_meets_the_time_limit(command, space, tmp_path):
    """From a subfolder, with a TMPDIR that is too deep for Ray's sockets."""
    (deep := tmp_path / ("deep " * 25)).mkdir()
    del space["size_controls"], space["arms"]["ga"], space["arms"]["bonferroni"]
    space["parameters"] |= {"model": "dense", "epochs": [10**9, 1]}
    (tmp_path / "space.yaml").write_text(yaml.safe_dump(space))
    (tmp_path / "trials.csv").write_text(
        "selector,k,level,dense1,dropout,learning_rate,epochs\n"
        "top_k,9,1,8,0,0.01,1000000000\ntop_k,9,1,8,0,0.01,1\n"
    )
    options = "--space", "../space.yaml", "--replay", "../trials.csv", "--per-class", 9
    more = "--trial-timeout", "2s", "--workers", 2, "--out", "../study"
    result = command("bench.run", *options, *more, cwd=deep, prefix=["env", f"TMPDIR={deep}"])
    assert result.returncode == 0, result.stderr
    trials = pd.read_csv(tmp_path / "study" / "trials.csv")
    assert trials["status"].tolist() == ["failed", "ok"]
    assert "time limit of 2 s" in trials["reason"][0]
    assert "same seed may not give the same study" in result.stdout


def test_a_long_trial_goes_on_from_its_last_fold(simulate, tmp_path, monkeypatch):
    data, options = phantoms(per_class=20).load(32), {"trials": 3, "folds": 3, "test": False}
    whole = simulate(tmp_path / "whole", data, **options)
    monkeypatch.setattr(execution, "PAUSE_AFTER_S", 0)
    fitted, fold = [], execution.Executor._fold

    def crashing(self, job, *arguments):
        fitted.append(job.number)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return fold(self, job, *arguments)

    monkeypatch.setattr(execution.Executor, "_fold", crashing)
    with pytest.raises(KeyboardInterrupt):
        simulate(tmp_path / "paused", data, **options)
    resumed = simulate(tmp_path / "paused", data, **options)
    assert fitted == [0, 0, 0, 0, 1, 1, 1, 2, 2, 2]  # only the third is fitted twice
    assert_same_study(rebuild(resumed).folder, rebuild(whole).folder, ["trials.csv"])


def test_a_full_disk_is_named_and_the_study_goes_on_afterwards(
    simulate, space, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "space.yaml").write_text(yaml.safe_dump(space, sort_keys=False))
    data = phantoms(per_class=20).load(32, "required")
    simulate(tmp_path / "study", data, per_class=20, stop_after=2)

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(InputError, match=r"The disk is full.*run the same command"):
            run_study(
                space="space.yaml", per_class=20, out="study", test_size=0.2, folds=1, quiet=True
            )
    assert len(simulate(tmp_path / "study", data, per_class=20, trials=3, test=False).ran) == 1


def test_mlflow_catches_up_after_an_outage_and_holds_two_studies(simulate, tmp_path, monkeypatch):
    monkeypatch.setattr(tracking, "PATIENCE_S", 0)
    monkeypatch.setattr(tracking, "RETRY_S", 0.1)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    data, uri = phantoms(per_class=20).load(32), f"sqlite:///{tmp_path}/mlflow.db"
    first, second = (
        rebuild(simulate(tmp_path / str(seed), data, trials=3, seed=seed, test=False))
        for seed in (0, 1)
    )
    assert "127.0.0.1" in Tracker("http://127.0.0.1:1", first.record).finish(first)

    client = open_client(uri)
    other_program = sqlite3.connect(tmp_path / "mlflow.db")
    other_program.execute("BEGIN EXCLUSIVE")
    trackers = [Tracker(uri, Record(results.folder)) for results in (first, second)]
    time.sleep(1)
    other_program.close()
    monkeypatch.setattr(tracking, "PATIENCE_S", 20)
    assert [trackers[0].finish(first), trackers[1].finish(second)] == [None, None]
    runs = client.search_runs([client.get_experiment_by_name("wtban").experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 8


@pytest.mark.parametrize(
    ("own", "folder", "limit", "used"),
    [
        ("0::/job/step", "job", "memory.max", "anon"),
        ("0::/", "", "memory.max", "anon"),
        ("4:memory:/docker/abc", "memory", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_containers_or_a_batch_jobs_limit_counts(tmp_path, monkeypatch, own, folder, limit, used):
    (tmp_path / "own").write_text(f"5:cpu:/elsewhere\n{own}\n")
    (group := tmp_path / folder).mkdir(exist_ok=True)
    (group / limit).write_text("2500000000\n")
    (group / "memory.stat").write_text(f"cache 7\n{used} 500000000\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    assert memory.available_memory() == 2e9
    assert memory.plan_memory(memory.Footprint(100, 100), None, 5)[0] == 1
