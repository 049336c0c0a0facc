"""A forecast's draws. Each continues the fit's draw of the same chain and number.

Separate calls with the same options give the same futures, so their draws can be joined.
"""

import datetime as dt
from collections.abc import Iterable

import numpy as np
import xarray as xr

from bayes_horizon.analysis.chains import stacked
from bayes_horizon.analysis.forecast.paths import YEARS_AHEAD, Paths, Projection
from bayes_horizon.analysis.frontier import doubling_days
from bayes_horizon.analysis.horizons import log2_horizons, minutes_of
from bayes_horizon.analysis.scope import Scope
from bayes_horizon.analysis.trend import scope_of
from bayes_horizon.errors import InputError
from bayes_horizon.fitting import Fit
from bayes_horizon.units import Date, Length, parse_dates, parse_lengths

# What is forecast when no date and no length is asked for.
USUAL_YEARS = (0.5, 1, 2)
USUAL_LENGTHS = ("1 day", "1 week", "1 month")


def forecast_paths(
    fit: Fit,
    dates: Date | Iterable[Date],
    *,
    since: Date | None = None,
    reliability: float = 0.5,
    trend_limit: Length | None = None,
) -> xr.DataArray:
    """The frontier horizon in minutes, as (chain, draw, date). An unbounded one is infinite."""
    wanted = parse_dates(dates)
    paths = _projection(fit, since, reliability, trend_limit).paths()
    draws = fit.by_chain(minutes_on(paths, wanted), date=np.array(wanted, "datetime64[s]"))
    return draws.rename("frontier_minutes").assign_attrs(units="minutes")


def forecast_reach(
    fit: Fit,
    lengths: Length | Iterable[Length],
    *,
    since: Date | None = None,
    reliability: float = 0.5,
    trend_limit: Length | None = None,
) -> xr.DataArray:
    """The day on which the frontier reaches each length, as (chain, draw, minutes).

    Days are numbers for `date.fromordinal`, so that "never" is infinite. As a missing date it
    would drop out of medians unseen.
    """
    wanted = parse_lengths(lengths)
    paths = _projection(fit, since, reliability, trend_limit).paths()
    days = np.reshape([paths.reaches(np.log2(each)) for each in wanted], (-1, len(paths.horizons)))
    draws = fit.by_chain(days.T, minutes=wanted)
    return draws.rename("reach_day").assign_attrs(units="ordinal day, where 0001-01-01 is 1")


def current_doubling_time(
    fit: Fit,
    *,
    since: Date | None = None,
    reliability: float = 0.5,
    trend_limit: Length | None = None,
) -> xr.DataArray:
    """The doubling time in days on the latest release date, over all shapes, as (chain, draw)."""
    days = doubling_days(_projection(fit, since, reliability, trend_limit).rate)
    return fit.by_chain(days).rename("current_doubling_days").assign_attrs(units="days")


def project(horizons: np.ndarray, scope: Scope, seed: int) -> Projection:
    """The projection of log2 horizons (draw, agent), if they have a trend to project."""
    frontier = scope.frontier(horizons)
    if not frontier.has_enough_points:
        reasons = " ".join(note.message for note in [scope.too_few(), *scope.notes()])
        remedy = "Add dated agents to the fit" + ", or give an earlier --since" * bool(scope.since)
        remedy += ", or give a longer --trend-limit" * bool(scope.over_limit)
        remedy += ", or lower --reliability" * bool(np.isneginf(horizons).any())
        raise InputError(f"No forecast can be made. {reasons} {remedy}.")
    return Projection.of(frontier, seed)


def minutes_on(paths: Paths, dates: list[dt.date]) -> np.ndarray:
    """(draw, date)."""
    first, last = (dt.date.fromordinal(int(day)) for day in paths.days[[0, -1]])
    for date in dates:
        if not first <= date <= last:
            raise InputError(
                f"There is no forecast for {date}. Give a date from the first release, {first}, "
                f"to {YEARS_AHEAD} years after the latest, {last}."
            )
    return minutes_of(paths.at([date.toordinal() for date in dates]))


def _projection(
    fit: Fit, since: Date | None, reliability: float, trend_limit: Length | None
) -> Projection:
    horizons = stacked(log2_horizons(fit, reliability))
    return project(horizons, scope_of(fit, since, trend_limit), fit.seed)
