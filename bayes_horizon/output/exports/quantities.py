"""The joint draws of all that can be exported. A chain and a draw name one possible world."""

import datetime as dt
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from bayes_horizon.analysis.flags import assess
from bayes_horizon.analysis.forecast import current_doubling_time, forecast_paths, forecast_reach
from bayes_horizon.analysis.forecast.draws import USUAL_LENGTHS, USUAL_YEARS
from bayes_horizon.analysis.horizons import horizons
from bayes_horizon.analysis.trend import Trend, doubling_time, trend
from bayes_horizon.output.exports.record import Source, decimal_year, flag_notes
from bayes_horizon.results import Note, quantiles
from bayes_horizon.units import (
    YEAR,
    Date,
    Length,
    format_minutes,
    parse_date,
    parse_dates,
    parse_lengths,
)


class Joint(NamedTuple):
    """Each variable `NAME` of `arrays` has draws, and comes with `NAME_flags`, which has none."""

    arrays: xr.Dataset
    notes: list[Note]


def joint_draws(
    source: Source,
    agent: str | Sequence[str],
    reliability: float | Sequence[float],
    on: Date | Iterable[Date],
    reach: Length | Iterable[Length],
) -> Joint:
    """Horizons at each reliability, and the trend and its forecast at the first."""
    fit, levels = source.fit, list(dict.fromkeys(np.atleast_1d(reliability).tolist()))
    dates, lengths = parse_dates(on), parse_lengths(reach)
    agents = source.agents(agent) or fit.design.agents.names
    assessed = [[own[name] for name in agents] for own in (assess(fit, q) for q in levels)]
    draws = xr.concat([horizons(fit, q).sel(agent=agents) for q in levels], "reliability")
    arrays = xr.Dataset(
        {
            "horizon": draws.transpose("chain", "draw", ...).drop_attrs(),
            "horizon_flags": (
                ("reliability", "agent"),
                [[" ".join(each.flags) for each in row] for row in assessed],
            ),
        },
        {"reliability": levels},
    )
    arrays["horizon"].attrs = {"units": "minutes"}
    growth = trend(fit, **source.trend_options(levels[0]))
    notes = [*flag_notes(each for row in assessed for each in row), *growth.notes]
    if growth.doubling_days is None and not (dates or lengths):
        return Joint(arrays, notes)
    future = _trend_draws(source, growth, dates, lengths)
    return Joint(arrays.assign(future.arrays), notes + future.notes)


def trend_flags(growth: Trend) -> list[str]:
    return [note.code for note in growth.notes if note.code == "no_trend"]


def beyond_suite(source: Source) -> Note:
    longest = format_minutes(source.fit.data.tasks["human_minutes"].max())
    message = f"A forecast passes the longest task, {longest}. The suite could not measure it."
    return Note(code="beyond_suite", message=message)


def passes_suite(source: Source, minutes: np.ndarray | xr.DataArray | float) -> bool:
    """Whether the 95% interval of these draws passes the longest task."""
    return bool(quantiles(np.ravel(minutes), 0.975) > source.fit.data.tasks["human_minutes"].max())


def _trend_draws(source: Source, growth: Trend, on: list[dt.date], reach: list[float]) -> Joint:
    fit, options = source.fit, source.trend_options(growth.reliability)
    if not (on or reach):
        latest = parse_date(fit.data.agents["release_date"].max())
        on = [latest + dt.timedelta(int(YEAR * years)) for years in USUAL_YEARS]
        reach = parse_lengths(USUAL_LENGTHS)

    def flags(minutes: xr.DataArray | float) -> str:
        return " ".join(trend_flags(growth) + ["beyond_suite"] * passes_suite(source, minutes))

    draws = {
        "doubling": doubling_time(fit, **options),
        "current_doubling": current_doubling_time(fit, **options),
    }
    marks = dict.fromkeys(draws, xr.DataArray(flags(0)))
    if on:
        draws["frontier"] = paths = forecast_paths(fit, on, **options).drop_duplicates("date")
        marks["frontier"] = xr.DataArray([flags(each) for each in paths.T], dims="date")
    if reach:
        days = forecast_reach(fit, reach, **options).drop_duplicates("minutes")
        years = days.copy(data=np.vectorize(decimal_year, otypes=[float])(days))
        draws["reach"] = years.assign_attrs(units="year")
        marks["reach"] = xr.DataArray([flags(each) for each in days["minutes"]], dims="minutes")
    arrays = xr.Dataset(
        {name: each.assign_attrs(reliability=growth.reliability) for name, each in draws.items()}
        | {f"{name}_flags": each for name, each in marks.items()}
    )
    beyond = any("beyond_suite" in text for each in marks.values() for text in each.values.flat)
    return Joint(arrays, [beyond_suite(source)] * beyond)
