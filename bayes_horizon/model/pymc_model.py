"""The model in stock PyMC distributions: the readable definition, and the one to extend.

Fits sample the compiled kernel instead, for speed. Tests hold the two equal in value and gradient.
"""

import math
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_horizon.data.dataset import Dataset
from bayes_horizon.model.design import Design, Effect, Grouping
from bayes_horizon.model.priors import Beta, HalfNormal, LogNormal, Normal, Prior
from bayes_horizon.model.spec import ModelLike, load_spec


def pymc_model(data: Dataset, model: ModelLike = "default") -> pm.Model:
    """A PyMC model whose variables have the names and shapes of a fit's posterior.

    So `pm.sample_posterior_predictive(fit.trace)` and `pm.compute_log_likelihood(fit.trace)` work
    within it. The observed variable is `successes`, with one `cell` for each row of `data.counts`.
    """
    design = Design(data, load_spec(model))
    coords = {dim: names for dim, names in design.coords.items() if names}
    with pm.Model(coords=coords | {"cell": range(len(data.counts))}) as built:
        for name, prior in design.scalars.items():
            _prior(name, prior)
        _prior("model_effect", design.spec.priors.model_effect, "model")
        for effect in design.agent_effects + design.task_effects:
            _effect(effect, built[effect.scale])

        rate = pm.math.sigmoid(_log_odds(design, built)) * (1 - built.named_vars.get("lapse", 0))
        rate = pt.clip(rate, 1e-300, 1 - 1e-16)  # both shapes of the beta must stay positive
        concentration = 1 / built["rho"] - 1
        pm.BetaBinomial(
            "successes",
            n=data.counts["n_runs"].to_numpy(),
            alpha=rate * concentration,
            beta=(1 - rate) * concentration,
            observed=data.counts["n_successes"].to_numpy(),
            dims="cell",
        )
    return built


def _log_odds(design: Design, model: pm.Model) -> Any:
    def of(group: Grouping) -> Any:
        effects = model.named_vars.get(f"{group.dim}_effect", pt.zeros(len(group)))
        return pt.concatenate([effects, pt.zeros(1)])[group.index]

    trend = _trend(design, model)
    standardised = design.times.standardised(design.times.expected)
    spread = pt.exp(model.named_vars.get("spread_slope", 0) * standardised)
    difficulty = trend + spread * (of(design.families) + of(design.tasks))
    ability = of(design.models) + of(design.scaffolds) + of(design.pairings)

    agent, task = design.cells
    log_odds = pm.Deterministic("ability", ability, dims="agent")[agent]
    log_odds -= pm.Deterministic("difficulty", difficulty, dims="task")[task]
    if "log_slope" in model.named_vars:
        log_odds -= pt.expm1(model["log_slope"])[agent] * trend[task]
    for each in design.interactions:
        standard = pm.Normal(each.standard, dims=each.dims)
        log_odds += model[each.scale] * standard[each.agents.index[agent], each.tasks.index[task]]
    return log_odds


def _trend(design: Design, model: pm.Model) -> Any:
    structure, times, knots = design.spec.structure, design.times, design.curve.knots
    x = pt.as_tensor(times.expected)
    if structure.noisy_times:
        x += times.noise * pm.Normal("time_error_z", dims="task")
    line = model["kappa"] * (x - times.centre)
    if structure.curve == "line":
        return line
    terms = model["curve_effect"]
    weights = model["kappa"] * pt.expm1(terms) if structure.curve == "monotone" else terms
    bend = pm.Deterministic("bend", pt.dot(design.curve.basis, weights), dims="knot")
    distance = pt.abs(pt.clip(x, knots[0], knots[-1])[:, None] - knots) / np.diff(knots)[0]
    return line + pt.dot(pt.maximum(1 - distance, 0), bend)


def _prior(name: str, prior: Prior, dims: str | None = None) -> None:
    match prior:
        case HalfNormal():
            pm.HalfNormal(name, prior.sd, dims=dims)
        case Normal():
            pm.Normal(name, 0, prior.sd, dims=dims)
        case LogNormal():
            pm.LogNormal(name, math.log(prior.median), prior.log_sd, dims=dims)
        case Beta():
            pm.Beta(name, prior.alpha, prior.beta, dims=dims)


def _effect(effect: Effect, scale: Any) -> None:
    if math.isinf(effect.df):
        pm.Normal(effect.name, 0, scale, dims=effect.dim)
    else:
        pm.StudentT(effect.name, nu=effect.df, sigma=scale, dims=effect.dim)
