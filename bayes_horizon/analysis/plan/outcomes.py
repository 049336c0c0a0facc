"""Results that have not been run yet, simulated once in each posterior draw."""

import math

import numpy as np
from scipy import special

from bayes_horizon.analysis.chains import draws_of
from bayes_horizon.fitting import Fit
from bayes_horizon.model.draws import cell_rates


def more_runs(fit: Fit, agent: int, runs: int, rng: np.random.Generator) -> np.ndarray:
    """The agent's successes in `runs` more runs on each of today's tasks, as (draw, task).

    Runs on one task share a rate, so new ones tend to repeat the old, and tell less.
    """
    design, counts = fit.design, fit.data.counts
    own = counts[counts["agent"] == design.agents.names[agent]].set_index("task_id")
    passed, tried = (
        own[["n_successes", "n_runs"]].reindex(design.tasks.names, fill_value=0).T.values
    )
    every_task = np.full(len(design.tasks), agent), np.arange(len(design.tasks))
    mean = cell_rates(design, fit.posterior, every_task).reshape(-1, len(design.tasks))
    return _successes(mean, draws_of(fit, "rho")[:, None], runs, rng, passed, tried - passed)


def new_family(
    fit: Fit, minutes: float, tasks: int, runs: int, rng: np.random.Generator
) -> np.ndarray:
    """Every agent's successes on a new family of tasks of one length, as (draw, agent, task)."""
    curves, design, x = fit.curves, fit.design, np.log2([minutes])
    count = len(curves.kappa)

    def effects(scale: np.ndarray, size: int, df: float = curves.df) -> np.ndarray:
        unit = (
            rng.normal(size=(count, size)) if math.isinf(df) else rng.standard_t(df, (count, size))
        )
        return scale[:, None] * unit

    mistimed = effects(curves.kappa * np.median(curves.times.noise), tasks, math.inf)
    unusual = curves.spread(x) * (
        effects(curves.family_scale, 1) + effects(curves.task_scale, tasks)
    )
    trend = curves.slope[..., None] * (curves.trend(x) + mistimed)[:, None]
    log_odds = curves.ability[..., None] - trend - unusual[:, None]
    for each in design.interactions:
        shape = count, len(each.agents), tasks if each.tasks.dim == "task" else 1
        standard = rng.normal(size=shape)[:, each.agents.index]
        log_odds += draws_of(fit, each.scale)[:, None, None] * standard
    mean = (1 - curves.lapse[:, None, None]) * special.expit(log_odds)
    return _successes(mean, draws_of(fit, "rho")[:, None, None], runs, rng)


def _successes(
    mean: np.ndarray,
    rho: np.ndarray,
    runs: int,
    rng: np.random.Generator,
    passed: np.ndarray | int = 0,
    failed: np.ndarray | int = 0,
) -> np.ndarray:
    mean, concentration = mean.clip(1e-9, 1 - 1e-9), 1 / rho - 1
    rate = rng.beta(mean * concentration + passed, (1 - mean) * concentration + failed)
    return rng.binomial(runs, rate)
