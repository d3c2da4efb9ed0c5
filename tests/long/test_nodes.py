"""A head and two worker nodes, each in a network namespace that has no route out. The workers
see neither the images, nor the study, nor the driver's cache."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from tests.studies import assert_same_study, wait_for_trials, wait_until

pytestmark = pytest.mark.long
HEAD, RAY = "10.77.0.1", str(Path(sys.executable).with_name("ray"))


class Network:
    def __init__(self, environment, hidden, home):
        self.names = [f"wtban{os.getpid()}n{number}" for number in range(3)]
        self.nodes, self._hidden, self._home = {}, hidden, home
        self.environment = environment | {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1",
            "PYTHONUNBUFFERED": "1",
        }

    def inside(self, number):
        return ["ip", "netns", "exec", self.names[number]]

    def ip(self, number, words):
        return subprocess.check_output(["ip", "-n", self.names[number], *words.split()])

    def wire(self):
        for number, name in enumerate(self.names):
            subprocess.run(["ip", "netns", "add", name], check=True)
            self.ip(number, "link set lo up")
            if number:
                self.ip(0, f"link add to{number} type veth peer name eth0 netns {name}")
                self.ip(0, f"link set to{number} master eth0 up")
            else:
                self.ip(0, "link add eth0 type bridge")
            self.ip(number, f"address add 10.77.0.{number + 1}/24 dev eth0")
            self.ip(number, "link set eth0 up")
            self.ip(number, "route add default dev eth0")  # by which Ray finds its own address

    def start(self, number):
        start = f"{RAY} start --block --disable-usage-stats --object-store-memory 500000000"
        if number:
            hide = [f"mount -t tmpfs hidden {shlex.quote(str(path))}" for path in self._hidden]
            steps = [f"hostname worker{number}", *hide, f"mkdir -p {self._home}"]
            start += f" --address {HEAD}:6379 --num-cpus 1"
        else:
            steps, start = [], f"{start} --head --num-cpus 0 --temp-dir {self._home}"
        steps += [f"echo {{}} > {self._home}/ray_bootstrap_config.yaml", f"exec {start}"]
        alone = ["unshare", "-mupf", "--mount-proc", "--kill-child"] if number else []
        log = Path(self._home) / f"node{number}.log"
        with log.open("w") as output:
            self.nodes[number] = node = subprocess.Popen(
                [*self.inside(number), *alone, "sh", "-c", " && ".join(steps)],
                env=self.environment | {"HOME": self._home},
                cwd="/",
                stdout=output,
                stderr=output,
            )
        wait_until(lambda: "Ray runtime started" in log.read_text(), node)

    def received(self, number):
        return json.loads(self.ip(number, "-s -j link show eth0"))[0]["stats64"]["rx"]["bytes"]

    def remove(self):
        for name in self.names:
            pids = subprocess.run(["ip", "netns", "pids", name], capture_output=True).stdout.split()
            subprocess.run(["kill", "-9", *pids], capture_output=True)
            subprocess.run(["ip", "netns", "delete", name])


@pytest.fixture(scope="module")
def network(namespaces, reference, user_environment):
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        network = Network(user_environment, [reference.data, "/dev/shm", "/tmp"], home)
        try:
            network.wire()
            for number in range(3):
                network.start(number)
            yield network
        finally:
            network.remove()


def test_a_submitted_job_runs_on_every_node_and_data_crosses_once(network, reference, tmp_path):
    pytest.importorskip("aiohttp_cors", reason="jobs need ray[default]")
    study = ["-m", "bench.run", *reference.arguments, "--out", tmp_path / "study", "--no-test"]
    study += ["--tracking-uri", f"sqlite:///{tmp_path}/mlflow.db"]
    submit = [RAY, "job", "submit", "--address", "http://127.0.0.1:8265", "--", sys.executable]
    subprocess.run([*network.inside(0), *submit, *study], env=network.environment, check=True)
    assert_same_study(tmp_path / "study", reference.folder, ["trials.csv"])
    assert pd.read_csv(tmp_path / "study" / "trials.csv")["node"].nunique() == 2
    images = 4 * 128**2 * len(pd.read_csv(tmp_path / "study" / "splits.csv"))
    received = [network.received(number) / images for number in (1, 2)]
    print("Received, as multiples of the images:", received)
    # The images, and each of the four levels' tables on the node that did not make it.
    assert 2 < sum(received) < 2 + 4 * 0.8 + 1


def test_a_study_outlives_a_node(network, reference, tiny_backbone, tmp_path):
    def start(*options):
        line = [sys.executable, "-m", "bench.run", "--address", f"{HEAD}:6379", *options]
        environment = network.environment | {"XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]}
        return subprocess.Popen([*network.inside(0), *line], env=environment, cwd=tmp_path)

    driver = start(*reference.arguments, "--out", "study")
    wait_for_trials(tmp_path / "study" / "record.jsonl", 20, driver)
    network.nodes[1].kill()
    assert driver.wait(600) == 0
    assert_same_study(tmp_path / "study", reference.folder)
    nodes = pd.read_csv(tmp_path / "study" / "trials.csv")["node"]
    assert (nodes.nunique(), nodes[-20:].nunique()) == (2, 1)

    (tmp_path / "backbone.yaml").write_text(
        f"arms: {{deep: {{extractor: deep, backbone: {tiny_backbone}, model: svm, svm_c: 1}}}}"
    )
    driver = start("--space", "backbone.yaml", "--per-class", "9", "--no-test", "--out", "backbone")
    assert driver.wait(300) == 0  # the worker got the backbone from the driver
