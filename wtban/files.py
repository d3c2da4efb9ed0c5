"""Writing files so that a crash leaves the old content or the new."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A path to write to, which then takes the file's place. Others see the whole file or none."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=file.parent) as scratch:
        yield (partial := Path(scratch) / file.name)
        with partial.open("r+b") as stream:
            os.fsync(stream.fileno())
        partial.replace(file)


def write_durably(file: Path, content: str | bytes) -> None:
    with replacing(file) as partial:
        partial.write_bytes(
            content.encode(errors="replace") if isinstance(content, str) else content
        )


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
