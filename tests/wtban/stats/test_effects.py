import numpy as np
import optuna
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtban.stats.effects import COLUMNS, setting_effects

LISTS = {"model": ["dense", "cnn"], "dense1": [32, 64, 128, 256], "batch_size": [32, 64, 128]}
LISTS["wavelet"] = ["haar", "db2", "db4", "sym4", "coif1"]
RANGES = {"level": (1, 4), "k": (8, 4096), "learning_rate": (1e-4, 3e-3), "dropout": (0.0, 0.5)}
RANGES |= {"population": (10, 40), "mutation": (0.1, 0.5), "filters": (8, 64)}
LOG = ["k", "learning_rate"]
IDLE = ["batch_size", "wavelet", "dropout", "mutation"]
LAG = 6


def true_score(s):
    """Curved in log k. The cnn is 21 points behind at the smallest k, and 2 at the largest."""
    few = np.exp(-3 * np.log(s["k"] / 8) / np.log(512))
    cnn = s["model"] == "cnn"
    return (
        0.88
        - 0.15 * few
        - cnn * (0.01 + 0.2 * few)
        - 0.02 * (4 - s["level"]) * (0.5 + few)
        - 0.012 * np.log(s["learning_rate"] / 1e-3) ** 2
        - 0.02 * (s["dense1"] == 32)
        + 0.01 * (s["population"] - 40) / 30
        + cnn * 0.03 * (np.nan_to_num(s.get("filters", np.nan), nan=36) - 36) / 56
    )


def observed(truth, rng):
    """Heavy-tailed noise of 1 point at the best settings, and of 5 at the worst."""
    return truth + (0.01 + 0.1 * (0.88 - truth)) * rng.standard_t(5, np.shape(truth)) * 0.6**0.5


def search(seed, trials, sampler):
    rng, rows = np.random.default_rng(seed), []
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for number in range(trials):
        if number >= LAG:
            study.tell(number - LAG, rows[number - LAG]["score"])
        trial = study.ask()
        s = {name: trial.suggest_categorical(name, values) for name, values in LISTS.items()}
        for name, (low, high) in RANGES.items():
            if name != "filters" or s["model"] == "cnn":
                suggest = trial.suggest_int if isinstance(low, int) else trial.suggest_float
                s[name] = suggest(name, low, high, log=name in LOG)
        rows.append(s | {"score": float(observed(true_score(s), rng))})
    return pd.DataFrame(rows)


def tpe_search(seed):
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, group=True)
    return search(seed, 67, sampler)


def measure(searches):
    """For each setting: coverage, the true and estimated gains, and how often each verdict fell."""
    rows = []
    for trials in searches:
        settings = trials.drop(columns="score")
        table, advice = setting_effects(settings, trials.score, 0.02, LOG, LISTS)
        for a in advice:
            found = table[table.parameter == a.parameter]
            drawn = dict(settings[settings[a.parameter].notna()].items())
            drawn = {name: column.to_numpy() for name, column in drawn.items()}
            truth = np.array([true_score(drawn | {a.parameter: v}).mean() for v in found.value])
            truth -= truth.mean()
            covered = np.mean((found.ci_low <= truth) & (truth <= found.ci_high))
            verdicts = a.verdict == "matters", a.verdict == "does not matter"
            rows.append((a.parameter, covered, np.ptp(truth), a.gain, a.high, *verdicts))
    names = ["parameter", "covered", "true_gain", "gain", "high", "matters", "does_not"]
    found = pd.DataFrame(rows, columns=names).groupby("parameter").mean()
    print(found.round(3))
    return found


@pytest.fixture(scope="module")
def under_tpe():
    """By the number of trials."""
    searches = [tpe_search(seed) for seed in range(120)]
    return {trials: measure(s[:trials] for s in searches) for trials in (3, 15, 67)}


@pytest.mark.long
def test_planted_effects_are_covered_and_found_under_tpe(under_tpe):
    for found in under_tpe.values():
        assert found.covered.mean() >= 0.9
        assert found.matters[IDLE].max() <= 0.1
    assert under_tpe[67].matters["k"] >= 0.9


@pytest.mark.long
@pytest.mark.xfail(strict=True, reason="the steepest setting, k, is covered 87.5% of the time")
def test_each_setting_alone_is_covered_under_tpe(under_tpe):
    assert under_tpe[67].covered.min() >= 0.9


@pytest.mark.long
@pytest.mark.xfail(strict=True, reason="TPE goes where it matters little, and 49% find it")
def test_a_setting_that_interacts_is_found_under_tpe(under_tpe):
    assert under_tpe[67].matters["model"] >= 0.9


def test_planted_effects_are_covered_and_found_under_random_search():
    searches = [search(seed, 67, optuna.samplers.RandomSampler(seed)) for seed in range(8)]
    found = measure(searches)
    assert found.covered.mean() >= 0.9 and found.matters[IDLE].mean() <= 0.1
    assert found.matters[["k", "model"]].min() == 1


def test_a_setting_gets_no_credit_for_the_company_that_it_keeps():
    rng = np.random.default_rng(0)
    good = np.arange(120) % 2 == 1
    settings = pd.DataFrame({"level": 2 + 2 * good, "pack": good ^ (rng.random(120) < 0.15)})
    table, (level, pack) = setting_effects(settings, rng.normal(0.7 + 0.1 * good, 0.01), 0.02)
    assert (level.best, level.worst, level.verdict) == (4, 2, "matters")
    assert level.low < 0.1 < level.high and pack.verdict == "does not matter"
    assert table.effect.tolist() == pytest.approx([-0.05, 0.05, 0, 0], abs=0.005)


def test_a_range_is_shown_at_round_values_and_its_best_may_lie_inside():
    alpha, k = np.geomspace(1e-30, 1e-2, 30), np.random.default_rng(0).permutation(30) + 1001
    scores = 0.9 - (np.log10(alpha) + 16) ** 2 / 1000
    table, advice = setting_effects(pd.DataFrame({"alpha": alpha, "k": k}), scores, 0.02, ["alpha"])
    assert table.value[:5].tolist() == [1e-30, 1e-23, 1e-16, 1e-9, 1e-2]
    assert list(map(str, table.value[5:])) == ["1001", "1008", "1016", "1023", "1030"]
    assert advice[0].best == 1e-16 and advice[0].gain == pytest.approx(0.196, abs=0.01)


@given(st.integers(0, 999), st.integers(0, 15), st.sampled_from([0, 0.1]))
def test_few_and_untidy_trials_give_whole_tables_and_no_false_certainty(seed, n, spread):
    rng = np.random.default_rng(seed)
    choices = {"fine_tune": [0, 2, "all"], "k": [4, 16, None], "augment": [True, False, None]}
    choices |= {"fixed": ["haar"], "never": [None], "trunk": list("abcdefghijklmnop")}
    drawn = {name: [v[i] for i in rng.integers(len(v), size=n)] for name, v in choices.items()}
    settings = pd.DataFrame(drawn | {"dropout": rng.random(n)}, index=rng.permutation(n))
    scores = np.where(rng.random(n) < 0.1, np.nan, rng.normal(0.6, spread, n))
    table, advice = setting_effects(settings, scores, 0.02)
    varied = settings.columns[settings[np.isfinite(scores)].nunique() > 1]
    assert list(table) == COLUMNS and {a.parameter for a in advice} == set(varied)
    assert ((table.ci_low < table.effect) & (table.effect < table.ci_high)).all()
    for a in advice:
        effects = dict(table[table.parameter == a.parameter][["value", "effect"]].to_numpy())
        assert a.gain == pytest.approx(effects[a.best] - effects[a.worst])
        assert a.gain == pytest.approx(np.ptp(list(effects.values())))
        assert 0 <= a.low <= a.gain <= a.high
        assert n > 4 or a.verdict == "not known"
