"""Several Ray nodes on this machine's loopback. tests/long has nodes that share nothing."""

import os
import signal
import tempfile
from pathlib import Path

import pytest

from bench import run_study
from bench.cluster.environment import LOOPBACK_ONLY, environment
from bench.record.folder import Record
from tests.studies import wait_for_trials, wait_until
from wtban import InputError


@pytest.fixture
def cluster(user_environment):
    from ray.cluster_utils import Cluster

    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        (Path(home) / "ray_bootstrap_config.yaml").write_text("{}")  # no metadata requests
        private = {"HOME": home, "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1"}
        private["XDG_CACHE_HOME"] = f"{user_environment['HOME']}/.cache"
        private["RAY_TMPDIR"] = home  # the head notes its address in ray/ under this
        (Path(home) / "ray").mkdir()
        nodes = Cluster()

        def add(path="", **resources):
            with environment(**private, PYTHONPATH=f"{path}:{os.environ.get('PYTHONPATH', '')}"):
                return nodes.add_node(
                    object_store_memory=10**8, include_dashboard=False, **resources
                )

        try:
            add(num_cpus=0, temp_dir=home)
            nodes.add = add
            yield nodes
        finally:
            nodes.shutdown()


def test_nodes_are_checked_join_and_die_and_share_gpus(cluster, finished, command, tmp_path):
    settings = ["env", f"{LOOPBACK_ONLY}=0", f"RAY_AUTH_TOKEN={os.environ['RAY_AUTH_TOKEN']}"]
    options = *finished.arguments, "--address", cluster.address, "--out", tmp_path / "study"
    where = {"cwd": finished.root, "prefix": settings}
    options += "--tracking-uri", f"sqlite:///{tmp_path}/mlflow.db"

    unfit = {"missing": "raise ModuleNotFoundError('gone')", "older": "__version__ = '0.0.1'"}
    for name, code in unfit.items():
        (tmp_path / name / "wtban").mkdir(parents=True)
        (tmp_path / name / "wtban" / "__init__.py").write_text(code)
    nodes = [cluster.add(tmp_path / name, num_cpus=1) for name in unfit]
    [line] = command("bench.run", *options, **where).stderr.splitlines()
    assert "(127.0.0.1) has no wtban (gone)" in line and "(127.0.0.1) has 0.0.1" in line
    assert not (tmp_path / "study").exists()
    for node in nodes:
        cluster.remove_node(node)

    with environment(CUDA_VISIBLE_DEVICES="0"):
        first = cluster.add(num_cpus=2, num_gpus=1, memory=4e9)
    options += "--trials", 3000, "--no-test", "--gpus-per-trial", 0.5
    study = command("bench.run", *options, wait=False, **where)
    wait_for_trials(log := tmp_path / "study" / "record.jsonl", 1, study)
    with environment(CUDA_VISIBLE_DEVICES="5"):
        second = cluster.add(num_cpus=1, num_gpus=1, memory=4e9)
    wait_until(lambda: second.node_id[:8] in log.read_text(), study)
    cluster.remove_node(first, allow_graceful=False)
    asked = 20 + max(trial.job.number for trial in Record(log.parent).trials())
    wait_until(
        lambda: {f"trial-{n}" for n in range(asked)} <= set(Record(log.parent).outcomes), study
    )
    study.send_signal(signal.SIGINT)
    output, errors = study.communicate(timeout=30)
    assert "2 worker(s), each with 0.5 of a GPU" in output and "cannot use the GPUs of" in output
    assert "run the same command to go on" in errors

    trials = Record(log.parent).trials()
    assert {(trial.node, trial.gpu_share, trial.gpu_ids, trial.device) for trial in trials} == {
        (first.node_id[:8], 0.5, "0", "cpu"),
        (second.node_id[:8], 0.5, "5", "cpu"),
    }
    assert "failed" not in {trial.status for trial in trials}
    for ours, theirs in zip(trials, Record(finished.folder).trials(), strict=False):
        assert (ours.job, ours.curves) == (theirs.job, theirs.curves)


@pytest.mark.parametrize("address", ["127.0.0.1:1", "ray://127.0.0.1:1", "127.0.0.1"])
def test_a_wrong_address_is_refused_at_once(address):
    with pytest.raises(InputError, match="There is no Ray cluster at --address"):
        run_study(address=address)
