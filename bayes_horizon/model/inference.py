"""From a design to checked posterior draws."""

import time
from typing import NamedTuple

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from bayes_horizon.errors import InputError
from bayes_horizon.model.density import Density
from bayes_horizon.model.design import Design
from bayes_horizon.model.diagnostics import Diagnostics
from bayes_horizon.model.draws import labelled
from bayes_horizon.model.guide import guided_density
from bayes_horizon.model.kernel.cache import load_kernel
from bayes_horizon.model.layout import Layout
from bayes_horizon.model.sampler import sample
from bayes_horizon.model.spec import Sampler
from bayes_horizon.model.success import RELIABILITIES, SuccessCurves
from bayes_horizon.results import Progress

_MOST_STORED_VALUES = 5e8


class Inference(NamedTuple):
    posterior: xr.Dataset
    sample_stats: xr.Dataset
    diagnostics: Diagnostics


def infer(design: Design, seed: int, progress: Progress) -> Inference:
    """Sample, and if the diagnostics fall short, once more: longer and in smaller steps."""
    layout, settings = Layout(design), design.spec.sampler
    _require_room(layout, settings)
    load_kernel(progress)
    progress("Sampling", 0)
    start = time.perf_counter()
    with threadpool_limits(1):  # so that rounding, and with it the draws, is the same on any worker
        density = guided_density(layout)
    guiding = time.perf_counter() - start

    first_seed, second_seed = np.random.SeedSequence(seed).spawn(2)
    first = _attempt(layout, density, settings, first_seed, guiding, progress, "Sampling")
    found = first.diagnostics
    if not settings.retry or (found.converged and not found.divergences):
        return first
    del first
    accept = max(settings.target_accept, 0.98 if found.divergences else 0.9)
    careful = settings.model_copy(
        update={"tune": 3 * settings.tune, "draws": 2 * settings.draws, "target_accept": accept}
    )
    stage = "Sampling again, longer and more carefully"
    second = _attempt(
        layout, density, careful, second_seed, found.sampling_seconds, progress, stage
    )
    return second._replace(diagnostics=second.diagnostics.model_copy(update={"retried": True}))


def _attempt(
    layout: Layout,
    density: Density,
    settings: Sampler,
    seed: np.random.SeedSequence,
    seconds_spent: float,
    progress: Progress,
    stage: str,
) -> Inference:
    start = time.perf_counter()
    parameters, stats = sample(density, layout.size, settings, seed, progress, stage)
    seconds = seconds_spent + time.perf_counter() - start
    posterior = labelled(layout, parameters)
    curves = SuccessCurves.of(layout.design, posterior)
    horizons = np.hstack([curves.log2_horizons(level) for level in RELIABILITIES])
    by_chain = horizons.reshape(settings.chains, settings.draws, -1)
    divergences = int(stats["diverging"].sum())
    return Inference(posterior, stats, Diagnostics.of(posterior, by_chain, divergences, seconds))


def _require_room(layout: Layout, settings: Sampler) -> None:
    values = layout.size * settings.chains * (settings.tune + settings.draws)
    if values > _MOST_STORED_VALUES:
        raise InputError(
            f"The model has {layout.size:,} parameters on this data, and their draws would take "
            f"{8 * values / 2**30:.0f} GiB. In a model file, lower sampler.draws, or switch off "
            "structure.model_task and structure.agent_family."
        )
