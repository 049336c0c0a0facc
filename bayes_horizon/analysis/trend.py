"""The doubling time of the frontier's horizon."""

import datetime as dt

import numpy as np
import xarray as xr

from bayes_horizon.analysis.chains import stacked
from bayes_horizon.analysis.frontier import (
    Frontier,
    Lines,
    beats_shuffled_dates,
    doubling_days,
    drawn_lines,
    fitted_lines,
)
from bayes_horizon.analysis.horizons import log2_horizons
from bayes_horizon.analysis.scope import Scope, no_trend
from bayes_horizon.errors import require_probability
from bayes_horizon.fitting import Fit
from bayes_horizon.results import Interval, Note, Record, quantiles
from bayes_horizon.units import Date, Length

_LINE_STREAM, _SHUFFLE_STREAM = 101, 102


class Trend(Record):
    """How fast the frontier has grown. `doubling_days` is None with too few frontier agents."""

    reliability: float
    since: dt.date | None
    limit_minutes: float | None
    doubling_days: Interval | None
    draws: int
    unbounded_draws: int
    p_shuffled: float
    frontier: tuple[str, ...]  # by median horizon, in order of release
    notes: tuple[Note, ...]


def scope_of(fit: Fit, since: Date | None, trend_limit: Length | None) -> Scope:
    no_limit = np.zeros(len(fit.data.agents))
    p50 = no_limit if trend_limit is None else quantiles(stacked(log2_horizons(fit, 0.5)), 0.5)
    return Scope.of(fit.data.agents, p50, since, trend_limit)


def trend_lines(
    fit: Fit,
    since: Date | None = None,
    *,
    reliability: float = 0.5,
    trend_limit: Length | None = None,
) -> Lines:
    """The trend line of each draw, in log2 minutes against `date.toordinal()`."""
    horizons = stacked(log2_horizons(fit, reliability))
    return lines_of(scope_of(fit, since, trend_limit).frontier(horizons), fit.seed)


def doubling_time(
    fit: Fit,
    since: Date | None = None,
    *,
    reliability: float = 0.5,
    trend_limit: Length | None = None,
) -> xr.DataArray:
    """Days in which the frontier's horizon doubles, as (chain, draw).

    A draw is infinite if its slope is not above zero or its frontier has under three agents, so
    undated data gives only infinities. `trend` says why, and whether chance could explain a trend.
    """
    lines = trend_lines(fit, since, reliability=reliability, trend_limit=trend_limit)
    days = fit.by_chain(doubling_days(lines.slope))
    return days.rename("doubling_days").assign_attrs(units="days")


def trend(
    fit: Fit,
    since: Date | None = None,
    *,
    reliability: float = 0.5,
    trend_limit: Length | None = None,
    interval: float = 0.95,
) -> Trend:
    """The doubling time with its interval, and notes on what it leaves out or cannot show."""
    horizons = stacked(log2_horizons(fit, reliability))
    return trend_of(horizons, scope_of(fit, since, trend_limit), fit.seed, reliability, interval)


def trend_of(
    horizons: np.ndarray, scope: Scope, seed: int, reliability: float = 0.5, interval: float = 0.95
) -> Trend:
    """`trend`, from log2 horizons (draw, agent)."""
    require_probability(interval, "The interval")
    frontier = scope.frontier(horizons)
    days = doubling_days(lines_of(frontier, seed).slope)
    chance = (
        1 - beats_shuffled_dates(frontier, np.random.default_rng([seed, _SHUFFLE_STREAM])).mean()
    )
    enough = frontier.has_enough_points
    notes = [*scope.notes()] if enough else [scope.too_few(), *scope.notes()]
    return Trend(
        reliability=reliability,
        since=scope.since,
        limit_minutes=scope.limit_minutes,
        doubling_days=Interval.of(days, interval) if enough else None,
        draws=len(days),
        unbounded_draws=np.isinf(days).sum(),
        p_shuffled=chance,
        frontier=scope.leaders(quantiles(horizons, 0.5)),
        notes=(*notes, *no_trend(frontier, chance)),
    )


def lines_of(frontier: Frontier, seed: int) -> Lines:
    return drawn_lines(fitted_lines(frontier), np.random.default_rng([seed, _LINE_STREAM]))
