"""Which agents do not follow the shared slope, and which way their own would move a horizon."""

from typing import NamedTuple

import numpy as np

from bayes_horizon.analysis.baselines import shared_slope_fits
from bayes_horizon.analysis.logistic import crossing, point_fits
from bayes_horizon.data.dataset import Dataset

MISFIT_LEVEL = 0.01


class Misfit(NamedTuple):
    """`own` and `shared` are the agent's logistic curve with each kind of slope."""

    p_value: float  # two-sided
    flatter: bool
    own: np.ndarray
    shared: np.ndarray

    def own_is_longer(self, reliability: float) -> bool:
        return bool(crossing(self.own, reliability) > crossing(self.shared, reliability))


def misfits(data: Dataset, p_flatter: np.ndarray) -> dict[str, Misfit]:
    p_value = 2 * np.minimum(p_flatter, 1 - p_flatter)
    flagged = p_value < MISFIT_LEVEL
    if not flagged.any():
        return {}
    agents = data.agents.index[flagged]
    own = point_fits(data.where(data.cells["agent"].isin(agents))).to_numpy()
    shared = shared_slope_fits(data).to_numpy()[flagged]
    found = map(Misfit, p_value[flagged], p_flatter[flagged] > 0.5, own, shared)
    return dict(zip(agents, found, strict=True))
