"""Which task families a fit leans on, from its own draws and with no refit.

Without family f, the posterior mean of h moves by about −Cov(h, log p(f's results | θ)), the
infinitesimal jackknife. Here θ is what all families share, so f's own effects are integrated out.
By Fisher's identity, that log likelihood is to first order the sum over f's cells of the posterior
mean score times the part of the log-odds that depends on θ alone.
"""

import numpy as np
import pandas as pd
from scipy import special, stats

from bayes_horizon.fitting import Fit
from bayes_horizon.model.draws import cell_rates

_SCORE_DRAWS = 250  # of each chain
_CHUNK = 25


def influential_families(fit: Fit, slopes: np.ndarray | None) -> list[str]:
    """Every family, taking turns among three things that it may move most.

    They are the leading agent's 50% horizon, the trend's `slopes`, and all horizons together.
    """
    horizons = fit.curves.log2_horizons(0.5)
    quantities = horizons if slopes is None else np.column_stack([horizons, slopes])
    moved = shifts(fit, _normal_scores(quantities)).abs()
    agents = moved.iloc[:, : horizons.shape[1]]
    leader = agents[np.median(horizons, axis=0).argmax()]
    criteria = pd.concat([leader, moved.drop(columns=agents), (agents**2).mean(axis=1)], axis=1)
    places = np.argsort(-criteria.to_numpy(), axis=0, kind="stable")
    return list(moved.index[places.ravel()].unique())


def shifts(fit: Fit, quantities: np.ndarray) -> pd.DataFrame:
    """How far the mean of each of `quantities` (draw, quantity) would move without each family."""
    curves, scores = fit.curves, _mean_scores(fit)
    trend = curves.trend(curves.times.expected)
    log_likelihood = curves.ability @ scores - trend * (curves.slope @ scores)  # (draw, task)
    covariance = log_likelihood.T @ (quantities - quantities.mean(axis=0)) / len(quantities)
    return -pd.DataFrame(covariance).groupby(fit.data.tasks["task_family"].to_numpy()).sum()


def _mean_scores(fit: Fit) -> np.ndarray:
    """The derivative of each cell's log likelihood by its log-odds, as (agent, task)."""
    posterior = fit.posterior.thin(draw=max(fit.posterior.sizes["draw"] // _SCORE_DRAWS, 1))
    passed, runs = (fit.data.counts[name].to_numpy() for name in ("n_successes", "n_runs"))
    total = np.zeros(len(runs))
    for start in range(0, posterior.sizes["draw"], _CHUNK):
        chunk = posterior.isel(draw=slice(start, start + _CHUNK))
        rate = cell_rates(fit.design, chunk).clip(1e-12, 1 - 1e-12)
        concentration = 1 / chunk["rho"].to_numpy()[..., None] - 1
        ceiling = 1 - chunk["lapse"].to_numpy()[..., None] if "lapse" in chunk else 1
        pull = _gain(rate * concentration, passed) - _gain(
            (1 - rate) * concentration, runs - passed
        )
        total += (pull * concentration * rate * (1 - rate / ceiling)).sum(axis=(0, 1))
    scores = np.zeros((len(fit.design.agents), len(fit.design.tasks)))
    scores[fit.design.cells] = total / (posterior.sizes["chain"] * posterior.sizes["draw"])
    return scores


def _gain(shape: np.ndarray, count: np.ndarray) -> np.ndarray:
    return special.digamma(shape + count) - special.digamma(shape)


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """Puts every quantity in units of its own uncertainty, unbounded draws included."""
    return special.ndtri((stats.rankdata(draws, axis=0) - 0.5) / len(draws))
