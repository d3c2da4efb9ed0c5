"""Writing files so that a crash leaves the old content or the new."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path


def write_durably(file: Path, content: str | bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.partial")
    with partial.open("wb") as stream:
        stream.write(content.encode(errors="replace") if isinstance(content, str) else content)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(file)


def replace_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """A crash may leave no folder, but never a mixed one."""
    new, old = (folder.with_name(f".{folder.name}.{state}") for state in ("new", "old"))
    for stale in (new, old):
        shutil.rmtree(stale, ignore_errors=True)
    for name, content in files.items():
        write_durably(new / name, content)
    if folder.exists():
        folder.rename(old)
    new.rename(folder)
    shutil.rmtree(old, ignore_errors=True)
