from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayes_horizon as bh

AGENTS = bh.lineage(3, 5, 100)


@pytest.mark.parametrize(
    "changes", [{}, {"df": 3.0, "lapse": 0.05, "slope_scale": 0.3, "agent_family_scale": 1.5}]
)
def test_simulated_runs_pass_as_often_as_the_truth_says(changes):
    world = bh.World(families=20_000, tasks=20_000, shortest_minutes=30, longest_minutes=30)
    simulation = bh.simulate(AGENTS, replace(world, **changes))
    counts = simulation.data.counts
    observed = (counts["n_successes"] / counts["n_runs"]).groupby(counts["agent"]).mean()
    np.testing.assert_allclose(observed, simulation.success_probability([30])[30], atol=0.012)


def test_the_true_50_percent_horizon_is_the_one_asked_for():
    asked = [agent.minutes for agent in AGENTS]
    np.testing.assert_allclose(bh.simulate(AGENTS).horizons(), asked, rtol=1e-3)


def test_its_table_is_one_that_the_reader_accepts_unchanged():
    data = bh.simulate(AGENTS, bh.World(noisy_times=True)).data
    pd.testing.assert_frame_equal(bh.read(data.counts).counts, data.counts)


def test_an_impossible_world_is_refused():
    with pytest.raises(bh.InputError, match="families <= tasks"):
        bh.simulate(world=bh.World(families=10, tasks=5))


def test_the_demo_has_a_saturated_model_scaffolds_and_cheating():
    demo = bh.demo_simulation()
    assert demo.data.simulated
    assert demo.horizons().max() > demo.data.tasks["human_minutes"].max()
    assert demo.data.agents.groupby("model")["scaffold"].nunique().max() > 1
    assert demo.data.cells["n_cheated"].any()
