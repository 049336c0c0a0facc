import numpy as np
import pytest
import xarray as xr

from bayes_horizon.model.diagnostics import Diagnostics

SHAPE = (4, 1000)


def judged(effects=None, horizons=None, divergences=0):
    normal = np.random.default_rng(0).normal
    posterior = xr.Dataset(
        {
            "kappa": (("chain", "draw"), normal(size=SHAPE)),
            "task_effect": (
                ("chain", "draw", "task"),
                normal(size=(*SHAPE, 3)) if effects is None else effects,
            ),
        }
    )
    horizons = normal(size=(*SHAPE, 2)) if horizons is None else horizons
    return Diagnostics.of(posterior, horizons, divergences, 4000, 1.0)


def noise():
    return np.random.default_rng(1).normal(size=(*SHAPE, 3))


def test_independent_draws_have_converged():
    assert judged().converged


@pytest.mark.parametrize("where", ["effects", "horizons"])
def test_one_chain_that_is_elsewhere_has_not(where):
    draws = noise()
    draws[0, :, 1] += 1
    assert "R-hat" in judged(**{where: draws}).shortfalls()[0]


def test_a_short_visit_to_a_heavy_tail_is_no_failure():
    draws = noise()
    draws[0, 100:130, 1] += 100
    assert judged(effects=draws).converged


@pytest.mark.parametrize(("divergences", "converged"), [(4, True), (5, False)])
def test_one_divergence_in_a_thousand_is_the_limit(divergences, converged):
    assert judged(divergences=divergences).converged == converged
