"""Telling whether two machines have the same wtban."""

import hashlib
from functools import cache
from pathlib import Path

import bench
import wtban


@cache
def identity() -> str:
    """The version, and a hash of the code, since two checkouts may share a version."""
    content = hashlib.sha256()
    for package in bench, wtban:
        for file in sorted(Path(str(package.__file__)).parent.rglob("*.py")):
            content.update(file.read_text(encoding="utf-8").encode())
    return f"{wtban.__version__} ({content.hexdigest()[:8]})"
