"""Bad input is refused before any work starts, and files read as people save them."""

import sys

import pytest

from bench import run_study
from bench.cluster import memory
from bench.driver import running
from bench.record.folder import locked
from bench.study.options import read_options
from bench.study.replay import read_replay
from search_spaces import load_space
from wtban import InputError

HEADER = "trial,selector,level,alpha,k,model,dense1,dense2,dropout,learning_rate,batch_size"
CLEAN = f"""{HEADER}
0,bonferroni,2,1e-05,,cnn,32,16,0.25,0.001,64
7,top_k,1,,1024,dense,8,8,0,0.01,32
"""


@pytest.fixture(autouse=True)
def no_ray(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "run_jobs", lambda *_: pytest.fail("work began"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": 0}, "--trials should be greater than or equal to 1; got 0"),
        ({"trials": 2}, "at least 3, one per arm"),
        ({"trails": 5}, "--trails is not a known"),
        ({"test_size": 1.5}, "--test-size should be a share under 1"),
        ({"test_size": float("nan")}, "--test-size should be a finite number"),
        ({"test_size": 9, "per_class": 10}, "too few for training"),
        ({"test_size": 50, "per_class": 10}, "too few for"),
        ({"per_class": 3}, "Class 'consolidation' has 3 distinct samples"),
        ({"per_class": 6, "folds": 9}, "too few for 9 folds"),
        ({"per_class": 6, "outer_folds": 9}, "too few for --outer-folds 9"),
        ({"outer_folds": 3, "test_size": 0.3}, "leave out --test-size"),
        ({"time_budget": "soon"}, "--time-budget should be a duration"),
        ({"classes": "normal"}, "two classes or more"),
        ({"per_class": 6, "positive": "nodule"}, "--positive needs exactly two classes"),
        ({"sampler": "grid"}, "--sampler should be 'tpe' or 'random'"),
        ({"tracking_uri": "sqlite:///no/such/mlflow.db"}, "a folder that exists"),
        ({"tracking_uri": "mlruns"}, "--tracking-uri should be like"),
        ({"replay": "none.csv"}, "none.csv cannot be read"),
        ({"per_class": 6, "two_class": "normal"}, "two different classes"),
        ({"backbone": "alexnet"}, "--backbone should be a name"),
        ({"gpus_per_trial": 0.5}, "no NVIDIA GPU"),
        ({"by": "sex"}, "--by has no use with the phantoms"),
        ({"train_sizes": "24,lots"}, "--train-sizes"),
        ({"data": "nowhere"}, "nowhere does not exist"),
        ({"per_class": 10**9}, "Use --per-class to keep"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(options, message, tmp_path):
    with pytest.raises(InputError) as error:
        run_study(quiet=True, **options)
    assert message in str(error.value)
    assert not list(tmp_path.iterdir())


def test_a_folder_in_use_or_with_other_files_is_left_alone(tmp_path):
    with locked(tmp_path / "busy"), pytest.raises(InputError, match="Another process is using"):
        run_study(per_class=6, out="busy")
    (tmp_path / "trials.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        run_study(per_class=6, out=tmp_path)
    assert (tmp_path / "trials.csv").read_text() == "mine"


def test_the_command_gives_one_line_and_no_traceback(command, tmp_path, write_images):
    file = next(write_images(tmp_path / "images").rglob("*.png"))
    file.write_bytes(file.read_bytes()[:500])
    result = command("bench.run", "--data", "images", cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and file.name in line and "Replace or remove it" in line


@pytest.mark.parametrize("name", ["run", "report", "predict", "ui", "speed"])
def test_help_loads_no_heavy_library(command, tmp_path, name):
    prefix = ["env", "PYTHONPROFILEIMPORTTIME=1"] if sys.platform != "win32" else []
    result = command(f"bench.{name}", "--help", cwd=tmp_path, prefix=prefix)
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "Usage:" in result.stdout and "typer" in loaded
    assert not loaded & {"numpy", "ray", "mlflow", "tensorflow"}


def test_workers_and_cache_shrink_to_the_memory_at_hand(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 8e9)
    workers, cache, _ = memory.plan_memory(memory.Footprint(24_000, 128**2), None, 5.2)
    assert workers == 1 and 1.57e9 < cache < 3.5e9
    with pytest.raises(InputError, match="Use --workers 1 or fewer"):
        memory.plan_memory(memory.Footprint(24_000, 128**2), 2, 5.2)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("90s", 90), ("10 min", 600), ("1H30m", 5400), ("0.5h", 1800)]
)
def test_durations(text, seconds):
    assert read_options({"time_budget": text}).time_budget == seconds


def replay(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    return read_replay(tmp_path / "list.csv", load_space("selectors"))


def test_a_replay_takes_what_it_leaves_out_from_the_space(tmp_path):
    first, second = replay(tmp_path, CLEAN)
    assert (first.arm, first.params["alpha"], first.params["wavelet"]) == (
        "bonferroni",
        1e-5,
        "haar",
    )
    assert (second.number, second.params["k"], second.prune_below) == (7, 1024, [])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.upper().replace("_RATE", " RATE"),
        CLEAN.replace(",", " , "),
        "My trials,,\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        CLEAN.replace(",,", ",NA,").replace("1024", "1024.0"),
    ],
)
def test_a_replay_reads_the_same_however_it_was_saved(tmp_path, text):
    assert replay(tmp_path, text) == replay(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1024", '"1,000"', "Line 3 of .*k is '1,000', which is ambiguous"),
        ("1024", "", "Line 3 of .*top_k needs a value for k"),
        ("0.25", "25%", "Line 2 of .*dropout should be a valid number"),
        ("dropout", "drop", "no parameter 'drop'"),
        ("7,", "0,", "trial 0 is listed twice"),
        ("0.25", "0,25", "Line 2 of .* more cells than the header"),
        ("selector", "method", "no header row with a column named selector"),
    ],
)
def test_a_bad_replay_names_the_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        replay(tmp_path, CLEAN.replace(old, new))
