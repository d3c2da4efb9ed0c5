"""Reading a space from YAML."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from search_spaces.plugins import load_plugins
from search_spaces.schema import Space
from search_spaces.variants import read_space, sized
from wtban.backbones.names import source_of
from wtban.errors import InputError, listed

FOLDER = Path(__file__).parent
MAX_BYTES = 100_000
MAX_DEPTH = 8


def built_in_spaces() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.yaml"))


def load_space(name_or_file: str | Path) -> Space:
    built_in = name_or_file in built_in_spaces()
    file = FOLDER / f"{name_or_file}.yaml" if built_in else Path(name_or_file)
    if not file.is_file():
        raise InputError(
            f"--space {name_or_file} is neither a file nor a built-in space "
            f"({listed(built_in_spaces())})."
        )
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is over {MAX_BYTES // 1000} kB, too large for a space file.")
    try:
        with file.open("rb") as stream:
            content = yaml.load(stream, _Loader)
    except (yaml.YAMLError, OSError) as error:
        raise InputError(f"{file} cannot be read as YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{file} should hold `parameters:` and `arms:`, like selectors.yaml.")
    space = read_space(content | {"plugins": {}}, file)
    smaller, _ = sized(space, gpu=False, origin=file)  # so that a mistake shows on every machine
    overrides = space.without_gpu.get("parameters"), *space.without_gpu.get("arms", {}).values()
    for domains in filter(None, [space.parameters, *space.arms.values(), *overrides]):
        if isinstance(backbone := domains.get("backbone"), str | list):
            domains["backbone"] = _beside(file, backbone)
    space.plugins = load_plugins(space, file) | load_plugins(smaller, file)
    return space


def _beside(file: Path, backbone: Any) -> Any:
    """A weights file's path is taken from the space's folder."""
    if isinstance(backbone, list):
        return [_beside(file, one) for one in backbone]
    source = source_of(backbone)
    return str(replace(source, file=source.file and file.parent / source.file))


class _Loader(yaml.SafeLoader):
    """Also refuses deep nesting, and repeated keys, of which YAML would drop all but the last."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {MAX_DEPTH} deep")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        seen: Counter[str] = Counter()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            seen[key.value] += 1
            if seen[key.value] > 1:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats {key.value!r}")
        return node

    def flatten_mapping(self, node: Any) -> None:
        super().flatten_mapping(node)
        if len(node.value) > 1000:  # merges of merges grow exponentially
            raise yaml.YAMLError(f"line {node.start_mark.line + 1} has over 1,000 entries")
