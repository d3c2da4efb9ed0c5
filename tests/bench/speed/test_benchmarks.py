"""Each benchmark, at a tiny size. Their timings are not judged."""

import re
from functools import cache

from bench.speed import scaling, search

TIMES = r" +[\d.]+ +[\d.]+ +[\d.]+"


def test_a_ratio_is_printed_for_each_row(command, tmp_path):
    result = command("bench.speed", "--size", 40, "--only", "wavelet", cwd=tmp_path)
    rows = re.findall(rf"^wavelet (\w+){TIMES}$", result.stdout, re.MULTILINE)
    assert rows == ["haar", "db4", "energy"], result.stderr


def test_a_study_is_timed_beside_the_stock_one(command, tmp_path):
    options = "--size", 40, "--trials", 3, "--only", "study, command"
    result = command("bench.speed", *options, cwd=tmp_path)
    row = rf"study, command{TIMES}  3 trials, mean score [\d.]+% \(stock [\d.]+%\), peak [\d.]+ GB"
    assert re.search(row, result.stdout), result.stderr


def test_a_search_is_scored_on_fresh_phantoms(monkeypatch, capsys):
    monkeypatch.setattr(search, "VARIANTS", {"random": search.VARIANTS["random"] | {"workers": 1}})
    monkeypatch.setattr(search, "FRESH_PER_CLASS", 25)
    monkeypatch.setattr(search, "REFITS", 1)
    search.main(seeds=1, trials=3)
    found = re.search(r"random, seed 0, cpu_s (\S+), .* fresh_score (\S+)", capsys.readouterr().out)
    assert float(found[1]) > 0 and 25 < float(found[2]) <= 100


def test_sleeping_workers_are_followed(monkeypatch, capsys):
    tiny = cache(lambda alone=scaling._alone: alone(scaling.sleeping_trials, 6, 1, 2, (0.01, 0.02)))
    monkeypatch.setattr(scaling, "_alone", lambda *_: tiny())
    scaling.main(workers=1)
    assert len(tiny().spans) == 6 and 0 < tiny().busy(1) < 1 and tiny().driver_gb > 0
    assert len(capsys.readouterr().out.splitlines()) == 4


def test_the_busy_share_leaves_out_the_start_and_the_end():
    timeline = scaling.Timeline([(0, 4), (2, 8), (5, 9), (10, 30)])
    assert (timeline.busy(2), timeline.seconds) == ((2 + 6 + 4) / (2 * 8), 30)
