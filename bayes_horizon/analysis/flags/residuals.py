"""Each agent's results against what the model expects: `slope_misfit` and `partial_coverage`."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayes_horizon.fitting import Fit

MOST_SKIPPED_SHARE = 0.2
_DRAWS = 100
# Normal noise of variance v flattens a logistic curve by sqrt(1 + this * v) (Zeger et al., 1988).
_FLATTENING = (16 * math.sqrt(3) / (15 * math.pi)) ** 2


@dataclass(frozen=True, eq=False)
class Residuals:
    """Arrays are (agent, task), and cover the tasks that an agent did not run too."""

    fit: Fit
    runs: np.ndarray
    successes: np.ndarray
    score: np.ndarray  # the pull of the results on the log-odds of success
    information: np.ndarray  # the variance of `score` under the model
    uncertainty: np.ndarray  # of one run's outcome, which is what running the task would teach

    @classmethod
    def of(cls, fit: Fit) -> Self:
        rate = _rates(fit)
        runs, successes = np.zeros_like(rate), np.zeros_like(rate)
        runs[fit.design.cells] = fit.data.counts["n_runs"]
        successes[fit.design.cells] = fit.data.counts["n_successes"]
        mean = (1 - fit.curves.lapse.mean()) * rate
        rho = float(fit.posterior["rho"].mean())
        weight = (1 - rate) / (1 - mean) / (1 + rho * np.maximum(runs - 1, 0))
        uncertainty = mean * (1 - rate)
        score = weight * (successes - runs * mean)
        return cls(fit, runs, successes, score, weight * runs * uncertainty, uncertainty)

    def skipped_shares(self) -> np.ndarray:
        """The share of the suite's evidence on each agent that lies in tasks it did not run."""
        return np.average(self.runs == 0, axis=1, weights=self.uncertainty)

    def p_flatter(self) -> np.ndarray:
        """Near 1 where success falls more slowly than the fit says, and near 0 where faster."""
        return special.ndtr(self._tilt())

    def _tilt(self) -> np.ndarray:
        """The score test for a slope of the agent's own, in standard errors.

        The variance is the model's, or that between families if greater, so that neither one odd
        family nor one freak run can raise the flag.
        """
        lengths = np.broadcast_to(self.fit.design.times.expected, self.runs.shape)
        x = lengths - np.average(lengths, axis=1, weights=self.information, keepdims=True)
        family = self.fit.data.tasks["task_family"].factorize()[0]
        members = np.eye(family.max() + 1)[family]
        score, information = (self.score * x) @ members, (self.information * x**2) @ members
        expected = information.sum(axis=1) + 1e-12  # an agent may have run one length only
        tilt = score.sum(axis=1)
        between = np.sum((score - information * (tilt / expected)[:, None]) ** 2, axis=1)
        return tilt / np.sqrt(np.maximum(expected, between))


def _rates(fit: Fit) -> np.ndarray:
    """Posterior mean success rates before lapses, with interactions averaged out.

    Interactions are left out because, once fitted, they soak up an agent's own slope.
    """
    count = len(fit.curves.kappa)
    chosen = np.linspace(0, count - 1, min(_DRAWS, count)).astype(int)
    curves = fit.curves.take(chosen)
    difficulty = fit.posterior["difficulty"].to_numpy().reshape(count, -1)[chosen]
    trend = curves.trend(fit.design.times.expected)
    half = 0.5 / np.sqrt(1 + _FLATTENING * curves.interaction_scale[:, None] ** 2)
    # Log-odds are ability - difficulty - (slope - 1) * trend: one small product for each draw.
    agents = half[..., None] * np.stack(
        np.broadcast_arrays(curves.ability, -1, 1 - curves.slope), 2
    )
    tasks = np.stack(np.broadcast_arrays(1, difficulty, trend), 1)
    total = sum(np.tanh(each @ other) for each, other in zip(agents, tasks, strict=True))
    return np.clip(0.5 + 0.5 * total / len(chosen), 1e-12, 1 - 1e-12)
