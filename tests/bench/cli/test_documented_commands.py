"""Every command in the README and the docs. Studies are run as far as a dry run goes, on a small
data set. The other commands are parsed here, and run in their own tests."""

import re
import shlex
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import typer

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("docs/**/*.yaml")]
COMMAND = re.compile(r"python -m (bench\.[^`\n]+)")
LINES = {
    shlex.join(shlex.split(line, comments=True))
    for page in PAGES
    for line in COMMAND.findall(page.read_text(encoding="utf-8").replace("\\\n", " "))
}


@pytest.fixture(scope="module")
def data(tmp_path_factory, write_images):
    """A folder for each patient inside each class's, and a manifest with masks and sites."""
    root, rows = tmp_path_factory.mktemp("documented"), []
    write_images(root / "images", per_class=30, names=["Normal", "Lung_Opacity", "COVID"])
    for number, file in enumerate(sorted(root.rglob("*.png"))):
        (own := file.with_suffix("")).mkdir()
        image = file.rename(own / f"{number}.png")
        rows.append([image, image, file.parent.name, "ABC"[number % 3], "FM"[number % 2]])
    table = pd.DataFrame(rows, columns=["image", "mask", "label", "site", "sex"])
    table.to_csv(root / "labels.csv", index=False)
    return root


def test_each_command_is_documented():
    names = {f"bench.{name}" for name in ("run", "report", "predict", "ui", "speed")}
    assert names <= {line.split()[0] for line in LINES}


@pytest.mark.parametrize("line", sorted(line for line in LINES if " " in line))
def test_a_documented_command_works(line, data, tmp_path, monkeypatch):
    name, *arguments = shlex.split(line)
    app = typer.Typer()
    app.command()(main := import_module(name + ".__main__" * (name == "bench.speed")).main)
    given = typer.main.get_command(app).make_context(name, arguments).params
    assert any(given.values())
    if name == "bench.run":
        monkeypatch.chdir(tmp_path)
        if given["data"]:
            given["data"] = data / ("labels.csv" if given["data"].endswith(".csv") else "images")
        main(**given | {"out": "study", "dry_run": True})
        assert set(pd.read_csv("study/splits.csv")["split"]) == {"train", "validation", "test"}
