"""Any scikit-learn estimator as a step, by its import path. Building one runs its code."""

import inspect
import linecache
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from wtban.errors import InputError
from wtban.steps import ANY_TABLE, Kind, Step, Value

IMPORT_PATH = re.compile(r"[A-Za-z_]\w*(\.\w+)*[.:][A-Za-z_]\w*")
FLOWS = {  # what a plug-in in each role takes and gives
    "extractor": ((Kind.IMAGES,), Kind.TABLE),
    "scaler": (ANY_TABLE, Kind.TABLE),
    "selector": (ANY_TABLE, Kind.TABLE),
    "model": (ANY_TABLE, Kind.PROBABILITIES),
}
_installed: dict[str, str] = {}


class PluginStep(Step):
    """Its parameters are named `<role>__<argument>`, as in a scikit-learn pipeline."""

    def read(self, parameter: str, value: Any) -> Value:
        """This imports nothing, so that a stored study opens without the plug-in."""
        if value in ("True", "False"):  # as trials.csv has them
            return value == "True"
        for number in (int, float) if isinstance(value, str) and re.search(r"\d", value) else ():
            with suppress(ValueError):  # to YAML, 1e-3 is text
                return number(value)
        return value

    def _construct(self, arguments: dict[str, Any]) -> Any:
        direct = {name: _resolved(value) for name, value in arguments.items() if "__" not in name}
        nested = {name: _resolved(value) for name, value in arguments.items() if "__" in name}
        return resolve_name(self.estimator)(**direct).set_params(**nested)


def is_import_path(name: object) -> bool:
    return isinstance(name, str) and bool(IMPORT_PATH.fullmatch(name))


def is_plugin_parameter(name: str) -> bool:
    return name.partition("__")[0] in FLOWS and "__" in name


def plugin_step(role: str, path: str, given: Iterable[str]) -> Step:
    if role not in FLOWS:
        raise InputError(f"{role} cannot be an import path; got {path!r}.")
    prefix, (takes, gives) = f"{role}__", FLOWS[role]
    options = {name: name.removeprefix(prefix) for name in given if name.startswith(prefix)}
    return PluginStep(role, path, path, options=options, takes=takes, gives=gives)


def install(sources: Mapping[str, str]) -> None:
    """Make modules importable from their text, which is how they reach workers and models."""
    for name, source in sources.items():
        if _installed.get(name) == source:
            continue
        if (
            name in sys.modules
            and name not in _installed
            and not _is_from(sys.modules[name], source)
        ):
            raise InputError(f"{name}.py has the name of a module that is in use. Rename it.")
        sys.modules[name] = module = ModuleType(name)
        file = f"<{name}.py>"
        linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
        try:
            exec(compile(source, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            _installed.pop(name, None)
            raise
        _installed[name] = source


def installed_source(name: str) -> str | None:
    return _installed.get(name)


def modules_named(values: Iterable[object]) -> list[str]:
    """The top-level modules of those values that are import paths."""
    return list(dict.fromkeys(re.split("[.:]", str(v))[0] for v in values if is_import_path(v)))


def _is_from(module: ModuleType, source: str) -> bool:
    """Whether the user has imported that very file, as a notebook might."""
    with suppress(OSError, TypeError):
        return inspect.getsource(module).strip() == source.strip()
    return False


def _resolved(value: Any) -> Any:
    """An argument such as `sklearn.svm:LinearSVC` becomes that function, or one of that class."""
    if not (is_import_path(value) and ":" in value):
        return value
    found = resolve_name(value)
    return found() if isinstance(found, type) else found
