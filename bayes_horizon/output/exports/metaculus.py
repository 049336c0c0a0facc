"""One quantity as the answer to a continuous question on Metaculus."""

import datetime as dt
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from bayes_horizon.analysis.flags import assess
from bayes_horizon.analysis.forecast import forecast_paths, forecast_reach
from bayes_horizon.analysis.horizons import horizons
from bayes_horizon.analysis.trend import doubling_time, trend
from bayes_horizon.errors import InputError
from bayes_horizon.output.exports.cdf import accepted_cdf, grid
from bayes_horizon.output.exports.quantities import beyond_suite, passes_suite, trend_flags
from bayes_horizon.output.exports.record import Export, Source
from bayes_horizon.results import Note
from bayes_horizon.units import Date, Length, day_of, minutes_or_zero

type Place = Date | Length


class _Subject(NamedTuple):
    description: str
    unit: str
    draws: xr.DataArray
    flags: Sequence[str]
    notes: Sequence[Note]


def metaculus(
    source: Source,
    agent: str | Sequence[str] = (),
    on: Date | Sequence[Date] = (),
    reach: Length | Sequence[Length] = (),
    doubling: bool = False,
    reliability: float | Sequence[float] = 0.5,
    range: Sequence[Place] = (),
    log: bool = False,
    zero_point: Place | None = None,
    closed_lower: bool = False,
    closed_upper: bool = False,
) -> Export:
    asked: dict[str, Any] = {
        "agent": agent,
        "on": on,
        "reach": reach,
        "doubling": [True] * doubling,
    }
    chosen = [(kind, each) for kind, given in asked.items() for each in np.ravel(given).tolist()]
    if len(chosen) != 1 or np.size(reliability) != 1 or len(range) != 2:
        raise InputError(
            "A Metaculus CDF is of one quantity at one reliability. Give one of --agent NAME, "
            "--on DATE, --reach LENGTH and --doubling, and the question's --range LOWER UPPER."
        )
    level = np.ravel(reliability).item()
    subject = _subject(source, *chosen[0], level)
    lower, upper = (_number(end, subject.unit) for end in range)
    if log and zero_point is None and subject.unit == "date":
        raise InputError("A logarithmic scale of dates needs the question's --zero-point DATE.")
    zero = (0.0 if log else None) if zero_point is None else _number(zero_point, subject.unit)
    if not lower < upper:
        raise InputError(f"--range runs from {range[0]} to {range[1]}. Give the lower end first.")
    if zero is not None and not zero < lower:
        raise InputError(
            f"A logarithmic range must start above its zero point, and {range[0]} does not. "
            "Give the question's own --range and --zero-point."
        )

    draws, places = subject.draws.to_numpy().ravel(), grid(lower, upper, zero)
    cdf = accepted_cdf(draws, places, not closed_lower, not closed_upper)
    ends = {"range_min": lower, "range_max": upper, "zero_point": zero}
    document = {
        "continuous_cdf": cdf.tolist(),
        "quantity": subject.description,
        "reliability": level,
        "unit": subject.unit,
        "flags": list(subject.flags),
        "scaling": {key: _shown(value, subject.unit) for key, value in ends.items()},
        "open_lower_bound": not closed_lower,
        "open_upper_bound": not closed_upper,
        "p_below_range": float(np.mean(draws < lower)),
        "p_above_range": float(np.mean(draws > upper)),
    }
    return Export(source, (".json",), [*subject.notes, *_notes(draws, places, cdf)], document)


def _subject(source: Source, kind: str, of: str, level: float) -> _Subject:
    fit, options = source.fit, source.trend_options(level)
    if kind == "agent":
        assessed = assess(fit, level)[source.agents(str(of))[0]]
        draws = horizons(fit, level).sel(agent=of)
        return _Subject(f"horizon of {of}", "minutes", draws, assessed.flags, assessed.notes)
    growth = trend(fit, **options)
    if kind == "on":
        draws = forecast_paths(fit, of, **options)
        name, unit, beyond = f"frontier horizon on {of}", "minutes", passes_suite(source, draws)
    elif kind == "reach":
        draws = forecast_reach(fit, of, **options)
        name, unit = f"date on which the frontier reaches {draws['minutes'].item():g} min", "date"
        beyond = passes_suite(source, draws["minutes"])
    elif growth.doubling_days:
        name, unit, draws, beyond = "doubling time", "days", doubling_time(fit, **options), False
    else:
        raise InputError(" ".join(note.message for note in growth.notes))
    flags = trend_flags(growth) + ["beyond_suite"] * beyond
    return _Subject(name, unit, draws, flags, [*growth.notes, *[beyond_suite(source)] * beyond])


def _number(place: Place, unit: str) -> float:
    if unit == "date":
        return day_of(place if isinstance(place, dt.date) else str(place))
    try:
        number = float(str(place))
    except ValueError:
        number = minutes_or_zero(str(place)) if unit == "minutes" else math.nan
    if not abs(number) < 1e100:
        raise InputError(f"{place!r} cannot bound a range. Give a number of {unit}, such as 100.")
    return number


def _shown(value: float | None, unit: str) -> float | dt.date | None:
    return dt.date.fromordinal(int(value)) if value and unit == "date" else value


def _notes(draws: np.ndarray, places: np.ndarray, cdf: np.ndarray) -> Iterator[Note]:
    if (outside := np.mean((draws < places[0]) | (draws > places[-1]))) > 0.5:
        yield Note(
            code="outside_range",
            message=f"{outside:.0%} of draws lie outside the range. Check its ends and their "
            "units: a bare number is minutes for a horizon, and days for a doubling time.",
        )
    own = np.searchsorted(np.sort(draws), places, "right") / len(draws)
    if (change := np.abs(cdf - own).max()) > 0.05:
        yield Note(
            code="reshaped",
            message=f"To meet Metaculus's rules, the CDF departs from the posterior's by up to "
            f"{change:.2f}. No step may hold over 20%, and nothing may lie past a closed bound.",
        )
