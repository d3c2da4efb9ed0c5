"""The layout shows the design: imports run one way, and only the commands are loose."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMANDS = ["run", "report", "predict", "ui"]
FOLDERS = [
    "cluster",
    "study",
    "record",
    "execution",
    "search",
    "results",
    "tracking",
    "cli",
    "prediction",
    "driver",
    "speed",
]
# Each may import those before it.
ORDER = ["wtban", "search_spaces", *(f"bench.{name}" for name in FOLDERS + COMMANDS)]


def imported(file):
    """Dotted names too, since `import keras` is enough to reach `keras.src`."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            yield ast.unparse(node)


def test_only_the_commands_are_loose():
    bench = ROOT / "bench"
    assert {file.stem for file in bench.glob("*.py")} == {*COMMANDS, "__init__"}
    assert {file.parent.name for file in bench.glob("*/__init__.py")} == set(FOLDERS)


@pytest.mark.parametrize("part", ORDER[: -len(COMMANDS)])
def test_imports_run_one_way(part):
    forbidden = ORDER[ORDER.index(part) + 1 :] + ["bench.run_study"] * (part != "bench.speed")
    forbidden += ["keras.src"] + ["ray", "optuna", "mlflow"] * (not part.startswith("bench"))
    files = list(ROOT.joinpath(*part.split(".")).rglob("*.py"))
    found = [(file.name, name) for file in files for name in imported(file)]
    starts = tuple(f"{name}." for name in forbidden)
    assert found and not [(file, name) for file, name in found if f"{name}.".startswith(starts)]
