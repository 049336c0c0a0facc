"""How forecasts from earlier dates did, beside a least-squares line through point estimates."""

import datetime as dt
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from scipy.special import stdtrit

from bayes_horizon.analysis.forecast.paths import Projection
from bayes_horizon.analysis.frontier import FEWEST_POINTS, Frontier, fitted_lines
from bayes_horizon.analysis.horizons import minutes_of
from bayes_horizon.analysis.scope import Scope
from bayes_horizon.results import Interval, Record, quantiles

SCORED_DOUBLINGS = 20  # above the record; an end past that is scored there, to keep scores finite
_DRAWS = 1000


class Prediction(Record):
    """What one method expected of a later frontier agent, and what it then measured."""

    origin: dt.date
    agent: str
    minutes: Interval
    measured_minutes: float
    error: float  # of the median, in doublings
    interval_score: float  # in doublings


class Score(Record):
    """Means over predictions, which are None if there are none."""

    n: int
    covered: int
    mean_error: float | None
    mean_absolute_error: float | None
    interval_score: float | None
    predictions: tuple[Prediction, ...]

    @classmethod
    def of(cls, predictions: Sequence[Prediction], **more: object) -> Self:
        def mean(values: list[float]) -> float | None:
            return sum(values) / len(values) if values else None

        return cls(
            n=len(predictions),
            covered=sum(each.minutes.holds(each.measured_minutes) for each in predictions),
            mean_error=mean([each.error for each in predictions]),
            mean_absolute_error=mean([abs(each.error) for each in predictions]),
            interval_score=mean([each.interval_score for each in predictions]),
            predictions=tuple(predictions),
            **more,
        )


class Backtest(Score):
    least_squares: Score


def backtest(
    horizons: np.ndarray, estimates: np.ndarray, scope: Scope, seed: int, interval: float
) -> Backtest:
    """From each frontier agent's release, predict those that followed.

    `horizons` (draw, agent) and METR's `estimates` (agent) are log2 minutes. The two methods make
    the same predictions, and each is scored against its own later measurement.
    """
    medians = quantiles(horizons, 0.5)
    leaders = scope.days.index.get_indexer(scope.leaders(medians))
    days = scope.days.to_numpy()
    ours = scope.frontier(horizons[:: max(len(horizons) // _DRAWS, 1)])
    theirs = scope.frontier(np.fmax(estimates, -np.inf)[None])
    forecasts: list[Prediction] = []
    lines: list[Prediction] = []
    for origin in days[leaders[FEWEST_POINTS - 1 :]]:
        later = leaders[(days[leaders] > origin) & np.isfinite(estimates[leaders])]
        known, known_estimates = ours.through(origin), theirs.through(origin)
        if not len(later) or known_estimates.points.sum() < FEWEST_POINTS:
            continue
        names = scope.days.index[later]
        ends = forecast_ends(known, days[later], seed, interval)
        forecasts += predictions(known, names, ends, medians[later], interval)
        ends = line_ends(known_estimates, days[later], interval)
        lines += predictions(known_estimates, names, ends, estimates[later], interval)
    return Backtest.of(forecasts, least_squares=Score.of(lines))


def forecast_ends(known: Frontier, days: np.ndarray, seed: int, interval: float) -> np.ndarray:
    """(3, day): the median, lower and upper end of the default forecast."""
    return quantiles(Projection.of(known, seed).paths(days.max()).at(days), levels(interval))


def line_ends(known: Frontier, days: np.ndarray, interval: float) -> np.ndarray:
    """(3, day): the same for the textbook prediction interval through one set of estimates."""
    line = fitted_lines(known)
    error = line.scatter * np.sqrt(1 + 1 / line.count + (days - line.centre) ** 2 / line.spread)
    return line.at(days) + stdtrit(line.count - 2, levels(interval))[:, None] * error


def levels(interval: float) -> np.ndarray:
    return 0.5 + np.array([0, -interval, interval]) / 2


def predictions(
    known: Frontier, agents: Sequence[str], ends: np.ndarray, measured: np.ndarray, interval: float
) -> Iterator[Prediction]:
    """Scores by Gneiting and Raftery's interval score: the width, plus a charge for a miss."""
    ceiling = quantiles(known.record[:, -1], 0.5) + SCORED_DOUBLINGS
    (median, lower, upper), truth = np.minimum(ends, ceiling), np.minimum(measured, ceiling)
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    scores = upper - lower + 2 / (1 - interval) * miss
    for index, agent in enumerate(agents):
        middle, low, high = minutes_of(ends[:, index])
        yield Prediction(
            origin=dt.date.fromordinal(int(known.days[-1])),
            agent=agent,
            minutes=Interval(median=middle, lower=low, upper=high),
            measured_minutes=minutes_of(measured)[index],
            error=(median - truth)[index],
            interval_score=scores[index],
        )
