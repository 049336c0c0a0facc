"""The frontier's course in each draw: its record so far, then a simulated future."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayes_horizon.analysis.forecast.shapes import (
    SHAPES,
    Curves,
    Priors,
    clocks_of_shapes,
    fit_shape,
    pick,
    shape_weights,
)
from bayes_horizon.analysis.frontier import Frontier, beats_shuffled_dates, fitted_lines
from bayes_horizon.units import YEAR

YEARS_AHEAD = 100  # a length that is not reached by then is "never" reached
OVERDUE = 3  # mean gaps between records, after which a standing record is evidence of a stall

# Days after the latest release: a week apart at first, then 3% further each time.
_AHEAD = np.round(np.expm1(np.linspace(0, 1, 170) * np.log1p(YEARS_AHEAD * YEAR / 230)) * 230)


@dataclass(frozen=True)
class Paths:
    """Log2 horizons (draw, day) that never fall, with straight lines between the days."""

    days: np.ndarray
    horizons: np.ndarray

    def at(self, days: ArrayLike) -> np.ndarray:
        """(draw, day), for days within the paths."""
        position = np.interp(np.asarray(days), self.days, np.arange(len(self.days)))
        before, after = (self.horizons[:, end(position).astype(int)] for end in (np.floor, np.ceil))
        share = position % 1
        with np.errstate(invalid="ignore"):
            return np.where(before == after, before, (1 - share) * before + share * after)

    def reaches(self, horizon: float) -> np.ndarray:
        """The first whole day on which each path is at `horizon`, or infinity."""
        short = (self.horizons < horizon).sum(axis=1)
        ends = np.clip([short - 1, short], 0, len(self.days) - 1)
        (start, end), (low, high) = self.days[ends], self.horizons[np.arange(len(short)), ends]
        with np.errstate(divide="ignore", invalid="ignore"):
            share = np.nan_to_num((horizon - low) / (high - low), nan=1, posinf=1, neginf=1)
        day = np.clip(np.ceil(start + share * (end - start)), start + 1, end)
        return np.where(short == len(self.days), np.inf, day)


@dataclass(frozen=True)
class Projection:
    """Trends fitted to a frontier, with the luck that its future will have."""

    frontier: Frontier
    shapes: dict[str, Curves]
    mixed: Curves
    weights: dict[str, float]
    growing: np.ndarray  # the other draws have shown no growth, and stay at their record
    gap: float  # the usual days between records
    drift: float
    seed: int

    @classmethod
    def of(cls, frontier: Frontier, seed: int, priors: Priors | None = None) -> Self:
        """`frontier` must count at least three days."""
        priors = priors or Priors()
        rng = np.random.default_rng([seed, 103])
        days = frontier.days[frontier.counted] - frontier.days[-1]
        horizons, points = (
            each[:, frontier.counted] for each in (frontier.record, frontier.points)
        )
        lines = fitted_lines(frontier)
        gaps, stood = _gaps(days, points)
        points[:, -1] |= (stood > OVERDUE * gaps) & np.isfinite(horizons[:, -1])

        grids = clocks_of_shapes(days, np.median(lines.slope) * np.ptp(days), priors)
        fits = [fit_shape(grid, horizons, points, priors, rng) for grid in grids]
        curves, log_evidence = zip(*fits, strict=True)
        weights = shape_weights(np.column_stack(log_evidence), priors)
        return cls(
            frontier=frontier,
            shapes=dict(zip(SHAPES, curves, strict=True)),
            mixed=Curves.choose(pick(weights, rng), curves),
            weights=dict(zip(SHAPES, weights.mean(axis=0), strict=True)),
            growing=beats_shuffled_dates(frontier, rng),
            gap=max(float(np.median(gaps)), 1),
            drift=priors.drift,
            seed=seed,
        )

    def alone(self, shape: str) -> Self:
        return replace(self, mixed=self.shapes[shape])

    @property
    def rate(self) -> np.ndarray:
        """Doublings a day on the latest release date."""
        return np.where(self.growing, self.mixed.rate, 0)

    def paths(self, until: float = np.inf) -> Paths:
        """The same paths whatever `until` is: an early one only saves time."""
        frontier, curves = self.frontier, self.mixed
        now, record = frontier.days[-1], frontier.record[:, -1]
        ahead = _AHEAD[: max(int(np.searchsorted(_AHEAD, until - now)), 1) + 1]
        drift_rng, scatter_rng = np.random.default_rng([self.seed, 104]).spawn(2)
        trend = curves.at(_drifting_clock(ahead, self.drift, len(record), drift_rng))
        lead = np.where(np.isfinite(record), record - curves.level, 0)
        future = trend + _scatter(ahead / self.gap, lead, curves.scatter, scatter_rng)
        future[~self.growing] = -np.inf

        # The past is a staircase, so each record also stands on the eve of the next release.
        past = np.union1d(frontier.days, frontier.days[1:] - 1)
        records = frontier.record[:, np.searchsorted(frontier.days, past, "right") - 1]
        horizons = np.maximum.accumulate(np.hstack([records, future[:, 1:]]), axis=1)
        return Paths(np.concatenate([past, now + ahead[1:]]), horizons)


def _gaps(days: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each draw's mean days between records, and the days for which its last has stood."""
    first, last = days[points.argmax(axis=1)], days[::-1][points[:, ::-1].argmax(axis=1)]
    return (last - first) / np.maximum(points.sum(axis=1) - 1, 1), days[-1] - last


def _drifting_clock(
    days: np.ndarray, drift: float, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """(draw, day): days of progress made by each day, when the log of its pace is a random walk."""
    steps = np.diff(days, prepend=0)
    shocks = rng.standard_normal((len(days), draws)).T * drift * np.sqrt(steps / YEAR)
    return np.cumsum(np.exp(shocks.cumsum(axis=1) - shocks / 2) * steps, axis=1)


def _scatter(
    releases: np.ndarray, first: np.ndarray, scale: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(draw, day): distances from the trend, which start at `first` and are new at each release.

    Between releases, a sine and a cosine blend the two so that the variance stays the same.
    """
    whole = np.floor(releases)
    needed = np.union1d(whole, whole + 1)
    distances = rng.standard_normal((len(needed), len(scale))).T * scale[:, None]
    distances[:, 0] = first
    last, angle = np.searchsorted(needed, whole), (releases - whole) * np.pi / 2
    return distances[:, last] * np.cos(angle) + distances[:, last + 1] * np.sin(angle)
