"""Where in MLflow studies are logged."""

from pathlib import Path

from bench.study.options import Options
from wtban.errors import InputError

DEFAULT_URI = Options().tracking_uri
EXPERIMENT = "wtban"
STUDY_TAG, PARENT_TAG = "wtban.study", "mlflow.parentRunId"
SQLITE = "sqlite:///"
SERVERS = ("http://", "https://", "postgresql", "mysql", "mssql", "databricks")


def database_of(uri: str) -> Path | None:
    """The file, if the store is SQLite."""
    return Path(uri.removeprefix(SQLITE)).expanduser().resolve() if uri.startswith(SQLITE) else None


def checked_uri(uri: str) -> str:
    if database := database_of(uri):
        if database.is_dir() or not database.parent.is_dir():
            raise InputError(
                f"--tracking-uri should name a file in a folder that exists; got {uri}."
            )
        return f"{SQLITE}{database}"
    if not uri.startswith(SERVERS):
        raise InputError(
            f"--tracking-uri should be like {DEFAULT_URI} or http://HOST:PORT; got {uri}."
        )
    return uri
