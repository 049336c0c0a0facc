"""Three shapes of trend, fitted to the frontier of every draw.

Each shape is a straight line on a bent clock: `level + rate * clock(days)`, where day 0 is the
latest release and the clock then runs at one day a day. Given the clock, the regression is
conjugate. So a shape is a grid of clocks with a prior, and its posterior needs no sampler.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.special import softmax

SHAPES = ("exponential", "changepoint", "compounding")


@dataclass(frozen=True)
class Priors:
    """Settled on simulated histories by `python -m benchmarks.forecasts priors`."""

    change: float = 0.7  # sd of the log of the rate's ratio at a changepoint
    compounding: float = 0.05  # sd of the log of the ratio of one doubling's time to the last's
    scatter: float = 0.4  # of frontier agents around the trend, in doublings
    scatter_points: float = 2.0  # how many points that guess is worth
    drift: float = 0.25  # sd of the log rate's random walk after one year
    least_weight: float = 0.1  # of each shape


@dataclass(frozen=True)
class Clocks:
    """One shape's grid."""

    readings: np.ndarray  # (clock, day)
    log_prior: np.ndarray  # up to a constant
    speedup: np.ndarray  # the rate now over the rate at the start
    bend: np.ndarray  # of the clock from now on: see `bent`


@dataclass(frozen=True)
class Curves:
    """One trend for each draw, as it stands on day 0."""

    level: np.ndarray
    rate: np.ndarray
    scatter: np.ndarray
    speedup: np.ndarray
    bend: np.ndarray

    @classmethod
    def choose(cls, choice: np.ndarray, options: Sequence[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.choose(choice, [getattr(o, name) for o in options]) for name in names))

    @property
    def doubling_factor(self) -> np.ndarray:
        """The time that each doubling from now on takes, over the time that the last took."""
        with np.errstate(over="ignore"):
            return np.exp(-self.bend / np.abs(self.rate))

    def at(self, days: np.ndarray) -> np.ndarray:
        """(draw, day): the height of each trend, some days ahead."""
        return self.level[:, None] + self.rate[:, None] * bent(days, self.bend[:, None])


def bent(days: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """The clock on which each doubling takes `exp(-bend / rate)` times as long as the last.

    With a positive bend it runs to infinity on day `1 / bend`.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bend == 0, days, -np.log1p(np.maximum(-bend * days, -1)) / bend)


def clocks_of_shapes(days: np.ndarray, doublings: float, priors: Priors) -> list[Clocks]:
    """The grids of `SHAPES`, for a history that starts on `days[0]` and rises by `doublings`."""
    exponential = Clocks(days[None], np.zeros(1), np.ones(1), np.zeros(1))

    grid = np.meshgrid(np.linspace(0.1, 0.9, 13) * days[0], np.linspace(-4, 4, 24))
    change_day, z = (axis.ravel() for axis in grid)
    speedup = np.exp(priors.change * z)
    days_before = np.minimum(days - change_day[:, None], 0)
    readings = days + days_before * (1 / speedup[:, None] - 1)
    changepoint = Clocks(readings, -(z**2) / 2, speedup, np.zeros_like(z))

    z = np.linspace(-6, 6, 80)
    speedup = np.exp(priors.compounding * np.clip(doublings, 1, 30) * z)
    bend = (speedup - 1) / -days[0]
    compounding = Clocks(bent(days, bend[:, None]), -(z**2) / 2, speedup, bend)
    return [exponential, changepoint, compounding]


def fit_shape(
    clocks: Clocks,
    horizons: np.ndarray,
    points: np.ndarray,
    priors: Priors,
    rng: np.random.Generator,
) -> tuple[Curves, np.ndarray]:
    """A curve from each draw's posterior, and the shape's log evidence in that draw.

    The level, and the rise over the points, have flat priors that all shapes share.
    """
    count = np.maximum(points.sum(axis=1), 2)
    mean = np.where(points, horizons, 0).sum(axis=1) / count
    y = np.where(points, horizons - mean[:, None], 0)
    centre = points / count[:, None] @ clocks.readings.T
    spread = np.maximum(points @ clocks.readings.T**2 - count[:, None] * centre**2, 1e-9)
    rate = y @ clocks.readings.T / spread
    residual = np.maximum(np.vecdot(y, y)[:, None] - rate**2 * spread, 0)
    squares = residual + priors.scatter_points * priors.scatter**2
    freedom = count - 2 + priors.scatter_points

    log_joint = np.log(softmax(clocks.log_prior)) - freedom[:, None] / 2 * np.log(squares)
    peak = log_joint.max(axis=1)
    mass = np.exp(log_joint - peak[:, None])
    clock = pick(mass, rng)
    chosen = np.arange(len(clock)), clock

    scatter = np.sqrt(squares[chosen] / rng.chisquare(freedom))
    drawn_rate = rng.normal(rate[chosen], scatter / np.sqrt(spread[chosen]))
    level = rng.normal(mean, scatter / np.sqrt(count)) - drawn_rate * centre[chosen]
    curves = Curves(level, drawn_rate, scatter, clocks.speedup[clock], clocks.bend[clock])
    return curves, peak + np.log(mass.sum(axis=1))


def shape_weights(log_evidence: np.ndarray, priors: Priors) -> np.ndarray:
    """(draw, shape): posterior probabilities, with a floor so that luck cannot rule one out."""
    return priors.least_weight + (1 - len(SHAPES) * priors.least_weight) * softmax(log_evidence, 1)


def pick(mass: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column for each row, with a chance in proportion to its mass."""
    cumulative = mass.cumsum(axis=1)
    return (cumulative < rng.random((len(mass), 1)) * cumulative[:, -1:]).sum(axis=1)
