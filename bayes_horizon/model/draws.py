"""The posterior as labelled arrays, and what follows from each draw for the suite's own tasks."""

import numpy as np
import xarray as xr

from bayes_horizon.model.design import Design, Grouping
from bayes_horizon.model.layout import Layout
from bayes_horizon.model.times import interpolation


def labelled(layout: Layout, parameters: np.ndarray) -> xr.Dataset:
    """Sampled parameters (chain, draw, position), with `ability`, `bend` and `difficulty` added."""
    design, values, dims = layout.design, layout.named(parameters), dict(layout.dims)
    if "curve_effect" in values:
        values["bend"], dims["bend"] = _bend(design, values), ("knot",)
    groups = [design.models, design.scaffolds, design.pairings]
    values["ability"], dims["ability"] = np.sum([_of(g, values) for g in groups], 0), ("agent",)
    values["difficulty"], dims["difficulty"] = _difficulty(design, values), ("task",)
    for interaction in design.interactions:
        # They are most of a saved fit, and no result needs more than seven digits of them.
        values[interaction.standard] = values[interaction.standard].astype(np.float32)
    chains, draws, _ = parameters.shape
    used = {dim: design.coords[dim] for named in dims.values() for dim in named}
    return xr.Dataset(
        {name: (("chain", "draw", *dims[name]), np.array(v)) for name, v in values.items()},
        {"chain": np.arange(chains), "draw": np.arange(draws)} | used,
    )


def cell_rates(
    design: Design, posterior: xr.Dataset, cells: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """Mean success rates, as (chain, draw, cell). It is large, so thin the draws first.

    `cells` are positions of agents and tasks: by default, those of the rows of `data.counts`.
    """
    values = {str(name): variable.to_numpy() for name, variable in posterior.items()}
    agent, task = cells or design.cells
    log_odds = values["ability"][..., agent] - values["difficulty"][..., task]
    if "log_slope" in values:
        log_odds -= np.expm1(values["log_slope"])[..., agent] * _trend(design, values)[..., task]
    for each in design.interactions:
        standard = values[each.standard][..., each.agents.index[agent], each.tasks.index[task]]
        log_odds += values[each.scale][..., None] * standard
    lapse = values["lapse"][..., None] if "lapse" in values else 0
    return (1 - lapse) * np.exp(-np.logaddexp(0, -log_odds))


def _of(group: Grouping, values: dict[str, np.ndarray]) -> np.ndarray:
    """The effect of each member's group, and zero for a member in none."""
    sample = values["kappa"].shape
    effects = values.get(f"{group.dim}_effect", np.zeros((*sample, len(group))))
    return np.concatenate([effects, np.zeros((*sample, 1))], axis=-1)[..., group.index]


def _bend(design: Design, values: dict[str, np.ndarray]) -> np.ndarray:
    terms = values["curve_effect"]
    if design.spec.structure.curve == "monotone":
        terms = values["kappa"][..., None] * np.expm1(terms)
    return terms @ design.curve.basis.T


def _trend(design: Design, values: dict[str, np.ndarray]) -> np.ndarray:
    times, knots = design.times, design.curve.knots
    x = times.expected + times.noise * values.get("time_error_z", 0)
    line = values["kappa"][..., None] * (x - times.centre)
    if "bend" not in values:
        return line
    if x.ndim == 1:
        return line + values["bend"] @ interpolation(knots, x).T
    draws = np.ndindex(x.shape[:-1])
    return line + np.reshape([np.interp(x[i], knots, values["bend"][i]) for i in draws], x.shape)


def _difficulty(design: Design, values: dict[str, np.ndarray]) -> np.ndarray:
    standardised = design.times.standardised(design.times.expected)
    slope = values["spread_slope"][..., None] if "spread_slope" in values else 0
    effects = _of(design.families, values) + _of(design.tasks, values)
    return _trend(design, values) + np.exp(slope * standardised) * effects
