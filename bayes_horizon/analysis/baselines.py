"""The simple methods that the model has to beat: METR's curves, and curves that share a slope."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from bayes_horizon.analysis.logistic import PENALTY, metr_weights, point_fits
from bayes_horizon.data.dataset import Dataset


def shared_slope_fits(data: Dataset) -> pd.DataFrame:
    """METR's loss, summed over agents who share one slope. The table is like `point_fits`'s.

    An agent with one outcome only has NaN: its best intercept is infinite, whatever the slope.
    """
    counts = data.counts
    rates = counts["n_successes"] / counts["n_runs"]
    mixed = rates.groupby(counts["agent"]).transform("mean").between(0, 1, "neither")
    curves = pd.DataFrame(np.nan, data.agents.index, ["intercept", "slope"])
    if mixed.any():
        agent, names = pd.factorize(counts["agent"][mixed])
        x = np.log2(counts["human_minutes"][mixed].to_numpy(float))
        weights = metr_weights(data)[mixed].to_numpy()
        *levels, slope = _logistic(agent, x - x.mean(), weights, rates[mixed].to_numpy())
        curves.loc[names, "intercept"] = np.array(levels) - slope * x.mean()
        curves.loc[names, "slope"] = slope
    return curves


BASELINES: dict[str, Callable[[Dataset], pd.DataFrame]] = {
    "classic": point_fits,
    "shared-slope logistic": shared_slope_fits,
}


def curve_rates(curves: pd.DataFrame, cells: pd.DataFrame) -> pd.Series:
    """The success rate for each row's agent and human minutes. NaN where there is no curve."""
    intercept, slope = curves.reindex(cells["agent"]).to_numpy().T
    return special.expit(intercept + slope * np.log2(cells["human_minutes"]))


def _logistic(agent: np.ndarray, x: np.ndarray, weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    """An intercept for each agent, then the slope."""
    count = agent.max() + 1
    own = sparse.eye_array(count, format="csr")[agent]
    design = sparse.hstack([own, sparse.csr_array(x[:, None])], format="csr")
    penalty = np.append(np.zeros(count), count * PENALTY)

    def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = design @ terms
        value = weights @ (np.logaddexp(0, log_odds) - y * log_odds) + penalty @ terms**2 / 2
        return value, (weights * (special.expit(log_odds) - y)) @ design + penalty * terms

    def hessian(terms: np.ndarray) -> np.ndarray:
        chance = special.expit(design @ terms)
        return (design.T * (weights * chance * (1 - chance)) @ design).toarray() + np.diag(penalty)

    start = np.zeros(count + 1)
    return optimize.minimize(loss, start, jac=True, hess=hessian, method="trust-exact", tol=1e-9).x
