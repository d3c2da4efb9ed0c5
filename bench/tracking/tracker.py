"""Mirroring the record in MLflow. One thread of the driver does it, and may lag behind."""

import json
import logging
import tempfile
import threading
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

import wtban
from bench.cluster.environment import prepare_mlflow
from bench.record.entries import Trial
from bench.record.folder import Record
from bench.results.summary import Results
from bench.results.trials import seconds
from bench.tracking.uri import EXPERIMENT, PARENT_TAG, STUDY_TAG, database_of
from wtban.files import write_durably
from wtban.saving import is_private

TRIAL_TAG = "wtban.trial"
ENDED = ("FINISHED", "FAILED")
RETRY_S, PATIENCE_S = 2, 20
MODEL_NEEDS = (
    "numpy scipy pandas scikit-learn pywavelets deap numba pydantic pillow keras tensorflow"
    " pydicom python-gdcm skops"
)


class Tracker:
    """A parent run for the study and a child for each trial. Whatever MLflow lacks is written
    from the record, so an outage or a crash only delays it."""

    def __init__(self, uri: str, record: Record) -> None:
        self._uri, self._record = uri, record
        self._client: Any = None
        self._news = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def notify(self) -> None:
        self._news.set()

    def stop(self) -> None:
        """Let the thread end once it has caught up."""
        self._closing = True
        self._news.set()

    def finish(self, results: Results | None) -> str | None:
        """Log the rest, or say why that failed."""
        self.stop()
        self._thread.join()
        deadline = time.monotonic() + PATIENCE_S
        while (error := self._try(results)) and time.monotonic() < deadline:
            time.sleep(RETRY_S)
        return error

    def _follow(self) -> None:
        while not self._closing:
            self._news.clear()
            self._news.wait(RETRY_S if self._try(None) else None)

    def _try(self, results: Results | None) -> str | None:
        try:
            if self._client is None:
                self._connect()
            for trial in self._record.trials():
                if trial.job.key not in self._ended:
                    self._log_trial(trial)
            if results:
                self._log_results(results)
        except Exception as error:
            self._client = None  # find out afresh what got through
            return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        return None

    def _connect(self) -> None:
        client = open_client(self._uri)
        self._experiment = _experiment(client, self._uri)
        study = self._record.study
        parents = _search(client, self._experiment, STUDY_TAG, study.id)
        if (parent := next(parents, None)) is None:
            name = f"study-{study.id[:8]}"  # the folder is named after the data, which is private
            parent = client.create_run(self._experiment, tags={STUDY_TAG: study.id}, run_name=name)
        self._parent = parent.info.run_id
        params = study.protocol.model_dump(exclude_none=True, exclude={"pattern", "where"}) | {
            "classes": study.classes,
            "synthetic": study.synthetic,
            "fingerprint": study.fingerprint[:16],
        }
        _log(client, self._parent, params, [], parent.info.start_time)
        client.set_experiment_tag(self._experiment, *_leaderboard_view(self._parent))
        runs = _search(client, self._experiment, PARENT_TAG, self._parent)
        self._runs = {run.data.tags.get(TRIAL_TAG): run.info for run in runs}
        self._ended = {key for key, info in self._runs.items() if info.status in ENDED}
        self._client = client

    def _log_trial(self, trial: Trial) -> None:
        job = trial.job
        if (run := self._runs.get(job.key)) is None:
            tags = {PARENT_TAG: self._parent, TRIAL_TAG: job.key, "status": trial.status}
            tags |= {"node": trial.node, "device": trial.device}
            tags |= {"reason": trial.reason} if trial.reason else {}
            name = f"{job.arm}-{job.params['model']}-{job.number}"
            run = self._client.create_run(self._experiment, tags=tags, run_name=name).info
        scores = {"val_balanced_accuracy", "n_features", "ga_evaluations", "epochs_run"}
        values = trial.model_dump(include=scores, exclude_none=True) | seconds(trial)
        metrics = [(name, value, 0) for name, value in values.items()]
        for name, curve in trial.curves.items():
            metrics += [(f"epoch_{name}", value, epoch) for epoch, value in enumerate(curve, 1)]
        params = {"task": job.task, "arm": job.arm, "trial": job.number} | job.params
        _log(self._client, run.run_id, params, metrics, run.start_time)
        ended = run.start_time + round(1000 * trial.spent_s)
        self._client.set_terminated(run.run_id, ENDED[trial.status == "failed"], ended)
        self._ended.add(job.key)

    def _log_results(self, results: Results) -> None:
        client, folder = self._client, results.folder
        # splits.csv and audit_files.csv hold file names, and stay on the user's disk.
        for name in results.tables:
            client.log_artifact(self._parent, results.csv_file(name), "tables")
        if (folder / "report.html").exists():
            client.log_artifact(self._parent, folder / "report.html")
        if results.scored:
            scores = results.comparison.set_index("arm")["test_balanced_accuracy"].dropna()
            metrics = [(f"test_balanced_accuracy/{arm}", x, 0) for arm, x in scores.items()]
            _log(client, self._parent, {}, metrics, round(1000 * time.time()))
            if results.scored.winner_is_saved:
                self._log_model(folder / "model")
        client.set_terminated(self._parent)

    def _log_model(self, folder: Path) -> None:
        import mlflow.pyfunc
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        if is_private(folder):
            if self._client.list_artifacts(self._parent, "model"):  # from an earlier run
                uri = self._client.get_run(self._parent).info.artifact_uri
                get_artifact_repository(uri).delete_artifacts("model")
            return
        with tempfile.TemporaryDirectory() as scratch:
            mlflow.pyfunc.save_model(
                Path(scratch) / "model",
                loader_module="wtban.saving",
                data_path=str(folder),
                code_paths=[str(Path(wtban.__file__).parent)],
                pip_requirements=[f"{name}=={version(name)}" for name in MODEL_NEEDS.split()],
            )
            self._client.log_artifacts(self._parent, str(Path(scratch) / "model"), "model")


def open_client(uri: str) -> Any:
    prepare_mlflow()
    from mlflow import MlflowClient

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    if (database := database_of(uri)) and not database.exists():
        # Built aside, since a crash or a second process would leave half the tables.
        with FileLock(f"{database}.lock"), tempfile.TemporaryDirectory() as scratch:
            if not database.exists():
                MlflowClient(f"sqlite:///{scratch}/new.db")
                write_durably(database, (Path(scratch) / "new.db").read_bytes())
    return MlflowClient(uri)


def _experiment(client: Any, uri: str) -> str:
    if (experiment := client.get_experiment_by_name(EXPERIMENT)) is None:
        database = database_of(uri)
        artifacts = database and (database.parent / "mlruns" / EXPERIMENT).as_uri()
        tags = {"mlflow.experimentKind": "custom_model_development"}
        return client.create_experiment(EXPERIMENT, artifacts, tags)
    if experiment.lifecycle_stage == "deleted":  # it would block the name
        client.restore_experiment(experiment.experiment_id)
    return experiment.experiment_id


def _leaderboard_view(parent: str) -> tuple[str, str]:
    """The tag of a saved view, which is the only way for a link to choose the UI's columns."""
    scores = ["val_balanced_accuracy", "n_features", "select_s", "train_s"]
    columns = [f"metrics.`{name}`" for name in scores]
    view = {
        "searchFilter": f"tags.`{PARENT_TAG}` = '{parent}'",
        "orderByKey": columns[0],
        "orderByAsc": False,
        "selectedColumns": columns + [f"params.`{name}`" for name in ("level", "k")],
    }
    return f"mlflow.sharedViewState.{parent}", json.dumps(view)


def _search(client: Any, experiment: str, tag: str, value: str) -> Iterator[Any]:
    token = None
    while True:
        page = client.search_runs([experiment], f"tags.`{tag}` = '{value}'", page_token=token)
        yield from page
        if not (token := page.token):
            return


def _log(client: Any, run: str, params: dict, metrics: list[tuple], timestamp: int) -> None:
    """Logging the same thing twice changes nothing."""
    from mlflow.entities import Metric, Param

    client.log_batch(
        run,
        [Metric(name, value, timestamp, step) for name, value, step in metrics],
        [Param(name, str(value)) for name, value in params.items()],
    )
