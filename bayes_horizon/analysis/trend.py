"""The doubling time of the frontier's horizon."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from bayes_horizon.analysis.frontier import (
    FEWEST_POINTS,
    Frontier,
    Lines,
    chance_under_shuffled_dates,
    doubling_days,
    drawn_lines,
    fitted_lines,
)
from bayes_horizon.analysis.horizons import log2_horizons
from bayes_horizon.errors import listed, require_probability
from bayes_horizon.fitting import Fit
from bayes_horizon.results import Interval, Note, Record, quantiles
from bayes_horizon.units import format_minutes, format_probability, parse_date, parse_minutes

type Date = str | dt.date
type Length = str | float

SIGNIFICANCE = 0.05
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


@dataclass(frozen=True)
class Scope:
    """Which agents a trend counts."""

    days: pd.Series  # each agent's release day as an ordinal, NaN where it is not known
    since: dt.date | None
    limit_minutes: float | None
    over_limit: tuple[str, ...]

    @classmethod
    def of(
        cls, agents: pd.DataFrame, log2_p50: np.ndarray, since: Date | None, limit: Length | None
    ) -> Self:
        """The limit applies to one central 50% horizon for each agent, as METR's does.

        Applied draw by draw, it would keep an agent only where it was drawn low.
        """
        days = agents["release_date"].map(lambda day: day_of(day) if day else np.nan).astype(float)
        minutes = None if limit is None else parse_minutes(limit)
        over = days.notna() & (log2_p50 > np.log2(minutes or np.inf))
        start = None if since is None else parse_date(since)
        return cls(days, start, minutes, tuple(days.index[over]))

    @property
    def until(self) -> float:
        """The first agent over the limit ends the trend: no later one under it is a record."""
        return min(self.days[list(self.over_limit)], default=np.inf)

    def frontier(self, horizons: np.ndarray) -> Frontier:
        """The frontier of log2 horizons (draw, agent)."""
        start = day_of(self.since) if self.since else -np.inf
        return Frontier.of(horizons, self.days.to_numpy(), start, self.until)

    def leaders(self, horizons: np.ndarray) -> tuple[str, ...]:
        """The agents on the frontier of one set of horizons, in order of release."""
        frontier = self.frontier(horizons[None])
        by_agent = pd.Series(horizons, self.days.index)
        days = frontier.days[frontier.points[0]]
        return tuple(by_agent[self.days == day].idxmax() for day in days)

    def notes(self) -> Iterator[Note]:
        undated = self.days.index[self.days.isna()]
        if len(undated):
            yield Note(
                code="undated_agents",
                message="Left out of the trend for want of a release date: "
                f"{listed(undated, most=len(undated))}. Give dates with --release-dates.",
            )
        if self.limit_minutes and self.over_limit:
            yield Note(
                code="over_trend_limit",
                message="Left out of the trend for a 50% horizon over "
                f"{format_minutes(self.limit_minutes)}: {listed(self.over_limit)}.",
            )

    def too_few(self) -> Note:
        since = f" since {self.since}" if self.since else ""
        released = self.days >= (day_of(self.since) if self.since else -np.inf)
        return Note(
            code="too_few_frontier_agents",
            message="There is no doubling time. It takes three dated frontier agents, each the "
            f"best so far on its own release date, and there are fewer{since} "
            f"(dated agents{since}: {released.sum()}).",
        )


def day_of(date: Date) -> int:
    return parse_date(date).toordinal()


def scope_of(fit: Fit, since: Date | None, trend_limit: Length | None) -> Scope:
    no_limit = np.zeros(len(fit.data.agents))
    p50 = no_limit if trend_limit is None else quantiles(stacked(log2_horizons(fit, 0.5)), 0.5)
    return Scope.of(fit.data.agents, p50, since, trend_limit)


def stacked(draws: xr.DataArray) -> np.ndarray:
    """An array (chain, draw, …) with its chains laid end to end."""
    return draws.to_numpy().reshape(-1, *draws.shape[2:])


def by_chain(fit: Fit, draws: np.ndarray, **coords: object) -> xr.DataArray:
    """The inverse of `stacked`. `coords` name the axes after the first."""
    posterior = fit.trace["posterior"]
    chain, draw = posterior["chain"].to_numpy(), posterior["draw"].to_numpy()
    values = draws.reshape(len(chain), len(draw), *draws.shape[1:])
    return xr.DataArray(values, {"chain": chain, "draw": draw} | coords, ["chain", "draw", *coords])


def trend_lines(
    fit: Fit,
    since: Date | None = None,
    *,
    reliability: float = 0.5,
    trend_limit: Length | None = None,
) -> Lines:
    """The trend line of each draw, in log2 minutes against `date.toordinal()`."""
    horizons = stacked(log2_horizons(fit, reliability))
    return _lines(scope_of(fit, since, trend_limit).frontier(horizons), fit.seed)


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
    days = by_chain(fit, doubling_days(lines.slope))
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
    lines = _lines(frontier, seed)
    days = doubling_days(lines.slope)
    chance = chance_under_shuffled_dates(frontier, np.random.default_rng([seed, _SHUFFLE_STREAM]))
    enough = np.mean(lines.count >= FEWEST_POINTS) > 0.5
    notes = [*scope.notes()] if enough else [scope.too_few(), *scope.notes()]
    if chance > SIGNIFICANCE and frontier.counted.sum() >= FEWEST_POINTS:
        notes.append(_no_trend(chance))
    return Trend(
        reliability=reliability,
        since=scope.since,
        limit_minutes=scope.limit_minutes,
        doubling_days=Interval.of(days, interval) if enough else None,
        draws=len(days),
        unbounded_draws=np.isinf(days).sum(),
        p_shuffled=chance,
        frontier=scope.leaders(quantiles(horizons, 0.5)),
        notes=tuple(notes),
    )


def _lines(frontier: Frontier, seed: int) -> Lines:
    return drawn_lines(fitted_lines(frontier), np.random.default_rng([seed, _LINE_STREAM]))


def _no_trend(chance: float) -> Note:
    return Note(
        code="no_trend",
        message="These agents show no trend that stands out from chance: with their release dates "
        f"shuffled, the frontier rises as much in {format_probability(chance)} of draws. The best "
        "so far rises even when nothing improves, so do not quote a doubling time from them.",
    )
