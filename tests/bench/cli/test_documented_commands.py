"""Every command in the README and the docs. Studies are run as far as a dry run goes, on a small
data set. The other commands are parsed here, and run in their own tests. The options,
names and links that the pages mention are checked too."""

import re
import shlex
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pytest
import typer

import wtban
from bench.study.options import Options, flag

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("docs/**/*.yaml")]
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
MANUAL = "\n".join(TEXTS.values())
COMMAND = re.compile(r"python -m (bench\.[^`\n]+)")
LINES = {
    shlex.join(shlex.split(line, comments=True))
    for line in COMMAND.findall(MANUAL.replace("\\\n", " "))
}
# A file that a page shows is named in its first line, or just before it.
FILES = [
    *re.findall(r"```\w+\n# (\w+\.(?:py|yaml))\n(.*?)```", MANUAL, re.DOTALL),
    *re.findall(r"`(\w+\.csv)`:\n\n```csv\n(.*?)```", MANUAL, re.DOTALL),
]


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
    table["view"] = ["PA", "AP", "PA", "AP", "L"] * (len(table) // 5)
    table.to_csv(root / "labels.csv", index=False)
    return root


def test_each_command_is_documented():
    names = {f"bench.{name}" for name in ("run", "report", "predict", "ui", "speed")}
    assert names <= {line.split()[0] for line in LINES}


@pytest.mark.parametrize("line", sorted(line for line in LINES if re.search(" (?!--help)", line)))
def test_a_documented_command_works(line, data, tmp_path, monkeypatch):
    name, *arguments = shlex.split(line)
    app = typer.Typer()
    app.command()(main := import_module(name + ".__main__" * (name == "bench.speed")).main)
    given = typer.main.get_command(app).make_context(name, arguments).params
    assert any(given.values())
    # test_public_sets.py runs the commands that name a finding, each on files like its set's.
    if name == "bench.run" and not given["finding"]:
        monkeypatch.chdir(tmp_path)
        for file, text in FILES:
            Path(file).write_text(text, encoding="utf-8")
        if given["data"]:
            given["data"] = data / ("labels.csv" if given["data"].endswith(".csv") else "images")
        main(**given | {"out": "study", "tracking_uri": None, "workers": 1, "dry_run": True})
        assert set(pd.read_csv("study/splits.csv")["split"]) >= {"train", "test"}


def test_the_table_of_options_has_them_all_and_no_others():
    section = TEXTS[ROOT / "docs/studies.md"].split("## Options")[1].split("\n## ")[0]
    first_cells = "".join(re.findall(r"^\| `--.*? \| ", section, re.MULTILINE))
    documented = {f"--{name}" for name in re.findall(r"--(?:no-)?([a-z-]+)", first_cells)}
    assert documented == set(map(flag, Options.model_fields))


def test_the_documented_python_names_exist():
    for name in set(re.findall(r"(?<![\w/.])(?:wtban|bench)(?:\.\w+)+", MANUAL)):
        resolve_name(name)
    classes = re.findall(r"`([A-Z]\w+)\(", TEXTS[ROOT / "docs/python.md"])
    assert {*classes, "InputError", "load_model"} == set(wtban.__all__)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def test_every_link_and_anchor_leads_somewhere():
    def leads_somewhere(page, path, anchor):
        if not (target := page.parent / path if path else page).exists():
            return False
        headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE) if anchor else [""]
        return anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}

    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    ]
    assert links and not [link for link in links if not leads_somewhere(*link)]
