"""Killing the driver, and starving it of disk, shared memory and its tracking server."""

import json
import random
import socket
import subprocess
import sys
import time

import psutil
import pytest

from tests.studies import (
    assert_same_study,
    lines_in,
    runs_in,
    survivors,
    wait_for_trials,
    wait_until,
)

pytestmark = pytest.mark.long


def test_twenty_kills_lose_nothing_and_repeat_nothing(reference, command, tmp_path):
    rng, log, kept = random.Random(0), tmp_path / "study" / "record.jsonl", b""
    moments = ["database"] * 3 + ["start"] * 2 + ["search"] * 9 + ["finals"] * 5 + ["report"]
    families = []
    for number, moment in enumerate(moments):
        (tmp_path / "mlflow.db.lock").unlink(missing_ok=True)
        options = *reference.arguments, "--out", "study", "--workers", 1 + number % 2
        driver = command("bench.run", *options, cwd=tmp_path, wait=False)
        if moment == "database":
            wait_until((tmp_path / "mlflow.db.lock").exists, driver)
            time.sleep(rng.uniform(0, 1))
        elif moment == "start":
            time.sleep(rng.uniform(2, 12))
        elif moment == "report":
            wait_until((log.parent / "comparison.csv").exists, driver)
        else:
            least = 61 if moment == "finals" else 0
            wait_for_trials(log, max(least, lines_in(log)) + rng.randint(1, 4), driver)
            time.sleep(rng.uniform(0, 0.3))
        families += psutil.Process(driver.pid).children(recursive=True)
        driver.kill()
        driver.wait()
        print(moment, lines_in(log), "lines; mlflow.db:", (tmp_path / "mlflow.db").exists())
        content = log.read_bytes() if log.exists() else b""
        assert content.startswith(kept)
        kept = content.rpartition(b"\n")[0]

    assert command("bench.run", *options, cwd=tmp_path).returncode == 0
    assert not survivors(families, 150)  # two agents go on looking for Ray for a while
    entries = [entry for line in log.read_text().splitlines() for entry in json.loads(line).items()]
    jobs = [
        json.dumps(entry["job"]) for name, entry in entries if name != "pause" and "job" in entry
    ]
    assert len(jobs) == len(set(jobs)) == lines_in(reference.folder / "record.jsonl")
    assert_same_study(log.parent, reference.folder)
    runs = [(int(run.data.params["trial"]), run.info.status) for run in runs_in(tmp_path)[2]]
    assert sorted(runs) == [(number, "FINISHED") for number in range(60)]


def test_a_full_disk_a_small_shm_and_a_server_that_is_down(
    reference, namespaces, command, user_environment, tmp_path
):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    options = *reference.arguments, "--workers", 2, "--out", "disk/study"
    options += "--tracking-uri", f"http://127.0.0.1:{port}"
    small_shm = [
        "unshare",
        "-m",
        "sh",
        "-c",
        'mount -t tmpfs -o size=64m x /dev/shm && exec "$@"',
        "-",
    ]
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=140k", "disk", disk], check=True)
    server = None
    try:
        [line] = command("bench.run", *options, cwd=tmp_path, prefix=small_shm).stderr.splitlines()
        assert "The disk is full" in line and 0 < lines_in(disk / "study" / "record.jsonl") < 60
        subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)
        driver = command("bench.run", *options, cwd=tmp_path, prefix=small_shm, wait=False)
        wait_for_trials(disk / "study" / "record.jsonl", 60, driver)
        quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
        server = psutil.Popen(
            [sys.executable, "-m", "mlflow", "server", "--port", port, "--workers", "1"],
            cwd=tmp_path,
            env=user_environment | quiet | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        output, errors = driver.communicate(timeout=300)
        assert (driver.returncode, errors) == (0, "") and "MLflow is behind" not in output
        assert_same_study(disk / "study", reference.folder)
        assert [run.info.status for run in runs_in(tmp_path)[2]] == ["FINISHED"] * 60
        assert list((tmp_path / "mlartifacts").rglob("report.html"))
    finally:
        for process in [*server.children(recursive=True), server] if server else []:
            process.kill()
        subprocess.run(["umount", "--lazy", disk], check=True)
