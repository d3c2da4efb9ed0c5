"""Loading and checking the plug-ins that a space names. This runs their code."""

from pathlib import Path

from search_spaces.schema import Space
from wtban import plugins
from wtban.errors import InputError
from wtban.steps import ROLES

MAX_BYTES = 1_000_000


def load_plugins(space: Space, file: Path) -> dict[str, str]:
    """The text of each module beside `file` that the space names."""
    names = {name for arm in space.arms for name in space.domains(arm)}
    used = sorted(name for name in names if name in ROLES or plugins.is_plugin_parameter(name))
    modules = plugins.modules_named(value for name in used for value in space.values(name))
    beside = [path for name in modules if (path := file.with_name(f"{name}.py")).is_file()]
    sources = {}
    for path in beside:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB. Install it as a package.")
        try:
            sources[path.stem] = path.read_text(encoding="utf-8-sig")
            plugins.install({path.stem: sources[path.stem]})
        except Exception as error:
            raise InputError(
                f"{path} cannot be imported: {type(error).__name__}: {error}"
            ) from None
    for arm, step in space.steps():
        if isinstance(step, plugins.PluginStep):
            try:
                estimator = step.build(space.first_values(arm))
            except Exception as error:
                raise InputError(
                    f"{file}: arm {arm}: {step.name} cannot be built: "
                    f"{type(error).__name__}: {error}"
                ) from None
            needed = ["fit", "predict" if step.role == "model" else "transform"]
            if lacking := [method for method in needed if not hasattr(type(estimator), method)]:
                raise InputError(f"{file}: {step.name} is no {step.role}: it has no {lacking[0]}.")
    return sources
