"""Each agent's success rate against task length in every draw, and the horizons that follow."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.polynomial import chebyshev
from scipy import special

from bayes_horizon.model import noise
from bayes_horizon.model.design import Design
from bayes_horizon.model.times import TaskTimes, interpolation

RELIABILITIES = (0.5, 0.8)
"""Reported by default, and checked for convergence in every fit."""

_GRID_SPACING = 0.5  # doublings; the curve is taken as straight between grid points
_NOISE_NODES = 7


@dataclass(frozen=True, eq=False)
class SuccessCurves:
    """Everything that a new task from a new family depends on. Arrays have draws first.

    `x` is always log2 human minutes.
    """

    times: TaskTimes
    knots: list[float]
    df: float
    ability: np.ndarray  # (draw, agent)
    slope: np.ndarray  # (draw, agent), as a multiple of the shared one
    bend: np.ndarray  # (draw, knot)
    kappa: np.ndarray
    spread_slope: np.ndarray
    family_scale: np.ndarray
    task_scale: np.ndarray
    interaction_scale: np.ndarray  # of all interactions together
    lapse: np.ndarray

    @classmethod
    def of(cls, design: Design, posterior: xr.Dataset) -> Self:
        def draws(name: str, *shape: int) -> np.ndarray:
            count = posterior.sizes["chain"] * posterior.sizes["draw"]
            if name not in posterior:
                return np.zeros((count, *shape))
            return posterior[name].to_numpy().reshape(count, *shape)

        kappa, agents = draws("kappa"), len(design.agents)
        variances = [draws(interaction.scale) ** 2 for interaction in design.interactions]
        return cls(
            times=design.times,
            knots=design.coords["knot"],
            df=design.df,
            ability=draws("ability", agents),
            slope=np.exp(draws("log_slope", agents)),
            bend=draws("bend", len(design.curve.knots)),
            kappa=kappa,
            spread_slope=draws("spread_slope"),
            family_scale=draws("family_scale"),
            task_scale=draws("task_scale"),
            interaction_scale=np.sqrt(sum(variances, np.zeros_like(kappa))),
            lapse=draws("lapse"),
        )

    def take(self, draws: np.ndarray | slice) -> Self:
        """The same curves in some of the draws."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {
            k: v[draws] for k, v in values.items() if isinstance(v, np.ndarray)
        }
        return replace(self, **arrays)

    def typical(self) -> Self:
        """The curves on a task whose random effects are all zero."""
        zero = np.zeros_like(self.kappa)
        return replace(self, family_scale=zero, task_scale=zero, interaction_scale=zero)

    def trend(self, x: np.ndarray) -> np.ndarray:
        """Expected difficulty in log-odds, as (draw, x)."""
        line = self.kappa[:, None] * (x - self.times.centre)
        return line + self.bend @ interpolation(np.array(self.knots), x).T

    def spread(self, x: np.ndarray) -> np.ndarray:
        """The multiplier of family and task effects, as (draw, x)."""
        return np.exp(self.spread_slope[:, None] * self.times.standardised(x))

    def probability(self, x: np.ndarray) -> np.ndarray:
        """The success rate, as (draw, agent, x)."""
        margin = self.ability[..., None] - self.slope[..., None] * self.trend(x)[:, None]
        mixture = self._noise(x)
        by_agent = mixture._replace(variance=mixture.variance[:, None])
        return (1 - self.lapse[:, None, None]) * by_agent.cdf(margin)

    def log2_horizons(self, reliability: float) -> np.ndarray:
        """Where each curve first falls to `reliability`, as (draw, agent).

        It is minus infinity where lapses keep the curve below that level at every length.
        """
        if reliability not in self._solved:
            self._solved[reliability] = self._solve(reliability)
        return self._solved[reliability].copy()

    @cached_property
    def _solved(self) -> dict[float, np.ndarray]:
        return {}

    def _solve(self, reliability: float) -> np.ndarray:
        level = reliability / (1 - self.lapse)
        reachable = level < 1
        x = self._grid()
        trend, needed = self.trend(x), self._margin_needed(x, np.where(reachable, level, 0.5))
        horizons = np.empty_like(self.ability)
        for agent, (ability, slope) in enumerate(zip(self.ability.T, self.slope.T, strict=True)):
            surplus = ability[:, None] - needed - slope[:, None] * trend
            horizons[:, agent] = _first_zero(x, surplus, slope * self.kappa)
        return np.where(reachable[:, None], horizons, -np.inf)

    def _noise(self, x: np.ndarray) -> noise.Mixture:
        spread, normal = self.spread(x), noise.student(math.inf)
        family, task = (
            noise.student(self.df).times(scale[:, None] * spread)
            for scale in (self.family_scale, self.task_scale)
        )
        rest = noise.logistic().plus(normal.times(self.interaction_scale[:, None]))
        return family.plus(task).plus(rest)

    def _grid(self) -> np.ndarray:
        """Covers every length at which a curve is not straight, and includes its corners."""
        low, high = self.times.expected.min(), self.times.expected.max()
        inside = np.arange(np.ceil(low), high, _GRID_SPACING)
        return np.unique(np.concatenate([[low, high], inside, self.knots]))

    def _margin_needed(self, x: np.ndarray, level: np.ndarray) -> np.ndarray:
        """The margin that gives the success rate `level`: solved at a few lengths, interpolated."""
        if np.all(level == 0.5):
            return np.zeros((len(level), 1))
        low, width = self.times.expected.min(), max(np.ptp(self.times.expected), 1e-9)
        nodes = chebyshev.chebpts2(_NOISE_NODES)
        scale = self._noise(low + width * (nodes + 1) / 2).probit_scale(level[:, None])
        series = chebyshev.chebfit(nodes, np.log(scale).T, _NOISE_NODES - 1)
        basis = chebyshev.chebvander(np.clip(2 * (x - low) / width - 1, -1, 1), _NOISE_NODES - 1)
        return special.ndtri(level)[:, None] * np.exp(basis @ series).T


def _first_zero(x: np.ndarray, surplus: np.ndarray, fall: np.ndarray) -> np.ndarray:
    """For each row of `surplus`, which falls by `fall` for each doubling outside the grid."""
    rows, short = np.arange(len(surplus)), surplus <= 0
    first = short.argmax(axis=1)
    crossed = short[rows, first]
    inside = crossed & (first > 0)
    anchor = np.where(crossed, np.maximum(first - 1, 0), len(x) - 1)
    height = surplus[rows, anchor]
    run = np.where(inside, x[first] - x[anchor], 1.0)
    return x[anchor] + height / np.where(inside, (height - surplus[rows, first]) / run, fall)
