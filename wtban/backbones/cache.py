"""Backbones as `.keras` files in the cache. Finding one that is there loads no Keras."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from wtban.backbones.names import source_of
from wtban.caches import cache_folder
from wtban.files import replacing

VERSION = 1  # of the conversion
FOLDER = "trunks"  # where users' caches have them


def cache_file(name: str) -> Path:
    return cache_folder(FOLDER) / f"{re.sub(r'[^a-z0-9_.@-]+', '-', name)}.v{VERSION}.keras"


def is_cached(name: str) -> bool:
    """A damaged file counts as missing."""
    try:
        with zipfile.ZipFile(cache_file(name)) as archive:
            return archive.testzip() is None
    except (OSError, zipfile.BadZipFile):
        return False


def keep(name: str, write: Callable[[Path], object]) -> None:
    with replacing(cache_file(name)) as partial:
        write(partial)


def backbone_file(backbone: str) -> Path:
    """The backbone's file, which is fetched and converted if need be."""
    source = source_of(backbone)
    if not is_cached(name := source.name()):
        from wtban.backbones.conversion import convert

        keep(name, convert(source).save)
    return cache_file(name)
