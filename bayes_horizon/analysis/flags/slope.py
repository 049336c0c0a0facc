"""Which agents do not follow the shared slope, and which way their own would move a horizon."""

from typing import NamedTuple

import numpy as np

from bayes_horizon.analysis.baselines import shared_slope_fits
from bayes_horizon.analysis.logistic import crossing, point_fits
from bayes_horizon.data.dataset import Dataset

MISFIT_LEVEL = 0.01


class Misfit(NamedTuple):
    p_value: float  # two-sided
    flatter: bool
    longer: bool  # with a slope of its own


def misfits(data: Dataset, p_flatter: np.ndarray, reliability: float) -> dict[str, Misfit]:
    """The direction is that from a shared-slope logistic curve to the agent's own."""
    p_value = 2 * np.minimum(p_flatter, 1 - p_flatter)
    flagged = p_value < MISFIT_LEVEL
    if not flagged.any():
        return {}
    agents = data.agents.index[flagged]
    own = point_fits(data.where(data.cells["agent"].isin(agents)))
    longer = crossing(own, reliability) > crossing(shared_slope_fits(data)[flagged], reliability)
    return dict(
        zip(agents, map(Misfit, p_value[flagged], p_flatter[flagged] > 0.5, longer), strict=True)
    )
