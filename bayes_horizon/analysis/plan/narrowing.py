"""The width that an interval would have after new results, with no refit.

Draws whose simulated results are alike are a sample of the posterior given those results. So the
horizon is regressed on a few statistics of them, and what is left over is the width to expect.
"""

import numpy as np

_MOST_GROUPS = 10
_GROUP_DRAWS = 400


def statistics(successes: np.ndarray, runs: int) -> np.ndarray:
    """What matters in successes (draw, task) out of `runs` each, as (draw, statistic)."""
    by_task = _log_odds(successes, runs)
    overall = _log_odds(successes.sum(axis=1), runs * successes.shape[1])
    return np.column_stack([overall, successes.mean(1) / runs, by_task.mean(1), by_task.std(1)])


def expected_width(horizons: np.ndarray, seen: np.ndarray, interval: float) -> float:
    """The mean width of an interval of `horizons` (draw), once `seen` (draw, statistic) is known.

    The width is taken within groups of like outcomes, since some settle far more than others.
    """
    finite = horizons[np.isfinite(horizons)]
    horizons = horizons.clip(finite.min(), finite.max())
    predicted, terms = _regression(seen, horizons)
    count = np.clip(len(horizons) // _GROUP_DRAWS, 1, _MOST_GROUPS)
    widths = []
    for group in np.array_split(np.argsort(predicted, kind="stable"), count):
        left = horizons[group] - _regression(predicted[group], horizons[group])[0]
        ends = np.quantile(left, [0.5 - interval / 2, 0.5 + interval / 2], method="normal_unbiased")
        widths.append(np.ptp(ends))
    overfit = np.sqrt(len(horizons) / max(len(horizons) - terms - count, 1))
    return float(np.mean(widths) * overfit)


def _regression(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, int]:
    """The least-squares prediction of `y`, and the number of terms that it took."""
    terms = np.column_stack([np.ones(len(y)), x])
    weights, _, rank, _ = np.linalg.lstsq(terms, y, rcond=1e-10)
    return terms @ weights, int(rank)


def _log_odds(successes: np.ndarray, runs: int) -> np.ndarray:
    return np.log((successes + 0.5) / (runs - successes + 0.5))
