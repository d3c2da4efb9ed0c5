"""MLflow's UI, opened on one study's trials."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

import psutil
from rich.console import Console

from bench.record.folder import Record
from bench.tracking.tracker import open_client
from bench.tracking.uri import EXPERIMENT, STUDY_TAG, checked_uri, database_of
from wtban.errors import InputError

HOST = "127.0.0.1"


def serve(folder: Path | None, uri: str, port: int, console: Console) -> None:
    uri = checked_uri(uri)
    if (database := database_of(uri)) and not database.exists():
        raise InputError(
            f"There is no {database}. Run this in the folder where you ran the study, or give "
            "its --tracking-uri."
        )
    page = _page(uri, folder)
    if uri.startswith("http"):  # it has a UI of its own
        console.print(f"Leaderboard: {uri.rstrip('/')}/{page}")
        return
    with socket.create_server((HOST, port)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", uri]
    command += ["--host", HOST, "--port", str(port), "--workers", "1"]
    settings = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with tempfile.TemporaryFile("w+") as log:
        server = psutil.Popen(command, env=settings, stdout=log, stderr=subprocess.STDOUT)
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.2)
            if server.poll() is None:
                console.print(f"Leaderboard: http://{HOST}:{port}/{page}\nPress Ctrl-C to stop.")
            server.wait()
            log.seek(0)
            raise InputError(f"MLflow's server stopped: {log.read()[-500:]}")
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in [*server.children(recursive=True), server]:
                    process.terminate()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _page(uri: str, folder: Path | None) -> str:
    study = f"= '{Record(folder).study.id}'" if folder else "LIKE '%'"
    client = open_client(uri)
    experiment = client.get_experiment_by_name(EXPERIMENT)
    where = f"tags.`{STUDY_TAG}` {study}"
    parents = experiment and client.search_runs([experiment.experiment_id], where, max_results=1)
    if not parents:
        raise InputError(f"{uri} has no such study. Run the study's command to log it there.")
    query = {"workflowType": "machine_learning", "viewStateShareKey": parents[0].info.run_id}
    return f"#/experiments/{experiment.experiment_id}/runs?{urlencode(query)}"
