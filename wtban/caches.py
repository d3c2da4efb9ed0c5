"""Where disk caches live."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wtban" / name


def redirect_matplotlib() -> None:
    """Call before Matplotlib, or Keras, is imported, or it makes two folders in the user's home."""
    os.environ.setdefault("MPLCONFIGDIR", str(cache_folder("matplotlib")))
