"""The forecast's arrays, on synthetic draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_horizon.analysis.forecast.backtest import backtest, line_ends, predictions
from bayes_horizon.analysis.forecast.paths import Paths, Projection
from bayes_horizon.analysis.forecast.shapes import SHAPES, Priors, bent
from bayes_horizon.analysis.frontier import Frontier
from bayes_horizon.analysis.scope import Scope
from bayes_horizon.results import Interval, quantiles
from benchmarks.forecasts import forecast_ends, scored, simulate_histories

NOW = 739_000
DAYS = np.arange(-1500.0, 1, 60)
TRUTHS = {
    "exponential": DAYS / 120,
    "changepoint": np.where(DAYS < -600, -5 + (DAYS + 600) / 400, DAYS / 120),
    "compounding": np.log1p(np.log(0.88) * DAYS / 120) / np.log(0.88),
}


def project(medians, days=DAYS, noise=0.05, shared=0.0, **priors):
    rng = np.random.default_rng(0)
    draws = rng.normal(medians, noise, (2000, len(days))) + rng.normal(0, shared, (2000, 1))
    return Projection.of(Frontier.of(draws, NOW + days), 1, Priors(**priors))


def a_year_ahead(projection):
    return projection.paths().at([NOW + 365])[:, 0]


def test_each_doubling_on_a_bent_clock_takes_a_fixed_factor_of_the_last():
    days = np.cumsum([0, 100, 90, 81, 72.9])
    doublings = bent(days, np.array(1 / 1000))
    assert np.diff(doublings) == pytest.approx(doublings[1])
    assert bent(np.array([1000.0, 2000]), np.array(1 / 1000)).tolist() == [np.inf, np.inf]


def test_paths_are_read_across_infinite_ends():
    paths = Paths(np.array([0.0, 10, 20]), np.array([[0, 2, np.inf], [-np.inf, 1, 1]]))
    assert paths.at([0, 5, 10, 15]).tolist() == [[0, 1, 2, np.inf], [-np.inf, -np.inf, 1, 1]]
    assert paths.reaches(0).tolist() == [0, 10]
    assert paths.reaches(0.9).tolist() == [5, 10]
    assert paths.reaches(3).tolist() == [11, np.inf]


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_finds_its_own_history_but_leaves_weight_to_the_others(shape):
    projection = project(TRUTHS[shape], scatter=0.05)
    assert max(projection.weights, key=projection.weights.get) == shape
    assert min(projection.weights.values()) >= 0.1 - 1e-9
    assert sum(projection.weights.values()) == pytest.approx(1)
    assert 1 / np.median(projection.alone(shape).rate) == pytest.approx(120, rel=0.05)


def test_the_compounding_shape_recovers_its_factor():
    curves = project(TRUTHS["compounding"], scatter=0.05).shapes["compounding"]
    assert np.median(curves.doubling_factor) == pytest.approx(0.88, abs=0.01)


def test_without_drift_the_exponential_gives_the_textbook_prediction_interval():
    days = DAYS[::4] - DAYS[::4][-1]
    medians = days / 60 + np.random.default_rng(3).normal(0, 0.3, len(days))
    projection = project(medians, days, noise=0, drift=0, scatter_points=0).alone("exponential")
    expected = line_ends(Frontier.of(medians[None], NOW + days), np.array([NOW + 365]), 0.8)
    found = quantiles(a_year_ahead(projection), [0.5, 0.1, 0.9])
    assert found == pytest.approx(expected[:, 0], abs=0.06)


def test_drift_widens_a_forecast():
    still, drifting = (
        Interval.of(a_year_ahead(project(TRUTHS["exponential"], drift=d).alone("exponential")))
        for d in (0, 0.25)
    )
    assert drifting.upper - drifting.lower > 2 * (still.upper - still.lower)


def test_an_error_that_all_agents_share_carries_into_the_future_whole():
    projection = project(TRUTHS["exponential"], shared=1.0)
    today = projection.frontier.record[:, -1]
    assert stats.linregress(today, a_year_ahead(projection)).slope == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("shape", SHAPES)
def test_paths_never_fall_and_dates_agree_with_horizons(shape):
    paths = project(TRUTHS[shape], noise=0.5).paths()
    assert (paths.horizons[:, 1:] >= paths.horizons[:, :-1]).all()
    days = NOW + np.array([-700, -60, -1, 0, 1, 200, 365, 3000])
    for horizon in (-3, 0.5, 4, 30):
        assert ((paths.at(days) >= horizon) == (paths.reaches(horizon)[:, None] <= days)).all()


def test_the_past_is_the_record_so_far():
    paths = project(TRUTHS["exponential"], noise=0).paths()
    assert paths.at(NOW + np.array([-61, -60, -1, 0]))[0].tolist() == [-1, -0.5, -0.5, 0]


def test_a_short_path_is_the_start_of_the_long_one():
    projection = project(TRUTHS["exponential"])
    assert (projection.paths(NOW + 365).at([NOW + 365])[:, 0] == a_year_ahead(projection)).all()


def test_speeding_up_can_be_unbounded_and_no_growth_never_arrives():
    assert np.isinf(project(TRUTHS["compounding"]).paths().at([NOW + 3000])).mean() > 0.1
    assert np.isinf(project(np.zeros_like(DAYS), noise=0.3).paths().reaches(3)).mean() > 0.4


def test_a_record_that_has_stood_for_years_slows_the_forecast():
    stalled = project(np.where(DAYS <= -780, (DAYS + 780) / 120, -0.5))
    assert np.median(a_year_ahead(stalled)) < 1
    assert np.mean(stalled.mixed.speedup < 1) > 0.8


def test_infinite_horizons_give_no_nan():
    draws = np.tile(TRUTHS["exponential"], (300, 1))
    draws[:10], draws[10:20, -1], draws[20:30, :5] = -np.inf, np.inf, -np.inf
    future = a_year_ahead(Projection.of(Frontier.of(draws, NOW + DAYS), 1))
    assert future[:20].tolist() == [-np.inf] * 10 + [np.inf] * 10
    assert np.isfinite(future[20:]).all()


def test_the_interval_score_is_the_width_plus_forty_times_a_miss():
    known = Frontier.of(np.zeros((1, 1)), np.array([float(NOW)]))
    ends = np.array([[2, 2, 2], [1, 1, 1], [3, 3, np.inf]])
    scores = predictions(known, list("abc"), ends, np.array([2, 3.5, 2]), 0.95)
    assert [each.interval_score for each in scores] == pytest.approx([2, 22, 19])


def test_a_backtest_does_not_see_the_agents_that_it_predicts():
    def run(last):
        medians = np.array([0, 1.1, 1.9, 3.2, 4, last])
        scope = Scope(pd.Series(NOW + 100.0 * np.arange(6), list("abcdef")), None, None, ())
        draws = np.random.default_rng(0).normal(medians, 0.1, (500, 6))
        return backtest(draws, medians, scope, seed=1, interval=0.95)

    usual, leap = run(5), run(30)
    assert (usual.n, usual.covered, leap.covered) == (6, 6, 3)
    for one, other in [(usual, leap), (usual.least_squares, leap.least_squares)]:
        assert [p.minutes for p in one.predictions] == [p.minutes for p in other.predictions]


def test_intervals_cover_simulated_histories_of_every_shape():
    results = pd.DataFrame(
        {"scenario": scenario} | scored(history, forecast_ends(history, seed, Priors()))
        for seed, (scenario, history) in enumerate(simulate_histories(100, 400, seed=3))
    )
    covered = results.groupby("scenario")["covered"].sum()[list(SHAPES)]
    assert (covered >= stats.binom.ppf(0.025, 100, 0.9)).all()
