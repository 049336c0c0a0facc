"""Draws from the posterior with nutpie."""

from typing import Any

import numpy as np
import nutpie
import xarray as xr
from nutpie.compile_pymc import CompiledPyMCModel

from bayes_horizon.model.density import Density
from bayes_horizon.model.spec import Sampler
from bayes_horizon.parallel import available_cores
from bayes_horizon.results import Progress

_POLL_SECONDS = 0.05
_STATS = ["diverging", "energy", "depth", "n_steps", "step_size", "mean_tree_accept"]


def sample(
    density: Density,
    size: int,
    settings: Sampler,
    seed: np.random.SeedSequence,
    progress: Progress,
    stage: str,
) -> tuple[np.ndarray, xr.Dataset]:
    """Parameters as (chain, draw, position), and the sampler's statistics."""
    chains: list[Any] = []

    def watch(latest: list[Any]) -> None:
        chains[:] = latest

    running = nutpie.sample(
        _as_nutpie_model(density, size),
        chains=settings.chains,
        tune=settings.tune,
        draws=settings.draws,
        target_accept=settings.target_accept,
        cores=min(settings.chains, available_cores()),
        seed=int(seed.generate_state(1)[0]),
        save_warmup=False,
        progress_bar=False,
        progress_callback=watch,
        blocking=False,
    )
    total = settings.chains * (settings.tune + settings.draws)
    # nutpie's own blocking call answers Ctrl-C with a partial trace, which must never be saved.
    while True:
        try:
            progress(stage, sum(chain.finished_draws for chain in chains) / total)
            trace = running.wait(timeout=_POLL_SECONDS)
        except TimeoutError:
            continue
        except BaseException:
            running.cancel()
            raise
        return trace["posterior"]["parameters"].values, trace["sample_stats"].to_dataset()[_STATS]


def _as_nutpie_model(density: Density, size: int) -> CompiledPyMCModel:
    """nutpie's record of two C functions and their data, which needs nothing from PyMC."""
    return CompiledPyMCModel(
        compiled_logp_func=density.kernel.gradient,
        compiled_expand_func=density.kernel.report,
        user_data=density.words,
        initial_point_func=lambda seed: np.random.default_rng(seed).uniform(-2, 2, size),
        shape_info=(["parameters"], [slice(0, size)], [(size,)]),
        n_expanded=size,
        _n_dim=size,
        _shapes={"parameters": (size,)},
        _coords={},
        dims={},
        shared_data={},
        shared_var_keys={},
        logp_func=density,  # keeps the arrays alive while threads read them
        expand_func=None,
    )
