"""How well forecasts do: python -m benchmarks.forecasts {simulated,priors,real,speed}

simulated  coverage and interval score one year ahead, on simulated histories
priors     the same for other priors, on other histories
real       METR's later agents from fits that never saw them; needs $DATA
speed      `forecast` and `classic` beside `fit`; needs $DATA
"""

import argparse
import datetime as dt
import timeit
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import bayes_horizon as bh
from bayes_horizon.analysis.chains import stacked
from bayes_horizon.analysis.forecast.backtest import Score, levels, line_ends, predictions
from bayes_horizon.analysis.forecast.paths import Projection
from bayes_horizon.analysis.forecast.shapes import SHAPES, Priors
from bayes_horizon.analysis.frontier import Frontier
from bayes_horizon.analysis.logistic import crossing, point_fits
from bayes_horizon.analysis.trend import scope_of
from bayes_horizon.results import quantiles
from bayes_horizon.units import YEAR, format_minutes
from benchmarks.common import real_data

START = dt.date(2020, 1, 1).toordinal()
SCENARIOS = (*SHAPES, "drifting")
SINCE = "2023-01-01"


@dataclass(frozen=True)
class History:
    posterior: Frontier
    estimates: Frontier
    day: np.ndarray  # a year after the latest release
    truth: np.ndarray  # the frontier, if a leading agent is released on that day
    best_released: float  # the frontier, if none is


def true_trend(scenario, span, rng):
    """Log2 horizons on each day of the history and of the year after it."""
    days = np.arange(span + 367)
    fastest = 1 / rng.uniform(90, 250)
    if scenario == "exponential":
        return fastest * days
    if scenario == "changepoint":
        before, after = rng.permutation([fastest, fastest / rng.uniform(1.3, 3)])
        return np.cumsum(np.where(days < rng.uniform(0.2, 0.9) * span, before, after))
    if scenario == "compounding":
        log_factor = rng.choice([-1, 1]) * rng.uniform(0.03, 0.12)
        since_fastest = days - span * (log_factor < 0)
        return np.log1p(log_factor * fastest * since_fastest) / log_factor
    log_rate = np.cumsum(rng.normal(0, 0.3 / np.sqrt(YEAR), len(days)))
    return np.cumsum(0.8 * fastest * np.exp(log_rate - log_rate[span]))


def measurement_errors(horizons, draws, rng):
    """A shift and a stretch that all agents share, and an error of each one's own."""
    shift, stretch = rng.normal(0, [[[0.3]], [[0.05]]], (2, draws, 1))
    own = rng.normal(0, 0.2, (draws, len(horizons)))
    return shift + stretch * (horizons - horizons.mean()) + own


def simulate_history(scenario, draws, rng):
    """Three to six years, with about four leading agents a year and two that trail."""
    span = rng.integers(3 * 365, 6 * 365)
    trend, scatter = true_trend(scenario, span, rng), rng.uniform(0.2, 0.6)
    leading = np.r_[0, span, rng.integers(0, span + 365, round(4 * (span / YEAR + 1)))]
    days = np.r_[leading, rng.integers(0, span, round(2 * span / YEAR))]
    horizons = rng.normal(trend[days], scatter)
    horizons[len(leading) :] -= rng.exponential(1, len(days) - len(leading))

    known = days <= span
    estimates = horizons[known] + measurement_errors(horizons[known], 1, rng)
    posterior = estimates + measurement_errors(estimates[0], draws, rng)
    released = START + days[known].astype(float)
    return History(
        posterior=Frontier.of(posterior, released),
        estimates=Frontier.of(estimates, released),
        day=np.array([START + span + 365]),
        truth=np.array([max(horizons.max(), rng.normal(trend[span + 365], scatter))]),
        best_released=horizons.max(),
    )


def simulate_histories(count, draws, seed):
    rng = np.random.default_rng(seed)
    for scenario in SCENARIOS:
        for _ in range(count):
            history = simulate_history(scenario, draws, rng)
            # Neither method forecasts from under three frontier agents.
            while not (history.posterior.has_enough_points and history.estimates.has_enough_points):
                history = simulate_history(scenario, draws, rng)
            yield scenario, history


def forecast_ends(history, seed, priors):
    paths = Projection.of(history.posterior, seed, priors).paths(history.day[0])
    return quantiles(paths.at(history.day), levels(0.95))


def scored(history, ends):
    (prediction,) = predictions(history.estimates, [""], ends, history.truth, 0.95)
    return {
        "covered": prediction.minutes.holds(prediction.measured_minutes),
        "covered_best_released": ends[1, 0] <= history.best_released <= ends[2, 0],
        "unbounded": np.isinf(ends[2, 0]),
        "absolute_error": abs(prediction.error),
        "interval_score": prediction.interval_score,
    }


def simulated(count=300):
    rows = pd.DataFrame(
        {"scenario": scenario, "method": method} | scored(history, ends)
        for seed, (scenario, history) in enumerate(simulate_histories(count, 1000, seed=2))
        for method, ends in {
            "forecast": forecast_ends(history, seed, Priors()),
            "line": line_ends(history.estimates, history.day, 0.95),
        }.items()
    )
    print(f"{count} simulated histories of each scenario; 95% intervals one year ahead")
    print(rows.groupby(["scenario", "method"], sort=False).mean().round(3).to_string())
    three = rows[rows["scenario"].isin(SHAPES)].groupby("method")["interval_score"]
    ours, line = (three.get_group(method).to_numpy() for method in ("forecast", "line"))
    error = np.std(ours - line) / np.sqrt(len(ours))
    print(
        f"Interval score over the three shapes: forecast {ours.mean():.2f}, line "
        f"{line.mean():.2f} (standard error of the difference {error:.2f})"
    )


def priors(count=150):
    others = {
        "change": [0.4, 1.0],
        "compounding": [0.03, 0.1],
        "scatter": [0.2, 0.8],
        "drift": [0, 0.1, 0.4],
        "least_weight": [0, 0.2],
    }
    candidates = {"default": Priors()} | {
        f"{name} = {value}": replace(Priors(), **{name: value})
        for name, values in others.items()
        for value in values
    }
    rows = pd.DataFrame(
        {"scenario": scenario, "priors": name}
        | scored(history, forecast_ends(history, seed, candidate))
        for seed, (scenario, history) in enumerate(simulate_histories(count, 500, seed=1))
        for name, candidate in candidates.items()
    )
    measures = ["covered", "interval_score"]
    table = rows.pivot_table(measures, "priors", "scenario", sort=False, margins=True)
    print(Priors(), table.round(2).to_string(), sep="\n")


def speed():
    data = real_data("metr-1.1")
    fit = bh.fit(data, seed=1)
    work = {
        "fit": lambda: bh.fit(data, seed=1),
        "classic": lambda: bh.classic(data),
        "forecast": lambda: bh.forecast(replace(fit)),  # a copy has solved no horizons yet
    }
    for name, job in work.items():
        print(f"{name}: {min(timeit.repeat(job, number=1, repeat=2)):.2f} s")


def real():
    data = real_data("metr-1.1")
    fit = bh.fit(data, seed=1)
    for since in (None, SINCE):
        result = bh.forecast(fit, since=since)
        show(f"Built-in backtest, since {since}", result.backtest, result.backtest.least_squares)

    hindsight = pd.DataFrame(
        {
            "day": scope_of(fit, None, None).days,
            "median": quantiles(stacked(np.log2(bh.horizons(fit, reliability=0.5))), 0.5),
            "estimate": crossing(point_fits(data), 0.5),
        }
    )
    built_in = result.backtest.predictions
    refits = [
        predict_from(origin, [p.agent for p in built_in if p.origin == origin], data, hindsight)
        for origin in sorted({each.origin for each in built_in})
    ]
    ours, line = ([each for refit in refits for each in refit[method]] for method in (0, 1))
    show("The same with true refits", Score.of(ours), Score.of(line))

    # The frontier agents of 2025 and later, as METR names them.
    cut = dt.date(2024, 12, 31)
    frontier = bh.classic(data, samples=100).frontier
    later = [agent for agent in frontier if hindsight.loc[agent, "day"] > cut.toordinal()]
    ours, line = predict_from(cut, later, data, hindsight)
    show("Fitted to agents released before 2025", Score.of(ours), Score.of(line))
    for each in ours:
        ends = [each.minutes.median, each.minutes.lower, each.minutes.upper]
        metr = 2 ** hindsight.loc[each.agent, "estimate"]
        print(
            "  {}: forecast {} ({} to {}), full fit {}, METR {}".format(
                each.agent, *map(format_minutes, [*ends, each.measured_minutes, metr])
            ),
            "(METR's is held)" if each.minutes.holds(metr) else "(METR's is missed)",
        )


def predict_from(origin, agents, data, hindsight):
    """Both methods' predictions of `agents`, from only the agents released by `origin`."""
    known = data.where(data.cells["release_date"] <= origin.isoformat())
    fit, later = bh.fit(known, seed=1), hindsight.loc[agents]
    if not fit.diagnostics.converged:
        print(f"  the fit up to {origin} did not converge")
    days = later["day"].to_numpy()
    paths = bh.forecast_paths(fit, [dt.date.fromordinal(int(day)) for day in days], since=SINCE)
    ours = quantiles(stacked(np.log2(paths)), levels(0.95))
    estimates = scope_of(fit, SINCE, None).frontier(crossing(point_fits(known), 0.5)[None])
    line = line_ends(estimates, days, 0.95)
    return [
        list(predictions(estimates, agents, ends, later[measured].to_numpy(), 0.95))
        for ends, measured in [(ours, "median"), (line, "estimate")]
    ]


def show(title, ours, line):
    print(title)
    for method, score in {"forecast": ours, "line": line}.items():
        print(
            f"    {method}: {score.covered} of {score.n} held, mean error {score.mean_error:+.2f}, "
            f"absolute {score.mean_absolute_error:.2f}, interval score {score.interval_score:.2f}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulated, priors, real, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
