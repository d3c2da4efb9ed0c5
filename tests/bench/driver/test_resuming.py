"""A stored study goes on, whatever has happened to it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bench import run_study
from bench.record.folder import Record
from bench.results.summary import rebuild, summarise
from bench.search.finals import check_arms
from bench.search.schedule import Schedule
from tests.studies import assert_same_study
from wtban import InputError
from wtban.data.phantoms import phantoms
from wtban.models.svm import RbfSvm


@pytest.fixture
def space():
    shared = {"extractor": "thumbnail", "scaler": "standard", "model": "svm", "svm_c": 10}
    arms = {"top_k": {"selector": "top_k", "k": {"low": 4, "high": 60}}}
    arms["random"] = {"selector": "random_k", "k": 2}
    return {"refit_seeds": 1, "trials": 4, "parameters": shared, "arms": arms}


@pytest.fixture
def data():
    return phantoms(["nodule", "normal"], per_class=20).load(16)


@pytest.mark.parametrize("cause", ["time", "worker", "memory"])
def test_a_trial_that_failed_for_a_passing_cause_is_tried_again(
    simulate, data, tmp_path, monkeypatch, cause
):
    whole, folder = rebuild(simulate(tmp_path / "whole", data)), tmp_path / "study"
    schedule = Schedule(simulate(folder, data, stop_after=1), 2, None, True, lambda _: None)
    if cause == "memory":
        with monkeypatch.context() as patch:
            patch.setattr(RbfSvm, "fit", lambda *_, **__: np.empty(2**58, np.uint8))
            simulate(folder, data, trials=2)
    while cause != "memory" and (job := schedule.next_job()):
        if cause == "time":
            schedule.fail(job.key, "It met the time limit of 2 s")
        else:
            schedule.lost(job.key)
    with pytest.raises(InputError, match=r"arm random failed.*tries them again"):
        check_arms(Record(folder))
    results = rebuild(simulate(folder, data))
    assert_same_study(results.folder, whole.folder)
    assert any("same seed may not give the same study" in text for text in results.warnings)


def test_a_trial_that_failed_by_its_own_fault_is_not_tried_again(
    simulate, data, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(RbfSvm, "fit", lambda *_, **__: 1 / 0)
        simulate(tmp_path, data)
    assert not simulate(tmp_path, data).ran


@pytest.mark.parametrize("remains", [b"", b'{"job": {"ki\xff\0\n'])
def test_any_line_of_the_record_may_be_damaged_or_deleted(simulate, data, tmp_path, remains):
    whole = summarise(simulate(tmp_path, data))
    lines = (log := tmp_path / "record.jsonl").read_bytes().splitlines(keepends=True)
    for number in range(min(len(lines), 12)):
        log.write_bytes(b"".join([*lines[:number], remains, *lines[number + 1 :]]))
        summarise(Record(tmp_path))
        results = summarise(record := simulate(tmp_path, data))
        assert len(record.ran) <= 1 and results.warnings == whole.warnings
        name = "test_predictions"
        pd.testing.assert_frame_equal(results.tables[name], whole.tables[name])


@pytest.mark.parametrize("kept", [0, 0.02, 0.5])
def test_truncated_arrays_are_computed_again(simulate, data, tmp_path, kept):
    before = summarise(simulate(tmp_path, data)).comparison
    content = (file := tmp_path / "data.npz").read_bytes()
    file.write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match="Run the study's command again"):
        summarise(Record(tmp_path))
    with pytest.raises(InputError, match="gives other splits"):
        simulate(tmp_path, replace(data, groups=data.groups // 2))
    pd.testing.assert_frame_equal(summarise(simulate(tmp_path, data)).comparison, before)


def test_a_stored_study_keeps_its_splits_and_says_what_would_now_be_joined(
    simulate, data, tmp_path
):
    simulate(tmp_path, data, stop_after=2)
    before, log = pd.read_csv(tmp_path / "splits.csv"), (tmp_path / "record.jsonl").read_bytes()
    joined = replace(data, groups=data.groups // 2)
    looked = simulate(tmp_path, joined, dry_run=True, stop_after=0)
    assert looked.regrouping.joined == 20 and (tmp_path / "record.jsonl").read_bytes() == log
    simulate(tmp_path, joined)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "splits.csv"), before)
    alone = ((before["split"] == "test").groupby(before["number"] // 2).sum() == 1).sum()
    warning = summarise(Record(tmp_path)).warnings[0]
    assert "joins 20 of its groups" in warning and f"{alone} test images then share" in warning


def test_a_study_that_used_a_column_which_is_now_set_aside_says_so(simulate, data, tmp_path):
    simulate(tmp_path, data, stop_after=0, data="images")
    now = replace(data, digests=data.digests[::-1], set_aside={"row": "it counts"})
    with pytest.raises(InputError, match="today's reading sets aside row"):
        simulate(tmp_path, now, data="images")


def test_a_dry_run_lists_the_files_and_fixes_no_setting(
    write_images, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (write_images(tmp_path / "images") / "a" / "notes.txt").touch()
    for seed in 0, 1:
        assert run_study(data="images", dry_run=True, out="study", trials=10, seed=seed) is None
    written = {file.name for file in tmp_path.glob("study/[!.]*")}
    assert written == {"splits.csv", "audit_files.csv"} and not (tmp_path / "mlflow.db").exists()
    shown = " ".join(capsys.readouterr().out.split())
    for text in (
        "36 images of a, b, c",
        "atients were found",
        "1 not images",
        "bonferroni 4 top_k 3",
    ):
        assert text in shown
