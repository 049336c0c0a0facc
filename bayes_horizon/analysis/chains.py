"""Draws with their chains laid end to end, which `Fit.by_chain` undoes."""

import numpy as np
import xarray as xr

from bayes_horizon.fitting import Fit


def stacked(draws: xr.DataArray) -> np.ndarray:
    """An array (chain, draw, …) as (draw, …)."""
    return draws.to_numpy().reshape(-1, *draws.shape[2:])


def draws_of(fit: Fit, name: str) -> np.ndarray:
    """One variable of the posterior, as (draw, …)."""
    return stacked(fit.posterior[name])
