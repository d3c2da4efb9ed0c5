"""The study protocol, on the real schedule and jobs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bench.record.entries import Trial
from bench.record.folder import Record
from bench.results.scored import times_scored
from bench.results.summary import rebuild, summarise
from bench.search.finals import check_arms
from bench.search.pruning import median_curve
from bench.search.schedule import Schedule
from bench.study.jobs import Job
from wtban import InputError, NetworkClassifier, load_model
from wtban.data.phantoms import phantoms


@pytest.fixture(scope="module")
def data():
    return phantoms(per_class=40).load(32)


def essence(outcomes):
    volatile = {"wall_s", "cpu_s", "spent_s", "node"}
    return {outcome.job.key: outcome.model_dump(exclude=volatile) for outcome in outcomes}


def test_the_same_seed_gives_the_same_trials_however_they_are_run(simulate, space, data, tmp_path):
    either = space["arms"]["bonferroni"] | space["arms"]["top_k"]
    either["selector"] = ["bonferroni", "top_k"]  # so its other parameters are conditional
    space["arms"] = {"either": either, "ga": space["arms"]["ga"]}
    options = {"trials": 34, "lag": 3, "test": False, "prune": True}  # past TPE's random start
    alone = simulate(tmp_path / "alone", data, share=False, **options)
    assert {trial.status for trial in alone.trials()} >= {"ok", "pruned"}
    simulate(tmp_path / "resumed", data, workers=5, **options | {"trials": 9})
    simulate(tmp_path / "resumed", data, workers=6, stop_after=17, **options)
    resumed = simulate(tmp_path / "resumed", data, workers=3, **options)
    assert len(resumed.ran) == 34 - 9 - 17
    assert essence(resumed.trials()) == essence(alone.trials())
    other = simulate(tmp_path / "other", data, **options | {"trials": 2, "seed": 1})
    assert other.trials()[0].job.params != alone.trials()[0].job.params


@pytest.mark.parametrize("folds", [None, 2])
def test_noise_in_place_of_the_test_images_changes_nothing_fitted(simulate, data, tmp_path, folds):
    clean = simulate(tmp_path / "clean", data, trials=6, folds=folds)
    images, test = data.images.copy(), clean.arrays.test["main"]
    images[test] = np.random.default_rng(0).random(images[test].shape)
    noisy = simulate(tmp_path / "noisy", replace(data, images=images), trials=6, folds=folds)
    before, after = essence(clean.ran), essence(noisy.ran)
    assert before != after
    for outcome in [*before.values(), *after.values()]:
        outcome.pop("probabilities", None)
    assert before == after


def test_shuffled_labels_give_chance_on_the_test_set(simulate, space, tmp_path):
    del space["size_controls"]
    data = phantoms(per_class=250).load(32)
    data.labels = np.random.default_rng(0).permutation(data.labels)
    results = summarise(simulate(tmp_path, data, trials=9))
    scores = results.comparison["test_balanced_accuracy"].dropna()
    assert len(scores) >= 6 and scores.between(0.16, 0.34).all()  # three standard errors
    assert not any("Shortcut" in warning for warning in results.warnings)


def test_trials_share_tables_and_statistics_yet_are_charged_in_full(
    simulate, space, data, tmp_path
):
    space["parameters"]["level"] = 2
    record = simulate(tmp_path, data, trials=9, test=False)
    assert record.computed == 2
    assert len({trial.wall_s["features"] for trial in record.trials()}) == 1


def test_an_arm_that_selects_nothing_gets_a_blank_row(simulate, space, data, tmp_path):
    space["arms"]["bonferroni"]["alpha"] = 1e-200
    results = summarise(simulate(tmp_path, data, trials=6))
    assert results.trials.query("arm == 'bonferroni'")["status"].tolist() == ["empty"] * 2
    blank = results.comparison.set_index("arm")["test_accuracy"].isna()
    assert blank[blank].index.tolist() == ["bonferroni"]


def test_an_arm_that_always_fails_ends_the_study_untested(simulate, space, data, tmp_path):
    space["arms"]["top_k"]["learning_rate"] = 1e30
    record = simulate(tmp_path, data, trials=6)
    with pytest.raises(InputError, match=r"Every trial of arm top_k failed.*The loss is"):
        check_arms(record)
    assert times_scored(record) == 0
    assert any("2 trial(s) failed" in warning for warning in summarise(record).warnings)


def test_looks_at_the_test_set_are_counted(simulate, space, data, tmp_path):
    del space["size_controls"]
    explored = summarise(simulate(tmp_path, data, trials=3, test=False))
    assert explored.comparison["test_accuracy"].isna().all()
    assert times_scored(explored.record) == 0
    assert times_scored(simulate(tmp_path, data, trials=3)) == 1
    again = simulate(tmp_path, data, trials=3)
    assert (again.ran, times_scored(again)) == ([], 1)
    untested = summarise(simulate(tmp_path, data, trials=15, test=False))
    assert any("predate the last 12 trials" in warning for warning in untested.warnings)
    extended = summarise(simulate(tmp_path, data, trials=15))
    assert any("scored 2 times" in warning for warning in extended.warnings)


def test_a_changed_study_is_refused_with_what_changed(simulate, space, data, tmp_path):
    simulate(tmp_path, data, stop_after=0)
    with pytest.raises(InputError, match="--seed was 0 and is now 3"):
        simulate(tmp_path, data, seed=3)
    with pytest.raises(InputError, match="images, labels or masks differ from those"):
        simulate(tmp_path, phantoms(per_class=41).load(32), data="xrays")
    space["parameters"]["epochs"] = 5
    with pytest.raises(InputError, match="search space differs in epochs"):
        simulate(tmp_path, data)


def test_half_a_line_left_by_a_crash_is_dropped(simulate, data, tmp_path):
    simulate(tmp_path, data, stop_after=2)
    log = tmp_path / "record.jsonl"
    log.write_bytes(log.read_bytes()[:-30])
    assert len(simulate(tmp_path, data, trials=3, test=False).ran) == 2
    assert len(Record(tmp_path).trials()) == 3


def test_a_time_budget_is_shared_equally_and_only_cuts_the_sequence(simulate, data, tmp_path):
    schedule = Schedule(simulate(tmp_path, data, stop_after=0), 1000, 60, False, lambda _: None)
    cost = {"bonferroni": 1, "top_k": 2, "ga": 5}
    while job := schedule.next_job():
        schedule.finish(Trial(job=job, status="empty", spent_s=cost[job.arm]), {})
    record = Record(tmp_path)
    for first, arm in enumerate(cost):
        numbers = [trial.job.number for trial in record.trials(arm=arm)]
        assert numbers == list(range(first, 3 * 20 // cost[arm], 3))


def test_a_job_that_keeps_killing_its_worker_fails(simulate, data, tmp_path):
    schedule = Schedule(simulate(tmp_path, data, stop_after=0), 3, None, False, lambda _: None)
    for _ in range(3):
        job = schedule.next_job()
        schedule.lost(job.key)
    [trial] = Record(tmp_path).trials()
    assert (trial.job.number, trial.status) == (0, "failed")


def test_a_failed_final_is_tried_again_and_the_old_model_keeps_its_card(
    simulate, space, data, tmp_path, monkeypatch
):
    del space["size_controls"]
    old = rebuild(simulate(tmp_path, data, trials=3)).scored.winner.job.params
    card = (tmp_path / "model" / "README.md").read_text()
    with monkeypatch.context() as patch:
        patch.setattr(NetworkClassifier, "to_keras", lambda _: Path("/home/someone/x.keras").stat())
        results = rebuild(simulate(tmp_path, data, trials=15))
    new = results.scored.winner.job.params
    assert load_model(tmp_path).params == old != new
    assert (tmp_path / "model" / "README.md").read_text() == card
    warnings = " ".join(results.warnings)
    assert "another round" in warnings and "'x.keras'" in warnings and "someone" not in warnings
    assert len(simulate(tmp_path, data, trials=15).ran) == 1
    assert load_model(tmp_path).params == new


def test_trials_are_pruned_below_medians_of_what_finished_trials_had_reached():
    def trial(status, curve):
        job = Job(kind="trial", task="main", arm="a", params={})
        return Trial(job=job, status=status, curves={"val_balanced_accuracy": curve})

    finished = [trial("ok", [x, x + 0.1] + [0.0] * 8) for x in (0.1, 0.2, 0.4, 0.5)]
    assert median_curve(finished[:3]) == []
    assert median_curve([*finished, trial("pruned", [0, 0])]) == pytest.approx([0] + [0.4] * 9)
